"""How well a soft sensor's warnings match the spells of low oxygen that really came."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from limnos.models.sensor.context import HOUR, Seconds

_SAME_SPELL = 2 * HOUR


@dataclass(frozen=True)
class Episodes:
    """A warning that overlaps a spell catches it; one that overlaps none is false."""

    episodes: int
    caught: int
    lead_hours: float
    """The median time from the start of the warning to the start of the spell."""
    false_warnings: int


def score_episodes(clock: Seconds, low: NDArray[np.bool_], warned: NDArray[np.bool_]) -> Episodes:
    """`clock` ascends, with days between sites. Rows under two hours apart are one spell."""
    spells, warnings = _spells(clock[low]), _spells(clock[warned])
    caught, first = _overlaps(spells, warnings)
    leads = (spells[0][caught] - warnings[0][first[caught]]) / HOUR
    return Episodes(
        episodes=len(caught),
        caught=int(caught.sum()),
        lead_hours=float(np.median(leads)) if len(leads) else math.nan,
        false_warnings=int((~_overlaps(warnings, spells)[0]).sum()),
    )


def _spells(times: Seconds) -> tuple[Seconds, Seconds]:
    starts = np.diff(times, prepend=-np.inf) > _SAME_SPELL
    return times[starts], times[np.roll(starts, -1)]


def _overlaps(
    these: tuple[Seconds, Seconds], others: tuple[Seconds, Seconds]
) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """Whether each of `these` meets one of `others`, and the first that it meets."""
    first = np.searchsorted(others[1], these[0])
    return first < np.searchsorted(others[0], these[1], side="right"), first
