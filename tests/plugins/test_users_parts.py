"""A user's parts: faulty ones are refused, and an edit reruns its own cells."""

import re
import sys
import threading
import warnings
from pathlib import Path

import pytest

import pacjax
from pacjax.errors import Notice, UsageError
from pacjax.plugins.catalogue import KINDS
from pacjax.study.catalogue import experiments
from pacjax.study.plans import prepare

PARTS = (Path(__file__).parent / "parts.py.txt").read_text()
SMALL = {"smoothness": 1, "width": 4, "replicates": 1}


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "mine.py").write_text(PARTS)
    return path


def ids(**settings):
    """Plan as a run does, and remember the parts' versions."""
    with warnings.catch_warnings(action="ignore"):
        work = prepare("study", pacjax.plan_curves(**SMALL, **settings).cells(), 0, Path("runs"))
    work.versions.save()
    return [cell.id for cell in work.cells]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shape", "shape"),
        ("nan", "NaN"),
        ("raises", "ZeroDivisionError"),
        ("signature", "TypeError"),
    ],
)
def test_a_faulty_part_of_any_kind_is_refused_in_one_line(cli, kind, fault, message):
    name = f"mine.py:{kind}_{fault}" if fault in ("shape", "nan") else f"mine.py:{fault}"
    said = cli("run", "rate", "--profile", "smoke", "--set", f"{kind}={name}", status=2)
    assert re.fullmatch(f"(note: .*\n)?error: .*{name}.*{message}.*\n", said)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("estimator=mine.py:returns_values", "must return a function"),
        ("estimator=mine.py:GAIN", "is float, not a function"),
        ("estimator=gibs", "Did you mean 'gibbs'.*FILE.py:NAME"),
        ("design=mine.py:outside", "unit cube"),
        ("prior=mine.py:negative", "two positive scales"),
        ("prior=mine.py:crooked", "unstretch does not undo"),
        ("prior=cauchy --set estimator=erm", "'cauchy' is not normal with fixed scales"),
        ("activation=mine.py:boastful", "bound = 0.5, but reaches 1"),
        ("noise_law=student --set n=1e9 --set smoothness=2", r"limit of 2e\+08"),
        ("estimator=gaussian-process --set design_size=5000", "limit of 2000"),
    ],
)
def test_a_part_that_breaks_the_rules_of_its_kind_is_refused(cli, setting, message):
    said = cli("run", "rate", "--set", *setting.split(), status=2)
    assert re.fullmatch(f"error: .*{message}.*\n", said)


@pytest.mark.parametrize("name", ["oracle", "temperature", "mirror-density"])
def test_an_experiment_on_the_papers_bounds_refuses_another_prior(cli, name):
    said = cli("run", name, "--profile", "smoke", "--set", "prior=learned", status=2)
    assert re.fullmatch("error: Prior 'learned' is not normal with fixed scales.*\n", said)


@pytest.mark.parametrize(
    "name", ["rate", "width", "smoothness", "relu", "misspecified", "worst-case"]
)
def test_a_rate_experiment_plans_a_learned_prior(cli, name):
    assert "missing" in cli("run", name, "--profile", "smoke", "--set", "prior=sharp", "--dry-run")


def test_a_part_that_cannot_be_shipped_is_refused():
    lock = threading.Lock()
    with pytest.raises(UsageError, match="cannot be sent to a worker"):
        pacjax.plan_curves(prior=lambda known: (1.0, 1.0 + lock.locked()))


@pytest.mark.parametrize("kind", ["target", "estimator", "design", "noise_law", "prior"])
def test_a_part_that_varies_without_rng_is_warned_of(mine, cli, kind):
    command = "run", "rate", "--profile", "smoke", "--dry-run", "--set", f"{kind}=mine.py:{kind}"
    assert "Take all randomness from rng" not in cli(*command)
    mine.write_text(PARTS.replace("return GAIN", "return np.random.uniform(0.8, 0.9)"))
    assert cli(*command).count("Take all randomness from rng") == 1


@pytest.mark.parametrize("kind", KINDS)
def test_an_edit_within_one_process_renews_just_the_parts_own_cells(mine, kind):
    both = {kind: [KINDS[kind].default, f"mine.py:{kind}"]}
    ours, yours = ids(**both)
    mine.write_text(f"# A comment.\n{PARTS}\n\ndef unrelated():\n    return 3\n")
    assert ids(**both) == [ours, yours]
    mine.write_text(PARTS.replace("GAIN = 0.9", "GAIN = 0.8"))
    assert [new == old for new, old in zip(ids(**both), (ours, yours), strict=True)] == [
        True,
        False,
    ]
    mine.write_text(PARTS)
    assert ids(**both) == [ours, yours]


@pytest.mark.parametrize("spelling", ["mine.py:{}", "mine:{}"])
@pytest.mark.parametrize("kind", ["target", "estimator"])
@pytest.mark.parametrize(
    ("file", "reading"),
    [("gain.txt", "float(np.loadtxt('gain.txt'))"), ("helper.py", "helper.GAIN")],
)
def test_an_edit_to_a_data_file_or_a_helper_counts(mine, spelling, kind, file, reading):
    Path("helper.py").touch()
    mine.write_text("import helper\n" + PARTS.replace("return GAIN", f"return {reading}"))
    seen = []
    for value in ("0.3", "0.4", "0.3"):
        Path(file).write_text(f"GAIN = {value}" if file.endswith(".py") else value)
        seen += ids(**{kind: spelling.format(kind)})
    assert seen[0] == seen[2] != seen[1]
    assert not {"mine", "helper"} & sys.modules.keys()


@pytest.mark.slow
def test_all_six_parts_with_a_cached_helper_reach_a_worker_and_an_edit_changes_the_risk(mine):
    source = "import functools\n" + PARTS.replace("def gain", "@functools.lru_cache\ndef gain")
    yours = {kind: f"mine.py:{kind}" for kind in KINDS}
    yours["estimator"] = ["random-features", "mine.py:estimator"]
    tables = []
    for gain in ("0.9", "0.5"):
        mine.write_text(source.replace("GAIN = 0.9", f"GAIN = {gain}"))
        with pytest.warns(Notice, match="declares no exponent"):
            tables.append(pacjax.measure(pacjax.plan_curves(**SMALL, **yours).cells(), jobs=1))
        assert tables[-1]["error"].tolist() == ["", ""]
    assert (tables[0]["risk"] != tables[1]["risk"]).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", experiments())
def test_every_experiment_checks_and_plans_each_kind_of_part_that_it_takes(cli, name):
    command = "run", name, "--profile", "smoke", "--dry-run"
    usual = cli(*command)
    for kind in [key for key, each in experiments()[name].settings.items() if each.type in KINDS]:
        assert "missing" in cli(*command, "--set", f"{kind}=mine.py:{kind}")
        said = cli(*command, "--set", f"{kind}=mine.py:{kind}_nan", status=2)
        assert re.search(f"error: .*{kind}_nan.*NaN.*\n$", said)
    assert "missing" in usual
