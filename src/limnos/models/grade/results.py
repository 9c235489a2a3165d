"""What fitting a grader found, and what a grader says of new rows."""

import math
from dataclasses import dataclass, field

import polars as pl

from limnos.results import text_table, with_counts


@dataclass(frozen=True)
class GraderResult:
    """Scores on real rows that played no part in fitting or tuning."""

    recipe: str
    standard: str
    source: str
    """Where the labels came from: ``reported_grade`` or ``rule``."""
    inputs: list[str]
    limits: str
    """The class limits that the SVM sees the worst input against: standard, learned or none."""
    split: str
    classes: list[int]
    labels: list[str]
    target: str
    """The label of the worst class that is not polluted."""
    train_rows: int
    test_rows: int
    generated: int
    """Generated rows, learned from beside `train_rows`. None of them is scored."""
    kept: int
    rounds: list[int]
    accuracy: float
    recall: dict[str, float]
    confusion: list[list[int]]
    """A row for each true class and a column for each estimate, in the order of `labels`."""
    polluted_rows: int
    too_clean: float
    """The share of polluted test rows that were given a better class than their own."""
    passed: float
    """The share of polluted test rows that were called not polluted."""
    commonest_accuracy: float
    rule_accuracy: float
    """Of the rule given the same inputs. NaN if none of them sets a class."""
    full_rule_accuracy: float
    """Of the rule given every indicator in the table."""
    rule_is_better: bool
    """The rule on the same inputs is ahead of the grader, or behind it only within the noise."""
    calibration_error: float
    parameters: dict[str, float]
    evaluations: int
    notes: list[str]
    history: list[float] = field(repr=False)
    front_inputs: list[str] = field(repr=False)
    test: pl.DataFrame = field(repr=False)
    training: pl.DataFrame = field(repr=False)

    @property
    def verdict(self) -> str:
        text = (
            f"The grader gave the right class to {self.accuracy:.1%} of {self.test_rows:,} test "
            f"rows ({self.split})."
        )
        if self.rule_is_better:
            return (
                f"{text} The rule of {self.standard} scores {self.rule_accuracy:.1%} on the same "
                "inputs and gives its reasons, so it is the better choice: use limnos grade."
            )
        if self.accuracy <= self.commonest_accuracy:
            return (
                f"{text} Always naming the commonest class scores {self.commonest_accuracy:.1%}, "
                "so do not rely on this grader."
            )
        if self.full_rule_accuracy >= self.accuracy:
            return (
                f"{text} Where all its indicators are measured, the rule of {self.standard} scores "
                f"{self.full_rule_accuracy:.1%} and is the better choice: use limnos grade there."
            )
        return f"{text} No rule or guess below does as well."

    def summary(self) -> str:
        scores = {
            "this grader": self.accuracy,
            "the rule, on the same inputs": self.rule_accuracy,
            "the rule, on all its indicators": self.full_rule_accuracy,
            "always the commonest class": self.commonest_accuracy,
        }
        if self.full_rule_accuracy == self.rule_accuracy:
            del scores["the rule, on all its indicators"]
        compared = [[name, _percent(x)] for name, x in scores.items() if not math.isnan(x)]
        confusion = [
            [label, *(f"{n:,}" for n in counts), _percent(self.recall[label])]
            for label, counts in zip(self.labels, self.confusion, strict=True)
        ]
        return "\n\n".join(
            [
                self.verdict,
                text_table(["method", "accuracy"], compared),
                text_table(["true \\ estimated", *self.labels, "recall"], confusion),
                "\n".join(self._remarks()),
            ]
        )

    def _remarks(self) -> list[str]:
        lines = []
        if self.polluted_rows:
            lines.append(
                f"Of {self.polluted_rows:,} polluted test rows (worse than {self.target}), "
                f"{self.too_clean:.1%} were called cleaner than they are, and {self.passed:.1%} "
                f"were called {self.target} or better."
            )
        origin = "the reported class" if self.source == "reported_grade" else "the rule's class"
        limits = {"learned": ", against limits learned from the labels"}.get(self.limits, "")
        generated = f" and {self.generated:,} generated, which are never scored"
        added = f", the rest added back in {len(self.rounds) - 1} round(s)"
        return [
            *lines,
            f"Stated probabilities are off by {self.calibration_error:.1%} on average.",
            f"Learned {origin} from {', '.join(self.inputs)}{limits}.",
            f"Training rows: {self.train_rows:,} real{generated if self.generated else ''}. "
            f"Kept: {self.kept:,} ({self.rounds[0]:,} at first{added if self.rounds[1:] else ''}).",
            f"C = {self.parameters['C']:.3g}, gamma = {self.parameters['gamma']:.3g}. "
            "The saved model is refitted with these on the training and test rows together.",
            *self.notes,
        ]


@dataclass(frozen=True)
class Estimates:
    """A grader's class for each row of a table."""

    labels: list[str]
    rows: int
    classes: dict[str, int]
    statuses: dict[str, int]
    mean_probability: float
    notes: list[str]
    table: pl.DataFrame = field(repr=False)

    @property
    def verdict(self) -> str:
        graded = sum(self.classes.values())
        if not graded:
            return "No row has a value of any of the grader's inputs."
        return (
            f"Estimated the class of {graded:,} of {self.rows:,} rows; "
            f"expect about {self.mean_probability:.1%} of the estimates to be right."
        )

    def summary(self) -> str:
        classes = text_table(["class", "rows"], [[k, f"{n:,}"] for k, n in self.classes.items()])
        remarks = "\n".join([f"Status: {with_counts(self.statuses)}.", *self.notes])
        return "\n\n".join([self.verdict, classes, remarks])


def _percent(share: float) -> str:
    return "untested" if math.isnan(share) else f"{share:.1%}"
