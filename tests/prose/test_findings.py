"""The numbers in the README, the findings and the errata are those of results/."""

import numpy as np
import pandas as pd
from prose.measured import ROOT, WORDS, check, claims, measured, span, table, up

from pacjax.rates.verdict import default_tolerance
from pacjax.simulation.standards import log_allowance

CURVES = (
    table("rate/slopes", "arm == 'main'").set_index(["prior", "dim", "smoothness"]).sort_index()
)
OWN, TUNED = CURVES.loc["theorem"], CURVES.loc["rule"]
CONTROLS = table("rate/claims", "role == 'control'")


def count(rows, verdict="consistent"):
    return WORDS[sum(rows["verdict"] == verdict)]


def tally(words):
    verdicts = claims("rate", f"{words}.*sobolev, (?:distinct design, )?prior theorem")["verdict"]
    return [sum(verdicts == each) for each in ("consistent", "inconclusive", "contradicted")]


def of_ridges(method, smoothness=1):
    rows = table("structure/slopes", f"method == '{method}'")
    return rows[rows["case"].str.match(f"ridge.*r = {smoothness}")]


def test_the_readme():
    depths = table("layers/slopes").pivot(index="target", columns="method", values="last_risk")
    deep = (depths["two layers"] / depths["one layer"]).filter(like="composition").max()
    phrases = [
        f"Of {len(OWN)} curves",
        "{} pass it and {} are undecided".format(*tally("is nearer")),
        f"Of {WORDS[len(CONTROLS)]} methods",
        f"{count(CONTROLS, 'contradicted')} fail it and {count(CONTROLS, 'inconclusive')} is",
        "is {:.2f}, where a Gaussian process has {:.2f} and the rate of one input is -0.67".format(
            *(of_ridges(each)["slope"].iloc[1] for each in ("the aggregate", "a Gaussian process"))
        ),
        "holds on {0} curves, fails on {2}, and is undecided on {1}".format(
            *tally("slope is within")
        ),
        "holds on {0}, fails on {2}, and is undecided on {1}".format(*tally("At every n")),
        f"within {default_tolerance(-0.5):g} of the theory",
        f"has at most {up(deep, 2):.2f} times the error of a network with one",
    ]
    check("README.md", phrases, ["Python 3.11", "95% interval", "within 0.02 or 0.03"])


def of_rate():
    for words in ("is nearer", "as fast as", "slope is within", "At every n"):
        yield "| {} | {} | {} |".format(*tally(words))
    yield f"The {len(OWN)} curves"
    yield f"The first {WORDS[sum(OWN['design'] == 'distinct')]} have"
    yield f"rejected {count(CONTROLS, 'contradicted')}, and left {count(CONTROLS, 'inconclusive')}"
    fast = claims("rate", "as fast as.*sobolev, prior theorem")
    room = fast["note"].str.extract(r"add (\d\.\d+)")[0].astype(float)
    yield f"forgives {span(room, '.2f')} of slope"
    room = room.groupby(fast["claim"].str.extract("(dim.*)")[0]).first()
    limits = CONTROLS["reference"] + CONTROLS["claim"].str.extract("(dim.*)")[0].map(room)
    yield f"{WORDS[sum(CONTROLS['high'] <= limits)].title()} of the controls would pass"
    fits = table("rate/cells", "arm == 'main' and prior == 'theorem'")
    means = fits.groupby(["activation", "dim", "smoothness", "n"])[["risk", "risk_bound"]].mean()
    yield f"at least {(means['risk_bound'] / means['risk']).min() // 10 * 10:.0f} times"
    yield f"{WORDS[sum(OWN['low'] > OWN['theory'])].title()} slopes are measurably shallower"
    yield f"by at most {up((OWN['slope'] - OWN['theory']).max(), 2)}"
    many = table("rate/cells", "dim > 2 and smoothness == 3 and design == 'grid'")
    risks = many.query("arm in ('main', 'rival')").pivot_table(
        "risk", ["dim", "n"], ["arm", "prior"]
    )
    assert (risks["rival", "rule"] < risks["main", "theorem"]).all()
    yield f"is up to {OWN['worst_ratio'].max():.1f} times the linear oracle's"
    yield f"at most {TUNED['worst_ratio'].max():.1f} times"
    yield f"On {count(claims('rate', 'expects.*prior rule'), 'contradicted')} curves it provably"


