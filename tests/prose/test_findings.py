"""The numbers in the README, the findings and the errata are those of results/."""

import re

import numpy as np
import pandas as pd
from prose.measured import ROOT, WORDS, check, claims, measured, row, span, table, up

from pacjax.report.scoreboard import STATEMENTS

RATE = table("rate/slopes", "arm == 'main'")
GAPS = (RATE["slope"] - RATE["theory"]).abs()
STEPS = table("oracle/steps", "arm == 'main'")
SILENT = (STEPS["theorem_2"] > STEPS["zero_risk"]).sum()
RELU = table("relu/slopes", "arm == 'main'").assign(gap=lambda t: t["slope"] - t["minimax"])
NEARER = (claims("relu", "nearer to the minimax")["verdict"] == "consistent").sum()


def leads():
    page = (ROOT / "docs/performance.md").read_text().split("<!-- samplers -->")[1]
    rows = [line.split("|") for line in page.splitlines() if "| NumPyro |" in line]
    return pd.Series([float(entries[10]) for entries in rows])


def test_the_readme():
    kinds = pd.Series([facts.get("kind") for facts in STATEMENTS.values()]).value_counts()
    ratios = STEPS["theorem_2"] / STEPS["risk"]
    sparse = table("sparse/risks", "target == 'additive' and dim == 1000").set_index("method")
    cauchy = sparse["risk"]["aggregate, prior cauchy"] / sparse["risk"]["boosting"]
    jumps = measured("spiky", "less risk than the best linear.*learned; jumps")
    largest = table("spiky/cells", "target == 'jumps'")["n"].max()
    depths = table("layers/slopes").pivot(index="target", columns="method", values="last_risk")
    deep = (depths["two layers"] / depths["one layer"]).filter(like="composition").max()
    phrases = [
        f"have {deep:.2f} of the risk of one",
        f"Over {WORDS[len(RATE)]} curves ({span(RATE['dim'], 'd')} covariates, r from "
        f"{span(RATE['smoothness'], 'g')}, {span(RATE['decades'], '.0f')} decades of n)",
        f"{WORDS[len(RATE) - 1]} slopes are within {up(GAPS.nlargest(2).min(), 3)} of theory, and "
        f"one is {GAPS.max():.2f} too steep",
        f"at most {RATE['worst_ratio'].max():.2f} times",
        f"{ratios.min():.0f} to {round(ratios.max(), -1):.0f} times the measured risk, and at "
        f"{SILENT} of {len(STEPS)} points",
        f"{WORDS[kinds['error']].title()} have an error",
        f"{WORDS[kinds['typo']].title()} more have only a typo",
        f"On {WORDS[NEARER]} of {WORDS[len(RELU)]} curves",
        f"has {jumps:.2f} of its risk by n = {largest}",
        f"with {cauchy:.2f} of boosting's risk",
        f"{leads().min():.0f} to {round(leads().max(), -1):.0f} times the effective draws",
    ]
    check("README.md", phrases, ["Python 3.11"])


def of_rate():
    least = RATE.groupby(RATE["dim"].clip(upper=4))["decades"].min() // 0.5 * 0.5
    yield "at least {:g} decades of n at dim 1, {:g} at dim 2, {:g} at dim 3 and {:g}".format(
        *least
    )
    yield f"between {RATE['worst_ratio'].min():.2f} and {RATE['worst_ratio'].max():.2f} times"
    yield f"within {up(GAPS[RATE['dim'] == 1].max(), 3)} of theory at dim 1"
    yield f"within {up(GAPS.nlargest(2).min(), 3)} on all other"
    floors = claims("rate", "move the linear oracle's slope", "checks")["measured"]
    yield f"by {floors.max():.4f} at most"
    miss = RATE.loc[GAPS.idxmax()]
    yield f"slope of {miss.slope:.3f} is steeper than theory's {miss.theory:.3f}"
    note = claims("rate", "Sharp.*dim 5, r = 3")["note"].item()
    yield f"the slope is {re.search('slope is (.*?) without', note)[1]},"
    yield f"at {measured('rate', 'first rule with'):.1f} times the oracle's"
    yield "only {:.0%} and {:.0%} over".format(*claims("rate", "have more risk")["measured"] - 1)
    hidden = claims("rate", "Hidden weights left")
    most = float(hidden["note"].iloc[0].split()[-1][:-1])
    yield f"grows to {most:.0f} times the aggregate's; at dim 3 it is "
    yield f"{hidden['measured'].iloc[-1] - 1:.0%} higher"
    nuts = claims("rate", "NUTS alone", "checks")["measured"] - 1
    yield f"mean risk within {up(nuts.abs().max(), 3):.1%}"
    strict = table("rate/strict", "reached")
    yield f"in all {len(strict)} cells"
    yield f"by {measured('rate', '4 chains', 'checks') - 1:.1%} on average"
    yield f"by {(strict['over_main'] - 1).abs().max():.0%} at most"
    yield f"constant is up to {measured('rate', 'balls hold.*rule, dim 2, r = 2'):.1f}."
    yield f"starts at {measured('rate', 'at most 2 times.*covering, dim 2'):.1f} times"


