"""Simulated regression problems: a trial, its risk, and curves of trials over n."""
