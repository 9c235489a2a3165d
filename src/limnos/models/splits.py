"""Ways to hold rows out. Each takes one value a row and gives ascending row indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from limnos.errors import LimnosError

Rows = NDArray[np.intp]
Split = tuple[Rows, Rows]
"""The rows to train on, and the rows to score."""


def by_time(times: NDArray[Any], test: float = 0.2) -> Split:
    """Hold out about the latest `test` of the rows, with one cut-off for all sites."""
    ordered = np.sort(times)
    later = ordered[ordered > ordered[:1]]
    if not len(later):
        raise LimnosError("The rows cannot be split by time: they all have the same time.")
    wanted = min(max(round(test * len(times)), 1), len(later))
    held = times >= later[-wanted]
    return np.flatnonzero(~held), np.flatnonzero(held)


def time_blocks(times: NDArray[Any], folds: int = 5, gap: Any = None) -> list[Split]:
    """Hold out each of up to `folds` spans of time, which have about as many rows each.

    Training rows within `gap` of the span (a ``timedelta64``, if the times are ``datetime64``) are
    left out as well, since a row's neighbours all but repeat it.
    """
    starts = np.unique(np.sort(times)[np.arange(folds) * len(times) // folds])
    block = np.searchsorted(starts, times, side="right") - 1
    splits = []
    for train, test in _folds(block, "time"):
        if gap is not None:
            apart = (times[train] < times[test].min() - gap) | (
                times[train] > times[test].max() + gap
            )
            train = train[apart] if apart.any() else train
        splits.append((train, test))
    return splits


def by_site(sites: NDArray[Any], test: float = 0.2, seed: int = 0) -> Split:
    """Hold out every row of about `test` of the sites, chosen at random."""
    rank = _shuffled_ranks(sites, seed)
    count = rank.max(initial=0) + 1
    return _folds(rank < min(max(round(test * count), 1), count - 1), "site")[1]


def site_folds(sites: NDArray[Any], folds: int = 5, seed: int = 0) -> list[Split]:
    """Hold out each of up to `folds` random groups of whole sites."""
    return _folds(_shuffled_ranks(sites, seed) % folds, "site")


def at_random(rows: int, shares: tuple[float, ...] = (0.8, 0.2), seed: int = 0) -> list[Rows]:
    """Deal `rows` rows at random into parts with these `shares`, which sum to one."""
    ends = np.round(np.cumsum(shares[:-1]) * rows).astype(int)
    return [np.sort(part) for part in np.split(np.random.default_rng(seed).permutation(rows), ends)]


def random_folds(rows: int, folds: int = 5, seed: int = 0) -> list[Split]:
    """Hold out each of up to `folds` random groups of rows."""
    return site_folds(np.arange(rows), folds, seed)


def sample(rows: Rows, limit: int, seed: int = 0) -> Rows:
    """At most `limit` of `rows`: one at random from each of `limit` equal runs of them.

    This spreads over a series as every k-th row does, but cannot fall in step with a daily cycle.
    """
    if len(rows) <= limit:
        return rows
    edges = np.arange(limit + 1) * len(rows) // limit
    return rows[np.random.default_rng(seed).integers(edges[:-1], edges[1:])]


def _shuffled_ranks(values: NDArray[Any], seed: int) -> Rows:
    distinct, codes = np.unique(values, return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[codes]


def _folds(groups: NDArray[Any], by: str) -> list[Split]:
    distinct = np.unique(groups)
    if len(distinct) < 2:
        raise LimnosError(f"The rows cannot be split by {by}: nearly all have the same {by}.")
    return [(np.flatnonzero(groups != g), np.flatnonzero(groups == g)) for g in distinct]
