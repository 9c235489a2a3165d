"""Support vector classification, one class against one."""

import dataclasses
from collections.abc import Sequence
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from limnos.svm.expansion import tally, vote
from limnos.svm.kernel import Floats
from limnos.svm.machine import Machine, Posed
from limnos.svm.solver import Problem, Solution


class SVC(ClassifierMixin, Machine):
    """Soft-margin support vector classification with the RBF kernel.

    Parameters
    ----------
    C, gamma, tol, kernel, max_iter, cache_size, n_jobs
        As in `SVR`. `max_iter` holds for each pair of classes, `cache_size` for each thread.
    class_weight, decision_function_shape
        As in scikit-learn. A class with no weight at all is left out of `classes_`.

    Attributes
    ----------
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_,
    n_iter_, fit_status_
        As in scikit-learn.
    expansion_ : Expansion
        A column for each pair of classes, positive for the first of the two; see `vote`.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        gamma: float | str = "scale",
        tol: float = 1e-3,
        class_weight: dict[Any, float] | str | None = None,
        decision_function_shape: str = "ovr",
        kernel: str = "rbf",
        max_iter: int = -1,
        cache_size: float = 200,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.tol = tol
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape
        self.kernel = kernel
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.n_jobs = n_jobs

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The (n,) classes at (n, features) inputs."""
        return self._winners(self._evaluate(X))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Margins: (n,) for two classes, else (n, classes) or, with ``"ovo"``, (n, pairs)."""
        decisions = self._evaluate(X)
        if len(self.classes_) == 2:
            return -decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        wins, margins = tally(decisions, len(self.classes_))
        return np.asarray(wins + margins / (3 * (np.abs(margins) + 1)))

    def _winners(self, decisions: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_[vote(decisions, len(self.classes_))])

    def _problems(self, X: Floats, y: Any, weights: Floats) -> list[Problem]:
        if self.decision_function_shape not in ("ovr", "ovo"):
            raise ValueError(
                "decision_function_shape must be 'ovr' or 'ovo'; "
                f"got {self.decision_function_shape!r}."
            )
        check_classification_targets(y)
        labels, codes = np.unique(y, return_inverse=True)
        by_class = np.ones(len(labels))
        if self.class_weight is not None:
            with np.errstate(divide="ignore"):
                by_class = compute_class_weight(
                    self.class_weight, classes=labels, y=y, sample_weight=weights
                )
        if not (by_class >= 0).all():
            raise ValueError(f"class_weight must not be negative; got {self.class_weight!r}.")
        weights = weights * np.where(weights > 0, by_class[codes], 0.0)
        present = np.unique(codes[weights > 0])
        if len(present) < 2:
            raise ValueError(f"Two classes or more are needed; got {len(present)} class.")
        self.classes_, self.class_weight_ = labels[present], by_class[present]

        members = [np.flatnonzero((codes == code) & (weights > 0)) for code in present]
        problems = []
        for first, second in combinations(members, 2):
            rows = np.concatenate([first, second])
            sign = np.repeat([1.0, -1.0], [len(first), len(second)])
            limit = sign * weights[rows]
            problems.append(Problem(rows, X[rows], sign, limit.clip(max=0), limit.clip(min=0)))
        return problems

    def _adopt(self, posed: Posed, solutions: Sequence[Solution], gamma: float) -> Self:
        super()._adopt(posed, solutions, gamma)
        count = len(self.classes_)
        pairs = list(combinations(range(count), 2))
        codes = np.zeros(len(posed.X), dtype=np.intp)
        for (first, second), problem in zip(pairs, posed.problems, strict=True):
            codes[problem.rows] = np.where(problem.target > 0, first, second)

        # scikit-learn's layout: support vectors by class, each with a weight against every other.
        order = np.argsort(codes[self.support_], kind="stable")
        self.support_ = self.support_[order]
        self.support_vectors_, weights = posed.X[self.support_], self.expansion_.weights[order]
        self.expansion_ = dataclasses.replace(
            self.expansion_, centres=self.support_vectors_, weights=weights
        )
        own = codes[self.support_]
        self.n_support_ = np.bincount(own, minlength=count)
        sign = -1.0 if count == 2 else 1.0
        self.dual_coef_ = np.zeros((count - 1, len(own)))
        for column, (first, second) in enumerate(pairs):
            self.dual_coef_[second - 1, own == first] = sign * weights[own == first, column]
            self.dual_coef_[first, own == second] = sign * weights[own == second, column]
        self.intercept_ = sign * self.expansion_.intercepts
        self.n_iter_ = np.array([solution.steps for solution in solutions])
        return self
