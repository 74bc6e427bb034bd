"""Potentials, Markov kernels and diagnostics. Pure functions, with no I/O."""
