"""What fitting a forecaster found, on the latest readings, which it was not fitted to."""

import math
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from limnos.models.forecast.methods import SVR_NAME
from limnos.results import text_table

WARN = 0.25
"""The chance of low oxygen at which to warn. A missed night costs far more than a false alarm."""
WARNING_HOURS = 6
"""How far ahead the warnings of `EpisodeScore` look."""

_SHOWN_HOURS = (1, 3, 6, 12, 24)


@dataclass(frozen=True)
class NightScore:
    """One way of deciding at 21:00 whether a site goes under the threshold by 08:00."""

    name: str
    low_nights: int
    safe_nights: int
    caught: float
    """The share of low nights that it warned of."""
    quiet: float
    """The share of safe nights that it did not warn of."""
    brier: float
    minimum_mae: float


@dataclass(frozen=True)
class EpisodeScore:
    """Falls under the threshold, against hourly warnings that look `WARNING_HOURS` ahead."""

    episodes: int
    caught: int
    lead_hours: float
    """The median time from the first warning to the fall."""
    false_warnings: int
    """Unbroken runs of warnings that no low reading followed."""
    false_per_week: float
    """For each site."""


@dataclass(frozen=True)
class ForecastResult:
    """Errors are in mg/L. Scores other than `errors` are those of the `chosen` method."""

    chosen: str
    sites: int
    readings: int
    left_out: int
    horizon: int
    threshold: float
    test_start: datetime
    rmse: float
    errors: dict[str, list[float]]
    """Each method's RMSE at 1 to `horizon` hours ahead."""
    overall: dict[str, float]
    """Each method's RMSE over all the hours ahead."""
    coverage: float
    coverage_low: float
    nights: list[NightScore]
    episodes: EpisodeScore
    parameters: dict[str, float]
    history: list[float] = field(repr=False)
    replay: pl.DataFrame = field(repr=False)
    """The test's forecasts, with what followed: ``do`` and ``do_lowest``."""
    night_table: pl.DataFrame = field(repr=False)
    """``site, time, do_lowest, do_min, p_low, last_night`` for each tested night."""

    @property
    def verdict(self) -> str:
        if self.chosen != SVR_NAME:
            return (
                f"The SVR (RMSE {self.overall[SVR_NAME]:.2f} mg/L) did not beat the baseline "
                f"'{self.chosen}' ({self.rmse:.2f}) on the latest readings, so the baseline is "
                "what is saved. Fit again when there are more readings."
            )
        rival = min((n for n in self.overall if n != SVR_NAME), key=self.overall.__getitem__)
        return (
            f"Up to {self.horizon} h ahead, the forecast's RMSE on the latest readings is "
            f"{self.rmse:.2f} mg/L, against {self.overall[rival]:.2f} for the best baseline "
            f"({rival})."
        )

    def summary(self) -> str:
        sites = "1 site" if self.sites == 1 else f"{self.sites:,} sites"
        failed = f" ({self.left_out:,} more failed the quality checks)" if self.left_out else ""
        hours = sorted({h for h in _SHOWN_HOURS if h < self.horizon} | {self.horizon})
        errors = text_table(
            ["RMSE, mg/L", *(f"{h} h" for h in hours)],
            ([name, *(_shown(e[h - 1], ".2f") for h in hours)] for name, e in self.errors.items()),
        )
        coverage = f"The 90% intervals held {self.coverage:.0%} of the readings"
        if math.isfinite(self.coverage_low):
            coverage += f", and {self.coverage_low:.0%} of those under {self.threshold:g} mg/L"
        parts = [
            self.verdict,
            f"{self.readings:,} readings of {sites}{failed}. Tested from "
            f"{self.test_start:%Y-%m-%d %H:%M}, then fitted again on all of them.",
            errors,
            coverage + ".",
            self._nights(),
            self._episodes(),
        ]
        return "\n\n".join(part for part in parts if part)

    def _nights(self) -> str:
        if not self.nights:
            return ""
        first = self.nights[0]
        return (
            f"Deciding at 21:00 whether oxygen goes under {self.threshold:g} mg/L by 08:00 "
            f"(low nights: {first.low_nights}, safe: {first.safe_nights}):\n"
        ) + text_table(
            ["", "low caught", "safe kept quiet", "Brier score", "error of minimum"],
            (
                [
                    night.name,
                    _shown(night.caught, ".0%"),
                    _shown(night.quiet, ".0%"),
                    _shown(night.brier, ".3f"),
                    _shown(night.minimum_mae, ".2f"),
                ]
                for night in self.nights
            ),
        )

    def _episodes(self) -> str:
        score = self.episodes
        false = f"False warnings: {score.false_warnings}"
        if score.false_warnings:
            false += f" ({score.false_per_week:.1f} a week for each site)"
        if not score.episodes:
            return (
                f"Oxygen did not fall under {self.threshold:g} mg/L in the test, so warnings of "
                f"that are untested. {false}."
            )
        lead = f", typically {score.lead_hours:.1f} h ahead" if score.caught else ""
        return (
            f"Falls under {self.threshold:g} mg/L warned of: {score.caught} of {score.episodes}"
            f"{lead}. {false}."
        )


def _shown(value: float, form: str) -> str:
    return format(value, form) if math.isfinite(value) else "-"
