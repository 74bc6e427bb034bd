"""What `rate` claims of each curve and of its variants, and the tables behind that."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pacjax.evidence.claims import CHECK, Claim, Role, Statement, Verdict
from pacjax.evidence.intervals import Interval, mean_interval, ratio_interval, slope_interval
from pacjax.sampling.convergence import STRICT
from pacjax.simulation import curve_claims
from pacjax.simulation.cases import CASE, case_name
from pacjax.simulation.controls import control_claim
from pacjax.simulation.curve import Curve
from pacjax.simulation.curves import RateCurves
from pacjax.simulation.hypotheses import ANY_FUNCTION
from pacjax.simulation.reference import paired
from pacjax.simulation.standards import TIGHT
from pacjax_experiments.rate.arms import SINGLE, STEEP_FACTOR, STRICT_CHAINS

DESIGN_TOLERANCE = 0.25  # Of the ratio of risks between two designs.
SAMPLER_TOLERANCE = 0.05  # The same between two samplers.
FLOOR_SHARE = 0.25  # Of the slope's tolerance.
# How main differs from a variant, besides its arm.
_MAIN = {
    "prior-hidden": {"estimator": "gibbs"},
    "distinct-points": {"design": "grid"},
    "random-design": {"design": "grid"},
    "covering-prior": {"prior": "rule"},
}
_NAMED = ("activation", "target")
_COVERED = ["activation", "target", "dim", "smoothness", "prior"]


def main_of(measured: RateCurves, curve: Curve) -> Curve | None:
    """The curve that this one is an arm of."""
    return measured.twin(curve, arm="main", **_MAIN.get(curve.first.arm, {}))


def _ratio(rows: pd.DataFrame) -> Interval:
    """Arms on another design meet other noise, whose luck the oracle takes out."""
    top, bottom = rows[rows["beside"]], rows[~rows["beside"]]
    if top["arm"].isin(["double-grid", "distinct-points"]).any():
        top, bottom = paired(top), paired(bottom)
    return ratio_interval(top, bottom)


def _riskier(statement: Statement, rows: pd.DataFrame) -> Claim:
    return statement.at_least(_ratio(rows), 1.0)


def _ratios_by_size(main: Curve, variant: Curve) -> pd.Series:
    twins = variant.cells.merge(main.cells, on=["n", "replicate"], suffixes=("", "_main"))
    means = twins.dropna(subset=["risk", "risk_main"]).groupby("n")[["risk", "risk_main"]].mean()
    return means["risk"] / means["risk_main"]


def _spread(ratios: pd.Series) -> str:
    return f"Single sizes give {ratios.min():.2f} to {ratios.max():.2f}." if len(ratios) else ""


def _reached(cells: pd.DataFrame) -> pd.Series:
    health = cells.reindex(columns=["rhat", "ess_min"]).astype(float)
    enough = (health["rhat"] <= STRICT.rhat) & (health["ess_min"] >= STRICT.effective_draws)
    return enough & cells["converged"]


def _beside(main: Curve, variant: Curve) -> Claim:
    ratios = _ratios_by_size(main, variant)
    if (arm := variant.first.arm) == "prior-hidden":
        text = "Hidden weights that are left at a draw from the prior raise the risk"
        return curve_claims.judge(main, text, _riskier, beside=variant).noted(_spread(ratios))
    most = SAMPLER_TOLERANCE if arm == "nuts" else DESIGN_TOLERANCE
    subject = "NUTS alone" if arm == "nuts" else f"The {arm} design"
    text = f"{subject} changes the risk by at most {most:.0%}"
    claim = curve_claims.judge(
        main, text, lambda s, rows: s.within(_ratio(rows), 1.0, most), beside=variant
    )
    widest = variant.cells["width"].max()
    return claim.noted(f"That is the mean up to width {widest}. {_spread(ratios)}").as_check()


def best_single(group: list[Curve]) -> Curve | None:
    """Of a case's arms that keep one width throughout: the least mean log risk."""
    singles = [curve for curve in group if curve.first.arm.startswith(SINGLE)]
    return min(singles, key=lambda curve: np.log(curve.ratios["value"]).mean(), default=None)


def _single_claims(main: Curve, best: Curve) -> Iterator[Claim]:
    """The best is chosen on the same data, which can only favour it."""
    subject, chosen = "The best single width and prior", f"It is width {best.first.width}."
    text = f"{subject} have more risk than equation (12)"
    yield curve_claims.judge(main, text, _riskier, beside=best).noted(chosen)
    passes = curve_claims.matches_oracle(best, "", Role.CONTROL)
    opposite = {Verdict.CONSISTENT: Verdict.CONTRADICTED, Verdict.CONTRADICTED: Verdict.CONSISTENT}
    yield replace(
        passes.noted(chosen),
        claim=f"{subject} miss the slope of theory or the oracle's risk; {main.name}",
        role=Role.STATEMENT,
        verdict=opposite.get(passes.verdict, passes.verdict),
    )


