"""Time in the readings table.

``time`` is the site's wall clock, with no zone. ``utc_offset``, present where any row's is known,
is that clock's lead on UTC in seconds. Sites in several zones can so share one table.
"""

import polars as pl


def instant(table: pl.DataFrame) -> pl.Expr:
    """A time that runs evenly through daylight saving: UTC where the offset is known."""
    if "utc_offset" not in table.columns:
        return pl.col("time")
    return pl.col("time") - pl.duration(seconds=pl.col("utc_offset").fill_null(0))
