"""What the comparison of graders found."""

from dataclasses import dataclass, field

import polars as pl

from limnos.results import text_table
from limnos.studies.wording import MARKS, mark, repeated, rivals, spread

RULE = "Rule"


@dataclass(frozen=True)
class GradeRow:
    """One model at one size of training set. Figures are means over the repeats."""

    name: str
    training_rows: int
    accuracy: float
    """On the rows that `GradeComparison.tested_on` names. Models are ranked by this."""
    accuracy_sd: float
    accuracy_paper: float
    """On the paper's test set, whose real and generated parts are the next two."""
    accuracy_real: float
    accuracy_generated: float
    accuracy_remaining: float
    """On all the real rows that were not drawn for training."""
    seconds: float
    rows_kept: int
    evaluations: int
    best: bool
    within_noise: bool | None
    """Of the best learned model. None for the rule, which learns nothing and is not ranked."""


@dataclass(frozen=True)
class GradeComparison:
    """`by_size` has every size of training set, and `models` the largest.

    `runs` has a row for each fit. The other tables are from the first repeat at `shown_size`.
    """

    inputs: list[str]
    source: str
    """Where the classes came from: ``reported_grade`` or ``rule``."""
    labels: list[str]
    available_rows: int
    rows: int
    real_test_rows: int
    sizes: list[int]
    repeats: int
    iterations: int
    seed: int
    tested_on: str
    shown_size: int
    models: list[GradeRow]
    by_size: list[GradeRow]
    notes: list[str]
    runs: pl.DataFrame = field(repr=False)
    predictions: pl.DataFrame = field(repr=False)
    training: pl.DataFrame = field(repr=False)
    convergence: pl.DataFrame = field(repr=False)

    @property
    def verdict(self) -> str:
        rows = {row.name: row for row in self.models}
        rule, text = rows.pop(RULE, None), ""
        if best := next((row for row in rows.values() if row.best), None):
            text = (
                f"From {best.training_rows:,} training rows, {best.name} is the most accurate "
                f"learned model: {best.accuracy:.1%} on {self.tested_on}."
            )
            close = [row.name for row in rows.values() if row.within_noise and not row.best]
            text += rivals(close, len(rows) - 1)
        if (thinned := rows.get("CPSO-SVM")) and (whole := rows.get("PSO-SVM")):
            text += (
                f" The paper's CPSO-SVM keeps {thinned.rows_kept:,} rows and scores "
                f"{thinned.accuracy:.1%}, against {whole.accuracy:.1%} without thinning."
            )
        if self.source == "rule":
            text += " The file states no classes, so they are the rule's own."
        elif rule:
            text += f" The rule scores {rule.accuracy:.1%} with no training."
        return text.strip()

    def summary(self) -> str:
        header = ["Model", "", "Rows", "Kept", "Accuracy", "Remaining", "Paper", "Real"]
        header += ["Generated", "Seconds"]
        return "\n".join(
            [
                self.verdict,
                "",
                f"{self.rows:,} of {self.available_rows:,} real rows, made up to each size with "
                f"generated ones; {self.iterations:,} iterations; {repeated(self.repeats)}.",
                f"Inputs: {', '.join(self.inputs)}.",
                "",
                text_table(header, map(_cells, self.by_size), left=2),
                "",
                MARKS,
                f"Accuracy: on {self.tested_on}. Remaining: all real rows not trained on.",
                f"Paper: its test set of {self.real_test_rows} Real and 100 Generated rows.",
                *self.notes,
            ]
        )


def _cells(row: GradeRow) -> list[str]:
    parts = (row.accuracy_remaining, row.accuracy_paper, row.accuracy_real, row.accuracy_generated)
    return [
        row.name,
        mark(row.best, row.within_noise),
        f"{row.training_rows:,}",
        f"{row.rows_kept:,}",
        spread(row.accuracy, row.accuracy_sd, ".1%"),
        *(f"{share:.1%}" for share in parts),
        f"{row.seconds:.2f}",
    ]
