"""What an experiment's `report` returns."""

from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from pacjax.evidence.claims import Claim


@dataclass(frozen=True)
class Findings:
    """What an experiment concludes. Figures and tables are saved under their keys."""

    claims: list[Claim]
    figures: dict[str, Figure]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
