"""The numbers in docs/beyond.md are those of results/."""

from prose.measured import WORDS, check, claims, measured, span, table


def phrases():
    gaps = -table("layers/gains", "method == 'two layers'")["gap"]
    yield "steepens the slope by {:.2f} and {:.2f}".format(*gaps)
    trained = claims("layers", "no higher.*; two layers")["verdict"]
    assert trained.tolist() == ["consistent", "consistent", "contradicted"]
    deep = table("layers/cells", "method == 'three' and target == 'composition'")
    yield f"{WORDS[sum(~deep['converged'])]} of those {len(deep)} fits"
    shares = table("coverage/coverage").set_index(["method", "truth"])["coverage"]
    bayes, papers = (shares[f"fixed scales, β = {k}σ²"][["prior", "rougher"]] for k in (2, 4))
    yield "held {:.0%} of truths that were drawn from the prior, and {:.0%} of".format(*bayes)
    yield "held {:.0%} and {:.0%}.".format(*papers)
    yield f"held only {shares['learned scales, β = 2σ²', 'matched']:.0%} even"
    fixed = claims("spiky", "below that of the best linear.*prior rule")["measured"].nlargest(2)
    yield f"ends with {span(fixed, '.0f')} times"
    own = table("adaptive/slopes", "method == 'aggregate, prior adaptive'")
    yield f"has {span(own['ratio'] - 1, '.0%')} more risk"
    yield f"at most {own['gap'].max():.2f} shallower"
    last = claims("spiky", "below that of the best linear.*learned")
    yield f"on {WORDS[sum(last['verdict'] == 'consistent')]} classes of {WORDS[len(last)]}"
    yield f"with {measured('spiky', 'below that of the best linear.*learned; jumps'):.2f} of its"
    lead = -table("spiky/slopes", "method == 'adaptive-gp'")["gap"].min()
    yield f"up to {lead:.2f} steeper"
    risks = table("sparse/risks", "target == 'additive' and dim == 1000").set_index("method")
    yield f"has {risks.risk['aggregate, prior cauchy'] / risks.risk['boosting']:.2f} of boosting's"
    times = table("langevin/costs", "n == 32768").groupby("method")["seconds"].first()
    yield f"takes about {times.drop('sweeps').min() / times['sweeps']:.0f} times as long"


def test_beyond_the_paper():
    check("docs/beyond.md", phrases(), ["90%"])
