"""Every name that release 0.1.0 documented still imports, and takes the same arguments."""

import inspect
import json
import pickle
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

# For each module, each name's parameters as [name, kind, default]; null if it is not called.
MODULES = json.loads((Path(__file__).parent / "0.1.0/names.json").read_text(encoding="utf-8"))
REQUIRED, NOT_SIMPLE = "required", "..."


def check_signature(label, function, released):
    now = inspect.signature(function).parameters
    if "X" in now:  # tests/estimators/test_habits.py calls each of these with x=.
        now = {"x" if name == "X" else name: each for name, each in now.items()}
    for position, (name, kind, default) in enumerate(released):
        assert name in now, f"{label} lost {name}"
        loosened = (kind, now[name].kind.name) == ("KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD")
        assert now[name].kind.name == kind or loosened, f"{label} changed the kind of {name}"
        if "POSITIONAL" in kind:
            assert list(now).index(name) == position, f"{label} moved {name}"
        if default != REQUIRED:
            assert now[name].default is not inspect.Parameter.empty, f"{label} requires {name}"
            assert default in (NOT_SIMPLE, repr(now[name].default)), f"{label}: default of {name}"
    for name in now.keys() - {name for name, _, _ in released}:
        optional = now[name].default is not inspect.Parameter.empty
        assert optional or now[name].kind.name.startswith("VAR_"), f"{label} requires {name}"


@pytest.mark.parametrize("module", MODULES)
def test_a_documented_module_keeps_its_names_and_signatures(module):
    scope, (parent, _, last) = {}, module.rpartition(".")
    exec(f"import {module}\nmodule = {module}", scope)
    if parent:
        exec(f"from {parent} import {last} as again", scope)
    for label, released in MODULES[module].items():
        name, *members = label.split(".")
        exec(f"from {module} import {name} as imported", scope)
        assert scope["imported"] is getattr(scope["module"], name)
        assert scope["imported"] is getattr(scope.get("again", scope["module"]), name)
        found = reduce(getattr, members, scope["imported"])
        if released is not None:
            check_signature(f"{module}.{label}", found, released)


def test_errors_and_warnings_are_caught_as_before():
    from pacjax.errors import TheoremWarning, UsageError
    from pacjax.theory.rates import sobolev_exponent
    from pacjax.theory.universal import OutOfReachError

    assert issubclass(UsageError, ValueError)
    assert issubclass(OutOfReachError, UsageError)
    assert issubclass(TheoremWarning, UserWarning)
    with pytest.raises(UsageError):
        sobolev_exponent(-1, 1)


def test_a_sampled_complexity_has_its_interval():
    from pacjax.theory.rademacher import linear_complexity

    sampled = linear_complexity([[1, 1], [1, -1], [0, 1]], draws=200, rng=np.random.default_rng(0))
    low, high = sampled.interval()
    assert low < sampled.value < high


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_models_that_the_release_fitted_and_pickled_predict_as_they_did():
    x, models, before = pickle.loads((Path(__file__).parent / "0.1.0/fitted.pickle").read_bytes())
    methods = "predict", "predict", "predict_proba", "density"
    for model, method, values in zip(models, methods, before, strict=True):
        np.testing.assert_allclose(getattr(model, method)(x), values, atol=1e-10)
    low, high = models[0].predict_interval(x)  # They have the later methods too.
    assert np.all((low < before[0]) & (before[0] < high))
    assert models[0].to_arviz(x)["posterior/rho2"].mean() == pytest.approx(models[0].rho2_)
