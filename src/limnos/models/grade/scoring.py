"""Scoring a grader on its test rows, beside the rule and the commonest class."""

import math
from typing import Any

import numpy as np
import polars as pl

from limnos.grading.rule import rule_class
from limnos.grading.standard import Standard
from limnos.models.grade.bands import Classes, Mask
from limnos.models.grade.confidence import calibration_error

_FEW_ROWS = 5
_SLIGHT = 0.001
"""A lead in accuracy that is not worth giving up the rule's reasons for."""


def scores(
    test: pl.DataFrame,
    estimates: pl.DataFrame,
    learned: Classes,
    classes: Classes,
    inputs: list[str],
    standard: Standard,
) -> dict[str, Any]:
    """The scores of a `GraderResult`. `learned` are the labels of the real training rows."""
    truth = test["label"].to_numpy()
    estimate = estimates["grade_estimate"].to_numpy()
    chance = estimates["probability"].fill_null(0).to_numpy()
    right = estimate == truth
    confusion = [[int(((truth == a) & (estimate == b)).sum()) for b in classes] for a in classes]
    polluted = truth > standard.target
    rule = rule_class(test.select(*inputs, pl.col("^water_body$")), standard)
    rule_right = rule.to_numpy() == truth
    lead = int(right.sum()) - int(rule_right.sum())
    noise = max(2 * math.sqrt((right != rule_right).sum()), _SLIGHT * len(truth))
    return {
        "accuracy": _share(right),
        "recall": {standard.label(grade): _share(right[truth == grade]) for grade in classes},
        "confusion": confusion,
        "polluted_rows": int(polluted.sum()),
        "too_clean": _share((estimate < truth)[polluted]),
        "passed": _share((estimate <= standard.target)[polluted]),
        "commonest_accuracy": _share(truth == np.bincount(learned).argmax()),
        "rule_accuracy": _accuracy(rule, truth),
        "full_rule_accuracy": _accuracy(test["rule"], truth),
        "rule_is_better": rule.count() > 0 and lead <= noise,
        "calibration_error": calibration_error(chance, right),
    }


def rare_classes(y: Classes, standard: Standard) -> list[str]:
    """A note for each class with too few rows to be learned or tested well."""
    return [
        f"Class {standard.label(grade)} has only {count} row{'s' * int(count > 1)}: it is kept, "
        "but the grader will seldom give it and its recall says little."
        for grade, count in zip(*np.unique(y, return_counts=True), strict=True)
        if count < _FEW_ROWS
    ]


def _accuracy(rule: pl.Series, truth: Classes) -> float:
    return _share(rule.to_numpy() == truth) if rule.count() else math.nan


def _share(holds: Mask) -> float:
    return float(holds.mean()) if len(holds) else math.nan