def of_its_neighbours():
    worst = table("worst-case/worst").groupby(table("worst-case/worst")["dim"] == 3)["over_pinsker"]
    yield f"at {span(worst.get_group(False), '.1f')} times Pinsker's"
    yield f"at {span(worst.get_group(True), '.0f')} times Pinsker's"
    yield f"at most {table('width/optima')['loss_rule'].max() - 1:.0%} against"
    tied = table("width/optima", "arm == 'tied'")
    yield f"within {(tied['best_width'] / tied['rule_width']).max():.1f} times (12)"
    own, rival = (claims("width", f"best width grows.*{k}") for k in ("equation", "rival"))
    for case, a, b in zip(
        ("1, 1", "1, 2", "2, 2"), own.itertuples(), rival["reference"], strict=True
    ):
        power = f"{a.measured:.2f} [{a.low:.2f}, {a.high:.2f}]"
        yield row(case, power, f"{a.reference:.2f}", f"{b:.2f}")
    yield f"{WORDS[NEARER].title()} are nearer"
    yield f"by up to {-RELU.query('dim == 1')['gap'].min():.2f},"
    odd = RELU.query("smoothness == 6").iloc[0]
    yield f"{odd.slope:.2f} follows the guaranteed {odd.theory:.2f} and not the minimax "
    yield f"{odd.minimax:.3f}, and its risk climbs to {odd.worst_ratio:.0f} times"
    yield "reach {:.1f} and {:.1f} times".format(*RELU.query("smoothness in (4, 5)")["worst_ratio"])
    covering = RELU[RELU["prior"] == "covering"]
    yield f"and reaches {covering['worst_ratio'].item():.1f}."
    yield f"√risk by {-measured('misspecified', 'Over a shrinking'):.3f},"
    methods = table("baselines/comparison").set_index("estimator")
    ratio = methods["risk_ratio"]
    yield f"have {span(ratio[['one posterior draw', 'plain ERM']], '.1f')} times"
    yield f"within {up(ratio['penalised ERM'].max() - 1, 2):.0%} of it"
    yield f"has {ratio['Matérn Gaussian process'].max() - 1:.0%} more risk"
    yield f"to {ratio['penalised ERM, oracle penalty'].max() - 1:.0%} on average"


def of_bounds_and_mirrors():
    loss = STEPS.filter(like="loss_").median()
    yield f"(2) is {loss.loss_equation_2:.0f} times the risk"
    yield f"factor {loss.loss_with_proposition:.0f}, Corollary 15 a factor "
    yield f"{loss.loss_theorem_2:.0f}, and (11) another {loss.loss_equation_11:.0f}."
    yield f"At {SILENT} of the {len(STEPS)} points"
    yield f"the ratio reaches {measured('remainder', 'without the factor D1'):.0f},"
    gaps = table("remainder/ladder")["gap"].abs()
    yield f"gap of {gaps.median():.1%} in the median"
    yield "it is {:.0%} and {:.0%} for".format(*sorted(gaps.nlargest(2)))
    names = [f"mirror-{name}" for name in ("regression", "classification", "density")]
    slopes = pd.concat([table(f"{name}/slopes") for name in names], ignore_index=True)
    yield f"add {span(slopes['shortcut'], '.1%')} to it"
    yield f"has {span(claims(names[0], 'last posterior')['measured'], '.0%')} of the risk"
    yield f"the {WORDS[len(slopes)]} curves"
    yield f"within {slopes['worst_ratio'].max():.1f} times"
    fits = pd.concat([table(f"{name}/cells").dropna(subset="rhat") for name in names])
    yield f"{WORDS[np.sum(~fits['converged'])].title()} of their {len(fits)} cells"
    density, others = slopes[-2:], (slopes["slope"] - slopes["theory"])[:-2].abs()
    yield f"{WORDS[np.sum(others <= 0.02)]} of {WORDS[len(others)]} slopes are within 0.02"
    yield f"is {others.max():.3f} too steep"
    for column in ("slope", "theory", "linear_slope"):
        yield "{:.3f} and {:.3f}".format(*density[column])


def test_the_findings():
    rules = ["r = 0.5", "R-hat 1.01", "tolerance of 0.05", "agree within 0.01", "under 10% fails"]
    check("docs/findings.md", [*of_rate(), *of_its_neighbours(), *of_bounds_and_mirrors()], rules)


def test_the_errata():
    def sides(experiment, pattern, form):
        rows = claims(experiment, pattern).query("role == 'erratum'")
        return form.format(*rows[["measured", "reference"]].iloc[0])

    phrases = [
        sides("remainder", "Proposition 1", "is {:.4f}, and the bound {:.4f}"),
        sides("remainder", "Corollary", "is {:.4f}, and the bound {:.4f}"),
        sides("lemmas", "Lemma 12", "is {:.4f}, and the right {:.4f}"),
        sides("lemmas", "Lemma 13", "is {:.4f}, and the right {:g}"),
        sides("lemmas", "display", "is {:g}, and the right {:g}"),
        sides("oracle", "Theorem 6", "is {:g}, and the right side of (13) is {:.4f}"),
        sides("mirror-regression", "Some β", "at least {:.2f} times"),
        sides("rademacher", "b/√n", "is {:g}, and the bound {:.4f}"),
        sides("rademacher", "lacks a bias", "{:.4f}, and the bound is {:g}"),
    ]
    check("docs/errata.md", phrases, ["τ1 = 0.1", "β from 0.4", "classifiers of 4.4"])
