"""The sizes beyond which a run is refused. Imports nothing, so `pacjax list` can show them."""

MAX_CELLS = 100_000
MAX_TRIALS = 2_000_000  # Of one call of `simulate`.
MAX_JOBS = 512
MAX_MEGABYTES = 8000
MAX_N = 10**18
MAX_MIRROR_N = 10**12  # Beyond it, rounding in the total loss would reach the acceptance ratios.
MAX_ROWS = 2 * 10**8  # Of a law whose errors are drawn one by one: a few seconds a cell.
MAX_REGRESSOR_ROWS = 10**6
MAX_WIDTH = 1024
MAX_POINTS = 100_000
MAX_CUBIC_POINTS = 2000
POOLED_POINTS = 512  # What adaptive-gp keeps of a longer line.

DESCRIBED = {
    "cells": f"{MAX_CELLS} in a call, for each experiment",
    "--jobs": f"{MAX_JOBS}, and as many as the memory of the machine or container holds",
    "memory": f"{MAX_MEGABYTES} MB a cell",
    "n": f"{MAX_N:g}; {MAX_MIRROR_N:g} for mirror averaging; {MAX_ROWS:g} with uniform, student or "
    "your own noise, which is drawn row by row; "
    f"{MAX_REGRESSOR_ROWS:g} for a scikit-learn regressor",
    "width": f"{MAX_WIDTH} for a network that is fitted",
    "design points": f"{MAX_POINTS}; {MAX_CUBIC_POINTS} for gaussian-process, infinite-width, "
    "linear-oracle and, above dim 1, adaptive-gp",
}
