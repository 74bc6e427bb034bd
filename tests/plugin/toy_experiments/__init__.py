"""Somebody else's package of experiments, cheap enough to break in every way."""
