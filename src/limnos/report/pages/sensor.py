"""The report of ``limnos fit oxygen``."""

import math

import polars as pl

from limnos.models.sensor.results import SensorResult
from limnos.report import trust
from limnos.report.document import (
    Figure,
    Page,
    Remark,
    Table,
    Tone,
    particulars,
    sentence_case,
    shown,
)
from limnos.report.inputs import correlation_matrix, scatter_with_fit
from limnos.report.regression import (
    BOXES,
    each_site,
    in_order,
    is_series,
    one_to_one,
    quartiles,
    residual_boxes,
    worst_sites,
)
from limnos.report.searches import convergence, settings
from limnos.report.specs import amount, label, squared, with_unit
from limnos.results import counted

_WEAK_R2 = 0.5


def page(result: SensorResult) -> Page:
    target = result.target
    facts = {
        "typical error (RMSE)": amount(result.scores.rmse, target),
        f"the same for the {result.baseline}": amount(result.baseline_scores.rmse, target),
        "R², where 1 is perfect": shown(result.scores.r2, ".2f"),
        "of readings inside the 90% band": shown(result.coverage, ".0%"),
    }
    test = result.test.rename({"estimate": "predicted"}).fill_nan(None)
    rivals = {sentence_case(result.baseline): test.with_columns(predicted="baseline")}
    if result.chosen == result.model:
        rivals = {result.model: test, **rivals}
    boxes = {name: quartiles(rows["predicted"] - rows["observed"]) for name, rows in rivals.items()}
    offered = [name for name in result.training.columns if name != target]
    return Page(
        f"Soft sensor: {label(target)}",
        f"{counted(result.rows, 'row')} from {counted(result.sites, 'site')}. Every score is on "
        "test rows that played no part in fitting or tuning.",
        facts,
        _remarks(result),
        [
            _test_rows(test, result),
            _scores(result),
            each_site(test, target),
            Figure(
                "one-to-one",
                "Predicted against measured",
                "The test rows. A perfect model's dots lie on the diagonal.",
                one_to_one(rivals, target, 3000),
            ),
            Figure("residuals", "Residuals", BOXES, residual_boxes(boxes, target)),
            _method(result),
            convergence(result.search.history, squared("Validation MSE", target)),
            correlation_matrix(result.training, offered, target),
            scatter_with_fit(result.training, offered, target),
        ],
    )


def _remarks(result: SensorResult) -> list[Remark | None]:
    saved, r2 = result.chosen == result.model, result.scores.r2
    low = "" if result.low is None else f"{result.low:g} {result.unit}"
    error, naive = result.scores.rmse, result.baseline_scores.rmse
    remarks: list[Remark | None] = [
        trust.against_baseline(error, naive, result.baseline, saved=saved)
    ]
    if saved and r2 < _WEAK_R2:
        part = f"only {r2:.0%}" if r2 > 0 else "none"
        evidence = f"It accounts for {part} of the variation in the test rows."
        tone = Tone.CAUTION if r2 > 0 else Tone.BAD
        remarks.append(Remark(tone, "It follows the water loosely.", evidence))
    coverage_low = result.coverage_low if result.low_rows else math.nan
    remarks.append(trust.band(result.coverage, coverage_low, low))
    if seen := result.episodes:
        remarks.append(
            trust.low_spells(seen.episodes, seen.caught, seen.lead_hours, seen.false_warnings, low)
        )
    elif low and not result.low_rows:
        remarks.append(
            Remark(Tone.CAUTION, "Low oxygen is untested.", f"No test row is under {low}.")
        )
    if result.split == "random" and "time" in result.test.columns:
        evidence = "The test rows lie among the training rows. Expect larger errors on later days."
        remarks.append(Remark(Tone.CAUTION, "A random split flatters a time series.", evidence))
    return remarks


def _test_rows(test: pl.DataFrame, result: SensorResult) -> Figure:
    if result.split != "random" and is_series(test):
        spec, caption = worst_sites(test, result.target, model="Estimate", low=result.low)
    else:
        spec = in_order(test, result.target, None, model="Estimate")
        caption = "Up to 150 test rows. A grey line is an error."
    return Figure("test-rows", "Estimated and measured", caption, spec)


def _scores(result: SensorResult) -> Table:
    scored = {result.model: result.scores, sentence_case(result.baseline): result.baseline_scores}
    units = (squared("MSE", result.target), *(with_unit(m, result.target) for m in ("MAE", "RMSE")))
    return Table(
        "Scores",
        ["Method", "R²", *units],
        [[k, shown(s.r2, ".3f"), *map(shown, (s.mse, s.mae, s.rmse))] for k, s in scored.items()],
        f"On {counted(result.scores.rows, 'test row')}.",
    )


def _method(result: SensorResult) -> Table:
    test = "Sites left out of training" if result.split == "site" else "Rows drawn at random"
    if result.test_start is not None:
        test = f"The latest rows, from {result.test_start:%Y-%m-%d %H:%M}"
    dropped = [
        f"{label(c.name)} (r = {shown(c.r, '.2f')})" for c in result.correlations if not c.kept
    ]
    return particulars(
        "How it was made",
        {
            "Recipe": f"{result.recipe}, seed {result.seed}",
            "Saved": result.chosen,
            "Inputs": ", ".join(map(label, result.inputs)),
            "Not used": ", ".join(dropped),
            "Context": ", ".join(result.context),
            "SVR": f"{settings(result.parameters)}; from {result.search.proposals:,} proposals",
            "Blend": f"{result.tree_share:.0%} boosted trees" if result.tree_share else "",
            "Test": test,
            "Left out": f"{counted(result.left_out, 'row')} with missing or failed values",
        },
    )
