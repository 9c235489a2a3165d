"""Each site's monthly or yearly means, and the condition of all the sites in each period."""

import polars as pl

from limnos.errors import LimnosError
from limnos.grading import trophic
from limnos.grading.pollutants import MOST
from limnos.grading.results import Period
from limnos.grading.rounding import rounded
from limnos.grading.rule import measured, rule_class
from limnos.grading.standard import Standard
from limnos.grading.values import usable
from limnos.grading.water_body import is_lake

_FORMATS = {"month": "%Y-%m", "year": "%Y"}
_FEWEST_FOR_SHARES = 5
_FOR_SATURATION = ("do_sat", "temperature", "salinity", "pressure")


def period_means(
    table: pl.DataFrame, standard: Standard, by: str, *, rounding: bool, saturation: bool
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each site and period, and notes. A year is the mean of its months' means."""
    if by not in _FORMATS:
        raise LimnosError(f"by must be month or year, not {by!r}.")
    if "time" not in table.columns or table["time"].null_count() == len(table):
        raise LimnosError(
            f"Grading by {by} needs times, and there are none. Name the column that holds them: "
            "--column time=HEADER."
        )
    wanted = [*standard.indicators, *trophic.INPUTS, *(_FOR_SATURATION if saturation else ())]
    names = [name for name in dict.fromkeys(wanted) if name in table.columns]
    body = pl.col("water_body") if "water_body" in table.columns else pl.lit(None, pl.String)
    timed = table.filter(pl.col("time").is_not_null())
    samples = timed.select(
        "site",
        "time",
        pl.col("^utc_offset$"),
        body.alias("water_body"),
        *(usable(table, name) for name in names),
    ).unique(maintain_order=True)

    # A site called a lake in any row is one: "lake" sorts before "river".
    site_body = pl.col("water_body").min()
    means = samples.group_by("site", pl.col("time").dt.truncate("1mo"), maintain_order=True).agg(
        site_body,
        pl.len().alias("samples"),
        *map(_mean, names),
        *(pl.col(name).count().alias(f"{name}_count") for name in names),
    )
    if by == "year":
        means = means.group_by("site", pl.col("time").dt.truncate("1y"), maintain_order=True).agg(
            site_body,
            pl.col("samples").sum(),
            pl.any_horizontal(pl.col(names).is_not_null()).sum().alias("months"),
            *map(_mean, names),
            *(pl.col(f"{name}_count").sum() for name in names),
        )
    means = (
        means.with_columns(site_body.over("site"), *_finished(names, standard, rounding))
        .sort("time", maintain_order=True)
        .rename({"time": "period"})
        .with_columns(pl.col("period").dt.strftime(_FORMATS[by]))
    )

    notes = []
    if untimed := len(table) - len(timed):
        notes.append(f"Rows with no time, left out of the means: {untimed:,}.")
    if repeated := len(timed) - len(samples):
        notes.append(f"Rows that repeat a site, time and values, counted once: {repeated:,}.")
    if by == "year" and (short := (means["months"] < 12).sum()):
        notes.append(f"Yearly means that rest on fewer than 12 months: {short:,} (see months).")
    return means, notes


def conditions(graded: pl.DataFrame, standard: Standard, *, rounding: bool) -> list[Period]:
    """For each period of graded means: the share of sites by class, and their overall condition."""
    assessed = [each.name for each in measured(graded, standard) if not each.apart]
    periods = []
    for (period,), sites in graded.drop_nulls("grade").group_by("period", maintain_order=True):
        counts = dict(sites["grade"].value_counts().iter_rows())
        failing = {name: (sites[f"{name}_grade"] > standard.target).sum() for name in assessed}
        ranked = sorted(filter(failing.get, assessed), key=failing.__getitem__, reverse=True)
        periods.append(
            Period(
                period=period,
                sites=len(sites),
                shares={
                    label: counts.get(grade, 0) / len(sites)
                    for grade, label in enumerate(standard.labels, 1)
                },
                condition=_condition(sites, standard, assessed, rounding),
                pollutants=ranked[:MOST],
            )
        )
    return periods


def _condition(
    sites: pl.DataFrame, standard: Standard, assessed: list[str], rounding: bool
) -> str | None:
    grades = sites["grade"]
    # Rivers and lakes have different limits, so a mixture cannot be graded on its mean.
    mixed = sites.select(is_lake(sites).n_unique()).item() > 1
    if standard.overall and (len(sites) >= _FEWEST_FOR_SHARES or mixed):
        meeting = (grades <= standard.target).sum() / len(sites)
        worst = (grades == len(standard.labels)).sum() / len(sites)
        holding = (
            line.condition
            for line in standard.overall
            if meeting >= line.meeting_at_least and worst < line.worst_under
        )
        return next(holding, None)
    if not standard.conditions or mixed:
        return None
    if len(sites) > 1:
        mean = sites.select(pl.col("water_body").min(), *map(_mean, assessed))
        grades = rule_class(mean.with_columns(_finished(assessed, standard, rounding)), standard)
    return standard.conditions[int(grades[0]) - 1]


def _mean(name: str) -> pl.Expr:
    """pH is averaged as the concentration of hydrogen ions."""
    if name == "ph":
        return (-(10.0 ** -pl.col(name)).mean().log10()).alias(name)
    return pl.col(name).mean()


def _finished(names: list[str], standard: Standard, rounding: bool) -> list[pl.Expr]:
    """Round means as the standard says, or just enough that three 0.1s average to 0.1."""
    columns = []
    for name in names:
        decimals = standard.indicators[name].decimals if name in standard.indicators else None
        if rounding and decimals is not None:
            columns.append(rounded(pl.col(name), decimals).alias(name))
        else:
            columns.append(pl.col(name).round_sig_figs(10))
    return columns
