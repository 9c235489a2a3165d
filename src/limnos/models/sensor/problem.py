"""What there is to learn from a table, and how its rows are held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl

from limnos.files.headers import column_named
from limnos.models import splits
from limnos.models.sensor import frozen
from limnos.models.sensor.cases import Cases
from limnos.models.sensor.inputs import (
    Array,
    choose_inputs,
    probes,
    trusted_target,
)
from limnos.models.splits import Rows, Split
from limnos.water.quantities import QUANTITIES

LOW_OXYGEN = 3.0
"""In mg/L: the oxygen paper's danger level."""

_FOLDS = 5
_TEST_SHARE = 0.2
_FEWEST_GROUPS = 5

SplitRule = Literal["time", "site", "random"]


@dataclass(frozen=True)
class Problem:
    """`train` and `test` are the rows with a usable target; the others serve only as history."""

    target: str
    inputs: list[str]
    spreads: dict[str, float]
    """The inputs that have context features, with their usual variation."""
    patience: dict[str, float]
    """For the same inputs, the seconds after which an unchanging value is a frozen probe's."""
    cases: Cases
    truth: Array
    rule: SplitRule
    train: Rows
    test: Rows
    seed: int

    @classmethod
    def of(cls, table: pl.DataFrame, target: str, inputs: Sequence[str] | None, seed: int) -> Self:
        """Hold out the latest rows; without times, whole sites; without those, rows at random."""
        target = column_named(table.columns, target)
        truth = trusted_target(table, target)
        names = choose_inputs(table, target, inputs)
        plain = Cases.of(table, names)
        rows = np.flatnonzero(np.isfinite(truth) & np.isfinite(plain.readings).any(axis=1))
        rule, (train, test) = _hold_out(plain, rows, seed)
        leads = [probe[0] for probe in probes(names)] if rule == "time" else []
        spreads = {n: _spread(plain.readings[rows[train], names.index(n)]) for n in leads}
        order, clock = plain.timeline(rows[train])
        waits = {n: frozen.patience(clock, plain.readings[order, names.index(n)]) for n in leads}
        cases = plain.thawed(names, waits).with_context(spreads)
        return cls(target, names, spreads, waits, cases, truth, rule, rows[train], rows[test], seed)

    @property
    def rows(self) -> Rows:
        """All the rows with a usable target."""
        return np.union1d(self.train, self.test)

    @property
    def floor(self) -> float:
        """The least that an estimate can be."""
        quantity = QUANTITIES.get(self.target)
        never_negative = quantity is not None and self.target != "temperature"
        return 0.0 if never_negative else -np.inf

    @property
    def low(self) -> float | None:
        """The level under which a true value is dangerous, if the target has one."""
        return LOW_OXYGEN if self.target == "do" else None

    def sites(self, rows: Rows) -> list[str]:
        """The names of the sites of `rows`."""
        return [self.cases.site_names[i] for i in np.unique(self.cases.sites[rows])]

    def folds(self, rows: Rows, rule: SplitRule | None = None) -> list[Split]:
        """Folds as places in `rows`, which hold out what the test does unless `rule` says else."""
        rule = rule or self.rule
        times, sites = _times(self.cases, rows), self.cases.sites[rows]
        if rule == "time" and _varied(times):
            # Errors persist for hours, so the rows just outside a block would give it away.
            gap = min(12 * 3600, np.ptp(times[np.isfinite(times)]) / 50)
            return splits.time_blocks(times, _FOLDS, gap)
        if rule == "site" and _varied(sites):
            return splits.site_folds(sites, _FOLDS, self.seed)
        return splits.random_folds(len(rows), _FOLDS, self.seed)


def _hold_out(cases: Cases, rows: Rows, seed: int) -> tuple[SplitRule, Split]:
    times, sites = _times(cases, rows), cases.sites[rows]
    if np.isfinite(times).mean() > 0.5 and _varied(times, _FEWEST_GROUPS):
        return "time", splits.by_time(times, _TEST_SHARE)
    if _varied(sites, _FEWEST_GROUPS):
        train, test = splits.by_site(sites, _TEST_SHARE, seed)
        if len(train) >= 0.7 * len(rows):
            return "site", (train, test)
    train, test = splits.at_random(len(rows), (1 - _TEST_SHARE, _TEST_SHARE), seed)
    return "random", (train, test)


def _times(cases: Cases, rows: Rows) -> Array:
    """Rows with no time count as the earliest."""
    return np.nan_to_num(cases.seconds[rows], nan=-np.inf)


def _varied(groups: Array | Rows, fewest: int = 2) -> bool:
    """Whether there are enough groups, and none holds so many rows that it cannot be held out."""
    sizes = np.unique(groups, return_counts=True)[1]
    return len(sizes) >= fewest and bool(sizes.max() <= 0.7 * len(groups))


def _spread(column: Array) -> float:
    known = column[np.isfinite(column)]
    return float(known.std()) if len(known) and np.ptp(known) else 1.0
