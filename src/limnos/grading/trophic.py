"""The trophic level index, TLI(Σ), of the China National Environmental Monitoring Centre."""

import polars as pl

from limnos.grading.values import usable

_TERMS = {
    # name: a and b of TLI = 10 (a + b ln x), and the squared correlation with chlorophyll a
    "chla": (2.5, 1.086, 1.0),
    "tp": (9.436, 1.624, 0.7056),
    "tn": (5.453, 1.694, 0.6724),
    "secchi": (5.118, -1.94, 0.6889),
    "codmn": (0.109, 2.661, 0.6889),
}
INPUTS = tuple(_TERMS)
STATES = ("贫营养", "中营养", "轻度富营养", "中度富营养", "重度富营养")


def trophic_level(table: pl.DataFrame) -> pl.DataFrame:
    """``tli`` and ``trophic_state`` where all five inputs are above 0, if the table has them."""
    if not set(INPUTS) <= set(table.columns):
        return pl.DataFrame()
    total = sum(r2 for _, _, r2 in _TERMS.values())
    terms = (
        10 * (a + b * usable(table, name).log()) * r2 / total for name, (a, b, r2) in _TERMS.items()
    )
    index = pl.sum_horizontal(terms, ignore_nulls=False)
    tli = table.select(tli=pl.when(index.is_finite()).then(index.round(2)))["tli"]
    state = (tli >= 30).cast(pl.Int8) + sum((tli > edge).cast(pl.Int8) for edge in (50, 60, 70))
    return pl.DataFrame([tli, pl.Series("trophic_state", STATES).gather(state)])
