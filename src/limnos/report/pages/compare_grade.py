"""The report of ``limnos compare grade``: the grading paper's Figures 4 to 10."""

import polars as pl

from limnos.report.classes import pareto_fronts, true_and_predicted
from limnos.report.document import Figure, Page, Table, notes, ranked, shown, spread
from limnos.report.searches import curves
from limnos.report.specs import grid, key, label, layer, logarithmic, number, panel, share
from limnos.report.theme import SHAPES, Spec
from limnos.results import counted
from limnos.studies.grade_result import RULE, GradeComparison

_HEADLINED = ("CPSO-SVM", "PSO-SVM", RULE)


def page(result: GradeComparison) -> Page:
    labels = dict(enumerate(result.labels, 1))
    seconds = [row.seconds for row in result.by_size if row.rows_kept and row.seconds > 0] or [1.0]
    accuracies = [
        _against_size(result, measure, share("value", "Graded right"), title, 300)
        for measure, title in (("accuracy", "Real rows"), ("accuracy_generated", "Generated rows"))
    ]
    costs = [
        _against_size(
            result,
            "seconds",
            logarithmic("value", "Seconds, log scale", min(seconds) / 1.5, max(seconds) * 1.5),
            "Time to tune and fit",
            300,
        ),
        _against_size(
            result, "rows_kept", number("value", "Rows", zero=True), "Training rows kept", 300
        ),
    ]
    return Page(
        "Graders compared",
        f"{result.rows:,} of {result.available_rows:,} real rows, made up to each size with "
        f"generated "
        f"ones; {counted(result.iterations, 'iteration')}; {counted(result.repeats, 'run')}; seed "
        f"{result.seed}. Inputs: {', '.join(map(label, result.inputs))}.",
        {
            f"of real rows right: {row.name}": shown(row.accuracy, ".1%")
            for row in result.models
            if row.best or row.name in _HEADLINED
        },
        notes(result.notes),
        [
            Figure(
                "accuracy",
                "Accuracy against size",
                f"Means over the repeats. Real rows: {result.tested_on}. Generated rows are the "
                "paper's made-up ones, and say nothing about real water.",
                {**grid(accuracies, 2), "resolve": {"scale": {"y": "shared"}}},
            ),
            Figure("time", "Cost against size", "Means over the repeats.", grid(costs, 2)),
            _table(result),
            _test_rows(result, labels),
            pareto_fronts(result.training, result.inputs, labels),
            _convergence(result),
        ],
    )


def _against_size(result: GradeComparison, measure: str, y: Spec, title: str, width: int) -> Spec:
    names = [row.name for row in result.models]
    frame = pl.DataFrame(
        [(row.name, row.training_rows, float(getattr(row, measure))) for row in result.by_size],
        ["model", "rows", "value"],
        orient="row",
    )
    if measure in ("seconds", "rows_kept"):
        learned = [row.name for row in result.models if row.rows_kept]
        frame = frame.filter(pl.col("model").is_in(learned), pl.col("value") > 0)
    sizes = frame["rows"].unique().sort().to_list()
    at = {
        "x": number("rows", "Training rows", axis={"values": sizes}, padding=14, nice=False),
        "y": y,
        "color": key("model", names),
    }
    dot = {"type": "point", "size": 60, "opacity": 1}
    return panel(
        layer(None, "line", **at),
        layer(None, dot, shape=key("model", names, SHAPES), **at),
        frame=frame,
        title=title,
        width=width,
    )


def _table(result: GradeComparison) -> Table:
    return Table(
        "Every model at every size",
        [
            "Model",
            "Training rows",
            "Real rows",
            "The paper's 150",
            "Its 50 real",
            "Its 100 generated",
            "All other real",
            "Seconds",
            "Rows kept",
        ],
        [
            [
                ranked(row.name, row.best, row.within_noise),
                f"{row.training_rows:,}",
                spread(100 * row.accuracy, 100 * row.accuracy_sd, ".1f"),
                shown(100 * row.accuracy_paper, ".1f"),
                shown(100 * row.accuracy_real, ".1f"),
                shown(100 * row.accuracy_generated, ".1f"),
                shown(100 * row.accuracy_remaining, ".1f"),
                shown(row.seconds, ".2f"),
                shown(row.rows_kept, ",.0f"),
            ]
            for row in result.by_size
        ],
        "Percent graded right in each set of test rows. ★ is the best learned model at its size; "
        "☆ is within the noise of it.",
    )


def _test_rows(result: GradeComparison, labels: dict[int, str]) -> Figure:
    panels = []
    for (model,), rows in result.predictions.group_by("model", maintain_order=True):
        right = (rows["grade"] == rows["grade_estimate"]).sum()
        real = rows.filter(~pl.col("generated"))
        really = (real["grade"] == real["grade_estimate"]).sum()
        title = f"{model}: {right} of {rows.height} right, {really} of the {real.height} real"
        panels.append(true_and_predicted(rows, labels, title))
    caption = (
        f"The paper's test of real and generated rows, from {result.shown_size:,} training rows, "
        "in the first repeat."
    )
    return Figure("true-and-predicted", "True and predicted class", caption, grid(panels))


def _convergence(result: GradeComparison) -> Figure | None:
    if result.convergence.is_empty():
        return None
    frame = result.convergence.select(name="model", step="iteration", score="accuracy")
    return Figure(
        "convergence",
        "How the searches settled",
        f"The best score so far, from {result.shown_size:,} training rows, in the first repeat.",
        curves(frame, "Iteration", "Cross-validated accuracy"),
    )
