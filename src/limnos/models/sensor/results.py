"""What fitting a soft sensor found."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

import polars as pl

from limnos.models.scores import Scores
from limnos.models.sensor.episodes import Episodes
from limnos.models.sensor.inputs import label_of
from limnos.results import text_table

MODEL = "DE-GWO-SVR"


@dataclass(frozen=True)
class Correlation:
    """An input's Pearson r with the target, the oxygen paper's band for it, and if it is used."""

    name: str
    r: float
    band: str
    kept: bool


@dataclass(frozen=True)
class Search:
    """`history` is the least validation MSE so far after each generation, in the target's unit²."""

    history: list[float] = field(repr=False)
    proposals: int
    fitted: int

    @classmethod
    def of(cls, search: Any, variance: float) -> Self:
        """From a `SwarmSearchCV` on a target whose variance was divided by `variance`."""
        history = (-variance * search.history_).tolist()
        return cls(history, len(search.cv_results_["params"]), search.n_evaluations_)


@dataclass(frozen=True)
class SensorResult:
    """The scores are on test rows that played no part in fitting or tuning."""

    target: str
    unit: str
    recipe: str
    inputs: list[str]
    context: list[str]
    """What is used besides the inputs' readings."""
    chosen: str
    """The name of what is saved: `model`, or `baseline` if that did better."""
    model: str
    baseline: str
    scores: Scores
    baseline_scores: Scores
    coverage: float
    """The share of test rows inside the 90% interval of what is saved."""
    low: float | None
    """The dangerous level, where the target is oxygen."""
    low_rows: int
    coverage_low: float
    episodes: Episodes | None
    split: str
    """How the test rows were held out: ``time``, ``site`` or ``random``."""
    test_start: datetime | None
    rows: int
    left_out: int
    """Rows with no usable target, or no usable input."""
    sites: int
    parameters: dict[str, float]
    tree_share: float
    search: Search
    correlations: list[Correlation]
    seed: int
    test: pl.DataFrame = field(repr=False)
    """site, time (if any), observed, estimate, lower, upper, baseline, status; by site and time."""
    training: pl.DataFrame = field(repr=False)
    """Up to 2,000 training rows: every input that was offered, and the target."""

    @property
    def verdict(self) -> str:
        own, naive = self._amount(self.scores.rmse), self._amount(self.baseline_scores.rmse)
        if self.chosen != self.model:
            return (
                f"The model (RMSE {own}) lost to the baseline ({naive}), so the baseline, the "
                f"{self.baseline}, is what is saved. It cannot see a sudden change."
            )
        lost = self.scores.mse > self.baseline_scores.mse
        return (
            f"On {self._test_rows()}, {label_of(self.target)} is estimated with an RMSE of {own}, "
            f"against {naive} for the {self.baseline}."
        ) + " The paper's recipe loses to that: use the default recipe here." * lost

    def summary(self) -> str:
        scored = (
            (self.model, self.scores),
            (f"baseline: {self.baseline}", self.baseline_scores),
        )
        table = text_table(
            ["", "R²", "MSE", "MAE", "RMSE"],
            [[name, *map(_figure, (s.r2, s.mse, s.mae, s.rmse))] for name, s in scored],
        )
        return "\n".join([self.verdict, "", table, "", *self._checks(), *self._method()])

    def _checks(self) -> list[str]:
        lines = [f"The 90% interval held {self.coverage:.0%} of the test rows"]
        if self.low_rows:
            lines[0] += (
                f", and {self.coverage_low:.0%} of the {self.low_rows:,} under "
                f"{self.low:g} {self.unit}"
            )
        lines[0] += "."
        if (seen := self.episodes) and seen.episodes:
            lead = f", typically {seen.lead_hours:.1f} h early" if seen.caught else ""
            lines.append(
                f"Its lower end warned of {seen.caught} of {seen.episodes} spells of low oxygen"
                f"{lead}. False warnings: {seen.false_warnings}."
            )
        elif self.low is not None and not self.low_rows:
            lines.append(f"No test row is under {self.low:g} {self.unit}: low oxygen is untested.")
        return lines

    def _method(self) -> list[str]:
        lines = [f"Inputs: {', '.join(self.inputs)}."]
        if self.context:
            lines[0] += f" Context: {', '.join(self.context)}."
        if self.recipe == "paper":
            screened = (
                f"{c.name} {c.r:+.2f} ({c.band if c.kept else 'dropped'})"
                for c in self.correlations
            )
            lines.append(f"Pearson's r: {', '.join(screened)}.")
        settings = ", ".join(f"{name} {value:.3g}" for name, value in self.parameters.items())
        blend = f"; blended with {self.tree_share:.0%} boosted trees" if self.tree_share else ""
        lines.append(f"SVR: {settings}, from {self.search.proposals:,} proposals{blend}.")
        rows = f"Rows: {self.rows:,} from {self.sites:,} site{'s' * (self.sites != 1)}"
        rows += f"; {self.left_out:,} more had missing or failed values." if self.left_out else "."
        if self.recipe == "paper":
            caution = "A random split flatters a series: expect larger errors on later days."
            return [*lines, rows, *([caution] if "time" in self.test.columns else [])]
        return [*lines, rows, "After the test, what is saved was refitted on all rows."]

    def _test_rows(self) -> str:
        count = f"{self.scores.rows:,}"
        if self.test_start is not None:
            return f"the latest {count} rows (from {self.test_start:%Y-%m-%d %H:%M})"
        return f"{count} rows {'of unseen sites' if self.split == 'site' else 'drawn at random'}"

    def _amount(self, value: float) -> str:
        return f"{value:.3g} {self.unit}".rstrip()


def _figure(value: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:.3f}" if 0.01 <= abs(value) < 1e5 else f"{value:.3g}"
