"""Which ponds need an aerator tonight, for the evening's message and the dashboard alike."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from limnos.models.status import OK
from limnos.watch import PondState, Risk
from limnos.water.moments import SECOND, moment_of

Plan = Mapping[str, Any]
"""A pond's row of tonight's list."""


class Need(Enum):
    LOW = auto()
    """Oxygen is low now."""
    LATER = auto()
    """It may go low, so there is a time to start."""
    UNKNOWN = auto()
    """Oxygen is not known now."""
    NO_FORECAST = auto()
    """Oxygen is known, but not how it will go."""
    NONE = auto()


class Aeration(NamedTuple):
    need: Need
    start: int | None = None


def planned(plan: Plan, column: str) -> int | None:
    """One of a plan's times, as a moment."""
    time = plan.get(column)
    return moment_of(time) - (plan.get("utc_offset") or 0) * SECOND if time else None


def aeration(state: PondState, plan: Plan) -> Aeration:
    """Only a forecast from a sound measurement can say that none is needed."""
    if state.risk in (Risk.CRITICAL, Risk.LOW):
        return Aeration(Need.LOW, state.now)
    start = planned(plan, "aerate_from")
    # A pond that is read by hand is unknown between rounds, and can have a forecast even so.
    if state.risk is Risk.UNKNOWN and not (state.hand and not state.probes and start):
        return Aeration(Need.UNKNOWN)
    if under := state.under_from if state.risk is Risk.SOON or not start else None:
        start = min(start or under, under)
    if start or state.risk is Risk.SOON:
        return Aeration(Need.LATER, max(start or 0, state.now))
    sound = state.source == "measured" and not state.suspect and plan.get("status") == OK
    return Aeration(Need.NONE if sound else Need.NO_FORECAST)
