import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from limnos.errors import LimnosError
from limnos.optimize import DE, DEGWO, GA, GWO, PSO, RandomSearch, minimize
from limnos.optimize.differential import three_others

SWARMS = [DE, GWO, DEGWO, PSO, GA]
ALL = [*SWARMS, RandomSearch]


def sphere(x):
    return (x**2).sum(axis=-1)


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=-1)


def ackley(x):
    bowl = 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=-1)))
    return 20 + np.e - bowl - np.exp(np.cos(2 * np.pi * x).mean(axis=-1))


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=-1)


# Each minimum is 0. It is moved off the origin, towards which grey wolves are biased.
PROBLEMS = {
    "sphere": (lambda x: sphere(x - 1.7), [(-5, 5)] * 5, 1e-3),
    "rastrigin": (lambda x: rastrigin(x - 1.3), [(-5.12, 5.12)] * 2, 1e-2),
    "ackley": (lambda x: ackley(x + 4.5), [(-32, 32)] * 3, 5e-2),
    "rosenbrock": (rosenbrock, [(-2, 2)] * 2, 1e-3),
    "far from zero": (lambda x: sphere(x - 1000.3), [(1000, 1001)] * 3, 1e-5),
}


def proposals(optimizer, lower, upper, seed, f=sphere):
    run, seen = optimizer.start(lower, upper, seed), []
    while not run.done:
        seen.append(run.ask())
        run.tell(f(seen[-1]))
    return run, np.array(seen)


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("kind", SWARMS)
def test_solves_standard_functions_and_beats_random_search(kind, problem):
    f, bounds, tolerance = PROBLEMS[problem]
    optimizer = kind(iterations=300)
    chance = RandomSearch(iterations=300 * kind.batches)
    assert chance.evaluations == optimizer.evaluations
    found, by_chance = (
        np.median([minimize(f, bounds, o, seed=seed, vectorized=True).value for seed in range(15)])
        for o in (optimizer, chance)
    )
    assert found < tolerance
    assert found < by_chance / 5


def test_the_oxygen_papers_budget_is_30030_proposals():
    run, seen = proposals(DEGWO(30, 500), [0.01] * 2, [100] * 2, 0)
    assert seen.shape == (1001, 30, 2)
    assert DEGWO().evaluations == run.evaluations == 30_030
    assert (run.iteration, len(run.history)) == (500, 501)


@pytest.mark.parametrize("kind", ALL)
@given(
    sides=st.lists(
        st.tuples(st.floats(-1e6, 1e6), st.sampled_from([0, 1e-9, 1, 1e5])), min_size=1, max_size=4
    ),
    spare=st.integers(0, 3),
    iterations=st.integers(0, 6),
)
def test_stays_in_bounds_and_keeps_the_best_point_ever_seen(kind, sides, spare, iterations):
    lower, width = np.array(sides).T
    optimizer = kind(kind.smallest_population + spare, iterations)
    run, seen = proposals(optimizer, lower, lower + width, 0, rastrigin)
    seen = seen.reshape(-1, len(sides))
    assert len(seen) == optimizer.evaluations
    assert ((lower <= seen) & (seen <= lower + width)).all()
    assert run.best_value == rastrigin(seen).min() == rastrigin(run.best_x)
    assert run.history == sorted(run.history, reverse=True)
    assert len(run.history) == iterations + 1


@pytest.mark.parametrize("kind", ALL)
def test_a_seed_fixes_the_search_and_leaves_global_state_alone(kind):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    optimizer = kind(6, 5)
    first, again, other = (
        proposals(o, [-1, -1], [1, 1], seed)[1]
        for o, seed in ((optimizer, 0), (pickle.loads(pickle.dumps(optimizer)), 0), (optimizer, 1))
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("kind", SWARMS)
def test_nan_never_wins_and_failed_generations_are_survived(kind):
    calls = iter(range(1000))

    def flaky(points):
        failed = (next(calls) in (0, 1, 7)) | (points[:, 0] < 0.5)
        return np.where(failed, np.nan, sphere(points))

    best = minimize(flaky, [(-2, 2)] * 2, kind(20, 150), seed=0, vectorized=True)
    assert best.value == pytest.approx(0.25, abs=0.01)


def test_a_function_that_always_fails_is_an_error():
    with pytest.raises(LimnosError, match="NaN or infinite at all 12 points"):
        minimize(lambda x: np.nan, [(0, 1)], DEGWO(4, 1))


def test_an_objective_may_overwrite_its_argument():
    def careless(x):
        value = sphere(x - 0.3)
        x[:] = 99
        return value

    best = minimize(careless, [(0, 1)], DEGWO(10, 30), seed=0)
    assert best.x == pytest.approx([0.3], abs=0.01)


def test_guesses_open_the_first_population():
    points = GWO(5, 1).start([0, 0], [1, 1], 0, guesses=[[0.5, 0.25], [7, -7]]).ask()
    assert points[:2].tolist() == [[0.5, 0.25], [1, 0]]


def test_mutation_draws_every_triple_of_other_members_equally():
    rng = np.random.default_rng(0)
    draws = Counter(
        (member, *others)
        for _ in range(2400)
        for member, others in enumerate(three_others(5, rng).T)
    )
    assert all(len(set(draw)) == 4 for draw in draws)
    assert len(draws) == 5 * 4 * 3 * 2
    assert 60 < min(draws.values()) <= max(draws.values()) < 140


def test_de_gwo_crosses_children_with_the_wolves_that_just_moved():
    _, seen = proposals(DEGWO(8, 10, crossover=0), [-9] * 4, [9] * 4, 0, lambda x: sphere(x - 2))
    changed = (seen[1::2] != seen[2::2]).sum(axis=-1)
    assert changed.max() == 1
    assert changed.mean() > 0.9


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: DE(population=3), "population to be a whole number of at least 4"),
        (lambda: DEGWO(population=3), "at least 4"),
        (lambda: GWO(population=2), "at least 3"),
        (lambda: GA(iterations=2.5), "iterations to be a whole number"),
        (lambda: DE(crossover=1.5), "crossover from 0 to 1"),
        (lambda: DE(scaling=0.5), "scaling as a pair"),
        (lambda: PSO(c1=float("nan")), "c1 from 0"),
        (lambda: minimize(sphere, [(0, 1), (2, 1)]), r"Dimension 1 has the bounds \(2, 1\)"),
        (lambda: minimize(sphere, [(0, np.inf)]), "must be finite"),
        (lambda: minimize(sphere, [(0, 1, 2)]), "pair for each dimension"),
        (lambda: minimize(sphere, []), "pair for each dimension"),
        (lambda: minimize(sphere, [(0, 1)], guesses=[[0, 0]]), "Each guess needs 1"),
        (lambda: GWO().start([0], [1]).tell([1.0]), "Expected 30 values"),
        (lambda: proposals(GWO(3, 1), [0], [1], 0)[0].ask(), "spent its budget"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(LimnosError, match=message):
        mistake()
