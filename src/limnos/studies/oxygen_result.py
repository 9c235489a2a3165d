"""What the comparison of oxygen models found."""

import math
from dataclasses import dataclass, field

import polars as pl

from limnos.models.sensor.results import Correlation
from limnos.results import text_table
from limnos.studies.wording import MARKS, mark, repeated, rivals, spread

_PROPOSED = "DE-GWO-SVR"
_TITLES = {"random": "Split at random, as in the paper", "time": "Split by time: the latest rows"}


@dataclass(frozen=True)
class OxygenRow:
    """One model on one kind of split. Figures are means over the repeats; `_sd` is their spread."""

    name: str
    family: str
    r2: float
    mse: float
    mae: float
    rmse: float
    r2_sd: float
    rmse_sd: float
    residuals: list[float]
    """The minimum, three quartiles and maximum of predicted − observed, over all repeats."""
    seconds: float
    evaluations: int
    """The candidates that its search proposed."""
    best: bool
    """Whether it has the lowest MSE."""
    within_noise: bool


@dataclass(frozen=True)
class OxygenComparison:
    """`models` is the paper's Table 2, and `models_by_time` the same on the latest rows.

    `runs` has a row for each fit. The other tables, `inputs` and `correlations` are from the first
    repeat. In `convergence`, ``mse`` is the validation error for an SVR, and the training error of
    the untrained weights for a network.
    """

    target: str
    unit: str
    inputs: list[str]
    correlations: list[Correlation]
    available_rows: int
    rows: int
    test_rows: int
    repeats: int
    iterations: int
    seed: int
    models: list[OxygenRow]
    models_by_time: list[OxygenRow]
    notes: list[str]
    runs: pl.DataFrame = field(repr=False)
    predictions: pl.DataFrame = field(repr=False)
    convergence: pl.DataFrame = field(repr=False)
    sample: pl.DataFrame = field(repr=False)

    @property
    def splits(self) -> dict[str, list[OxygenRow]]:
        """The tables by kind of split: "random", and "time" if there is one."""
        tables = {"random": self.models, "time": self.models_by_time}
        return {kind: rows for kind, rows in tables.items() if rows}

    @property
    def verdict(self) -> str:
        rows = self.models_by_time or self.models
        best = next(row for row in rows if row.best)
        error = f"{best.rmse:.3g} {self.unit}".rstrip()
        text = (
            f"On {'the latest' if self.models_by_time else 'random'} rows {best.name} has the "
            f"lowest error (RMSE {error}, R² {_r2(best.r2)})."
        )
        text += rivals([r.name for r in rows if r.within_noise and not r.best], len(rows) - 1)
        if best.r2 <= 0:
            text += " No model beats the mean of those rows."
        proposed = [
            row.r2 for table in self.splits.values() for row in table if row.name == _PROPOSED
        ]
        if len(proposed) == 2:
            text += (
                f" The paper's {_PROPOSED} has R² {_r2(proposed[0])} split at random and "
                f"{_r2(proposed[1])} split by time."
            )
        return text

    def summary(self) -> str:
        screen = ", ".join(
            f"{c.name} {c.r:+.2f}{'' if c.kept else ' (dropped)'}" for c in self.correlations
        )
        lines = [
            self.verdict,
            "",
            f"{self.rows:,} of {self.available_rows:,} usable rows, {self.test_rows:,} of them for "
            f"the test; {self.iterations:,} iterations; {repeated(self.repeats)}.",
            f"Pearson's r with {self.target}: {screen}.",
        ]
        header = ["Model", "", "R²", "MSE", "MAE", "RMSE", "Q1", "Q3", "Seconds", "Evaluations"]
        for kind, rows in self.splits.items():
            lines += ["", _TITLES[kind], text_table(header, map(_cells, rows), left=2)]
        lines += ["", f"{MARKS} Q1, Q3: quartiles of predicted − observed.", *self.notes]
        if self.repeats == 1:
            lines.append("One run leaves out the luck of the training rows: add --repeats 5.")
        return "\n".join(lines)


def _r2(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.2f}"


def _cells(row: OxygenRow) -> list[str]:
    # Three decimals suit oxygen, but another target may be far smaller.
    form = ".3f" if row.rmse >= 0.1 else "#.2g"
    return [
        row.name,
        mark(row.best, row.within_noise),
        spread(row.r2, row.r2_sd, ".3f"),
        f"{row.mse:{form}}",
        f"{row.mae:{form}}",
        spread(row.rmse, row.rmse_sd, form),
        f"{row.residuals[1]:{form}}",
        f"{row.residuals[3]:{form}}",
        f"{row.seconds:.2f}",
        f"{row.evaluations:,}",
    ]
