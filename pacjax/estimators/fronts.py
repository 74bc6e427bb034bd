"""Pickles of release 0.2.0 look for their classes here, and are told why they cannot be loaded."""

from pacjax.errors import other_release

raise other_release("0.2.0")
