"""Which rows are held out. Rows of one site all but repeat each other, so whole sites go first."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from limnos.errors import LimnosError
from limnos.models import splits
from limnos.models.grade.bands import Classes
from limnos.models.splits import Rows, Split

FOLDS = 5
_RARE = 25


def learnable(folds: list[Split], y: Classes) -> list[Split]:
    """The folds that leave at least two classes to learn."""
    return [(train, test) for train, test in folds if len(np.unique(y[train])) > 1]


def folds_of(table: pl.DataFrame, seed: int) -> tuple[str, list[Split]]:
    """What is held out, in words, and the folds of a labelled table. The last is the test."""
    y = table["label"].to_numpy()
    for name, folds in _ways(table, seed):
        if usable := learnable(folds, y):
            return name, usable
    raise LimnosError("Nearly all the rows have one class. Add rows of the other classes.")


def sample(y: Classes, limit: int, seed: int) -> Rows:
    """About `limit` rows at random, with more where a class would be left with only a few."""
    rows = splits.sample(np.arange(len(y)), limit, seed)
    rare = [grade for grade in np.unique(y) if (y[rows] == grade).sum() < _RARE]
    common = rows[~np.isin(y[rows], rare)]
    extra = [splits.sample(np.flatnonzero(y == grade), _RARE, seed) for grade in rare]
    return np.sort(np.concatenate([common, *extra]))


def _ways(table: pl.DataFrame, seed: int) -> Iterator[tuple[str, list[Split]]]:
    if table["site"].n_unique() >= FOLDS:
        sites = table["site"].rank("dense").to_numpy()
        yield "unseen sites", splits.site_folds(sites, FOLDS, seed)
    if "time" in table.columns and not table["time"].has_nulls():
        times = table["time"].to_numpy()
        if (times == times.min()).mean() < 1 / 2:
            blocks = splits.time_blocks(times, FOLDS)
            if learnable(blocks[-1:], table["label"].to_numpy()):
                yield "the latest rows", blocks
    yield "random rows", splits.random_folds(len(table), FOLDS, seed)
