"""Simulated problems for mirror averaging, which three experiments share."""
