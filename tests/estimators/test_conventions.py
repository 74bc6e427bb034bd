"""What all four scikit-learn estimators do alike."""

import contextlib
import copy
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from pacjax import Activation, GibbsRegressor, MirrorClassifier, MirrorDensity, MirrorRegressor
from pacjax.errors import UsageError

pytestmark = [
    pytest.mark.unoptimised,
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]
X = np.linspace(0.05, 0.95, 20)[:, None]
Y = (np.sin(6 * X[:, 0]) > 0).astype(float)
TINY = {"width": 4, "warmup": 8, "draws": 8}
MODELS = {
    "gibbs": GibbsRegressor(kernel="units", **TINY),
    "deep": GibbsRegressor(**TINY | {"width": (4, 3)}),
    "regressor": MirrorRegressor(strata=2, **TINY),
    "classifier": MirrorClassifier(strata=2, **TINY),
    "density": MirrorDensity(strata=2, **TINY),
}
EVERY = pytest.mark.parametrize("name", MODELS)


def answer(model, x=X):
    return next(
        getattr(model, m) for m in ("density", "decision_function", "predict") if hasattr(model, m)
    )(x)


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    return clone(MODELS[request.param]).fit(X, Y)


@pytest.mark.slow
def test_a_fitted_model_survives_pickling(fitted):
    np.testing.assert_array_equal(answer(pickle.loads(pickle.dumps(fitted))), answer(fitted))


def test_a_pickle_of_another_release_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pacjax.estimators.sklearn.base.version", lambda name: "9.0")
        stored = pickle.dumps(GibbsRegressor())
    with pytest.raises(UsageError, match=r"pickled by pacjax 9\.0, .* Fit it again"):
        pickle.loads(stored)
    with pytest.raises(UsageError, match=r"pickled by pacjax 0\.2\.0"):
        pickle.loads(b"cpacjax.estimators.fronts.gibbs\nGibbsRegressor\n.")


def test_a_users_lambda_is_pickled_too():
    sine = Activation("sine", jnp.sin, 1.0, 1.0, True)
    model = pickle.loads(pickle.dumps(MirrorRegressor(activation=sine, loss=lambda y, g: y - g)))
    assert (model.loss(3, 1), model.activation(1.0)) == (2, pytest.approx(np.sin(1)))


@pytest.mark.parametrize("changes", [{"width": 0}, {"loss": "exponential", "beta": -1}], ids=str)
@pytest.mark.slow
def test_a_refused_refit_changes_nothing(fitted, changes):
    model = copy.deepcopy(fitted)
    model.set_params(**{k: v for k, v in changes.items() if k in model.get_params()})
    with pytest.raises(UsageError):
        model.fit(pd.DataFrame({"a": X[:, 0] / 2, "b": 0.5}), 100 * Y + 7)
    np.testing.assert_array_equal(answer(model), answer(fitted))
    if hasattr(model, "predict_proba"):
        np.testing.assert_array_equal(model.predict_proba(X), fitted.predict_proba(X))


DAYS = np.datetime64("2020-01-01") + np.arange(20)
COLUMNS = {
    "text": list("uv") * 10,
    "category": pd.Categorical(list("uv") * 10),
    "date": DAYS,
    "zoned date": pd.to_datetime(DAYS, utc=True),
    "duration": DAYS - DAYS[0],
    "complex": X[:, 0] + 1j,
    "missing": pd.array([*range(19), None], "Int64"),
}


@EVERY
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_that_is_not_numbers_is_refused_by_name(name, kind):
    with pytest.raises(UsageError, match="'colour'"):
        clone(MODELS[name]).fit(pd.DataFrame({"a": X[:, 0], "colour": COLUMNS[kind]}), Y)


@EVERY
@pytest.mark.parametrize(
    "x",
    [
        DAYS[:, None],
        np.array([[each] for each in DAYS - DAYS[0]], object),
        np.ma.masked_less(X, 0.1),
    ],
    ids=["dates", "durations as objects", "masked"],
)
def test_an_array_that_is_not_plain_numbers_is_refused(name, x):
    with pytest.raises(UsageError, match=r"olumn 0"):
        clone(MODELS[name]).fit(x, Y)


