"""One pond at a glance: its recent oxygen, the forecast with its band, and the threshold."""

import polars as pl

from limnos.report.specs import keyed, layer, level, moment, number, panel
from limnos.report.theme import BLUE, INK, ORANGE, RED, Spec, styled
from limnos.report.thinning import trace
from limnos.water.quality import FAIL


def pond_panel(
    readings: pl.DataFrame,
    forecast: pl.DataFrame | None = None,
    *,
    threshold: float = 3.0,
    points: int = 400,
) -> Spec:
    """The chart, unstyled, for use among others.

    `readings` are one site's: time, do and, if there are any, do_flag and do_estimate. `forecast`
    is a forecaster's table for one origin.
    """
    if "do_flag" in readings.columns:
        readings = readings.with_columns(pl.when(pl.col("do_flag").ne_missing(FAIL)).then("do"))
    lines = {
        name: trace(readings.select("time", value=column), ["value"], points)
        for name, column in (("Measured", "do"), ("Estimated", "do_estimate"))
        if column in readings.columns and readings[column].count()
    }
    if forecast is not None and forecast["do_forecast"].count():
        lines["Forecast, 90% band"] = forecast.select(
            time=pl.col("time") + pl.duration(hours="horizon_h"),
            value="do_forecast",
            lower="do_lower",
            upper="do_upper",
            part=pl.lit(0),
        )
    looks = {"Measured": INK, "Estimated": ORANGE, "Forecast, 90% band": BLUE}
    limit = f"{threshold:g} mg/L"
    colours = {name: looks[name] for name in lines} | {limit: RED}
    x = moment("time", pl.concat([readings["time"], *(line["time"] for line in lines.values())]))
    y = number("value", "Oxygen (mg/L)", zero=True)

    layers = []
    for name, line in lines.items():
        colour = keyed(name, colours)
        if "lower" in line.columns:
            area = {"type": "area", "opacity": 0.2, "color": BLUE}
            layers.append(layer(line, area, x=x, y={**y, "field": "lower"}, y2="upper"))
        mark = {"type": "line", "strokeWidth": 1.8}
        layers.append(layer(line, mark, x=x, y=y, color=colour, detail="part"))
        if name == "Measured":
            dot = {"type": "point", "size": 45, "opacity": 1}
            layers.append(layer(line.tail(1), dot, x=x, y=y, color=colour))
    rule = level(threshold)
    rule["encoding"]["color"] = keyed(limit, colours)
    return panel(*layers, rule, height=180)


def pond_spec(
    readings: pl.DataFrame, forecast: pl.DataFrame | None = None, *, threshold: float = 3.0
) -> Spec:
    """`pond_panel` as a Vega-Lite document that fills the width of its container."""
    return styled({**pond_panel(readings, forecast, threshold=threshold), "width": "container"})
