"""The rows that a grader can learn from, and the inputs that it may use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from limnos.errors import LimnosError
from limnos.files import read
from limnos.files.headers import column_named
from limnos.grading.rule import rule_class
from limnos.grading.standard import Standard, StandardLike, load_standard
from limnos.grading.values import numeric, rejections, usable
from limnos.grading.water_body import LakesLike, WaterBodies
from limnos.water.quantities import QUANTITIES

_NEVER_INPUTS = ("site", "time", "water_body", "reported_grade", "label", "rule", "generated")
_OFTEN = 0.5


@dataclass(frozen=True)
class Labelled:
    """`table` has ``label``, the class to learn, and ``rule``, the class that the rule gives."""

    table: pl.DataFrame
    source: str
    """``reported_grade`` or ``rule``."""
    bodies: WaterBodies
    notes: list[str]


def cleaned(table: pl.DataFrame, names: Sequence[str]) -> tuple[pl.DataFrame, list[str]]:
    """`table` with these columns as the rule would use them, and notes on what was left out."""
    table = numeric(table, names)
    notes = rejections(table, list(names))
    table = table.with_columns(usable(table, name) for name in names)
    return table.drop([f"{name}_below" for name in names], strict=False), notes


def labelled(
    table: Any,
    *,
    standard: StandardLike = "gb3838",
    water_body: str | None = None,
    lakes: LakesLike | None = None,
) -> Labelled:
    """The rows that have a class: the reported one, or the rule's if no row has a reported one."""
    rules = load_standard(standard)
    bodies = WaterBodies.of(water_body, lakes)
    table, notes = bodies.settle(read(table))
    names = [name for name in table.columns if name in QUANTITIES or name in rules.indicators]
    table, rejected = cleaned(table, names)
    table = table.with_columns(rule=rule_class(table, rules))
    stated = "reported_grade" in table.columns and table["reported_grade"].count() > 0
    source = "reported_grade" if stated else "rule"
    label = pl.col(source).cast(pl.Int8)
    kept = table.with_columns(label=label, reported_grade=label).drop_nulls("label")
    if kept.is_empty():
        raise LimnosError(
            f"There is no class to learn: no row has a reported class, or a value that "
            f"{rules.name} grades. Name the column of classes: --column reported_grade=HEADER."
        )
    if unlabelled := len(table) - len(kept):
        notes.append(f"Rows with no class, left out: {unlabelled:,}.")
    return Labelled(kept, source, bodies, [*rejected, *notes])


def checked_inputs(table: pl.DataFrame, inputs: Sequence[str]) -> list[str]:
    """The inputs that a user named, once each, if `table` has values of them all."""
    names = list(dict.fromkeys(column_named(table.columns, name) for name in inputs))
    if not names:
        raise LimnosError("The list of inputs is empty. Name at least one column.")
    choices = [name for name in table.columns if name not in _NEVER_INPUTS]
    for name in names:
        if name in _NEVER_INPUTS:
            raise LimnosError(f"{name} cannot be an input: it is not a measurement.")
        if name not in choices or not table[name].count():
            raise LimnosError(
                f"There are no values of the input {name!r}. Choose with --inputs from: "
                f"{', '.join(name for name in choices if table[name].count())}."
            )
    return names


def available_inputs(table: pl.DataFrame, standard: Standard) -> list[str]:
    """Each indicator that sets a class, and each other quantity that most rows have."""
    assessed = [name for name, each in standard.indicators.items() if not each.apart]
    names = [
        name
        for name in dict.fromkeys([*standard.indicators, *QUANTITIES])
        if name in table.columns
        and table[name].count() >= (1 if name in assessed else _OFTEN * len(table))
    ]
    if not names:
        raise LimnosError("No column is a recognised quantity. Name the inputs with --inputs.")
    return names
