"""The report of ``limnos fit forecast``."""

import polars as pl

from limnos.models.forecast.methods import SVR_NAME
from limnos.models.forecast.results import WARN, ForecastResult
from limnos.report import trust
from limnos.report.document import (
    Figure,
    Page,
    Remark,
    Table,
    Tone,
    particulars,
    sentence_case,
    shown,
)
from limnos.report.regression import each_site, one_to_one, worst_sites
from limnos.report.searches import convergence, settings
from limnos.report.specs import amount, key, layer, level, number, panel, share
from limnos.report.theme import BLUE, DASHES, GREY, INK, ORANGE, SHAPES, Spec
from limnos.results import counted

_SHOWN_AHEAD = 6
_NOISY = 0.5  # a warning that is quiet on fewer of the safe nights is close to an alarm clock


def page(result: ForecastResult) -> Page:
    low = f"{result.threshold:g} mg/L"
    facts = {
        "typical error (RMSE)": amount(result.rmse, "do"),
        "of readings inside the 90% band": shown(result.coverage, ".0%"),
    }
    for nights in result.nights[:1]:
        if nights.low_nights:
            what = f"of {counted(nights.low_nights, 'night')} under {low} warned of"
            facts[what] = shown(nights.caught, ".0%")
        if nights.safe_nights:
            what = f"of {counted(nights.safe_nights, 'safe night')} left quiet"
            facts[what] = shown(nights.quiet, ".0%")
    replay = result.replay.fill_nan(None).drop_nulls(["do", "do_forecast"])
    ahead = min(_SHOWN_AHEAD, result.horizon)
    rows = replay.filter(horizon_h=ahead).select(
        "site",
        time=pl.col("time") + pl.duration(hours=ahead),
        observed="do",
        predicted="do_forecast",
        lower="do_lower",
        upper="do_upper",
    )
    return Page(
        "Oxygen forecaster",
        f"{counted(result.readings, 'reading')} from {counted(result.sites, 'site')}. Every score "
        f"is on those from {result.test_start:%Y-%m-%d %H:%M}, which played no part in fitting.",
        facts,
        _remarks(result, low),
        [
            _replayed(rows, ahead, result.threshold),
            _nights(result),
            _minima(result),
            _errors(result),
            each_site(rows, "do", f"Forecasts made {ahead} h earlier. "),
            _coverage(replay, result),
            _reliability(replay, result),
            _method(result),
            convergence([abs(score) for score in result.history], "Validation error"),
        ],
    )


def _remarks(result: ForecastResult, low: str) -> list[Remark | None]:
    errors, spells = result.overall, result.episodes
    rival = min(errors.keys() - {SVR_NAME}, key=lambda name: (errors[name], name))
    saved = result.chosen == SVR_NAME
    remarks = [
        trust.against_baseline(errors[SVR_NAME], errors[rival], rival, saved=saved),
        trust.band(result.coverage, result.coverage_low, low),
        trust.low_spells(
            spells.episodes, spells.caught, spells.lead_hours, spells.false_warnings, low
        ),
    ]
    if result.nights and (nights := result.nights[0]).quiet < _NOISY:
        evidence = f"At 21:00 it kept quiet on {nights.quiet:.0%} of the {nights.safe_nights:,}."
        remarks.append(Remark(Tone.CAUTION, "It also warns on most safe nights.", evidence))
    return remarks


def _hours_ahead() -> Spec:
    ticks = {"tickMinStep": 1, "tickCount": 12, "format": "d"}
    return number("hours", "Hours ahead", nice=False, padding=8, axis=ticks)


def _replayed(rows: pl.DataFrame, ahead: int, threshold: float) -> Figure | None:
    if rows.is_empty():
        return None
    spec, caption = worst_sites(rows, "do", model="Forecast", low=threshold)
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
                sentence_case(night.name),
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
        {"type": "point", "size": 45, "opacity": 1},
        x=_hours_ahead(),
        y=share("value", "Inside the band", domain=[floor, 1], nice=True),
        color=key("variable", names, [BLUE, ORANGE]),
        shape=key("variable", names, SHAPES),
    )
    return Figure(
        "coverage",
        "Does the 90% band hold 90%?",
        "Well under the dashed line, the band is too narrow to trust; well over it, too wide.",
        panel(level(0.9, GREY), lines, width=600, height=180),
    )


def _reliability(replay: pl.DataFrame, result: ForecastResult) -> Figure | None:
    chance = pl.col("p_low")
    frame = (
        replay.drop_nulls(["p_low", "do_lowest"])
        .group_by(tenth=(10 * chance).floor().clip(0, 9))
        .agg(said=chance.mean(), came=(pl.col("do_lowest") < result.threshold).mean(), n=pl.len())
        .filter(pl.col("n") >= 30)
        .sort("tenth")
    )
    if frame.height < 2:
        return None
    x, y = share("said", "Stated chance", domain=[0, 1]), share("came", "Came true", domain=[0, 1])
    exact = pl.DataFrame({"said": [0, 1], "came": [0, 1]})
    spec = panel(
        layer(exact, {"type": "line", "color": INK, "strokeWidth": 1}, x=x, y=y),
        layer(frame.drop("tenth", "n"), {"type": "line", "point": {"size": 60}}, x=x, y=y),
        width=260,
        height=260,
    )
    caption = (
        f"The chance of going under {result.threshold:g} mg/L, over all the hours ahead. On the "
        "diagonal it means what it says. Above it, low oxygen came more often than stated."
    )
    return Figure("reliability", "Can the stated chance be believed?", caption, spec)


def _method(result: ForecastResult) -> Table:
    spells = result.episodes
    weekly = f"{spells.false_per_week:.1f} a week for each site" if spells.false_warnings else ""
    return particulars(
        "How it was made",
        {
            "Saved": f"{result.chosen}, fitted again on all the readings after the test",
            "Horizon": f"{result.horizon} h",
            "SVR": settings(result.parameters),
            "Warns": f"when the chance of low oxygen is {WARN:.0%} or more",
            "False warnings": weekly,
            "Left out": f"{counted(result.left_out, 'reading')} that failed the quality checks",
        },
    )
