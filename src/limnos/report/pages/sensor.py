"""The reports of ``limnos fit oxygen`` and of its predictions."""

import polars as pl

from limnos.models.sensor.outlook import SensorOutlook
from limnos.models.sensor.results import SensorResult
from limnos.report.document import Figure, Page, shown, some_of
from limnos.report.regression import (
    BOXES,
    correlation_matrix,
    in_order,
    one_to_one,
    over_time,
    quartiles,
    residual_boxes,
    scatter_with_fit,
    worst_sites,
)
from limnos.report.searches import convergence
from limnos.report.specs import grid, label, squared, with_unit

_MOST_SITES = 6
_SERIES_ROWS = 24


def fit_page(result: SensorResult) -> Page:
    target = result.target
    facts = {
        with_unit("typical error, RMSE", target): shown(result.scores.rmse),
        f"the same for the {result.baseline}": shown(result.baseline_scores.rmse),
        "of readings inside the 90% band": shown(result.coverage, ".0%"),
    }
    if result.episodes and result.episodes.episodes:
        spells = result.episodes
        facts[f"spells of low oxygen warned of (false warnings: {spells.false_warnings:,})"] = (
            f"{spells.caught:,} of {spells.episodes:,}"
        )
    test = result.test.rename({"estimate": "predicted"}).fill_nan(None)
    naive = result.baseline[0].upper() + result.baseline[1:]
    rivals = {naive: test.with_columns(predicted="baseline")}
    if result.chosen == result.model:
        rivals = {result.model: test, **rivals}
    boxes = {name: quartiles(rows["predicted"] - rows["observed"]) for name, rows in rivals.items()}
    offered = [name for name in result.training.columns if name != target]
    return Page(
        f"Soft sensor: {label(target)}",
        facts,
        [
            _test_rows(test, result),
            Figure(
                "one-to-one",
                "Predicted against measured",
                "The test rows. A perfect model's dots lie on the diagonal.",
                one_to_one(rivals, target, 4000),
            ),
            Figure("residuals", "Residuals", BOXES, residual_boxes(boxes, target)),
            convergence(result.search.history, squared("Validation MSE", target)),
            correlation_matrix(result.training, offered, target),
            scatter_with_fit(result.training, offered, target),
        ],
    )


def _is_series(table: pl.DataFrame) -> bool:
    if "time" not in table.columns:
        return False
    return table["time"].count() >= _SERIES_ROWS * max(table["site"].n_unique(), 1)


def _test_rows(test: pl.DataFrame, result: SensorResult) -> Figure:
    caption = "The test rows, which played no part in fitting or tuning."
    if result.split == "random" or not _is_series(test):
        spec = in_order(test, result.target, None, model="Estimate")
        caption += " Up to 150 are shown. A grey line is an error."
    else:
        spec, which = worst_sites(test, result.target, model="Estimate", low=result.low)
        caption += which
    return Figure("test-rows", "Estimated and measured", caption, spec)


def estimates_page(result: SensorOutlook) -> Page:
    target = result.target
    facts = {f"rows with status {name}": f"{n:,}" for name, n in result.statuses.items()}
    title = f"Estimates: {label(target)}"
    rows = result.table.rename(
        {f"{target}_estimate": "predicted", f"{target}_lower": "lower", f"{target}_upper": "upper"}
    ).drop_nulls("predicted")
    if rows.is_empty():
        return Page(title, facts, [])
    rows = rows.with_columns(observed=pl.lit(None, pl.Float64))
    if _is_series(rows):
        present = set(rows["site"].unique())
        sites = [site.site for site in result.sites if site.site in present][:_MOST_SITES]
        spec = grid(
            [over_time(rows.filter(site=s), target, s, 1200, model="Estimate") for s in sites]
        )
        caption = some_of(len(sites), len(present), "with the lowest last estimate")
    else:
        spec, caption = in_order(rows, target, None, model="Estimate"), " Up to 150 rows are shown."
    caption = "Estimates from the other probes, not measurements." + caption
    return Page(title, facts, [Figure("estimates", label(target), caption, spec)])
