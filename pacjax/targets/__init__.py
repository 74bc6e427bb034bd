"""Target classes: the regression functions that experiments draw."""
