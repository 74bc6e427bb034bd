"""The numbers in docs/beyond.md are those of results/."""

import pandas as pd
from prose.measured import check, claims, measured, row, span, table, up

CAUCHY, LEARNED = "aggregate, prior cauchy", "aggregate, prior learned"


def figures(value, digits=2):
    return f"{value:#.{digits}g}".rstrip(".")


def of_layers():
    gains = table("layers/gains").set_index(["method", "against"]).sort_index(kind="stable")
    one, two, three = "one layer", "two layers", "three layers"
    steps = {"second layer": (two, one), "third layer": (three, two)}
    for name, step in (steps | {"learned waist": (f"{three} with a learned waist", three)}).items():
        yield row(name, *(f"{v:z.2f}" for v in gains.loc[step, ["gap", "ratio"]].to_numpy().flat))
    best = claims("layers", "waist.*Gaussian process")["measured"]
    yield "has {:.2f} and {:.2f} of the risk".format(*best)
    yield "slopes are {:.2f} and {:.2f},".format(
        *claims("layers", "process: the slope")["measured"]
    )
    control = claims("layers", "fixed.*Gaussian process")["measured"]
    yield "has {:.2f} and {:.2f} times the risk".format(*control)
    for pattern, words in (("layers.*four", "falls by up to"), ("one layer", "it falls by up to")):
        yield f"{words} {claims('layers', f'Comp.*{pattern}', 'checks')['measured'].max():.0%}"
    yield f"by more than {up(claims('layers', 'Sobolev', 'checks')['measured'].max(), 2):.0%}"


def of_coverage():
    rows = table("coverage/coverage")
    shares = rows.pivot(index="method", columns="truth", values="coverage")
    shares = shares[["prior", "rougher", "matched", "smoother"]].map("{:.0%}".format)
    yield f"bands cover {shares['prior'].iloc[0]} of the time"
    for method, own in shares.iloc[1:].iterrows():
        yield row(method, *own.replace("nan%", "not run"))
    yield f"slopes from {span(rows['length_slope'], '.2f')}."


def of_adaptive():
    slopes = table("adaptive/slopes").set_index("method")
    own = slopes.loc["aggregate, prior adaptive"]
    process = claims("adaptive", "Gaussian process's")["measured"]
    yield f"{span(own['ratio'] - 1, '.0%')} in risk"
    yield f"is {own['gap'].max():.2f} at most, though two intervals"
    yield f"reach {own['gap_high'].max():.2f}."
    for each, ratio in zip(own.itertuples(), process, strict=True):
        ratios = (f"{value:.2f}" for value in (each.ratio, ratio, each.over_oracle))
        yield row(each.dim, f"{each.smoothness:g}", f"{each.gap:.3f}", *ratios)
    smooth = slopes.loc["adaptive-gp"].query("smoothness == 3")["over_oracle"]
    yield "at {:.1f} and {:.1f} times".format(*smooth)
    yield f"loses {measured('adaptive', 'shallower.*wrong r'):.2f} in slope"


def of_spiky():
    slopes = table("spiky/slopes")
    methods = [
        "shift-oracle",
        "aggregate, prior rule",
        LEARNED,
        "aggregate, prior sharp",
        "wavelet",
    ]
    for target, own in slopes.set_index("method").groupby("target"):
        star = own["least_converged"].map(lambda share: "*" * (share < 0.9))
        entries = [f"{own['slope'][method]:.2f}{star[method]}" for method in methods]
        for other in ("the best linear", "wavelets"):
            ratio = measured("spiky", f"less risk than {other}.*learned; {target}")
            entries.append(figures(ratio) + star[LEARNED])
        yield row(target, *entries)
    cells = table("spiky/cells", "arm == 'main'")
    first = cells[cells["n"] == cells.groupby("target")["n"].transform("min")]
    learned, linear = (
        first.query(query).groupby("target")["risk"].mean()
        for query in ("prior == 'learned'", "estimator == 'shift-oracle'")
    )
    yield f"up to {(learned / linear).max():.1f} times the reference's"
    yield f"gains up to {-claims('spiky', 'steeper.*adaptive-gp')['measured'].min():.2f} in"


def of_sparse():
    risks = table("sparse/risks", "n == 200").set_index(["target", "method", "dim"]).sort_index()
    shown = {"`cauchy`": CAUCHY, "boosting": "boosting", "lasso": "lasso", "Gaussian": LEARNED}
    for name, method in (shown | {"`laplace`": "aggregate, prior laplace"}).items():
        keys = [(t, method, d) for t in ("additive", "interaction") for d in (10, 100, 1000)]
        own = risks.loc[keys].itertuples()
        yield row(name, *(figures(each.risk) + "*" * (each.converged < 1) for each in own))
    oracle = risks.query("dim == 3")["risk"]
    yield row(
        "oracle, told the inputs", *map(figures, oracle[["additive", "interaction"]].repeat(3))
    )
    yield f"has {span(claims('sparse', 'boosting.*cauchy; additive')['measured'], '.2f')} of"
    yield f"it has {measured('sparse', 'boosting.*cauchy; interaction'):.2f},"
    yield f"the worst, at {risks['risk']['dense', CAUCHY].max():.2f},"
    times = risks["seconds"].unstack("method")
    yield f"up to {(times[CAUCHY] / times['boosting']).max():.0f} times as long"


def of_langevin():
    costs = table("langevin/costs").drop_duplicates(["n", "method"]).set_index(["n", "method"])
    for n, own in costs.groupby("n"):
        own = own.droplevel("n").loc[["sweeps", "sgld", "ula", "mala"]]
        over = (own["arrived"] < own["data_sets"]).map({True: "over ", False: ""})
        yield row(n, *(over + own["seconds"].map(figures)))
    variance = pd.Series(costs["last_variance"][512])
    yield f"ULA's variance is {variance['ula']:.1f} times too large and SGLD's "
    yield f"{variance['sgld']:.1f} times"


def test_beyond_the_paper():
    phrases = [
        *of_layers(),
        *of_coverage(),
        *of_adaptive(),
        *of_spiky(),
        *of_sparse(),
        *of_langevin(),
    ]
    check(
        "docs/beyond.md",
        phrases,
        ["order 0.75", "lead of 0.05", "limit of 30%", "limit was 10%", "90%"],
    )
