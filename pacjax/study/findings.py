"""What an experiment's `report` returns."""

from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from pacjax.evidence.claims import Claim


@dataclass(frozen=True)
class Findings:
    """What an experiment concludes from its cells.

    Attributes:
        claims: The statements tested, each with its verdict.
        figures: Each is saved under its key, as NAME.pdf and NAME.png.
        tables: Each is saved under its key, as NAME.csv.
    """

    claims: list[Claim]
    figures: dict[str, Figure]
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
