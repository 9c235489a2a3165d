"""The four models of the grading paper, Limnos's default, and the rule."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from limnos.grading.rule import rule_class
from limnos.models import Grader
from limnos.models.grade import paper
from limnos.models.grade.bands import Classes, Floats, table_positions
from limnos.network import BPRegressor
from limnos.studies.entrants import DEFAULT, Effort, Fitted
from limnos.studies.grade_result import RULE
from limnos.studies.grade_splits import Deal, Pool
from limnos.svm import SVC

_WEIGHT_BOUND = 6.0
"""Algorithm 3's search range."""


@dataclass(frozen=True)
class Lesson:
    """One training set and its test rows, without the rest of the pool."""

    pool: Pool
    train: pl.DataFrame
    test: pl.DataFrame
    seed: int

    @classmethod
    def of(cls, deal: Deal, size: int) -> "Lesson":
        test = deal.test.drop("label", "reported_grade")
        return cls(replace(deal.pool, table=pl.DataFrame()), deal.train[:size], test, deal.seed)

    @property
    def y(self) -> Classes:
        return self.train["label"].to_numpy()

    def positions(self, table: pl.DataFrame) -> Floats:
        return table_positions(table, self.pool.inputs, self.pool.standard)


def _pso_svm(thin: bool, lesson: Lesson, iterations: int) -> Fitted:
    svm = paper.pso_svm(
        lesson.positions(lesson.train),
        lesson.y,
        thin=thin,
        optimizer=replace(paper.OPTIMIZER, iterations=iterations),
        seed=lesson.seed,
        jobs=1,
    )
    effort = Effort(svm.evaluations, svm.history, int(svm.kept.sum()))
    return lambda: svm.predict(lesson.positions(lesson.test)), effort


def _pso_bp(lesson: Lesson, iterations: int) -> Fitted:
    """Algorithm 3 has one output node, so the class is a number to regress and round."""
    optimizer, y = replace(paper.OPTIMIZER, iterations=iterations), lesson.y
    network = BPRegressor(optimizer=optimizer, bound=_WEIGHT_BOUND, random_state=lesson.seed)
    network.fit(lesson.positions(lesson.train), y)

    def estimate() -> Classes:
        outputs = network.predict(lesson.positions(lesson.test))
        return np.asarray(np.clip(outputs.round(), y.min(), y.max()), dtype=np.int8)

    return estimate, Effort(optimizer.evaluations, rows_kept=len(y))


def _svm(lesson: Lesson, iterations: int) -> Fitted:
    svc = SVC(C=paper.FIXED["C"], gamma=paper.FIXED["gamma"], n_jobs=1)
    svc.fit(lesson.positions(lesson.train), lesson.y)
    return lambda: svc.predict(lesson.positions(lesson.test)), Effort(rows_kept=len(lesson.train))


def _default(lesson: Lesson, iterations: int) -> Fitted:
    optimizer = replace(paper.OPTIMIZER, iterations=iterations)
    grader = Grader(
        inputs=lesson.pool.inputs if lesson.pool.named else None,
        standard=lesson.pool.standard,
        optimizer=None if optimizer == paper.OPTIMIZER else optimizer,
        seed=lesson.seed,
        jobs=1,
    ).learn(lesson.train)
    effort = Effort(grader.trained_.evaluations, rows_kept=int(grader.trained_.kept.sum()))
    return lambda: grader.predict(lesson.test)["grade_estimate"].fill_null(0).to_numpy(), effort


def _rule(lesson: Lesson, iterations: int) -> Fitted:
    def estimate() -> Classes:
        graded = lesson.test.with_columns(rule=rule_class(lesson.test, lesson.pool.standard))
        return graded["rule"].fill_null(0).to_numpy()

    return estimate, Effort()


ENTRANTS: dict[str, Callable[[Lesson, int], Fitted]] = {
    "CPSO-SVM": partial(_pso_svm, True),
    "PSO-SVM": partial(_pso_svm, False),
    "PSO-BP": _pso_bp,
    "SVM": _svm,
    DEFAULT: _default,
    RULE: _rule,
}
"""An estimate of 0 is no class, and counts as wrong."""
