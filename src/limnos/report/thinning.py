"""Fewer points for a chart, without losing the ones that matter."""

from collections.abc import Sequence

import numpy as np
import polars as pl


def trace(frame: pl.DataFrame, columns: Sequence[str], points: int) -> pl.DataFrame:
    """One site's rows in order of ``time``, at most `points` of them, ready to draw as a line.

    Each slice of time keeps the rows where one of `columns` is lowest or highest, so no minimum
    is lost, and the first and last rows stay. ``part`` numbers the stretches between gaps, which a
    line must not bridge.
    """
    frame = frame.drop_nulls(["time", *columns]).sort("time", maintain_order=True)
    if frame.height < 2:
        return frame.with_columns(part=pl.lit(0))
    times = frame["time"].dt.epoch("ms").to_numpy()
    steps = np.diff(times)
    gap = 3.5 * float(np.median(steps[steps > 0])) if steps.any() else 0.0
    if frame.height > points:
        slices = max((points - 2) // (2 * len(columns)), 1)
        width = (times[-1] - times[0]) // slices + 1
        gap = max(gap, width)
    frame = frame.with_columns(part=np.append(0, np.cumsum(steps > gap)))
    if frame.height <= points:
        return frame
    row = pl.col("row")
    extremes = (
        frame.select(*columns, slice=(times - times[0]) // width)
        .with_row_index("row")
        .group_by("slice")
        .agg(
            row.get(place).alias(f"{side} {name}")
            for name in columns
            for side, place in (("low", pl.col(name).arg_min()), ("high", pl.col(name).arg_max()))
        )
    )
    return frame[np.union1d(extremes.drop("slice").to_numpy(), [0, frame.height - 1])]


def scatter(frame: pl.DataFrame, points: int, extremes: Sequence[str] = ()) -> pl.DataFrame:
    """About `points` rows at random but always the same, with the least and most of `extremes`."""
    if frame.height <= points:
        return frame
    rows = np.random.default_rng(0).choice(frame.height, points, replace=False).tolist()
    for name in extremes:
        rows += [row for row in (frame[name].arg_min(), frame[name].arg_max()) if row is not None]
    return frame[np.unique(rows)]


def paired(table: pl.DataFrame, x: str, y: str) -> pl.DataFrame:
    """Two columns as ``x`` and ``y``, where both have a value."""
    return pl.DataFrame({"x": table[x], "y": table[y]}).cast(pl.Float64).drop_nulls().drop_nans()
