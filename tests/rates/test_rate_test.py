"""Slopes, intervals and verdicts of curves whose truth is known."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pacjax import rate_test
from pacjax.errors import UsageError
from pacjax.rates.jackknife import Jackknife
from pacjax.rates.line import slope_weights
from pacjax.report import style

FALSE_ALARM = 1e-4
SIZES = np.geomspace(100, 1e6, 9).round()


def table(mean=lambda n: n**-0.5, sizes=SIZES, replicates=20, noise=0.03, seed=0):
    n = np.repeat(sizes, replicates)
    errors = mean(n) * np.exp(noise * np.random.default_rng(seed).normal(size=len(n)))
    return pd.DataFrame({"n": n, "replicate": np.arange(len(n)) % replicates, "error": errors})


def found(*arguments, **options):
    (row,) = rate_test(*arguments, **options).slopes.itertuples()
    return row


@pytest.mark.parametrize(
    ("summary", "function"),
    [("mean", "mean"), ("median", "median"), ("rms", lambda e: np.sqrt(np.mean(e**2)))],
)
def test_the_line_is_that_of_least_squares_on_the_summaries(summary, function):
    rows = table(noise=0.5)
    summaries = rows.groupby("n")["error"].agg(function)
    expected = np.polyfit(np.log(SIZES), np.log(summaries), 1)[0]
    assert found(rows, summary=summary).line == pytest.approx(expected)


def test_the_interval_is_the_jackknifes_over_replicates():
    rows = table(noise=0.05)
    slopes = [
        np.polyfit(np.log(SIZES), np.log(rest.groupby("n")["error"].mean()), 1)[0]
        for rest in (rows[rows["replicate"] != out] for out in range(20))
    ]
    row = found(rows)
    assert row.line_high - row.line == pytest.approx(
        stats.t(19).isf(0.025) * 19**0.5 * np.std(slopes), 1e-3
    )


def test_one_row_a_size_takes_its_interval_from_the_residuals():
    rows = table(replicates=1, noise=0.1)
    fit, row = stats.linregress(np.log(rows["n"]), np.log(rows["error"])), found(rows)
    assert (row.line, row.line_high - row.line) == pytest.approx(
        (fit.slope, stats.t(7).isf(0.025) * fit.stderr)
    )


@pytest.mark.parametrize("summary", ["mean", "median"])
@pytest.mark.parametrize(("replicates", "shared"), [(3, 0.95), (10, 0.95), (3, 0), (30, 0.5)])
def test_intervals_cover_with_skewed_errors(replicates, shared, summary):
    """It would catch a coverage of 86% nine times in ten."""
    rng, tables, covered = np.random.default_rng(0), 500, 0
    group, labels = np.divmod(np.arange(5 * replicates), replicates)
    weights = slope_weights(np.arange(5.0))
    for _ in range(tables):
        normals = shared**0.5 * rng.normal(size=replicates)
        normals = normals + (1 - shared) ** 0.5 * rng.normal(size=(5, replicates))
        rows = Jackknife.of(normals.ravel() ** 2, group, labels, summary)
        covered += not rows.noise(weights).around(weights @ np.log(rows.summaries)).excludes_zero
    assert stats.binom(tables, 0.94).cdf(covered) > FALSE_ALARM


def test_shared_noise_cancels_only_where_replicates_are_named():
    rows = table(noise=0).assign(error=lambda t: t["error"] * (1 + t["replicate"]) ** 2)
    for own in (rows, rows.rename(columns={"replicate": "Seed"})):
        assert (found(own).high, found(own).line_high) == pytest.approx((-0.5, -0.5), abs=1e-4)
    assert found(rows.drop(columns="replicate"), -0.5).high > -0.49


@pytest.mark.parametrize("replicates", [1, 20])
@pytest.mark.parametrize(
    ("mean", "theory", "verdict", "words"),
    [
        (lambda n: n**-0.5, -0.5, "consistent", "within 0.05"),
        (lambda n: n**-0.5, -0.6, "contradicted", "more slowly"),
        (lambda n: n**-0.5, -0.4, "contradicted", "faster"),
        (lambda n: n**-4.1, -4, "consistent", "within 0.2"),
        (lambda n: n**0.3, -0.5, "contradicted", "errors grow"),
        (lambda n: n**-0.5 + 50 * np.exp(-n / 50), -0.5, "consistent", "goes from -3.* to -0.[45]"),
        (lambda n: n**-0.5 + 50 * np.exp(-n / 50), -0.7, "contradicted", "more slowly"),
        (lambda n: (n + 1e5) ** -0.8, -0.8, "inconclusive|consistent", "bend"),
        (lambda n: n**-0.5 + 30 * n**-0.8, -0.5, "inconclusive", "bend"),
        (lambda n: np.log(n) / n, -1, "inconclusive|consistent", "power of log n"),
        (lambda n: 1 / n + 1e-4, -1, "inconclusive", "floor near (0.0001|9.9.*e-05)"),
        (lambda n: 1 / n + 1e-6, -1, "inconclusive", 'floor near (1.*e-06|9.*e-07).*floor="fit"'),
        (lambda n: 1e-9 * (1 / n + 1e-4), -1, "inconclusive", "floor near (1.*e-13|9.9.*e-14)"),
        (lambda n: 1 / n + 1e-4, -2, "contradicted", "floor near (0.0001|9.9.*e-05)"),
        (lambda n: 0 * n + 0.3, -0.5, "contradicted", "barely fall"),
        (lambda n: (n / 10) ** -4 + 2e-16, -4, "consistent", "leaves out.*rounding error"),
        (lambda n: 0 * n + 2e-16, -4, "inconclusive", "as small as rounding"),
    ],
)
def test_each_shape_is_named(mean, theory, verdict, words, replicates):
    rows = table(mean, replicates=replicates, noise=0.01 * (replicates > 1))
    row = found(rows, theory)
    assert re.fullmatch(verdict, row.verdict), row.reason
    assert re.search(words, row.reason), row.reason
    assert row.reason.count(". ") < 2
    assert (row.low, row.high) == (found(rows).low, found(rows).high)  # The theory has no say.


def test_a_logarithm_is_allowed_for_only_when_asked():
    row = found(table(lambda n: np.log(n) ** 2 / n), -1, log_power=2)
    assert (row.verdict, row.slope) == ("consistent", pytest.approx(-1, abs=0.01))


@pytest.mark.parametrize(
    ("theory", "verdict"), [(-0.3, "consistent"), (-0.5, "consistent"), (-0.7, "contradicted")]
)
def test_an_upper_bound_allows_any_faster_fall_in_sizes_and_in_steps(theory, verdict):
    assert found(table(), theory, bound="upper").verdict == verdict
    steps = table().assign(h=lambda t: 1 / t["n"]).drop(columns="n")
    assert found(steps, -theory, "h", bound="upper").verdict == verdict


def test_the_replicates_that_an_inconclusive_asks_for_decide_it():
    """They are planned to decide four times in five. Fewer than 8 of 20 has the chance 2e-5."""
    decided = 0
    for seed in range(20):
        reason = found(table(replicates=6, noise=1, seed=seed), -0.5).reason
        asked = re.search(r"About (\d+) more replicates", reason)
        more = table(replicates=6 + int(asked[1]), noise=1, seed=seed + 20) if asked else None
        decided += bool(asked) and found(more, -0.5).verdict == "consistent"
    assert decided >= 8


@pytest.mark.parametrize(("size", "theory"), [("n", 0.5), ("h", -0.5)])
def test_a_slip_of_sign_is_caught(size, theory):
    with pytest.raises(UsageError, match=f"Did you mean {-theory}"):
        rate_test(table().assign(h=lambda t: 1 / t["n"]), theory, size, bound="upper")


def test_curves_their_theories_and_the_worst_verdict():
    rows = pd.concat(table(lambda n, d=d: n ** (-1 / d)).assign(dim=d, t=-1 / d) for d in (1, 2))
    rows["slow"] = rows["error"] * rows["n"] ** 0.2
    for theory in (lambda dim: -1 / dim, lambda d: -1 / d, "t"):
        test = rate_test(rows, theory, value=["error", "slow"], by="dim")
        assert test.slopes["verdict"].tolist() == ["consistent", "contradicted"] * 2
        assert test.slopes[["dim", "value"]].values.tolist()[1:3] == [[1, "slow"], [2, "error"]]
    assert test.verdict == "contradicted"
    assert rate_test(rows, by="dim").verdict is None
    local = test.local_slopes.query("dim == 2 and value == 'error'")
    assert local["slope"].tolist() == pytest.approx([-0.5] * 8, abs=0.03)


@pytest.mark.parametrize(
    ("value", "rows", "verdict", "words"),
    [
        (np.nan, [41], "consistent", "out 1 row .* n = 1000"),
        (np.nan, range(40, 60), "consistent", "out 20 rows"),
        (np.nan, range(40, 45), "inconclusive", "could bias"),
        (np.nan, range(160, 180), "inconclusive", "could bias"),
        (np.inf, range(160, 180), "inconclusive", "could bias"),
        (0.0, [41], "consistent", "exactly zero in 1 row"),
        (0.0, range(40, 60), "consistent", "n = 1000, because.*not positive"),
        (-1e-4, [41], "consistent", "negative in 1 row"),
        (-1e-4, range(0, 180, 2), "inconclusive", "absolute errors"),
    ],
)
def test_no_unusual_row_passes_in_silence(value, rows, verdict, words):
    own = table()
    own.loc[list(rows), "error"] = value
    row = found(own, -0.5)
    assert (row.verdict, bool(re.search(words, row.reason))) == (verdict, True), row.reason


def test_errors_printed_to_few_decimals_are_fitted_where_they_have_digits():
    h = 1 / np.arange(10, 1000, 10)
    row = found(pd.DataFrame({"dt": h, "Error": (h**2 / 30).round(6)}), 2)
    assert (row.verdict, row.first, "too few decimals" in row.reason) == ("consistent", 0.1, True)


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (pd.concat([table().assign(method=m) for m in "ab"]), {}, "differ in 'method'"),
        (
            pd.concat([table(replicates=1).assign(dt=dt) for dt in (0.1, 0.2)])[
                ["n", "dt", "error"]
            ],
            {},
            "differ in 'dt'",
        ),
        (pd.concat([table(), table()]), {}, "replicate 0 comes twice at n = 100"),
        (
            pd.concat([table().assign(dim=d) for d in (1, 4)])[1:].drop(columns="replicate"),
            {},
            "differ in 'dim'",
        ),
        (table(), {"value": "eror"}, "Did you mean 'error'"),
        (table().assign(n=lambda t: t["n"] - 101), {}, "has -1 in row 0"),
        (table().assign(error="small"), {}, "'small' in row 0"),
        (table()[:0], {}, "empty"),
        (table(), {"summary": "max"}, "Unknown summary"),
        (table(), {"theory": np.nan}, "finite"),
        (table(), {"theory": lambda dim: -dim}, "name there each column"),
        (table(), {"tolerance": 0}, "tolerance"),
    ],
)
def test_a_table_that_cannot_be_judged_is_refused_with_its_cause(rows, options, words):
    with pytest.raises(UsageError, match=words):
        rate_test(rows, **options)


@pytest.mark.parametrize("sizes", [[10], [10, 100]])
def test_too_few_sizes_say_what_is_missing(sizes):
    test = rate_test(table(sizes=sizes, replicates=1), -0.5)
    assert (test.verdict, "size" in test.slopes["reason"].item()) == ("inconclusive", True)


def test_the_figure_holds_any_label_whole():
    name = "_a $5 method, with a name that goes on and on " * 4
    rows = pd.concat([table().assign(method=name), table(sizes=[5]).assign(method="b")])
    figure = rate_test(rows, -0.5, by="method").figure()
    style.render(figure, "png")
    legend = figure.axes[2].get_legend()
    assert legend.get_texts()[0].get_text().count(r"\$5") == 4
    assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())


def test_the_command_imports_no_jax_and_keeps_its_files_but_replaces_no_others(cli, tmp_path):
    table().to_csv(tmp_path / "e.csv")
    code = "import sys; from pacjax.cli import app; app(standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", code, "slope", "e.csv", "--theory", "-1/2"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert ": consistent" in output
    assert not {"jax", "matplotlib", "pacjax.model"} & set(output.split())
    for theory in ("-1/2", "-2/3"):
        cli("slope", "e.csv", "--theory", theory, "--out", "kept")
    assert pd.read_csv(tmp_path / "kept/slopes.csv")["verdict"].item() == "contradicted"
    (tmp_path / "kept/slopes.csv").write_text("mine")
    assert "would be replaced" in cli("slope", "e.csv", "--out", "kept", status=2)
    assert (tmp_path / "kept/slopes.csv").read_text() == "mine"


STEPS, COUNTS = 0.5 ** np.arange(1, 9), np.arange(1, 1001)


@pytest.mark.parametrize(
    ("size", "sizes", "errors", "options", "verdict", "words"),
    [
        ("n", STEPS, STEPS**2, {"theory": 3, "bound": "upper"}, "contradicted", "more slowly"),
        ("n", STEPS, STEPS**2, {"theory": 1, "bound": "upper"}, "consistent", "at least"),
        ("step", COUNTS, COUNTS**-0.5, {"theory": -1, "bound": "upper"}, "contradicted", "slowly"),
        ("k", COUNTS - 1, 1 / np.maximum(COUNTS - 1, 1), {"theory": -1}, "consistent", "k = 0"),
        ("h", STEPS, [*STEPS[:-1] ** 2, 1e3], {"theory": 2}, "inconclusive", ""),
        ("h", STEPS, [1e8, *STEPS[1:] ** 2], {"theory": 2}, "consistent", "bends"),
        ("h", STEPS[:6], (STEPS**2 * (1 - STEPS))[:6], {"theory": 2}, "consistent", "bends"),
        ("k", COUNTS, 0.98**COUNTS, {"theory": -1}, "contradicted|inconclusive", "bends"),
        ("n", COUNTS, COUNTS**0.5, {"theory": -0.5}, "contradicted", "errors grow"),
    ],
)
def test_exact_errors_of_steps_and_iterations(size, sizes, errors, options, verdict, words):
    row = found(pd.DataFrame({size: sizes, "error": errors}), size=size, **options)
    assert re.fullmatch(verdict, row.verdict), row.reason
    assert re.search(words, row.reason), row.reason


def test_one_run_recorded_densely_seldom_contradicts_its_rate():
    """At 5%, more than 9 of 40 has the chance 2e-5. Taken as independent, most would."""
    rng = np.random.default_rng(0)
    runs = (np.abs(rng.normal(size=1000).cumsum() / COUNTS) for _ in range(40))
    verdicts = [rate_test({"n": COUNTS, "error": run}, -0.5).verdict for run in runs]
    assert verdicts.count("contradicted") <= 9


@pytest.mark.parametrize(
    ("sizes", "errors", "options", "verdict", "words"),
    [
        ([100, 300, 1000, 3000], lambda n: n**-0.5 + 20 / n, (-0.5,), "inconclusive", "bend"),
        (
            10.0 ** np.arange(1, 9),
            lambda n: np.maximum(1 / n, 1e-5),
            (-1,),
            "inconclusive",
            "floor",
        ),
        (2.0 ** np.arange(8), lambda n: np.maximum(0.64 / n, 0.02), (-1,), "inconclusive", "floor"),
        (np.logspace(2, 4, 6), lambda n: n**0.9, (0.5, "upper"), "contradicted", "grow"),
    ],
)
def test_short_exact_curves(sizes, errors, options, verdict, words):
    rows = pd.DataFrame({"T": sizes, "error": errors(np.array(sizes)).round(9)})
    row = found(rows, **dict(zip(("theory", "bound"), options, strict=False)))
    assert (row.verdict, words in row.reason) == (verdict, True), row.reason
