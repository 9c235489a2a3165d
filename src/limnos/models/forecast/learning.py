"""Fitting the ridge model and its SVR, and tuning both on blocks of time."""

from dataclasses import dataclass, replace

import numpy as np

from limnos.models import splits
from limnos.models.forecast.features import Past
from limnos.models.forecast.methods import (
    Corrected,
    Guess,
    Ridge,
    Standard,
    Terms,
    anchor,
    kernel_inputs,
)
from limnos.models.intervals import Array
from limnos.models.splits import Rows, Split
from limnos.optimize import DEGWO, Optimizer
from limnos.svm import SVR, regress
from limnos.tuning import SwarmSearchCV

SPACE = {"C": (2**-3, 2**1), "gamma": (2**-2, 2**1), "epsilon": (2**-2, 2**0)}
OPTIMIZER = DEGWO(population=8, iterations=6)

_PENALTIES = (100.0, 300.0, 1000.0, 3000.0, 30_000.0)
_SEARCH_ROWS = 1500
_FOLD_ROWS = 2500
_FINAL_ROWS = 6000
_NIGHT_HOURS = 11
_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Cases:
    """What was known at each starting reading, and what followed (NaN where it was not seen)."""

    starts: Rows
    past: Past
    truth: Guess

    @property
    def unexplained(self) -> Array:
        return self.truth.path - anchor(self.past, self.truth.path.shape[1])

    def __getitem__(self, rows: Rows) -> "Cases":
        truth = Guess(self.truth.path[rows], self.truth.lowest[rows])
        return Cases(self.starts[rows], self.past[rows], truth)


@dataclass(frozen=True)
class Effort:
    optimizer: Optimizer | None
    seed: int
    jobs: int | None
    progress: bool


@dataclass(frozen=True)
class Tuned:
    """The settings that validation chose."""

    penalty: float
    svr: dict[str, float]
    trust: Array
    """The share of each of the SVR's corrections that is applied."""
    history: list[float]


def tune(cases: Cases, folds: list[Split], effort: Effort) -> tuple[Tuned, Guess]:
    """Choose the settings. Also forecast each case from the folds that leave it out."""
    terms = Terms.of(cases.past)
    design, change = terms(cases.past), cases.unexplained
    tried = [_ridge_weights(design[train], change[train], _PENALTIES) for train, _ in folds]
    losses = [
        np.nansum((design[test] @ weights - change[test]) ** 2, axis=(1, 2))
        for weights, (_, test) in zip(tried, folds, strict=True)
    ]
    best = int(np.argmin(np.sum(losses, axis=0)))
    ridges = [Ridge(terms, weights[best]) for weights in tried]
    settings, history = _search(cases, ridges, folds, effort)

    first, correction = (np.empty((len(design), 2 * change.shape[1])) for _ in range(2))
    for ridge, (train, test) in zip(ridges, folds, strict=True):
        model = _correct(ridge, cases[_thinned(train, _FOLD_ROWS, effort)], settings, 1.0, effort)
        first[test] = _joined(ridge.guess(cases.past[test]))
        correction[test] = _joined(model.guess(cases.past[test], effort.jobs)) - first[test]
    trust = _trust(_joined(cases.truth) - first, correction)
    path, lowest = np.hsplit(first + trust * correction, 2)
    return Tuned(_PENALTIES[best], settings, trust, history), Guess(path, lowest)


def fit(cases: Cases, tuned: Tuned, effort: Effort) -> Corrected:
    """The ridge model of all the cases, and the SVR of an even sample of them."""
    terms = Terms.of(cases.past)
    change = cases.unexplained
    ridge = Ridge(terms, _ridge_weights(terms(cases.past), change, (tuned.penalty,))[0])
    sample = cases[_thinned(np.arange(len(change)), _FINAL_ROWS, effort)]
    return _correct(ridge, sample, tuned.svr, tuned.trust, effort)


