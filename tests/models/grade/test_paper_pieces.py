from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC as ReferenceSVC

import limnos
from limnos import LimnosError
from limnos.grading import load_standard
from limnos.models.grade import paper
from limnos.models.grade.bands import table_positions
from limnos.models.grade.fronts import fronts, on_fronts
from limnos.models.grade.generated import generate
from limnos.models.grade.limits import boxes_left, learn_limits
from limnos.models.grade.scaler import BandScaler
from limnos.models.grade.thinning import fit_adding_back
from limnos.optimize import PSO
from limnos.svm import SVC


def test_eq_12_is_linear_inside_each_band_and_reverses_oxygen():
    rows = [[0.075, 6.75, 5, 0.225, 2], [np.nan, 2.5, 0, 0.02, 0.35]]
    expected = [[0.5, 1.5, 2.5, 3.25, 5], [np.nan, 4.5, 0, 1, 1.5]]
    np.testing.assert_allclose(BandScaler().fit_transform(rows), expected)
    assert BandScaler(["tp"], water_body="lake").fit_transform([[0.075]]) == pytest.approx(3.5)
    assert BandScaler(["do"], standard="paper").fit_transform([[3.0]]) == pytest.approx(3.5)


def test_the_scaler_never_sees_the_label_and_works_in_a_pipeline():
    table = generate(120)
    X, y = pd.DataFrame(table.select("tp", "do").to_dict(as_series=False)), table["label"]
    scaler = clone(BandScaler()).fit(X, y)
    np.testing.assert_array_equal(scaler.transform(X), BandScaler().fit(X[:1]).transform(X))
    assert list(scaler.get_feature_names_out()) == ["tp", "do"]
    assert make_pipeline(BandScaler(), SVC(**paper.FIXED)).fit(X, y).score(X, y) > 0.95


def test_the_scaler_refuses_columns_it_cannot_name():
    with pytest.raises(LimnosError, match="no class limits for turbidity"):
        BandScaler(["turbidity"]).fit([[1.0]])
    with pytest.raises(LimnosError, match="2 feature"):
        BandScaler().fit([[1.0, 2.0]])


@pytest.mark.parametrize("name", load_standard().indicators)
def test_a_position_rounded_up_is_the_rules_class(name):
    indicator = load_standard().indicators[name]
    limits = np.array(indicator.limits + indicator.lake_limits)
    near = [
        limits,
        np.nextafter(limits, 0),
        np.nextafter(limits, np.inf),
        limits * 0.7,
        limits * 1.5,
    ]
    values = np.sort(np.concatenate(near))
    table = pl.DataFrame({"ph": 7.0, name: values, "water_body": "lake"})
    positions = table_positions(table, [name])[:, 0]
    assert np.ceil(positions).clip(1, 6).tolist() == limnos.grade(table)[f"{name}_grade"].to_list()
    if name != "ph":
        assert (np.diff(positions) * (-1 if name == "do" else 1) >= 0).all()


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_fronts_agree_with_the_definition(seed, width):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 4, (40, width)).astype(float), rng.integers(1, 4, 40)
    dominates = (X[:, None] <= X).all(2) & (X[:, None] < X).any(2) & (y[:, None] == y)
    best, worst = fronts(X, y)
    np.testing.assert_array_equal(best, ~dominates.any(0))
    np.testing.assert_array_equal(worst, ~dominates.any(1))


def test_fronts_refuse_a_gap():
    with pytest.raises(LimnosError, match="need every value"):
        fronts(np.array([[1.0, np.nan]]), np.array([1]))


@pytest.mark.parametrize(
    ("standard", "body"), list(product(["gb3838", "paper"], ["river", "lake"]))
)
def test_generated_samples_have_their_class_on_every_indicator(standard, body):
    table = generate(300, standard=standard, water_body=body, seed=3)
    graded = limnos.grade(table, standard=standard)
    for name in ("nh3n", "do", "codmn", "tp"):
        assert graded[f"{name}_grade"].to_list() == table["label"].to_list()
    assert table["label"].value_counts()["count"].n_unique() == 1
    assert table["generated"].all()
    assert table.equals(generate(300, standard=standard, water_body=body, seed=3))


def test_generation_skips_a_class_that_the_inputs_cannot_show():
    table = generate(60, inputs=["ph", "cod"])
    assert set(table["label"]) == {1, 3, 4, 5, 6}
    assert limnos.grade(table)["grade"].to_list() == table["label"].to_list()


def worst_of_three(rows, seed):
    X = np.random.default_rng(seed).uniform(0, 2, (rows, 3)) ** 2
    return X, np.ceil(X.max(axis=1)).astype(int)


def test_adding_back_gives_the_svm_of_all_rows():
    X, y = worst_of_three(1500, 0)
    unseen = worst_of_three(500, 1)[0]
    svm = fit_adding_back(X, y, on_fronts(X, y), C=32, gamma=0.5)
    reference = ReferenceSVC(C=32, gamma=0.5, tol=1e-5, decision_function_shape="ovo").fit(X, y)
    assert svm.rounds[0] < svm.rounds[-1] == svm.kept.sum() < 0.6 * len(y)
    np.testing.assert_allclose(
        svm.expansion.evaluate(unseen), reference.decision_function(unseen), atol=0.03
    )
    assert fit_adding_back(X, y, on_fronts(X, y), C=32, gamma=0.5, most=svm.rounds[0]) is None


def test_the_papers_search_thins_training_rows_only_and_inside_each_fold(monkeypatch):
    X, y = worst_of_three(300, 0)
    seen, search = [], paper.search
    monkeypatch.setattr(paper, "search", lambda *given: seen.extend(given[2]) or search(*given))
    svm = paper.pso_svm(X, y, optimizer=PSO(population=5, iterations=3))
    assert sorted(np.concatenate([test for _, test in seen])) == list(range(300))
    for train, test in seen:
        rest = np.setdiff1d(np.arange(300), test)
        np.testing.assert_array_equal(train, rest[on_fronts(X[rest], y[rest])])
    np.testing.assert_array_equal(svm.kept, on_fronts(X, y))
    assert svm.evaluations == 20


def test_the_papers_settings():
    swarm = paper.OPTIMIZER
    assert (swarm.population, swarm.iterations, swarm.c1, swarm.c2) == (10, 200, 2, 2)
    assert np.log2(list(paper.SPACE.values())).tolist() == [[-6, 6], [-6, 6]]


def test_limits_are_recovered_from_labels_with_some_wrong():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (2000, 3))
    truth = np.array([[0.4, 0.6, np.inf], [0.7, 0.9, np.inf]])
    y = boxes_left(X, truth)
    y[:40] = rng.integers(0, 3, 40)
    np.testing.assert_allclose(learn_limits(X, y), truth, atol=0.01)
