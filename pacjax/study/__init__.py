"""Experiments as a whole: find one, resolve its settings, run it, and write what it found."""