@pytest.mark.parametrize("name", ["gibbs", "regressor", "classifier"])
@pytest.mark.parametrize(
    "y",
    [np.ma.masked_array(Y, X[:, 0] < 0.1), DAYS, [None, *Y[1:]]],
    ids=["masked", "dates", "none"],
)
def test_so_is_such_a_response(name, y):
    with pytest.raises(UsageError, match=r"^y |label type|Only binary"):
        clone(MODELS[name]).fit(X, y)


@pytest.mark.slow
def test_numbers_of_other_types_are_read_rightly(fitted):
    for x in (X.astype(str), X.astype(object), X.tolist(), pd.DataFrame(X, dtype="Float64")):
        np.testing.assert_array_equal(answer(fitted, x), answer(fitted))


@pytest.mark.parametrize("power", [-900, -100, 100, 900])
@pytest.mark.slow
def test_a_fit_is_the_same_in_other_units_or_is_refused(fitted, power):
    unit, model = 2.0**power, clone(fitted)
    of_y = unit if isinstance(model, GibbsRegressor | MirrorRegressor) else 1
    if density := isinstance(model, MirrorDensity):
        model.set_params(domain=(0, unit))
    if isinstance(model, MirrorRegressor) and abs(power) > 200:
        with pytest.raises(UsageError, match=r"y reaches .* Change its units"):
            model.fit(unit * X, of_y * Y)
        return
    values = answer(model.fit(unit * X, of_y * Y), unit * X) / of_y * unit**density
    np.testing.assert_allclose(values, answer(fitted), atol=1e-6)


@pytest.mark.parametrize(
    ("given", "x", "y", "message"),
    [
        ({"rho1": 1.0}, 1e200, 1, "x reaches"),
        ({"rho2": 1.0}, 1, 1e160, "y reaches"),
        ({"rho1": 1.0, "rho2": 1.0, "beta": 1.0}, 1, 1e20, "raise beta"),
    ],
)
def test_raw_data_of_extreme_size_are_refused(given, x, y, message):
    with pytest.raises(UsageError, match=message):
        GibbsRegressor(**given).fit(x * X, y * Y)


@pytest.mark.slow
def test_a_users_jax_settings_change_nothing(fitted):
    theirs = [
        jax.numpy_rank_promotion("raise"),
        jax.numpy_dtype_promotion("strict"),
        jax.default_prng_impl("rbg"),
        jax.default_matmul_precision("bfloat16"),
        jax.transfer_guard("disallow"),
        jax.debug_nans(True),
        jax.debug_infs(True),
        jax.disable_jit(True),
    ]
    with contextlib.ExitStack() as stack:
        for setting in theirs:
            stack.enter_context(setting)
        again = answer(clone(fitted).fit(X, Y))
        assert jax.config.jax_numpy_rank_promotion == "raise"
    np.testing.assert_array_equal(again, answer(fitted))


@pytest.mark.slow
def test_progress_is_shown_on_request_and_changes_nothing(fitted, capsys):
    clone(fitted).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    model = clone(fitted).set_params(verbose=True).fit(X, Y)
    out, err = capsys.readouterr()
    assert (out, err.split(",")[0]) == ("", type(model).__name__)
    np.testing.assert_array_equal(answer(model), answer(fitted))


@EVERY
@pytest.mark.slow
def test_chains_that_disagree_say_how_much_it_matters(name):
    with pytest.warns(ConvergenceWarning) as caught:
        model = clone(MODELS[name]).fit(X, Y)
    share = model.diagnostics_["relative_error"]
    assert f"{share:.0%} of the predictive spread" in str(caught[0].message)
    assert "raise draws" in str(caught[0].message)


@pytest.mark.slow
def test_mirror_averaging_of_many_rows_grows_no_trees():
    """Their length, and so the cost of a row, would grow with the rows."""
    x = np.random.default_rng(0).uniform(size=(3000, 1))
    model = MirrorClassifier(strata=1, **TINY).fit(x, x[:, 0] > 0.5)
    assert model.diagnostics_["nuts"] == 0
