"""What grading by rule found."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from limnos.results import text_table, with_counts
from limnos.water.quantities import QUANTITIES

_MOST_PERIODS_SHOWN = 24


@dataclass(frozen=True)
class Agreement:
    """Of the `rows` that have both a reported class and the rule's, how many have the `same`."""

    rows: int
    same: int


@dataclass(frozen=True)
class Period:
    """All the graded sites in one month or year. `pollutants` fail the target at the most sites."""

    period: str
    sites: int
    shares: dict[str, float]
    condition: str | None
    pollutants: list[str]


@dataclass(frozen=True)
class GradeResult:
    """Counts are of the rows of `table`: samples, or with `by`, one site's means for a period."""

    standard: str
    labels: list[str]
    target: int
    by: str | None
    rows: int
    sites: int
    graded: int
    partial: int
    unstated: int
    """Rows graded as rivers for want of a type, whose class would differ in a lake."""
    uncertain: int
    classes: dict[str, int]
    limiting: dict[str, int]
    """How many rows worse than the target class each indicator limits."""
    apart: dict[str, dict[str, int]]
    trophic: dict[str, int]
    agreement: Agreement | None
    periods: list[Period]
    notes: list[str]
    table: pl.DataFrame = field(repr=False)

    @property
    def verdict(self) -> str:
        if not self.graded:
            return f"No row has a value that {self.standard} grades."
        meeting = sum(self.classes[label] for label in self.labels[: self.target])
        what = f"{self.by}ly site mean" if self.by else "sample"
        text = (
            f"By {self.standard}, {meeting:,} of {self.graded:,} {what}{'s' * (self.graded > 1)} "
            f"({meeting / self.graded:.1%}) reached class {self.labels[self.target - 1]} or better."
        )
        if self.limiting:
            name = next(iter(self.limiting))
            cause = f"{QUANTITIES[name].label} ({name})" if name in QUANTITIES else name
            text += f" Commonest cause of a worse class: {cause}."
        return text

    def summary(self) -> str:
        parts = [self.verdict]
        if self.periods:
            parts.append(self._period_table())
        elif self.graded:
            rows = [[k, f"{n:,}", f"{n / self.graded:.1%}"] for k, n in self.classes.items()]
            parts.append(text_table(["class", "samples", "share"], rows))
        return "\n\n".join([*parts, "\n".join(self._remarks())])

    def _period_table(self) -> str:
        shown = self.periods[-_MOST_PERIODS_SHOWN:]
        rows = [
            [
                period.period,
                period.condition or "",
                ",".join(period.pollutants),
                f"{period.sites:,}",
                *(f"{share:.1%}" for share in period.shares.values()),
            ]
            for period in shown
        ]
        text = text_table(["period", "overall", "pollutants", "sites", *self.labels], rows, left=3)
        if earlier := len(self.periods) - len(shown):
            text += f"\nEarlier periods, which --json gives: {earlier:,}."
        return text

    def _remarks(self) -> list[str]:
        lines = [f"Rows: {self.rows:,}. Sites: {self.sites:,}."]
        if self.limiting:
            target = self.labels[self.target - 1]
            lines.append(f"Limiting in rows worse than {target}: {with_counts(self.limiting)}.")
        for name, classes in self.apart.items():
            lines.append(f"{name}, which sets no class: {with_counts(classes)}.")
        if self.trophic:
            lines.append(f"Trophic state: {with_counts(self.trophic)}.")
        if self.agreement:
            rows, same = self.agreement.rows, self.agreement.same
            lines.append(f"Same as the reported class: {same:,} of {rows:,} ({same / rows:.2%}).")
        cautions = {
            "Rows with nothing to grade on, and so no class: {:,}.": self.rows - self.graded,
            "Partial rows, which lack a routine indicator and may be worse than graded: {:,} "
            "(see missing).": self.partial,
            "Rows graded as rivers whose class would differ in a lake: {:,} (see grade_if_lake). "
            "Say which with --water-body or --lakes.": self.unstated,
            "Rows where a detection limit leaves the class uncertain: {:,} "
            "(see uncertain).": self.uncertain,
        }
        return [*lines, *(text.format(n) for text, n in cautions.items() if n), *self.notes]


def class_counts(grades: pl.Series, labels: Mapping[int, str]) -> dict[str, int]:
    """How many of `grades` are in each class, by its label."""
    counts = dict(grades.value_counts().iter_rows())
    return {label: counts.get(grade, 0) for grade, label in labels.items()}
