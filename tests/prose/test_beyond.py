"""The numbers in docs/beyond.md are those of results/."""

from prose.measured import WORDS, check, claims, measured, span, table


def phrases():
    gaps = -table("layers/gains").groupby(["method", "against"])["gap"].first()
    second, third = gaps["two layers", "one layer"], gaps["three layers", "two layers"]
    yield f"steepens the slope by {second:.2f}, and the third by {third:.2f} more"
    yield f"has {measured('layers', 'Gaussian process.*waist'):.2f} of the risk"
    yield f"at most {1 - table('layers/slopes')['full_over_short'].min():.0%} on average"
    yield f"by up to {claims('layers', 'Four.*layers.*comp', 'checks')['measured'].max():.0%}"
    shares = table("coverage/coverage").set_index(["method", "truth"])["coverage"]
    bayes, papers = (shares[f"fixed scales, β = {k}σ²"][["prior", "rougher"]] for k in (2, 4))
    yield "held {:.0%} of truths that were drawn from the prior, and {:.0%} of".format(*bayes)
    yield "held {:.0%} and {:.0%}.".format(*papers)
    yield f"held only {shares['learned scales, β = 2σ²', 'matched']:.0%} even"
    deep = table("layers/cells", "method in ('two', 'three', 'waist') and not short")
    deep = deep[deep["target"] == "composition"]
    yield f"{sum(deep['rhat'] > 1.1)} of the {len(deep)} deep fits have an R-hat over 1.1"
    checks = table("layers/checks")["verdict"]
    yield f"{WORDS[sum(checks == 'contradicted')]} of the {WORDS[len(checks)]} checks"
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
