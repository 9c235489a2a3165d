"""Figures for models that estimate a number, among them the oxygen paper's Figures 3 to 7."""

import math
from collections.abc import Mapping, Sequence

import polars as pl

from limnos.report.document import Figure, shown, some_of
from limnos.report.specs import (
    axis_title,
    category,
    grid,
    keyed,
    label,
    layer,
    level,
    moment,
    number,
    panel,
    with_unit,
)
from limnos.report.theme import BLUE, GREY, INK, ORANGE, RED, WIDTH, Spec
from limnos.report.thinning import scatter, trace

_MOST_INPUTS = 12
_MOST_SITES = 6
_SHOWN_DAYS = 14
_DOT = {"type": "point", "size": 16, "opacity": 0.45}


def _pairs(table: pl.DataFrame, x: str, y: str) -> pl.DataFrame:
    pairs = table.select(x=pl.col(x).cast(pl.Float64), y=pl.col(y).cast(pl.Float64))
    return pairs.drop_nulls().drop_nans()


def _r(pairs: pl.DataFrame) -> float:
    r = pairs.select(pl.corr("x", "y")).item()
    return math.nan if r is None else float(r)


def correlation_matrix(table: pl.DataFrame, inputs: Sequence[str], target: str) -> Figure:
    names = [target, *inputs[:_MOST_INPUTS]]
    labels = [label(name) for name in names]
    cells = [(label(a), label(b), _r(_pairs(table, a, b))) for a in names for b in names]
    frame = pl.DataFrame(
        [(*cell, shown(cell[2], ".2f").replace("-", "−")) for cell in cells],
        ["a", "b", "r", "text"],
        orient="row",
    )
    at = {"x": category("a", None, labels, labelAngle=-35), "y": category("b", None, labels)}
    shade = {
        "field": "r",
        "type": "quantitative",
        "scale": {"scheme": "redblue", "domain": [-1, 1]},
        "legend": {"orient": "right", "title": "r"},
    }
    ink = {"condition": {"test": "abs(datum.r) > 0.6", "value": "white"}, "value": INK}
    side = min(54 * len(names), 500)
    spec = panel(
        layer(None, {"type": "rect", "stroke": "white"}, color=shade, **at),
        layer(None, "text", text="text", color=ink, **at),
        frame=frame,
        width=side,
        height=side,
    )
    caption = "Pearson's r. Near 1 or −1, two quantities move together; near 0, not along any line."
    return Figure("correlation", "How the quantities move together", caption, spec)


