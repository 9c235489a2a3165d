"""From a user's table to a tested grader."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from limnos.errors import LimnosError
from limnos.grading.standard import StandardLike, load_standard
from limnos.grading.water_body import LakesLike
from limnos.models.grade import generated, holdout, paper, scoring, training
from limnos.models.grade.classifier import Trained
from limnos.models.grade.confidence import Confidence
from limnos.models.grade.features import Design, columns
from limnos.models.grade.labelled import available_inputs, checked_inputs, cleaned, labelled
from limnos.models.grade.predictor import Predictor
from limnos.models.grade.results import GraderResult
from limnos.models.grade.search import Effort
from limnos.models.grade.training import Fitted, Plan

FEWEST_ROWS = 20


class Course:
    """The labelled rows, real and generated, and the designs to try on them."""

    def __init__(
        self,
        table: Any,
        *,
        inputs: Sequence[str] | None,
        recipe: str,
        standard: StandardLike,
        water_body: str | None,
        lakes: LakesLike | None,
        generate: int,
        effort: Effort,
    ) -> None:
        self.standard, self.recipe, self.effort = load_standard(standard), recipe, effort
        rows = labelled(table, standard=self.standard, water_body=water_body, lakes=lakes)
        self.source, self.bodies = rows.source, rows.bodies.remembering(rows.table)
        if inputs is None and recipe == "default":
            names = available_inputs(rows.table, self.standard)
        else:
            names = checked_inputs(rows.table, paper.INPUTS if inputs is None else inputs)
        table, notes = cleaned(rows.table, names)
        self.notes = [*rows.notes, *notes]
        if recipe == "paper":
            self.designs = [Design(names, "none", 1.0, self.standard, with_worst=False)]
        else:
            self.designs = training.designs(names, self.standard, keep_all=inputs is not None)

        marked = table.schema.get("generated") == pl.Boolean
        table = table.select(
            "site",
            pl.col("^(time|utc_offset|water_body)$"),
            *(table[name] for name in names),
            "label",
            "rule",
            generated=pl.col("generated").fill_null(False) if marked else False,
        )
        self.generated = table.filter("generated")
        self.real = table.filter(~pl.col("generated"), _has_any(table, names))
        if blank := len(table) - len(self.generated) - len(self.real):
            self.notes.append(f"Rows with a class but no input, left out: {blank:,}.")
        self._check()
        if generate:
            banded = [name for name in names if name in self.standard.indicators]
            more = generated.generate(
                generate, inputs=banded, standard=self.standard, seed=effort.seed
            )
            self.generated = pl.concat([self.generated, more], how="diagonal_relaxed")
        self.classes = np.union1d(self.real["label"], self.generated["label"])

    def learn(self) -> tuple[Predictor, Trained]:
        """Tune and fit on all the rows."""
        plan, confidence = self._choose(self.real)
        fitted = self._carry_out(plan, self.real)
        return self._predictor(plan, fitted, confidence), fitted.svm

    def test_and_learn(self) -> tuple[Predictor, Trained, GraderResult]:
        """Tune and fit without the test rows, score them, and fit again with them."""
        split, folds = holdout.folds_of(self.real, self.effort.seed)
        train, test = (self.real[rows] for rows in folds[-1])
        plan, confidence = self._choose(train)
        tested = self._carry_out(plan, train)
        estimates = self._predictor(plan, tested, confidence).estimates(test)
        inputs, learned = plan.design.inputs, train["label"].to_numpy()
        result = GraderResult(
            recipe=self.recipe,
            standard=self.standard.name,
            source=self.source,
            inputs=inputs,
            limits=plan.design.limits,
            split=split,
            classes=self.classes.tolist(),
            labels=[self.standard.label(grade) for grade in self.classes],
            target=self.standard.label(self.standard.target),
            train_rows=len(train),
            test_rows=len(test),
            generated=len(self.generated),
            kept=tested.svm.rounds[-1],
            rounds=list(tested.svm.rounds),
            **scoring.scores(test, estimates, learned, self.classes, inputs, self.standard),
            parameters={"C": plan.found.C, "gamma": plan.found.gamma},
            evaluations=plan.found.evaluations,
            notes=[
                *scoring.rare_classes(self.real["label"].to_numpy(), self.standard),
                *self.notes,
            ],
            history=list(plan.found.history),
            front_inputs=[name for name in inputs if name in self.standard.indicators],
            test=estimates.with_columns(grade=test["label"]),
            training=self._training_rows(plan, tested, train),
        )
        final = self._carry_out(plan, self.real)
        return self._predictor(plan, final, confidence), final.svm, result

    def _check(self) -> None:
        if len(self.real) < FEWEST_ROWS:
            raise LimnosError(
                f"A grader needs at least {FEWEST_ROWS} real rows with a class and an input; there "
                f"are {len(self.real)}. limnos grade needs no training."
            )
        if self.real["label"].n_unique() == 1:
            raise LimnosError(
                f"Every row is class {self.standard.label(self.real['label'][0])}, so there is "
                "nothing to tell apart. Add rows of other classes."
            )

    def _choose(self, real: pl.DataFrame) -> tuple[Plan, Confidence]:
        return training.choose(
            real,
            self.generated,
            self.designs,
            self.classes,
            self.effort,
            fronts_only=self.recipe == "paper",
        )

    def _with_generated(self, real: pl.DataFrame) -> pl.DataFrame:
        return pl.concat([real, self.generated], how="diagonal_relaxed")

    def _carry_out(self, plan: Plan, real: pl.DataFrame) -> Fitted:
        table = self._with_generated(real)
        values = columns(table, plan.design.inputs, self.standard)
        y = table["label"].to_numpy()
        return training.carry_out(plan, values, y, self.effort.seed, self.effort.jobs)

    def _predictor(self, plan: Plan, fitted: Fitted, confidence: Confidence) -> Predictor:
        inputs = plan.design.inputs
        return Predictor(
            self.standard, self.bodies, inputs, fitted.features, fitted.svm, confidence
        )

    def _training_rows(self, plan: Plan, fitted: Fitted, real: pl.DataFrame) -> pl.DataFrame:
        table = self._with_generated(real)
        return table.select(
            *(table[name] for name in plan.design.inputs), "generated"
        ).with_columns(
            grade=table["label"],
            best_front=pl.Series(fitted.best_front),
            worst_front=pl.Series(fitted.worst_front),
            kept=pl.Series(fitted.svm.kept),
        )


def _has_any(table: pl.DataFrame, names: list[str]) -> pl.Series:
    return pl.select(pl.any_horizontal(table[name].is_not_null() for name in names)).to_series()
