import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.datasets import load_diabetes, load_iris, make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPRegressor
from sklearn.utils.estimator_checks import check_estimator

from limnos.errors import LimnosError
from limnos.network import BPClassifier, BPRegressor
from limnos.network.layers import Layers, with_bias
from limnos.network.population import residuals
from limnos.optimize import DE, DEGWO, GA, GWO, PSO


@pytest.fixture(scope="module")
def friedman():
    X, y = make_friedman1(1300, 5, noise=1, random_state=0)
    return X[:300], y[:300], X[300:], y[300:]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [BPRegressor(), BPClassifier(), BPRegressor(epochs=20, optimizer=DEGWO(5, 3))],
    ids=repr,
)
def test_passes_the_estimator_checks_of_scikit_learn(estimator):
    assert {check["status"] for check in check_estimator(estimator)} <= {"passed", "skipped"}


@pytest.mark.parametrize("outputs", [1, 3])
def test_derivatives_agree_with_finite_differences(outputs):
    rng = np.random.default_rng(0)
    layers, signals = Layers(2, 4, outputs), with_bias(rng.normal(size=(9, 2)))
    weights, errors = layers.random(rng), rng.normal(size=(outputs, 9))
    jacobian = approx_fprime(weights, lambda w: layers.forward(w, signals)[1].ravel())
    hidden, _ = layers.forward(weights, signals)
    curvature = layers.curvature(weights, signals, hidden)
    gradient = layers.gradient(weights, signals, hidden, errors)
    np.testing.assert_allclose(curvature, jacobian.T @ jacobian, atol=1e-5)
    np.testing.assert_allclose(gradient, jacobian.T @ errors.ravel(), atol=1e-5)


@pytest.mark.parametrize("scale", [1, 10])
def test_a_population_in_one_batch_is_each_logistic_network_alone(scale):
    rng = np.random.default_rng(0)
    layers, X, targets = Layers(3, 5, 2), scale * rng.normal(size=(70, 3)), rng.normal(size=(2, 70))
    population = rng.normal(size=(4, layers.size))
    batch = residuals(*layers.split(population), np.float32(with_bias(X)), np.float32(targets))
    for weights, found in zip(population, batch, strict=True):
        inner, outer = layers.split(weights)
        expected = expit(X @ inner[:, :-1].T + inner[:, -1]) @ outer[:, :-1].T + outer[:, -1]
        np.testing.assert_allclose(layers.forward(weights, with_bias(X))[1].T, expected)
        np.testing.assert_allclose((found + targets).T, expected, atol=5e-5)


def test_is_as_accurate_as_the_mlp_of_scikit_learn(friedman):
    X, y, X_test, y_test = friedman
    peer = MLPRegressor(
        hidden_layer_sizes=(10,),
        activation="logistic",
        solver="lbfgs",
        max_iter=10_000,
        max_fun=100_000,
        random_state=0,
    ).fit(X, y)
    ours = BPRegressor(random_state=0).fit(X, y).score(X_test, y_test)
    assert ours > max(0.93, peer.score(X_test, y_test) - 0.005)


def test_does_not_overfit_few_noisy_rows():
    X, y = load_diabetes(return_X_y=True)
    ours, linear = (
        cross_val_score(model, X, y, cv=3).mean()
        for model in (BPRegressor(random_state=0), LinearRegression())
    )
    assert ours > linear - 0.05


def test_classifies_named_classes():
    iris = load_iris()
    names = iris.target_names[iris.target]
    assert cross_val_score(BPClassifier(random_state=0), iris.data, names).mean() > 0.94


@pytest.mark.parametrize("kind", [GA, PSO, GWO, DE, DEGWO])
def test_an_optimiser_chooses_the_starting_weights(kind, friedman):
    X, y, X_test, y_test = friedman
    untrained = BPRegressor(epochs=0, optimizer=kind(20, 80), random_state=0).fit(X, y)
    assert untrained.search_.evaluations == kind(20, 80).evaluations
    assert untrained.search_.value == pytest.approx(1 - untrained.score(X, y), rel=1e-4)
    assert untrained.search_.value < 0.8 * untrained.search_.history[0]
    assert untrained.set_params(epochs=1000).fit(X, y).score(X_test, y_test) > 0.9


def test_stops_at_the_goal_or_after_the_epochs(friedman):
    X, y, *_ = friedman
    curve = BPRegressor(goal=0.1, decay=0, random_state=0).fit(X, y).loss_curve_
    assert curve[-1] <= 0.1 < curve[-2]
    assert curve == sorted(curve, reverse=True)
    assert BPRegressor(epochs=3, random_state=0).fit(X, y).n_iter_ == 3


def test_units_do_not_matter(friedman):
    X, y, X_test, _ = friedman
    plain = BPRegressor(random_state=0).fit(X, y).predict(X_test)
    scaled = BPRegressor(random_state=0).fit(X * 1e6 + 3, y * 1e-6).predict(X_test * 1e6 + 3)
    np.testing.assert_allclose(scaled * 1e6, plain, atol=1e-3)


def test_constant_columns_and_one_class(friedman):
    X, y, *_ = friedman
    assert BPRegressor(random_state=0).fit(X, y * 0 + 7).predict(X) == pytest.approx(7)
    flat = BPRegressor(random_state=0).fit(X * 0, y).predict(X * 0)
    assert flat == pytest.approx(y.mean(), abs=0.05)
    assert set(BPClassifier(random_state=0).fit(X, ["a"] * len(X)).predict(X)) == {"a"}


def test_a_large_table_is_learnt_down_to_its_noise():
    X, y = make_friedman1(20_000, 5, noise=1, random_state=0)
    model = BPRegressor(optimizer=PSO(10, 20), random_state=0).fit(X, y)
    assert np.std(model.predict(X) - y) < 1.03


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"hidden": 5000}, "the limit is 3,000"), ({"goal": np.nan}, "goal must be a finite")],
)
def test_mistakes_are_named(settings, message, friedman):
    with pytest.raises(LimnosError, match=message):
        BPRegressor(**settings).fit(*friedman[:2])
