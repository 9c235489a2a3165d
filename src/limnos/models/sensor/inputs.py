"""Which columns a soft sensor may learn from, and which of their values."""

import logging
import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from limnos.errors import LimnosError
from limnos.files.headers import column_named
from limnos.water.quality import trusted
from limnos.water.quantities import QUANTITIES

Array = NDArray[np.float64]

FEWEST_ROWS = 30
MOST_INPUTS = 32

_OXYGEN = ("do", "do_sat")
_OXYGEN_NAME = re.compile(
    r"(?<![a-z])([hlor]?do(sat|pct|percent|mgl?|conc)?|o2)(?![a-z])|oxygen(?!.demand)|溶解?氧", re.I
)
_CELL = ("conductivity", "salinity", "tds")
_KEYS = ("site", "time", "utc_offset")

log = logging.getLogger(__name__)


def probes(inputs: Sequence[str]) -> list[list[str]]:
    """The inputs by probe. Salinity and TDS are worked out from conductivity, and fail with it."""
    cell = [name for name in _CELL if name in inputs]
    return [[name] for name in inputs if name not in _CELL] + ([cell] if cell else [])


def unit_of(name: str) -> str:
    """A quantity's unit, or nothing for a column that Limnos does not know."""
    return QUANTITIES[name].unit if name in QUANTITIES else ""


def label_of(name: str) -> str:
    """How a sentence names the column."""
    return "oxygen" if name == "do" else name


def keys(table: pl.DataFrame) -> list[str]:
    """The columns that say where and when."""
    return [name for name in _KEYS if name in table.columns]


def values(table: pl.DataFrame, names: Sequence[str]) -> Array:
    """The columns as (rows, names): NaN for an absent column and for what is not a number."""
    found = np.full((table.height, len(names)), np.nan, order="F")
    for i, name in enumerate(names):
        if name in table.columns and (table[name].dtype.is_numeric() or _is_text(table[name])):
            column = table[name].str.strip_chars() if _is_text(table[name]) else table[name]
            found[:, i] = column.cast(pl.Float64, strict=False).to_numpy()
    found[np.isinf(found)] = np.nan
    return found


def trusted_inputs(table: pl.DataFrame, names: Sequence[str]) -> Array:
    """The inputs without their failed values, judged by no other column and no later row."""
    wanted = {*keys(table), *names, *(f"{name}_flag" for name in names)}
    return values(trusted(table[[c for c in table.columns if c in wanted]], live=True), names)


def trusted_target(table: pl.DataFrame, target: str) -> Array:
    """The values to learn, NaN where missing or failed."""
    if target not in table.columns or target in _KEYS:
        wanted = "dissolved oxygen (do)" if target == "do" else repr(target)
        raise LimnosError(
            f"There is no {wanted} column to learn from. {_listed(table)} Point to it with "
            f"--column {target if target in QUANTITIES else 'do'}=HEADER, or choose a --target."
        )
    truth = values(trusted(table), [target])[:, 0]
    known = truth[np.isfinite(truth)]
    if len(known) < FEWEST_ROWS:
        raise LimnosError(
            f"Too few rows: {len(known)} of {table.height} have a usable value of {target}, and "
            f"at least {FEWEST_ROWS} are needed. 'limnos check' says which values fail, and why."
        )
    if np.ptp(known) == 0:
        raise LimnosError(f"{target} is {known[0]:g} in every row, so there is nothing to learn.")
    return truth


def choose_inputs(
    table: pl.DataFrame, target: str = "do", inputs: Sequence[str] | None = None
) -> list[str]:
    """Check the `inputs` that a user named; or choose the recognised quantities that will do."""
    labelled = np.isfinite(values(table, [target])[:, 0])
    names = _named(table, target, inputs) if inputs is not None else _recognised(table, target)
    columns = dict(zip(names, trusted_inputs(table, names)[labelled].T, strict=True))
    faults = {name: fault for name, x in columns.items() if (fault := _fault(x))}
    reasons = "; ".join(f"{name} {fault}" for name, fault in faults.items())
    if faults and inputs is not None:
        raise LimnosError(f"Cannot learn from these inputs: {reasons}. Take them out of --inputs.")
    present = {name: np.isfinite(x) for name, x in columns.items() if name not in faults}
    if not present:
        raise LimnosError(
            f"There is no input to estimate {target} from{f' ({reasons})' if reasons else ''}. "
            f"{_listed(table)} Name the inputs with --inputs."
        )
    # An input that few rows have would cost most of the rows.
    while inputs is None and len(present) > 1 and np.all([*present.values()], axis=0).mean() < 0.5:
        sparsest = min(present, key=lambda name: present[name].mean())
        faults[sparsest] = f"is in only {present.pop(sparsest).mean():.0%} of the rows"
    for name, fault in faults.items():
        log.info("Not an input: %s %s.", name, fault)
    return list(present)


def _recognised(table: pl.DataFrame, target: str) -> list[str]:
    return [n for n in QUANTITIES if n in table.columns and not _gives_away(n, target)]


def _named(table: pl.DataFrame, target: str, inputs: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(column_named(table.columns, name) for name in inputs))
    if not 1 <= len(names) <= MOST_INPUTS:
        raise LimnosError(f"Name from 1 to {MOST_INPUTS} inputs, not {len(names)}.")
    for name in names:
        if name in _KEYS:
            raise LimnosError(f"Take {name} out of --inputs: it is used wherever it helps.")
        if name not in table.columns:
            raise LimnosError(f"There is no column {name!r} to use as an input. {_listed(table)}")
        if _gives_away(name, target):
            raise LimnosError(
                f"{name} cannot be an input: it is {target} itself, perhaps in another unit, and "
                "fails with the same probe."
            )
    return names


def _gives_away(name: str, target: str) -> bool:
    def is_oxygen(column: str) -> bool:
        return column in _OXYGEN if column in QUANTITIES else bool(_OXYGEN_NAME.search(column))

    return name == target or (is_oxygen(target) and is_oxygen(name))


def _fault(column: Array) -> str | None:
    known = column[np.isfinite(column)]
    if len(known) < FEWEST_ROWS:
        return f"has {len(known) or 'no'} usable numbers"
    return f"is always {known[0]:g}" if np.ptp(known) == 0 else None


def _is_text(column: pl.Series) -> bool:
    return column.dtype == pl.String


def _listed(table: pl.DataFrame) -> str:
    names = [c for c in table.columns if c not in _KEYS and not c.endswith(("_flag", "_below"))]
    return f"The columns are: {', '.join(names[:40]) or 'none'}{', …' if names[40:] else ''}."
