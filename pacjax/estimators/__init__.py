"""Estimators: the Gibbs aggregate, mirror averaging, and the methods they are compared with."""