def scatter_with_fit(table: pl.DataFrame, inputs: Sequence[str], target: str) -> Figure:
    inputs = inputs[:_MOST_INPUTS]
    columns = 2 if len(inputs) in (2, 4) else 3
    panels = []
    for name in inputs:
        pairs = _pairs(table, name, target)
        x, y = pl.col("x"), pl.col("y")
        ends = pl.concat_list(x.min(), x.max()).explode()
        fit = pairs.select(x=ends, y=y.mean() + pl.cov(x, y) / x.var() * (ends - x.mean()))
        at = {
            "x": number("x", axis_title(name), axis={"tickCount": 4}),
            "y": number("y", axis_title(target)),
        }
        panels.append(
            panel(
                layer(scatter(pairs, min(600, 3000 // len(inputs)), ["x", "y"]), _DOT, **at),
                layer(fit, {"type": "line", "color": RED, "strokeWidth": 2, "clip": True}, **at),
                title=f"r = {shown(_r(pairs), '.2f')}".replace("-", "−"),
                width=WIDTH // columns - 45,
                height=175,
            )
        )
    caption = "The line is the least-squares fit. A large table is shown by a sample of its rows."
    return Figure("scatter", f"{label(target)} against each input", caption, grid(panels, columns))


def over_time(
    rows: pl.DataFrame,
    target: str,
    title: str,
    points: int,
    *,
    model: str,
    low: float | None = None,
) -> Spec:
    """One site's ``time``, ``predicted``, ``lower``, ``upper`` and ``observed`` (or nulls)."""
    name = f"{model}, 90% band" if rows["lower"].count() else model
    lines = {"p": name} | ({"o": "Measured"} if rows["observed"].count() else {})
    colours = dict(zip(lines.values(), (BLUE, INK), strict=False))
    short = rows.select("time", o="observed", p="predicted", l="lower", u="upper")
    frame = trace(short, list(lines), points)
    x, y = moment("time", frame["time"]), number("p", axis_title(target))
    line = {"type": "line", "strokeWidth": 1.2}
    area = {"type": "area", "opacity": 0.2, "color": BLUE}
    layers = [
        layer(None, area, x=x, y={**y, "field": "l"}, y2="u", detail="part"),
        *(
            layer(None, line, x=x, y={**y, "field": field}, color=keyed(n, colours), detail="part")
            for field, n in lines.items()
        ),
        *([] if low is None else [level(low)]),
    ]
    return panel(*layers, frame=frame, title=title, height=150)


def worst_sites(
    rows: pl.DataFrame, target: str, *, model: str, low: float | None
) -> tuple[Spec, str]:
    """`over_time` for the sites with the largest errors, and sentences that say what is shown."""
    rows = rows.drop_nulls(["time", "observed", "predicted"])
    miss = (pl.col("observed") - pl.col("predicted")).pow(2).mean().sqrt()
    sites = rows.group_by("site").agg(miss=miss).sort("miss", "site", descending=True)
    time = pl.col("time")
    # Days must stay wide enough to see; samples taken less often than hourly have no days to see.
    recent = (time > time.max() - pl.duration(days=_SHOWN_DAYS)) | (
        time.rank("ordinal", descending=True) <= 24 * _SHOWN_DAYS
    )
    shown_rows = rows.filter(recent.over("site"))
    unit = with_unit("RMSE", target)
    panels = [
        over_time(
            shown_rows.filter(site=site),
            target,
            f"{site}: {unit} {error:.3g}",
            1400,
            model=model,
            low=low,
        )
        for site, error in sites.head(_MOST_SITES).iter_rows()
    ]
    text = " The end of the test is shown." if shown_rows.height < rows.height else ""
    if low is not None:
        text += f" The dashed line is {low:g} mg/L."
    return grid(panels), text + some_of(len(panels), sites.height, "with the largest errors")


def in_order(rows: pl.DataFrame, target: str, title: str | None, *, model: str) -> Spec:
    """``observed`` (it may be all null) and ``predicted`` by row, where they make no series."""
    frame = scatter(rows.select("observed", "predicted"), 150, ["observed"]).with_row_index(
        "row", 1
    )
    x = number("row", "Row", nice=False, padding=8, axis={"tickMinStep": 1, "grid": False})
    y = number("predicted", axis_title(target))
    dot = {"type": "point", "size": 30, "opacity": 1}
    colours = {model: BLUE} | ({"Measured": INK} if frame["observed"].count() else {})
    layers = [
        layer(None, {**dot, "shape": "diamond", "size": 44}, x=x, y=y, color=keyed(model, colours))
    ]
    if "Measured" in colours:
        measured = {**y, "field": "observed"}
        layers.insert(0, layer(None, {"type": "rule", "color": GREY}, x=x, y=y, y2="observed"))
        layers.append(layer(None, dot, x=x, y=measured, color=keyed("Measured", colours)))
    return panel(*layers, frame=frame, title=title, height=170)


def one_to_one(models: Mapping[str, pl.DataFrame], target: str, points: int) -> Spec:
    """A square panel for each table of ``observed`` and ``predicted``, all on the same scale."""
    pairs = {name: _pairs(rows, "observed", "predicted") for name, rows in models.items()}
    every = pl.concat(pairs.values())
    observed, both = every["x"].to_numpy(), every.to_numpy()
    low, high = 0.0, 1.0
    if len(observed):
        # One wild model must not squeeze the others into a corner: its points pile up at the edge.
        reach = (observed.max() - observed.min()) / 2
        low, high = max(both.min(), observed.min() - reach), min(both.max(), observed.max() + reach)
    scale = {"domain": [float(low), float(high)], "clamp": True, "nice": True}
    ticks = {"tickCount": 4}
    at = {
        "x": number("x", with_unit("Measured", target), axis=ticks, **scale),
        "y": number("y", with_unit("Predicted", target), axis=ticks, **scale),
    }
    diagonal = pl.DataFrame({"x": [low, high], "y": [low, high]})
    columns = min(len(models), 4)
    side = min(WIDTH // columns - 42, 340)
    dot = {**_DOT, "size": 36, "opacity": 0.65} if every.height < side * len(models) else _DOT
    panels = [
        panel(
            layer(scatter(rows, points // len(models), ["x", "y"]), dot, **at),
            layer(diagonal, {"type": "line", "color": INK, "strokeWidth": 1}, **at),
            title=name,
            width=side,
            height=side,
        )
        for name, rows in pairs.items()
    ]
    return grid(panels, columns)


def quartiles(residuals: pl.Series) -> list[float]:
    clean = residuals.drop_nans()
    return [clean.quantile(q, "linear") or 0.0 for q in (0, 0.25, 0.5, 0.75, 1)]


def residual_boxes(
    boxes: Mapping[str, Sequence[float]], target: str, *, title: str | None = None, width: int = 540
) -> Spec:
    """A box for each five numbers: the least, the three quartiles and the greatest."""
    fields = ["name", "least", "q1", "median", "q3", "greatest"]
    frame = pl.DataFrame([(k, *map(float, v)) for k, v in boxes.items()], fields, orient="row")
    y = category("name", None, list(boxes))
    x = number("least", with_unit("Predicted − measured", target))
    return panel(
        level(0, GREY, "x"),
        layer(None, {"type": "rule", "color": INK}, y=y, x=x, x2="greatest"),
        layer(None, {"type": "bar", "size": 14}, y=y, x={**x, "field": "q1"}, x2="q3"),
        layer(
            None,
            {"type": "tick", "size": 14, "thickness": 2, "color": ORANGE, "opacity": 1},
            y=y,
            x={**x, "field": "median"},
        ),
        frame=frame,
        title=title,
        width=width,
        height=24 * len(boxes),
    )


BOXES = (
    "Half of the errors lie inside a box, the orange mark is their median, and the line reaches "
    "the largest on each side. Right of zero, the model reads too high."
)
