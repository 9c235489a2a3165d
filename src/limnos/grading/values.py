"""Which values may be graded, and the number that stands for one below detection."""

from collections.abc import Iterable

import polars as pl

from limnos.errors import LimnosError
from limnos.water.quantities import QUANTITIES

_FAILED = 4


def numeric(table: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """`table` with these columns as numbers. The reader has seen only to those it recognises."""
    columns = []
    for name in names:
        column = table[name]
        if column.dtype == pl.Float64 and name in QUANTITIES:
            continue
        if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            column = column.cast(pl.String).str.strip_chars().replace("", None)
        numbers = column.cast(pl.Float64, strict=False)
        if len(bad := (numbers.is_null() & column.is_not_null()).arg_true()):
            raise LimnosError(
                f"Column {name} must hold numbers, but row {bad[0] + 1} has {column[bad[0]]!r}."
            )
        columns.append(numbers.fill_nan(None))
    return table.with_columns(columns)


def is_rejected(table: pl.DataFrame, name: str) -> pl.Expr:
    """A value that no water has, such as a negative concentration, or that the file disowns.

    Spikes and other doubtful values stay: the rule grades what was measured.
    """
    value = pl.col(name)
    if (quantity := QUANTITIES.get(name)) is None:
        rejected = ~value.is_finite()
    else:
        rejected = ~value.is_between(quantity.low, quantity.high)
    if name in ("ph", "do") and "ph" in table.columns:
        # A sonde that has failed writes 0 on every channel, and no surface water has pH 0.
        rejected |= (value == 0) & (pl.col("ph") == 0)
    if f"{name}_flag" in table.columns:
        rejected |= (pl.col(f"{name}_flag") == _FAILED) & value.is_not_null()
    return rejected.fill_null(False)


def is_below(table: pl.DataFrame, name: str) -> pl.Expr | None:
    """Where the value is a detection limit, or None if it never is."""
    if f"{name}_below" not in table.columns:
        return None
    return pl.col(f"{name}_below").fill_null(False)


def usable(table: pl.DataFrame, name: str) -> pl.Expr:
    """The value to grade: null if rejected, half the limit if below detection (0 if unstated)."""
    value = pl.col(name)
    if (below := is_below(table, name)) is not None:
        value = pl.when(below).then(value.fill_null(0) / 2).otherwise(value)
    return pl.when(~is_rejected(table, name)).then(value).alias(name)


def rejections(table: pl.DataFrame, names: list[str]) -> list[str]:
    """A note for each column that has rejected values."""
    masks = table.select(is_rejected(table, name).alias(name) for name in names)
    return [
        f"{name}: {len(rows):,} impossible or failed value{'s' * (len(rows) > 1)} left out "
        f"(first: {table[name][rows[0]]:g} in row {rows[0] + 1:,}, site {table['site'][rows[0]]})."
        for name in names
        if len(rows := masks[name].arg_true())
    ]
