"""The reports of ``limnos fit forecast`` and of its predictions."""

import polars as pl

from limnos.models.forecast.outlook import Outlook
from limnos.models.forecast.results import ForecastResult
from limnos.models.status import OK
from limnos.report.document import Figure, Page, Table, shown, some_of
from limnos.report.pond import pond_panel
from limnos.report.regression import one_to_one, worst_sites
from limnos.report.searches import convergence
from limnos.report.specs import grid, key, layer, level, number, panel, share
from limnos.report.theme import BLUE, DASHES, GREY, ORANGE, Spec

_MOST_PONDS = 40


def fit_page(result: ForecastResult) -> Page:
    low = f"{result.threshold:g} mg/L"
    facts = {
        "typical error (RMSE), mg/L": shown(result.rmse, ".2f"),
        "of readings inside the 90% band": shown(result.coverage, ".0%"),
    }
    if result.nights:
        nights = result.nights[0]
        facts[f"of {nights.low_nights:,} nights under {low} caught"] = shown(nights.caught, ".0%")
        facts[f"of {nights.safe_nights:,} safe nights left quiet"] = shown(nights.quiet, ".0%")
    replay = result.replay.fill_nan(None).drop_nulls(["do", "do_forecast"])
    return Page(
        "Oxygen forecaster",
        facts,
        [
            _replayed(replay, result),
            _errors(result),
            _nights(result),
            _episodes(result),
            _minima(result),
            _coverage(replay, result),
            convergence([abs(score) for score in result.history], "Validation MAE (scaled)"),
        ],
    )


def _hours_ahead() -> Spec:
    return number("hours", "Hours ahead", nice=False, axis={"tickMinStep": 1, "tickCount": 12})


def _replayed(replay: pl.DataFrame, result: ForecastResult) -> Figure | None:
    ahead = min(6, result.horizon)
    rows = replay.filter(horizon_h=ahead).select(
        "site",
        time=pl.col("time") + pl.duration(hours=ahead),
        observed="do",
        predicted="do_forecast",
        lower="do_lower",
        upper="do_upper",
    )
    if rows.is_empty():
        return None
    spec, which = worst_sites(rows, "do", model="Forecast", low=result.threshold)
    caption = "The test period, which played no part in fitting." + which
    return Figure("forecasts", f"Forecasts made {ahead} h earlier", caption, spec)


def _errors(result: ForecastResult) -> Figure:
    names = sorted(result.errors, key=lambda name: name != result.chosen)
    frame = pl.DataFrame(
        [(name, h, float(e)) for name in names for h, e in enumerate(result.errors[name], 1)],
        ["method", "hours", "error"],
        orient="row",
    )
    lines = layer(
        frame,
        {"type": "line", "strokeWidth": 2.2, "strokeCap": "butt", "point": result.horizon == 1},
        x=_hours_ahead(),
        y=number("error", "RMSE (mg/L)", zero=True),
        color=key("method", names),
        strokeDash=key("method", names, DASHES),
    )
    caption = f"On the test period. Lower is better. The solid line, {result.chosen}, was saved."
    return Figure("errors", "Error against the simple rules", caption, panel(lines, width=600))


def _nights(result: ForecastResult) -> Table:
    return Table(
        f"Deciding at 21:00: will oxygen go under {result.threshold:g} mg/L tonight?",
        [
            "Method",
            "Low nights caught",
            "Safe nights left quiet",
            "Brier score",
            "Error of the minimum (MAE, mg/L)",
        ],
        [
            [
                night.name,
                shown(night.caught, ".0%"),
                shown(night.quiet, ".0%"),
                shown(night.brier, ".3f"),
                shown(night.minimum_mae, ".2f"),
            ]
            for night in result.nights
        ],
        "A useful warning is high in both shares. The Brier score judges the stated chance: 0 is "
        "perfect.",
    )


def _episodes(result: ForecastResult) -> Table:
    score = result.episodes
    row = [
        f"{score.episodes:,}",
        f"{score.caught:,}",
        shown(score.lead_hours, ".1f"),
        f"{score.false_warnings:,}",
        shown(score.false_per_week, ".1f"),
    ]
    header = ["Episodes", "Warned of", "Lead time (h)", "False warnings", "A pond and week"]
    caption = "With a new forecast every hour of the test period."
    return Table("Low-oxygen episodes", header, [row], caption, left=0)


def _minima(result: ForecastResult) -> Figure | None:
    rows = result.night_table.rename({"do_lowest": "observed"})
    if rows.is_empty():
        return None
    rivals = {"Forecast": "do_min", "Same as last night": "last_night"}
    spec = one_to_one({k: rows.with_columns(predicted=v) for k, v in rivals.items()}, "do", 3000)
    for square in spec["concat"]:
        square["layer"] += [level(result.threshold), level(result.threshold, channel="x")]
    caption = (
        "The lowest oxygen from 21:00 to 08:00, a dot a night. On the diagonal the forecast was "
        "exact. Above it, the water was worse than forecast."
    )
    return Figure("night-minimum", "The night's minimum", caption, spec)


def _coverage(replay: pl.DataFrame, result: ForecastResult) -> Figure:
    inside = pl.col("do").is_between(pl.col("do_lower"), pl.col("do_upper"))
    names = ["All readings", f"Readings under {result.threshold:g} mg/L"]
    low = inside.filter(pl.col("do") < result.threshold)
    frame = (
        replay.group_by(hours="horizon_h")
        .agg(inside.mean().alias(names[0]), low.mean().alias(names[1]))
        .sort("hours")
        .unpivot(index="hours")
        .drop_nulls()
    )
    floor = min([0.7, *frame["value"]])
    lines = layer(
        frame,
        {"type": "line", "point": True},
        x=_hours_ahead(),
        y=share("value", "Inside the band", domain=[floor, 1], nice=True),
        color=key("variable", names, [BLUE, ORANGE]),
    )
    return Figure(
        "coverage",
        "Does the 90% band hold 90%?",
        "Well under the dashed line, the band is too narrow to trust; well over it, needlessly wide.",
        panel(level(0.9, GREY), lines, width=600, height=180),
    )


def outlook_page(result: Outlook) -> Page:
    latest = result.table.filter(pl.col("time") == pl.col("time").max().over("site"))
    panels = []
    for pond in result.sites[:_MOST_PONDS]:
        title = f"{pond.site}: no forecast"
        if pond.lowest is not None:
            title = f"{pond.site}: lowest about {pond.lowest:.1f} mg/L, {pond.lowest_at:%a %H:%M}"
        chart = pond_panel(
            result.recent.filter(site=pond.site),
            latest.filter(site=pond.site),
            threshold=result.threshold,
        )
        status = "" if pond.status == OK else f" ({pond.status.replace('_', ' ')})"
        panels.append({**chart, "title": title + status, "height": 150})
    caption = (
        "The last two days and the forecast. The bottom of the band is the cautious guess."
    )
    caption += some_of(len(panels), len(result.sites), "most at risk")
    figure = Figure("outlook", "Each pond, worst first", caption, grid(panels))
    risky = sum(pond.at_risk for pond in result.sites)
    unsure = sum(not pond.at_risk and pond.status != OK for pond in result.sites)
    facts = {
        f"may go under {result.threshold:g} mg/L within {result.horizon} h": f"{risky:,}",
        "with no sound forecast": f"{unsure:,}",
        "not likely to go under": f"{len(result.sites) - risky - unsure:,}",
    }
    return Page("Oxygen outlook", facts, [figure] if panels else [])
