"""Grading a table by rule, and counting what came of it."""

from typing import Any

import polars as pl

from limnos.errors import LimnosError
from limnos.files import read
from limnos.grading.periods import conditions, period_means
from limnos.grading.results import Agreement, GradeResult, class_counts
from limnos.grading.rule import measured, verdicts
from limnos.grading.standard import Indicator, Standard, StandardLike, load_standard
from limnos.grading.trophic import STATES, trophic_level
from limnos.grading.values import numeric, rejections
from limnos.grading.water_body import LakesLike, WaterBodies
from limnos.water.quantities import QUANTITIES


def grade(
    table: Any,
    *,
    water_body: str | None = None,
    lakes: LakesLike | None = None,
    standard: StandardLike = "gb3838",
    saturation: bool = False,
    by: str | None = None,
    rounding: bool = True,
) -> pl.DataFrame:
    """The rows of `table` in order, each with its class and the reasons for it.

    Parameters
    ----------
    table : a readings table, or anything that `limnos.read` takes.
    water_body : ``"river"`` or ``"lake"`` for every row, overruling a ``water_body`` column.
    lakes : the sites that are lakes, as names or the path of a list. Others are then rivers.
    standard : ``"gb3838"``, ``"paper"`` or the path of a TOML file.
    saturation : count oxygen at 90% saturation as class Ⅰ, which the national network does not.
    by : ``"month"`` or ``"year"``, to get each site's graded means in place of its samples.
    rounding : round those means by GB/T 8170 before grading. Samples are never rounded.
    """
    return assess(
        table,
        water_body=water_body,
        lakes=lakes,
        standard=standard,
        saturation=saturation,
        by=by,
        rounding=rounding,
    ).table


def assess(
    table: Any,
    *,
    water_body: str | None = None,
    lakes: LakesLike | None = None,
    standard: StandardLike = "gb3838",
    saturation: bool = False,
    by: str | None = None,
    rounding: bool = True,
) -> GradeResult:
    """As `grade`, with the counts and notes that ``limnos grade`` prints."""
    rules = load_standard(standard)
    table, notes = WaterBodies.of(water_body, lakes).settle(read(table))
    indicators = measured(table, rules)
    if all(each.apart for each in indicators):
        raise LimnosError(
            f"No column holds an indicator that sets a class in {rules.name} (such as "
            f"{', '.join(rules.routine)}). See how the file was read with limnos check, and name a "
            "column with --column NAME=HEADER."
        )
    names = [each.name for each in indicators]
    table = numeric(table, names)
    notes += rejections(table, names) + _oddities(table, rules)
    if by is not None:
        table, more = period_means(table, rules, by, rounding=rounding, saturation=saturation)
        notes += more
    added = verdicts(table, rules, saturation=saturation).hstack(trophic_level(table))
    graded = _beside(table, added if by is None else added.drop("rejected", "uncertain"))
    labels = dict(enumerate(rules.labels, 1))
    return GradeResult(
        standard=rules.name,
        labels=list(rules.labels),
        target=rules.target,
        by=by and str(by),
        rows=len(graded),
        sites=graded["site"].n_unique(),
        graded=added["grade"].count(),
        partial=int((added["partial"] & added["grade"].is_not_null()).sum()),
        unstated=added["grade_if_lake"].count(),
        uncertain=added["uncertain"].count(),
        classes=class_counts(added["grade"], labels),
        limiting=_limiting(added, indicators, rules.target),
        apart={
            each.name: class_counts(added[f"{each.name}_grade"], labels)
            for each in indicators
            if each.apart and added[f"{each.name}_grade"].count()
        },
        trophic=_trophic(added),
        agreement=_agreement(graded),
        periods=conditions(graded, rules, rounding=rounding) if by else [],
        notes=notes,
        table=graded,
    )


def _beside(table: pl.DataFrame, added: pl.DataFrame) -> pl.DataFrame:
    """An earlier grading's columns are replaced; a user's own of the same name are renamed."""
    taken = [name for name in added.columns if name in table.columns]
    if {"grade_label", "limiting", "main_pollutants"} <= set(taken):
        return table.drop(taken).hstack(added)
    for name in taken:
        free = f"{name}_input"
        while free in table.columns:
            free += "_"
        table = table.rename({name: free})
    return table.hstack(added)


def _oddities(table: pl.DataFrame, standard: Standard) -> list[str]:
    notes = [
        f"The standard's {name} is neither a quantity that Limnos knows nor a column, so it is "
        "not graded."
        for name in standard.indicators
        if name not in QUANTITIES and name not in table.columns
    ]
    for name in standard.indicators:
        if {name, f"{name}_below"} <= set(table.columns) and (
            count := (table[f"{name}_below"] & table[name].is_null()).sum()
        ):
            notes.append(f"{name}: not detected, with no limit stated, so taken as 0: {count:,}.")
    return notes


def _limiting(added: pl.DataFrame, indicators: list[Indicator], target: int) -> dict[str, int]:
    grade = pl.col("grade")
    counts = added.select(
        ((pl.col(f"{each.name}_grade") == grade) & (grade > target)).sum().alias(each.name)
        for each in indicators
        if not each.apart
    ).row(0, named=True)
    return {name: n for name, n in sorted(counts.items(), key=lambda item: -item[1]) if n}


def _trophic(added: pl.DataFrame) -> dict[str, int]:
    if "tli" not in added.columns or not added["tli"].count():
        return {}
    return {state: int((added["trophic_state"] == state).sum()) for state in STATES}


def _agreement(graded: pl.DataFrame) -> Agreement | None:
    if "reported_grade" not in graded.columns:
        return None
    same = graded["reported_grade"] == graded["grade"]
    return Agreement(same.count(), int(same.sum())) if same.count() else None
