"""The chance that an estimated class is right, calibrated on rows the SVM did not learn from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from limnos.models.grade.bands import Classes, Floats, Mask

_WIDEST_MARGIN = 3.0
_PENALTY = 10.0
"""scikit-learn's C: enough to keep a class with few rows near the rest."""


@dataclass(frozen=True)
class Outcomes:
    """Held-out estimates: each one's class and margin, and whether it was right."""

    estimate: Classes
    margin: Floats
    right: Mask


@dataclass(frozen=True)
class Confidence:
    """Platt's method, with an offset for each class. The fields are part of the model file."""

    classes: Classes
    weights: Floats
    """(1 + inputs, classes + 2): a curve for complete rows, and one for the lack of each input."""

    @classmethod
    def fit(cls, cases: list[Outcomes], classes: Classes) -> Self:
        """`cases` are the outcomes of complete rows, then of rows that lack each input."""
        return cls(classes, np.array([_platt(case, classes) for case in cases]))

    def probability(self, estimate: Classes, margin: Floats, missing: Mask) -> Floats:
        """The chance for each row. `missing` is (rows, inputs)."""
        terms = _terms(estimate, margin, self.classes)
        logits = terms @ self.weights[:, :-1].T + self.weights[:, -1]
        chances = 1 / (1 + np.exp(-logits))
        complete = chances[:, :1]
        # Each missing input is taken as a separate way to be wrong, down to a blind guess.
        lacking = np.where(missing, np.minimum(chances[:, 1:], complete), complete)
        together = complete[:, 0] * (lacking / complete).prod(axis=1)
        guess = np.minimum(lacking.min(axis=1), 1 / len(self.classes))
        return np.asarray(np.maximum(together, guess))


def calibration_error(probability: Floats, right: Mask, bins: int = 10) -> float:
    """The mean gap between the stated chance and the share that was right, over `bins` ranges."""
    which = np.minimum((probability * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, probability - right)).sum() / len(right))


def _terms(estimate: Classes, margin: Floats, classes: Classes) -> Floats:
    return np.column_stack([estimate[:, None] == classes, np.clip(margin, -1, _WIDEST_MARGIN)])


def _platt(case: Outcomes, classes: Classes) -> Floats:
    from sklearn.linear_model import LogisticRegression

    # Platt's softened targets, as two weighted copies of each row: no run of luck gives certainty.
    hits, misses = case.right.sum(), (~case.right).sum()
    target = np.where(case.right, (hits + 1) / (hits + 2), 1 / (misses + 2))
    terms = _terms(case.estimate, case.margin, classes)
    curve = LogisticRegression(C=_PENALTY, solver="newton-cholesky").fit(
        np.vstack([terms, terms]),
        np.repeat([1, 0], len(terms)),
        sample_weight=np.concatenate([target, 1 - target]),
    )
    return np.append(curve.coef_[0], curve.intercept_)