def _ridge_weights(design: Array, targets: Array, penalties: tuple[float, ...]) -> Array:
    """(penalties, terms, targets) weights. Each target uses just the rows where it is known."""
    known = np.isfinite(targets)
    whole = design.T @ design
    moments = design.T @ np.where(known, targets, 0)
    shrunk = np.diag(np.r_[1e-6, np.ones(len(whole) - 1)])  # all but the intercept
    weights = np.empty((len(penalties), *moments.shape))
    for column, rows in enumerate(known.T):
        unknown = design[~rows]
        gram = whole - unknown.T @ unknown
        for index, penalty in enumerate(penalties):
            weights[index, :, column] = np.linalg.solve(gram + penalty * shrunk, moments[:, column])
    return weights


def _errors(truth: Array, guess: Array) -> tuple[Array, Array, Array]:
    """Errors as a centre and spread for each column, and in those units (0 where unknown)."""
    errors = np.ma.masked_invalid(truth - guess)
    centre = errors.mean(axis=0).filled(0)
    spread = np.maximum(errors.std(axis=0).filled(0), 1e-9)
    return centre, spread, ((errors - centre) / spread).filled(0)


def _correct(
    ridge: Ridge, cases: Cases, settings: dict[str, float], trust: Array | float, effort: Effort
) -> Corrected:
    guess = ridge.guess(cases.past)
    outline = ridge.outline(cases.past, guess)
    standard = Standard.of(outline)
    centre, spread, targets = _errors(_joined(cases.truth), _joined(guess))
    inputs = kernel_inputs(standard(outline), cases.past.hours)
    svr = regress(inputs, targets, None, **settings, tol=_TOLERANCE, n_jobs=effort.jobs)
    weights, intercepts = svr.weights * spread, svr.intercepts * spread + centre
    svr = replace(svr, weights=weights * trust, intercepts=intercepts * trust)
    return Corrected(ridge, standard, svr)


def _search(
    cases: Cases, ridges: list[Ridge], folds: list[Split], effort: Effort
) -> tuple[dict[str, float], list[float]]:
    """Tune the SVR on the correction that matters most, that of the night's minimum."""
    column = min(_NIGHT_HOURS, cases.truth.path.shape[1]) - 1
    rows = _thinned(np.arange(len(cases.starts)), _SEARCH_ROWS, effort)
    tests = [np.intersect1d(rows, test) for _, test in folds]
    guesses = [ridge.guess(cases.past[test]) for ridge, test in zip(ridges, tests, strict=True)]
    outline = np.vstack(
        [r.outline(cases.past[t], g) for r, t, g in zip(ridges, tests, guesses, strict=True)]
    )
    rows = np.concatenate(tests)
    lowest = np.vstack([guess.lowest for guess in guesses])
    targets = _errors(cases.truth.lowest[rows], lowest)[2][:, column]
    search = SwarmSearchCV(
        SVR(tol=_TOLERANCE),
        SPACE,
        optimizer=effort.optimizer or OPTIMIZER,
        cv=[tuple(np.flatnonzero(np.isin(rows, part)) for part in fold) for fold in folds],
        scoring="neg_mean_absolute_error",
        progress=effort.progress,
        refit=False,
        n_jobs=effort.jobs,
        random_state=effort.seed,
    ).fit(kernel_inputs(Standard.of(outline)(outline), cases.past.hours[rows]), targets)
    return {k: float(v) for k, v in search.best_params_.items()}, search.history_.tolist()


def _trust(errors: Array, corrections: Array) -> Array:
    """The least-squares weight of each correction on held-out errors, kept between 0 and 1."""
    corrections = np.where(np.isfinite(errors), corrections, 0)
    gain = np.nansum(errors * corrections, axis=0)
    weight: Array = gain / np.maximum(np.sum(corrections**2, axis=0), 1e-12)
    return np.clip(weight, 0, 1)


def _thinned(rows: Rows, limit: int, effort: Effort) -> Rows:
    return splits.sample(rows, limit, effort.seed)


def _joined(guess: Guess) -> Array:
    return np.hstack([guess.path, guess.lowest])
