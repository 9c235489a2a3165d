"""One machine fitted to every fold of a cross-validation in a single compiled call."""

import copy
import dataclasses
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from limnos.svm.expansion import Expansion
from limnos.svm.kernel import Floats, Integers, aligned, pack
from limnos.svm.lanes import LANES
from limnos.svm.machine import Machine
from limnos.svm.smo import minimise_each, workspace_size
from limnos.svm.solver import Settings, Solution, solve
from limnos.svm.svc import SVC

SOLVER_PARAMETERS = frozenset({"C", "gamma", "epsilon"})
"""The parameters that can change without posing the problems anew."""

# Above this many variables, working sets beat passing over all of them at every step.
_LARGEST_WHOLE = 2500


@dataclass(frozen=True)
class Fold:
    X: ArrayLike
    y: ArrayLike
    sample_weight: ArrayLike | None
    X_test: ArrayLike


@dataclass(frozen=True)
class Fits:
    """One candidate on all folds. `shares` is β/C, which is feasible at any other C."""

    shares: Floats
    intercepts: Floats
    answers: Floats
    converged: bool


def _end_to_end(arrays: Sequence[Floats]) -> tuple[Floats, Integers]:
    """Join arrays, each padded with zeros to whole groups; and the group where each begins."""
    groups = np.cumsum([0, *(-(-len(array) // LANES) for array in arrays)])
    joined = np.zeros((groups[-1] * LANES, *arrays[0].shape[1:]))
    for group, array in zip(groups, arrays, strict=False):
        joined[group * LANES :][: len(array)] = array
    return joined, groups


class Folds:
    """Checks, poses and packs the folds once; any number of threads may then call `fit`."""

    def __init__(self, machine: Machine, folds: Sequence[Fold]) -> None:
        self._machines = [clone(machine) for _ in folds]
        self._posed = [
            model._pose(fold.X, fold.y, fold.sample_weight)
            for model, fold in zip(self._machines, folds, strict=True)
        ]
        tests = [
            validate_data(model, fold.X_test, dtype=np.float64, reset=False)
            for model, fold in zip(self._machines, folds, strict=True)
        ]
        self._problems = [problem for posed in self._posed for problem in posed.problems]
        per_fold = [len(posed.problems) for posed in self._posed]
        self._fold_of = np.repeat(np.arange(len(folds)), per_fold)
        self._tests = [tests[fold] for fold in self._fold_of]

        self._points, groups = _end_to_end([p.points for p in self._problems])
        self._levels = np.array([p.target[0] for p in self._problems])
        self._target = _end_to_end([p.target - p.target[0] for p in self._problems])[0]
        self._lower = _end_to_end([p.lower for p in self._problems])[0]
        self._upper = _end_to_end([p.upper for p in self._problems])[0]
        queries, query_groups = _end_to_end(self._tests)
        self._packed, self._queries = pack(self._points), pack(queries)
        counts = np.array([len(p.rows) for p in self._problems])
        self._extents = np.column_stack([groups[:-1], counts, query_groups[:-1], query_groups[1:]])
        self._answer_levels = np.repeat(self._levels, np.diff(query_groups) * LANES)
        # For each fold, where its (test rows, problems) decisions lie among the answers.
        self._decisions = [
            np.add.outer(np.arange(len(test)), query_groups[:-1][self._fold_of == fold] * LANES)
            for fold, test in enumerate(tests)
        ]

        settings = self._settings({})
        self._gammas = np.array([each.gamma for each in settings])[self._fold_of]
        self._base = settings[0]
        self._max_steps = np.array([self._base.most_steps(count) for count in counts])
        self._largest = int(counts.max())
        self._local = threading.local()

    def fit(self, parameters: Mapping[str, float], start: Floats | None, stop: Integers) -> Fits:
        """Fit with some of `SOLVER_PARAMETERS` changed, starting from another fit's `shares`."""
        settings = self._machines[0]._settings(self._posed[0], **parameters)
        gammas = (
            np.full_like(self._gammas, settings.gamma) if "gamma" in parameters else self._gammas
        )
        C = settings.C
        lower, upper = self._lower * C, self._upper * C
        beta = np.zeros_like(lower) if start is None else start * C
        intercepts, answers = np.empty(len(gammas)), np.zeros(len(self._answer_levels))
        if self._largest > min(_LARGEST_WHOLE, settings.capacity):
            each = dataclasses.replace(settings, n_jobs=1, stop=stop)
            converged = self._fit_large(each, gammas, beta, intercepts, answers)
        else:
            if not hasattr(self._local, "workspace"):
                self._local.workspace = aligned(workspace_size(self._largest))
            converged = minimise_each(
                self._extents,
                self._points,
                self._packed,
                self._target,
                lower,
                upper,
                beta,
                self._queries,
                answers,
                intercepts,
                gammas,
                settings.epsilon,
                settings.tol,
                self._max_steps,
                self._local.workspace,
                stop,
            )
            intercepts += self._levels
            answers += self._answer_levels
        # Dividing could leave a variable a hair off its bound.
        shares = np.where(
            beta == upper, self._upper, np.where(beta == lower, self._lower, beta / C)
        )
        return Fits(shares, intercepts, answers, converged)

    def _fit_large(
        self, settings: Settings, gammas: Floats, beta: Floats, intercepts: Floats, answers: Floats
    ) -> bool:
        converged = True
        for index, (problem, test) in enumerate(zip(self._problems, self._tests, strict=True)):
            gamma, own = float(gammas[index]), self._own(beta, index)
            solution = solve(problem, dataclasses.replace(settings, gamma=gamma), own)
            own[:], intercepts[index] = solution.beta, solution.intercept
            converged &= solution.converged
            fitted = Expansion(
                problem.points[own != 0], own[own != 0, None], intercepts[[index]], gamma
            )
            answers[self._extents[index, 2] * LANES :][: len(test)] = fitted.evaluate(test, 1)[:, 0]
        return converged

    def predictions(self, fits: Fits) -> NDArray[Any]:
        """The predictions for the test rows of all folds, end to end."""
        return np.concatenate(
            [
                model._winners(fits.answers[at])
                if isinstance(model, SVC)
                else fits.answers[at[:, 0]]
                for model, at in zip(self._machines, self._decisions, strict=True)
            ]
        )

    def machines(self, parameters: Mapping[str, float], fits: Fits) -> list[Machine]:
        """Each fold's fitted estimator."""
        machines = []
        for fold, settings in enumerate(self._settings(parameters)):
            solutions = [
                Solution(
                    self._own(fits.shares, i) * settings.C, fits.intercepts[i], 0, fits.converged
                )
                for i in np.flatnonzero(self._fold_of == fold).tolist()
            ]
            model = copy.copy(self._machines[fold]).set_params(**parameters)
            machines.append(model._adopt(self._posed[fold], solutions, settings.gamma))
        return machines

    def _settings(self, parameters: Mapping[str, float]) -> list[Settings]:
        return [
            model._settings(posed, **parameters)
            for model, posed in zip(self._machines, self._posed, strict=True)
        ]

    def _own(self, joined: Floats, problem: int) -> Floats:
        group, count = self._extents[problem, :2]
        return joined[group * LANES :][:count]
