"""A fitted grader: all that predicts, and all that its model file holds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from limnos.errors import LimnosError
from limnos.files import read
from limnos.grading.results import class_counts
from limnos.grading.standard import Standard, parse_standard
from limnos.grading.water_body import WaterBodies
from limnos.models.grade.classifier import Classifier
from limnos.models.grade.confidence import Confidence
from limnos.models.grade.features import Features, columns
from limnos.models.grade.labelled import cleaned
from limnos.models.grade.results import Estimates
from limnos.models.model_file import State
from limnos.models.status import statuses, tally
from limnos.svm import Expansion


@dataclass(frozen=True)
class Predictor:
    """The way from a readings table to classes, their probabilities and statuses."""

    standard: Standard
    bodies: WaterBodies
    inputs: list[str]
    features: Features
    svm: Classifier
    confidence: Confidence

    def outlook(self, table: Any) -> Estimates:
        """The estimates for any table, with their summary."""
        table = read(table)
        absent = [name for name in self.inputs if name not in table.columns]
        if absent == self.inputs:
            raise LimnosError(
                f"The table has none of the grader's inputs ({', '.join(self.inputs)}). "
                "Name their columns with --column NAME=HEADER."
            )
        table = table.with_columns(pl.lit(None, pl.Float64).alias(name) for name in absent)
        table, notes = cleaned(self.bodies.fill(table), self.inputs)
        if absent:
            notes.append(f"There is no column for {', '.join(absent)}, so estimates are less sure.")
        estimates = self.estimates(table)
        labels = {int(grade): self.standard.label(grade) for grade in self.svm.classes}
        return Estimates(
            labels=list(labels.values()),
            rows=len(table),
            classes=class_counts(estimates["grade_estimate"], labels),
            statuses=tally(estimates["status"]),
            mean_probability=estimates.select(pl.mean("probability").fill_null(np.nan)).item(),
            notes=notes,
            table=estimates,
        )

    def estimates(self, table: pl.DataFrame) -> pl.DataFrame:
        """The estimates for a table whose inputs are `cleaned`."""
        values = columns(table, self.inputs, self.standard)
        missing = np.isnan(values)
        estimate, margin = self.svm.decide(self.features.apply(values))
        known = pl.Series(np.asarray(~missing.all(axis=1)))
        grade = pl.when(known).then(pl.Series(estimate, dtype=pl.Int8))
        chance = self.confidence.probability(estimate, margin, missing)
        status = statuses(
            len(table),
            missing_input=np.asarray(missing.any(axis=1)),
            out_of_range=self.features.outside(values) & ~missing.all(axis=1),
        )
        return table.select(
            "site",
            "time" if "time" in table.columns else pl.lit(None, pl.Datetime("us")).alias("time"),
            pl.col("^utc_offset$"),
            grade_estimate=grade,
            probability=pl.when(known).then(pl.Series(chance)),
            status=status,
        )

    def state(self) -> State:
        """What the model file holds. The standard goes in whole, so no later edit can reach it."""
        return {
            "standard": {"name": self.standard.name, "text": self.standard.text},
            "water_bodies": self.bodies,
            "inputs": self.inputs,
            "features": self.features,
            "classes": self.svm.classes,
            "expansion": self.svm.expansion,
            "confidence": self.confidence,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The predictor that gave `state`, tried on one row in case the file is damaged."""
        predictor = cls(
            parse_standard(state["standard"]["text"], state["standard"]["name"]),
            WaterBodies(**state["water_bodies"]),
            list(state["inputs"]),
            Features(**state["features"]),
            Classifier(Expansion(**state["expansion"]), state["classes"]),
            Confidence(**state["confidence"]),
        )
        row = pl.DataFrame({"site": "trial", **dict.fromkeys(predictor.inputs, 1.0)})
        predictor.estimates(predictor.bodies.fill(row))
        return predictor
