"""The default recipe's choices: features, their weights, the SVR's parameters and the blend.

All are made by cross-validation on a sample of the training rows. Neighbouring rows of a logger
all but repeat each other, so a sample spread over the whole record loses little.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from limnos.errors import LimnosError
from limnos.models.sensor.cases import TIME_OF_DAY, feature
from limnos.models.sensor.context import RECENT, SETTLED
from limnos.models.sensor.estimators import Regressor, design_matrix
from limnos.models.sensor.inputs import FEWEST_ROWS
from limnos.models.sensor.problem import Problem
from limnos.models.sensor.results import Search
from limnos.models.sensor.scaling import Array, Scaling
from limnos.models.sensor.trees import boost
from limnos.models.splits import Rows, sample
from limnos.optimize import DEGWO, Optimizer
from limnos.svm import SVR, regress
from limnos.svm.threads import in_threads
from limnos.tuning import SwarmSearchCV

CONTEXTS = ("readings", "time of day", "last day", "last week")
"""What an estimator may use. Each adds to those before it."""

_SPACE = {"C": (2**-4, 2**4), "gamma": (2**-6, 2**2), "epsilon": (2**-5, 2**-1)}
_OPTIMIZER = DEGWO(population=10, iterations=8)
_SEARCH_ROWS = 2000
_CHOICE_ROWS = 4000
_TREE_ROWS = 12_000
_MOST_SITES = 50
_SHARES = (0.0, 0.25, 0.5)
_CLEARLY_BETTER = 0.95
_TOLERANCE = 0.01
_RELEVANCE_POWER = 0.25
"""A feature's weight is this power of its share of the trees' gain: a nudge, not a selection."""


@dataclass(frozen=True)
class Design:
    """How to fit one `Regressor`. The target is scaled to unit variance."""

    inputs: list[str]
    context: int
    """A place in `CONTEXTS`."""
    by_site: bool = False
    tree_share: float = 0.0
    relevance: dict[str, float] = field(default_factory=dict)
    parameters: dict[str, float] = field(default_factory=dict)
    tuned_rows: int = 1

    def features(self, problem: Problem) -> list[str]:
        kinds = ((), (), RECENT, RECENT + SETTLED)[self.context]
        return [
            *(feature("level", name) for name in self.inputs),
            *(TIME_OF_DAY if self.context else ()),
            *(feature(k, name) for name in self.inputs if name in problem.spreads for k in kinds),
        ]

    def fit(self, problem: Problem, rows: Rows, sites: list[str], jobs: int | None) -> Regressor:
        """The regressor for `rows`, which have all the features."""
        scaling, X, y = self.scaled(problem, rows, sites)
        # The loss is summed over rows, and those beyond the tuning sample add little.
        C = self.parameters["C"] * min(1.0, self.tuned_rows / len(rows))
        expansion = regress(
            X, y[:, None], **self.parameters | {"C": C}, tol=_TOLERANCE, n_jobs=jobs
        )
        some = sample(np.arange(len(rows)), _TREE_ROWS, problem.seed)
        trees = boost(X[some], y[some], problem.seed)[0] if self.tree_share else None
        truth = problem.truth[rows]
        centre, spread = float(truth.mean()), float(truth.std())
        features = self.features(problem)
        return Regressor(
            features, sites, scaling, expansion, centre, spread, trees, self.tree_share
        )

    def sites(self, problem: Problem, rows: Rows) -> list[str]:
        """The sites that get an indicator."""
        return problem.sites(rows) if self.by_site else []

    def scaled(
        self, problem: Problem, rows: Rows, sites: list[str]
    ) -> tuple[Scaling, Array, Array]:
        features, truth = self.features(problem), problem.truth[rows]
        weights = np.array([self.relevance.get(name, 1.0) for name in features])
        # With a total variance of one, one gamma suits any subset of the features.
        weights /= np.linalg.norm(weights)
        scaling = Scaling.normal(problem.cases.matrix(features, rows), weights)
        X = design_matrix(problem.cases, rows, features, scaling, sites)
        return scaling, X, (truth - truth.mean()) / (truth.std() or 1.0)


def cross_validate(
    problem: Problem, design: Design, rows: Rows, jobs: int | None, *, new_sites: bool = False
) -> Array:
    """Each of `rows` as estimated by a fit that did not see its fold."""
    sites = design.sites(problem, rows)
    folds = problem.folds(rows, "site" if new_sites else None)

    def held_out(fold: tuple[Rows, Rows]) -> Array:
        return design.fit(problem, rows[fold[0]], sites, 1).estimate(
            problem.cases, rows[fold[1]], 1
        )

    estimates = np.empty(len(rows))
    for (_, test), values in zip(folds, in_threads(held_out, folds, jobs), strict=True):
        estimates[test] = values
    return np.maximum(estimates, problem.floor)


def choose(
    problem: Problem, optimizer: Optimizer | None, jobs: int | None, progress: bool
) -> tuple[Design, Search]:
    """The design for `problem`, from its training rows alone.

    A few weeks of readings hold few independent days, and validation on them is noisy. So the
    richest design stands unless a plainer one is clearly better. Choosing feature by feature
    did worse on later rows than not choosing at all.
    """
    design, usable = _richest(problem)
    rows = sample(usable, _CHOICE_ROWS, problem.seed)

    def errors(design: Design) -> Array:
        return cross_validate(problem, design, rows, jobs) - problem.truth[rows]

    _, X, y = design.scaled(problem, rows, design.sites(problem, rows))
    gains = boost(X, y, problem.seed)[1]
    features = design.features(problem)
    relevance = {
        name: (gain + 1e-4) ** _RELEVANCE_POWER for name, gain in zip(features, gains, strict=False)
    }
    design, search = _tune(
        problem, replace(design, relevance=relevance), usable, optimizer, jobs, progress
    )

    candidates = [
        replace(design, context=context, by_site=by_site)
        for context in range(design.context, -1, -1)
        for by_site in ((True, False) if design.by_site else (False,))
    ]
    rmse = [_rms(errors(candidate)) for candidate in candidates]
    best = next(
        c for c, e in zip(candidates, rmse, strict=True) if _CLEARLY_BETTER * e <= min(rmse)
    )
    if best != design:
        design, search = _tune(problem, best, usable, optimizer, jobs, progress)

    svr, trees = errors(design), errors(replace(design, tree_share=1.0))
    share = min(_SHARES, key=lambda share: _rms(svr + share * (trees - svr)))
    return replace(design, tree_share=share), search


def _richest(problem: Problem) -> tuple[Design, Rows]:
    """The most context that half of the rows have, and those rows."""
    cases, train = problem.cases, problem.train
    complete = cases.having(Design(problem.inputs, 0).features(problem), train)
    fewest = int(0.7 * FEWEST_ROWS)
    if len(complete) < fewest:
        raise LimnosError(
            f"Only {len(complete)} training rows have {problem.target} and all of "
            f"{', '.join(problem.inputs)}; {fewest} are needed. Name fewer with --inputs."
        )
    by_site = problem.rule != "site" and 2 <= len(problem.sites(complete)) <= _MOST_SITES
    hours = cases.hours[complete]
    varied = len(np.unique(hours[np.isfinite(hours)].astype(int))) > 1
    for context in range(len(CONTEXTS) - 1 if problem.spreads else 1, 0, -1):
        design = Design(problem.inputs, context, by_site)
        rows = cases.having(design.features(problem), complete)
        if varied and len(rows) >= max(len(complete) / 2, fewest):
            return design, rows
    return Design(problem.inputs, 0, by_site), complete


def _tune(
    problem: Problem,
    design: Design,
    usable: Rows,
    optimizer: Optimizer | None,
    jobs: int | None,
    progress: bool,
) -> tuple[Design, Search]:
    rows = sample(usable, _SEARCH_ROWS, problem.seed)
    _, X, y = design.scaled(problem, rows, design.sites(problem, rows))
    search = SwarmSearchCV(
        SVR(tol=_TOLERANCE),
        _SPACE,
        optimizer=optimizer or _OPTIMIZER,
        cv=problem.folds(rows),
        scoring="neg_mean_squared_error",
        lattice=1 / 4,
        progress=progress,
        refit=False,
        n_jobs=jobs,
        random_state=problem.seed,
    ).fit(X, y)
    tuned = replace(design, parameters=search.best_params_, tuned_rows=len(rows))
    return tuned, Search.of(search, float(problem.truth[rows].var()))


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))