def of_structure():
    rough, smooth = (of_ridges("the aggregate", order) for order in (1, 2))
    yield f"theory has the slope {rough['theory'].iloc[0]:.2f}"
    yield "has {:.2f}, {:.2f}, {:.2f} and {:.2f} for 2, 4, 8 and 16".format(*rough["slope"])
    gaps = rough["slope"] - rough["theory"]
    assert (gaps > 0.05).tolist() == [False, True, True, True]
    assert gaps.max() < log_allowance(table("structure/cells")["n"], 1, power=1)
    yield "our aim of 0.05"
    ratios = (
        of_ridges(each)["ratio"].iloc[-1] for each in ("a Gaussian process", "a trained network")
    )
    yield "with {:.2f} of the Gaussian process's risk, and {:.2f} of a trained".format(*ratios)
    last = table(
        "structure/cells", "method == 'aggregate' and dim == 16 and smoothness == 1 and n == 1e4"
    )
    yield f"{WORDS[sum(~last['converged'])]} of its {WORDS[len(last)]} fits"
    yield f"all {WORDS[sum(abs(smooth.slope - smooth.theory) < 0.05)]} slopes of the aggregate"
    yield "estimated within 0.05"
    yield f"is only {measured('structure', 'slope is within.*additive'):.2f}"
    verdicts = table("structure/claims", "role == 'statement'")["verdict"]
    counts = (sum(verdicts == each) for each in ("consistent", "inconclusive", "contradicted"))
    yield f"Of the {len(verdicts)} claims"
    yield "{} are consistent, {} inconclusive and {} contradicted".format(*counts)
    steeper = claims("structure", "is steeper")["verdict"]
    yield f"Only {sum(steeper == 'consistent')} of the {len(steeper)} differences"
    yield f"the slope is {measured('structure', 'slope is within.*on a curve'):.2f}"
    assert claims("structure", "below the bound")["measured"].max() < 0.02


def of_its_neighbours():
    ratios = table("limit/ratios", "estimator == 'gibbs'")
    wide = ratios.query("scales == 'rule' and target == 'sobolev' and width == 128")
    yield f"within {up((wide['ratio'] - 1).abs().max(), 2):.0%} of the limit's"
    last = ratios.groupby(["scales", "target", "dim", "width"])["ratio"].last()
    yield f"have {last['rule', 'ridge', 3, 8]:.2f} of the limit's"
    yield f"and {last['rule', 'jumps', 1, 8]:.2f} on a function"
    assert set(claims("worst-case", "as fast as.*worst")["verdict"]) == {"consistent"}
    yield f"all {count(claims('worst-case', 'is within.*worst'), 'inconclusive')} slopes are"
    yield f"at most {table('width/optima')['loss_rule'].max() - 1:.0%} more risk"
    relu = claims("relu", "as fast as.*prior theorem").query("role == 'statement'")
    assert sum(relu["source"] == "conjecture") == relu["unmet"].str.contains("coarse").sum() == 1
    relu = relu[relu["source"] != "conjecture"]
    yield f"{count(relu)} curves reach it, and {count(relu, 'inconclusive')} is undecided"
    ratio = table("baselines/comparison").set_index("estimator")["risk_ratio"]
    yield f"has {span(ratio[['one posterior draw', 'plain ERM']], '.1f')} times"
    risks = table("baselines/cells").pivot_table("risk", ["smoothness", "n"], "estimator")
    worst = (risks["penalised-erm"] / risks["gibbs"]).max()
    yield f"has {ratio['penalised ERM'].max():.1f} times the risk on average, and {worst:.1f} times"
    best = table("baselines/comparison", "smoothness == 2").set_index("estimator")
    assert (
        best["ratio_low"]["penalised ERM, best penalty"]
        < 1
        < best["ratio_high"]["penalised ERM, best penalty"]
    )


def of_bounds_and_mirrors():
    steps = table("oracle/steps", "arm == 'main'")
    ratios = steps["theorem_2"] / steps["risk"]
    yield f"{ratios.min():.0f} to {round(ratios.max(), -1):.0f} times the measured risk"
    yield f"In {sum(steps['theorem_2'] > steps['zero_risk'])} of our {len(steps)} cases"
    names = [f"mirror-{name}" for name in ("regression", "classification", "density")]
    slopes = pd.concat([table(f"{name}/slopes") for name in names], ignore_index=True)
    density, others = slopes[-2:], (slopes["slope"] - slopes["theory"])[:-2].abs()
    yield f"{WORDS[np.sum(others <= 0.02)]} of {WORDS[len(others)]} slopes are within 0.02"
    assert (density["slope"] < density["theory"]).all()


def of_all():
    every = pd.concat(
        table(f"{path.parent.name}/claims") for path in ROOT.glob("results/*/claims.csv")
    )
    stated = every[every["role"] == "statement"]
    theirs, ours = (
        rows["verdict"].value_counts()
        for _, rows in stated.groupby(stated["source"] == "conjecture")
    )
    yield f"Of {theirs.sum()} claims"
    yield f"{theirs.consistent} are consistent and {theirs.sum() - theirs.consistent} inconclusive"
    assert "contradicted" not in theirs
    yield f"own {ours.sum()} conjectures, {ours.consistent} are consistent"
    yield f"{ours.inconclusive} inconclusive and {ours.contradicted} contradicted"


def test_the_findings():
    phrases = [*of_rate(), *of_structure(), *of_its_neighbours(), *of_bounds_and_mirrors()]
    check("docs/findings.md", [*of_all(), *phrases], ["σ = 0.1", "within 0.02 or 0.03"])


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
        sides("rademacher", "printed bound b/√n", "is {:g}, and the bound {:.4f}"),
        sides("rademacher", "lacks a bias", "{:.4f}, and the bound is {:g}"),
    ]
    check("docs/errata.md", phrases, ["τ1 = 0.1", "β from 0.4", "classifiers of 4.4"])
