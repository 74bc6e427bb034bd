"""From measurements to verdicts: intervals, slope fits and claims."""
