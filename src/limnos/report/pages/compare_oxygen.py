"""The report of ``limnos compare oxygen``: the oxygen paper's Table 2 and Figures 3 to 7."""

import polars as pl

from limnos.report.document import (
    Figure,
    Page,
    Remark,
    Table,
    Tone,
    notes,
    ranked,
    shown,
    spread,
)
from limnos.report.inputs import correlation_matrix, scatter_with_fit
from limnos.report.regression import (
    BOXES,
    in_order,
    one_to_one,
    residual_boxes,
)
from limnos.report.searches import curves
from limnos.report.specs import category, grid, key, label, layer, number, panel, squared, with_unit
from limnos.report.theme import SHAPES
from limnos.results import counted
from limnos.studies.oxygen_result import OxygenComparison, OxygenRow

_SPLITS = {"random": "Split at random", "time": "Split by time"}
_PAPERS_MODEL = "DE-GWO-SVR"


def page(result: OxygenComparison) -> Page:
    target, splits = result.target, result.splits
    facts = {
        f"best R², {_SPLITS[split].lower()} ({_best(rows).name})": shown(_best(rows).r2, ".3f")
        for split, rows in splits.items()
    }
    for split, rows in splits.items():
        for row in rows:
            if row.name == _PAPERS_MODEL:
                facts[f"R² of {row.name}, {_SPLITS[split].lower()}"] = shown(row.r2, ".3f")
    about = (
        f"{result.rows:,} of {result.available_rows:,} usable rows, "
        f"{result.test_rows:,} of them for "
        f"the test; {counted(result.iterations, 'iteration')}; {counted(result.repeats, 'run')}; "
        f"seed {result.seed}. Inputs: {', '.join(map(label, result.inputs))}."
    )
    remarks = notes(result.notes)
    if result.repeats == 1:
        evidence = "It leaves out the luck of the training rows: add --repeats 5."
        remarks.insert(0, Remark(Tone.CAUTION, "This is one run.", evidence))
    candidates = [correlation.name for correlation in result.correlations]
    boxes = [
        residual_boxes(
            {row.name: row.residuals for row in rows},
            target,
            title=_SPLITS[split],
            width=580 if len(splits) == 1 else 265,
        )
        for split, rows in splits.items()
    ]
    return Page(
        "Oxygen models compared",
        about,
        facts,
        remarks,
        [
            _errors(result),
            *(_table(result, split) for split in splits),
            Figure("residuals", "Residuals", BOXES, grid(boxes, 2)),
            _test_rows(result),
            *(_one_to_one(result, split) for split in splits),
            _convergence(result),
            correlation_matrix(result.sample, candidates, target),
            scatter_with_fit(result.sample, candidates, target),
        ],
    )


def _best(rows: list[OxygenRow]) -> OxygenRow:
    return next((row for row in rows if row.best), rows[0])


def _errors(result: OxygenComparison) -> Figure:
    frame = pl.DataFrame(
        [
            (
                row.name,
                _SPLITS[split],
                row.rmse,
                max(row.rmse - row.rmse_sd, 0.0),
                row.rmse + row.rmse_sd,
            )
            for split, rows in result.splits.items()
            for row in rows
        ],
        ["model", "split", "rmse", "low", "high"],
        orient="row",
    )
    names = [_SPLITS[split] for split in result.splits]
    x = number("rmse", with_unit("RMSE on the test rows", result.target), zero=True)
    at = {
        "y": category("model", None, [row.name for row in result.models], grid=True),
        "yOffset": {"field": "split", "scale": {"domain": names, "paddingOuter": 0.8}},
        "color": key("split", names),
    }
    dot = {"type": "point", "size": 70, "opacity": 1}
    layers = [layer(None, dot, x=x, shape=key("split", names, SHAPES), **at)]
    caption = "Further left is better."
    if result.repeats > 1:
        bar = {"type": "rule", "strokeWidth": 1.5}
        layers.insert(0, layer(None, bar, x={**x, "field": "low"}, x2="high", **at))
        caption += f" A line is one standard deviation each way over {result.repeats} repeats."
    if len(names) > 1:
        caption += " Only the split by time says how a model does on later days."
    spec = panel(*layers, frame=frame, width=560, height=28 * len(result.models))
    return Figure("errors", "Error of each model", caption, spec)


def _table(result: OxygenComparison, split: str) -> Table:
    # Three decimals suit oxygen, but another target may be far smaller.
    form = ".3f" if _best(result.splits[split]).rmse >= 0.1 else "#.2g"
    return Table(
        _SPLITS[split],
        ["Model", "R²", "MSE", "MAE", "RMSE", "Residual Q1", "Q3", "Seconds", "Evaluations"],
        [
            [
                ranked(row.name, row.best, row.within_noise),
                spread(row.r2, row.r2_sd, ".3f"),
                shown(row.mse, form),
                shown(row.mae, form),
                spread(row.rmse, row.rmse_sd, form),
                shown(row.residuals[1], form),
                shown(row.residuals[3], form),
                shown(row.seconds, ".2f"),
                shown(row.evaluations, ",.0f"),
            ]
            for row in result.splits[split]
        ],
        with_unit("Errors on the test rows", result.target)
        + ". ★ is the best; ☆ is within the noise of the best.",
    )


def _test_rows(result: OxygenComparison) -> Figure:
    names = [row.name for row in result.models]
    model = _PAPERS_MODEL if _PAPERS_MODEL in names else _best(result.models).name
    panels = [
        in_order(
            result.predictions.filter(split=split, model=model),
            result.target,
            _SPLITS[split],
            model=model,
        )
        for split in result.splits
    ]
    order = " in order of time" if len(panels) > 1 else ""
    caption = f"The first repeat's test rows{order}, up to 150 of them. A grey line is an error."
    return Figure("test-rows", "Predicted and measured, row by row", caption, grid(panels))


def _one_to_one(result: OxygenComparison, split: str) -> Figure:
    models = {
        row.name: result.predictions.filter(split=split, model=row.name)
        for row in result.splits[split]
    }
    return Figure(
        f"one-to-one-{split}",
        f"Predicted against measured, {_SPLITS[split].lower()}",
        "The first repeat's test rows. A perfect model's dots lie on the diagonal.",
        one_to_one(models, result.target, 6000),
    )


def _convergence(result: OxygenComparison) -> Figure | None:
    rows = result.convergence.filter(split="random")
    kinds = {
        "Tuning the SVR": (pl.col("family") != "BPNN", "Validation MSE"),
        "Choosing the network's starting weights": (pl.col("family") == "BPNN", "Training MSE"),
    }
    panels = [
        curves(
            rows.filter(kind).select(name="model", step="evaluations", score="mse"),
            "Candidates proposed",
            squared(measure, result.target),
            title=title,
            width=620,
        )
        for title, (kind, measure) in kinds.items()
        if rows.filter(kind).height
    ]
    if not panels:
        return None
    spec = {
        **grid(panels),
        "resolve": {"scale": {"color": "independent", "strokeDash": "independent"}},
    }
    caption = "The best score so far, in the first repeat of the random split. Lower is better."
    return Figure("convergence", "How the searches settled", caption, spec)
