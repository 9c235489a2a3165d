"""The ranges of a search, and the lattice on which proposals are scored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# A linear range that reaches zero has no logarithm; it is divided as finely as this many octaves.
_OCTAVES = 16


@dataclass(frozen=True)
class Linear:
    """A range searched evenly from `low` to `high`, where a plain pair is searched by ratio."""

    low: float
    high: float


@dataclass(frozen=True)
class Integer:
    """The whole numbers from `low` to `high`, both included."""

    low: int
    high: int


Range = tuple[float, float] | Linear | Integer


def _limits(name: str, given: Any) -> tuple[float, float]:
    try:
        low, high = map(float, (given.low, given.high) if hasattr(given, "low") else given)
    except (TypeError, ValueError):
        raise ValueError(
            f"The range of {name} must be a pair (low, high), Linear or Integer; got {given!r}."
        ) from None
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"The range of {name} must be finite, lower end first; got {given!r}.")
    if low <= 0 and not isinstance(given, Linear | Integer):
        raise ValueError(
            f"The range of {name} is a pair, which is searched by ratio and must lie above zero; "
            f"got {given!r}. Use limnos.tuning.Linear({low:g}, {high:g})."
        )
    return low, high


class Space:
    """Turns an optimiser's positions, which lie between `lower` and `upper`, into parameters."""

    def __init__(self, ranges: Mapping[str, Range], lattice: float | None) -> None:
        if not isinstance(ranges, Mapping) or not ranges:
            raise ValueError('The space must name a parameter and its range, as {"C": (0.1, 100)}.')
        if lattice is not None and not 0 <= lattice < math.inf:
            raise ValueError(f"lattice must be a step in log₂, or None; got {lattice!r}.")
        self.names, self.lattice = list(ranges), lattice
        self._low, self._high = np.array([_limits(*item) for item in ranges.items()]).T
        self._whole = np.array([isinstance(given, Integer) for given in ranges.values()])
        self._log = ~self._whole & [not isinstance(given, Linear) for given in ranges.values()]
        self._positive = ~self._whole & (self._low > 0)
        self._octave = np.where(self._high > self._low, self._high - self._low, 1.0) / _OCTAVES
        self.lower, self.upper = self._low - self._whole / 2, self._high + self._whole / 2
        for bound in (self.lower, self.upper):
            np.log2(bound, out=bound, where=self._log)

    def values(self, positions: Floats) -> Floats:
        """The (m, d) parameter values at which (m, d) positions are scored."""
        values = np.exp2(positions, out=positions.copy(), where=self._log)
        if self.lattice:
            snapped = np.rint(self.octaves(values) / self.lattice) * self.lattice
            snapped = np.exp2(snapped, out=snapped * self._octave, where=self._positive)
            values = np.where(self._whole, values, snapped)
        return np.rint(values, out=values, where=self._whole).clip(self._low, self._high)

    def octaves(self, values: Floats) -> Floats:
        """Values on the lattice's scale, where equal distances matter about equally."""
        scaled: Floats = np.log2(values, out=values / self._octave, where=self._positive)
        return scaled

    def parameters(self, values: Floats) -> list[dict[str, Any]]:
        """Keyword arguments for each row of `values`."""
        columns = [
            (column.astype(int) if whole else column).tolist()
            for column, whole in zip(values.T, self._whole, strict=True)
        ]
        return [dict(zip(self.names, row, strict=False)) for row in zip(*columns, strict=True)]
