"""The one judge of a pond. Nothing here reads a database or a network, or sends anything.

`readings` runs the live checks. `feed`, `probe` and `pond` fold readings into what is known, and
`rules` says what is wrong with that. `state` makes a pond's risk of it, `farm` makes alerts, and
`policy` says who is told of them. `nights` sums up the readings for the morning, `wording` puts
facts into sentences, and `tables` judges the ponds of a file.
"""

from limnos.watch.facts import (
    WARN,
    Alert,
    Change,
    Estimate,
    Facts,
    Forecast,
    Kind,
    Reason,
    Risk,
    Stage,
)
from limnos.watch.farm import Farm, Watch
from limnos.watch.limits import MARGIN, Limits, species
from limnos.watch.readings import REACH, Reading, readings_of
from limnos.watch.state import TONIGHT, PondState, ProbeState
from limnos.watch.tables import present, spells, states
from limnos.watch.wording import (
    describe,
    describe_alert,
    heading,
    kind_word,
    moment_text,
    oxygen_text,
    risk_word,
)

__all__ = [
    "MARGIN",
    "REACH",
    "TONIGHT",
    "WARN",
    "Alert",
    "Change",
    "Estimate",
    "Facts",
    "Farm",
    "Forecast",
    "Kind",
    "Limits",
    "PondState",
    "ProbeState",
    "Reading",
    "Reason",
    "Risk",
    "Stage",
    "Watch",
    "describe",
    "describe_alert",
    "heading",
    "kind_word",
    "moment_text",
    "oxygen_text",
    "present",
    "readings_of",
    "risk_word",
    "species",
    "spells",
    "states",
]
