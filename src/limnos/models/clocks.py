"""Models learn the time of day, so they must be asked on the clock that they learned by."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def usual_offset(table: pl.DataFrame) -> int | None:
    """The commonest offset from UTC in seconds, if any is known."""
    if "utc_offset" not in table.columns or not table["utc_offset"].count():
        return None
    return int(table["utc_offset"].drop_nulls().mode().sort()[0])


def shifts(table: pl.DataFrame, learned: int | None) -> NDArray[np.int64]:
    """Seconds to add to each row's wall clock, for a model whose `usual_offset` was `learned`.

    Two local clocks agree about dawn, wherever they are. UTC is a logger's clock, not the site's.
    """
    if learned is None or "utc_offset" not in table.columns:
        return np.zeros(table.height, np.int64)
    own = table["utc_offset"].fill_null(learned).to_numpy().astype(np.int64)
    apart = ((own == 0) != (learned == 0)) & (np.abs(own - learned) > 3600)
    return np.where(apart, learned - own, 0)
