"""The words that charts are written in: short functions that give pieces of Vega-Lite.

Charts are plain dictionaries, so a report or a dashboard costs no schema validation. Users' text
(sites, column names) goes only into data and titles, never into a field name or an expression.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import polars as pl
import polars.selectors as cs

from limnos.report.theme import COLOURS, RED, WIDTH, Spec
from limnos.water.quantities import QUANTITIES

_TICKS = {
    "milliseconds": "%H:%M:%S",
    "seconds": "%H:%M:%S",
    "minutes": "%H:%M",
    "hours": "%H:%M",
    "date": "%-d %b",
    "week": "%-d %b",
    "month": "%-d %b",
    "quarter": "%-d %b",
    "year": "%b %Y",
}


def label(name: str) -> str:
    """A column's name for people."""
    if name not in QUANTITIES:
        return name
    text = QUANTITIES[name].label
    return text if text[1:2].isupper() else text[0].upper() + text[1:]


def with_unit(text: str, name: str) -> str:
    """`text` followed by the unit of the column `name`, if it has one."""
    unit = QUANTITIES[name].unit if name in QUANTITIES else ""
    return f"{text} ({unit})" if unit else text


def squared(text: str, name: str) -> str:
    """As `with_unit`, for a measure in the square of the unit."""
    titled = with_unit(text, name)
    return text if titled == text else f"{text}, {titled.removeprefix(text).strip()}²"


def axis_title(name: str) -> str:
    return with_unit(label(name), name)


def data(frame: pl.DataFrame) -> Spec:
    """Rows to embed. Wall-clock times go as if UTC, so that no viewer's time zone shifts them."""
    compact = frame.with_columns(
        cs.datetime().dt.epoch("ms"),
        pl.when(cs.float().is_finite()).then(cs.float().cast(pl.Float64).round_sig_figs(5)),
    )
    return {"values": compact.to_dicts()}


def number(field: str, title: str | None, *, axis: Spec | None = None, **scale: Any) -> Spec:
    return {
        "field": field,
        "type": "quantitative",
        "title": title,
        "scale": {"zero": False, **scale},
        "axis": {"tickCount": 5, **(axis or {})},
    }


def share(field: str, title: str | None, **scale: Any) -> Spec:
    return number(field, title, axis={"format": ".0%"}, **scale)


def moment(field: str, times: pl.Series, *, titled: bool = True) -> Spec:
    """A time axis that spans `times`, with the years in its title."""
    first, last = times.min(), times.max()
    scale: Spec = {"type": "utc"}
    title = "Time"
    if isinstance(first, datetime) and isinstance(last, datetime):
        title += f" ({first.year})" if first.year == last.year else f" ({first.year}–{last.year})"
        # A bare number would become a call of datetime(), which Vega's interpreter reads as a year.
        ends = pl.Series([first, last]).dt.epoch("ms")
        scale["domainMin"], scale["domainMax"] = ({"expr": str(end)} for end in ends)
    axis = {"format": _TICKS, "tickCount": 8, "grid": False, "labelSeparation": 8}
    return {
        "field": field,
        "type": "temporal",
        "title": "Time",
        "scale": scale,
        "axis": {**axis, "title": title if titled else None},
    }


def category(field: str, title: str | None, order: Sequence[Any], **axis: Any) -> Spec:
    return {
        "field": field,
        "type": "nominal",
        "scale": {"domain": list(order)},
        "axis": {"labelAngle": 0, "title": title, **axis},
    }


def key(
    field: str, names: Sequence[str], looks: Sequence[Any] = COLOURS, title: str | None = None
) -> Spec:
    """A colour, shape or dash for each of `names`, with a legend."""
    return {
        "field": field,
        "type": "nominal",
        "scale": {
            "domain": list(names),
            "range": [looks[i % len(looks)] for i in range(len(names))],
        },
        "legend": {"title": title, "titleOrient": "left", "columns": 6},
    }


def keyed(name: str, colours: dict[str, str]) -> Spec:
    """The colour of a whole layer, which the legend lists as `name` among `colours`."""
    scale = {"domain": list(colours), "range": list(colours.values())}
    return {"datum": name, "scale": scale, "legend": {"title": None, "symbolType": "square"}}


def layer(frame: pl.DataFrame | None, mark: str | Spec, **encoding: Any) -> Spec:
    """One kind of mark. With no `frame` it draws its panel's. A text encoding names a field."""
    channels = {k: {"field": v} if isinstance(v, str) else v for k, v in encoding.items()}
    spec = {"mark": mark, "encoding": channels}
    return spec if frame is None else {"data": data(frame), **spec}


def level(value: float, colour: str = RED, channel: str = "y") -> Spec:
    """A dashed line across a panel."""
    mark = {"type": "rule", "color": colour, "strokeDash": [5, 4]}
    at = {channel: {"datum": value, "type": "quantitative"}}
    return {"data": {"values": [{}]}, "mark": mark, "encoding": at}


def panel(
    *layers: Spec,
    frame: pl.DataFrame | None = None,
    title: str | None = None,
    width: int = WIDTH,
    height: int = 240,
) -> Spec:
    spec: Spec = {"layer": list(layers), "width": width, "height": height}
    if frame is not None:
        spec["data"] = data(frame)
    if title is not None:
        spec["title"] = title
    return spec


def grid(panels: Sequence[Spec], columns: int = 1) -> Spec:
    return {"concat": list(panels), "columns": columns}


def bars(
    values: dict[str, float],
    title: str,
    *,
    colours: Sequence[str] = COLOURS[:1],
    form: str = ",.3~g",
    width: int = 480,
) -> Spec:
    """Horizontal bars, each with its value written beside it in the d3 format `form`."""
    names = list(values)
    frame = pl.DataFrame({"name": names, "value": pl.Series(values.values(), dtype=pl.Float64)})
    at = {
        "y": category("name", None, names),
        "x": number("value", title, zero=True, axis={"format": "%" if "%" in form else ",~g"}),
    }
    text = {"field": "value", "type": "quantitative", "format": form}
    return panel(
        layer(None, "bar", color={**key("name", names, colours), "legend": None}, **at),
        layer(None, {"type": "text", "align": "left", "dx": 4}, text=text, **at),
        frame=frame,
        width=width,
        height=24 * max(len(names), 1),
    )