def of_group(group: list[Curve]) -> Iterator[Claim]:
    """For one curve and its arms."""
    main = next((curve for curve in group if curve.first.arm == "main"), None)
    for curve in group:
        arm = curve.first.arm
        if arm in ("main", "random-design", "covering-prior"):
            yield from curve_claims.usual(curve)
        elif arm in ("rival", "frozen-width"):
            yield control_claim(curve)
        elif arm == "steep-prior":
            detail = f"the prior first-rule with {STEEP_FACTOR:g} of its ρ2"
            claim = curve_claims.near_oracle(curve, detail, Role.CONTROL)
            slope = curve.slope.value
            yield claim.noted(f"Its slope is {slope:.3f}.") if pd.notna(slope) else claim
        elif main and not arm.startswith((SINGLE, "strict")):
            yield _beside(main, curve)
    if main and (best := best_single(group)):
        yield from _single_claims(main, best)


def strict_table(table: pd.DataFrame) -> pd.DataFrame:
    """For each size: whether the strict thresholds were reached, and the risk beside main's."""
    keys, strict = [*CASE, "n", "width", "replicate"], table[table["arm"] == "strict"]
    main = table.loc[table["arm"] == "main", [*keys, "risk"]]
    rows = strict.assign(reached=_reached(strict)).merge(main, "left", keys, suffixes=("", "_main"))
    rows = rows.assign(over_main=rows["risk"] / rows["risk_main"])
    found = ["iterations", "rhat", "ess_min", "reached", "over_main"]
    return rows.reindex(columns=[*keys[:-1], *found])


def of_strict(rows: pd.DataFrame) -> Iterator[Claim]:
    """For a `strict_table`. It has one data set a size, so its rows are the sample."""
    logs = np.log(rows.loc[rows["reached"], "over_main"].dropna().to_numpy(float))
    text = (
        f"{STRICT_CHAINS} chains to R-hat {STRICT.rhat:g} and {STRICT.effective_draws:g} effective "
        f"draws, where reached, change the risk by at most {SAMPLER_TOLERANCE:.0%} on average"
    )
    ratio = Interval(*np.exp(mean_interval(logs)).tolist())
    claim = Statement(text, CHECK).within(ratio, 1.0, SAMPLER_TOLERANCE)
    missed = [f"{case_name(r)}, width {r.width}" for _, r in rows[~rows["reached"]].iterrows()]
    where = f"Not at: {'; '.join(missed)}." if missed else ""
    note = f"That was reached in {len(rows) - len(missed)} of {len(rows)} cells. {where}".strip()
    note += f" {_spread(rows['over_main'].dropna())}"
    yield claim.noted(note)


def of_floors(cells: pd.DataFrame) -> Iterator[Claim]:
    """The change in the linear reference's slope, which is exact."""
    for _, curve in cells.dropna(subset="risk_linear").groupby(list(CASE), sort=False):
        first, moves = curve.iloc[0], []
        for column in curve.columns.intersection(["risk_grid", "risk_endless"]):
            ratios = curve.assign(risk=curve[column] / curve["risk_linear"])
            moves += [abs(slope_interval(ratios).value)] if ratios["risk"].notna().all() else []
        most = FLOOR_SHARE * TIGHT.tolerance(first.smoothness, first.dim)
        subject = "The grid and the series' end each move" if len(moves) > 1 else "The grid moves"
        text = f"{subject} the linear oracle's slope by at most {most:g}"
        statement = Statement(f"{text}; {case_name(first, _NAMED)}", CHECK)
        yield statement.at_most(float(np.max(moves)), most)


def cover_table(cells: pd.DataFrame) -> pd.DataFrame:
    """At each width: the certified error, and the two bounds on the best over width^(-r/dim)."""
    rows = cells.reindex(columns=[*_COVERED, "yours", "width", "cover_error", "cover_floor"])
    rows = rows.dropna(subset="cover_error").drop_duplicates([*_COVERED, "width"])
    rows = rows.fillna({"cover_floor": 0.0})
    rate = rows["width"] ** (rows["smoothness"] / rows["dim"])
    return rows.assign(at_least=rows["cover_floor"] * rate, at_most=rows["cover_error"] * rate)


def of_covers(covers: pd.DataFrame) -> Iterator[Claim]:
    """A construction that fails shows nothing, so only the lower bound can contradict these."""
    for _, rows in covers.groupby(_COVERED, sort=False):
        first, widths = rows.iloc[0], f"{rows['width'].min()} to {rows['width'].max()}"
        text = (
            f"At widths {widths}, every function of the ball is within width^(-r/dim) of a network "
            f"with weights that the prior expects; {case_name(first, [*_NAMED, 'prior'])}"
        )
        least, most = (rows[end].max(skipna=False) for end in ("at_least", "at_most"))
        claim = Statement(text, "conjecture").at_most(Interval(most, least, most), 1.0)
        if claim.verdict == Verdict.CONTRADICTED:
            claim = claim.noted("No such network is large enough to fit the constant 1.")
        elif most > 1:
            claim = replace(claim, note="None was found; one may still exist.")
        yield ANY_FUNCTION.file(claim, rows)
