"""Estimators: the Gibbs aggregate, mirror averaging, and the rivals they are compared with."""
