"""Real rows as plain arrays, for timing the solver and the search apart from the reader."""

import functools

import numpy as np
import polars as pl

from benchmarks.measure import DATA

SOURCES = {
    "lake": ("lake/*.csv", ["temp", "pH", "sp_cond", "sal", "TDS", "ODO_conc"]),
    "estuary": ("estuary/apadbwq.csv", ["temp", "spcond", "sal", "ph", "do_mgl"]),
}


@functools.cache
def _table(name):
    pattern, columns = SOURCES[name]
    files = [pl.read_csv(path, infer_schema=False) for path in sorted(DATA.glob(pattern))]
    numbers = [file.select(pl.col(columns).cast(pl.Float64, strict=False)) for file in files]
    return pl.concat(numbers).drop_nulls().to_numpy()


def rows(name, count, seed=0):
    """`count` rows drawn at random: standardised inputs, and oxygen in mg/L."""
    table = np.random.default_rng(seed).permutation(_table(name))[:count]
    X, y = table[:, :-1], table[:, -1]
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0)), y.copy()
