"""The real records that the soft sensor and the forecaster are measured on, and their splits."""

import functools
import logging
from datetime import datetime

import polars as pl

import limnos
from benchmarks.measure import DATA

RECORDS = {
    "ponds": ("ponds/*.csv", {}),
    "lake": ("lake/*.csv", {"site": "chalgrove"}),
    "estuary": ("estuary/apadbwq.csv", {"timezone": "-05:00"}),
}


@functools.cache
def record(name):
    """The readings, and when the test begins: 12 January on the ponds, the last 30% elsewhere."""
    logging.getLogger("limnos").setLevel(logging.ERROR)
    pattern, options = RECORDS[name]
    table = limnos.read(DATA / pattern, **options)
    cut = datetime(2026, 1, 12) if name == "ponds" else table["time"].sort()[int(0.7 * len(table))]
    return table, cut


def before(name):
    table, cut = record(name)
    return table.filter(pl.col("time") < cut)
