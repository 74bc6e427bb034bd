r"""The excess $(\mathbf E\,\text{risk})^{1/2} - \delta$, as one number a cell.

The excess is a function of a mean, not a mean. Each cell gets that function's value at its size,
plus the cell's first-order influence on it. These average to the excess exactly, and the intervals
for means then give the delta method's intervals.
"""

import numpy as np
import pandas as pd


def excess(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells of one case, with the columns `root_risk` and `excess`."""
    mean = cells.groupby(["arm", "n"])["risk"].transform("mean")
    root = (cells["risk"] + mean) / (2 * np.sqrt(mean))
    return cells.assign(root_risk=root, excess=root - cells["distance"])


def excess_over_twin(cells: pd.DataFrame) -> pd.DataFrame:
    """One arm's excess over the root risk of the arm `inside`, which has the same noise."""
    rows, keys = excess(cells), ["n", "replicate"]
    inside = rows["arm"] == "inside"
    twins = rows.loc[~inside, [*keys, "excess"]].merge(rows.loc[inside, [*keys, "root_risk"]])
    top, bottom = (twins.groupby("n")[name].transform("mean") for name in ("excess", "root_risk"))
    ratio = (twins["excess"] + top * (1 - twins["root_risk"] / bottom)) / bottom
    return twins.assign(ratio=ratio)
