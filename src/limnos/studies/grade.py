"""The grading paper's comparison of models (its Table 2 and Figures 4 to 10), on any samples."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from limnos.errors import LimnosError
from limnos.grading.standard import StandardLike, load_standard
from limnos.grading.water_body import LakesLike
from limnos.models.grade.bands import Mask
from limnos.models.grade.fronts import fronts
from limnos.models.grade.labelled import labelled
from limnos.studies.entrants import (
    DEFAULT,
    MOST_ITERATIONS,
    MOST_REPEATS,
    Outcome,
    attempt,
    check_counts,
    chosen,
    seeds,
)
from limnos.studies.grade_models import ENTRANTS, Lesson
from limnos.studies.grade_result import RULE, GradeComparison, GradeRow
from limnos.studies.grade_splits import FEWEST_ROWS, REAL_ROWS, SIZES, Deal, Pool, deal
from limnos.studies.noise import standings
from limnos.studies.parallel import run_all

MOST_ROWS = 50_000

Outcomes = dict[tuple[int, str, int], Outcome]
"""By training rows, model and repeat."""


def compare_grade(
    table: Any,
    *,
    inputs: Sequence[str] | None = None,
    rows: int = REAL_ROWS,
    sizes: Sequence[int] | None = None,
    repeats: int = 5,
    iterations: int = 200,
    models: Sequence[str] | None = None,
    standard: StandardLike = "gb3838",
    water_body: str | None = None,
    lakes: LakesLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: bool = False,
) -> GradeComparison:
    """Train every model on the same rows, at several sizes, and test as the paper does and more.

    Parameters
    ----------
    table : anything that `limnos.read` accepts. Classes are ``reported_grade``, else the rule's.
    inputs : indicators that have class limits. By default the paper's five.
    rows : how many real rows each repeat draws at random. 50 are for the paper's test.
    sizes : the sizes of training set. Generated rows make up what the real ones do not. By default
        470, 870, 1,370 and 1,870, scaled by ``rows / 480``.
    iterations : of the particle swarm, whose population is 10.
    standard, water_body, lakes : as in `limnos.grade`.
    repeats, models, seed, jobs, cluster, progress : as in `compare_oxygen`.
    """
    check_counts(
        {
            "rows": (rows, FEWEST_ROWS, MOST_ROWS),
            "repeats": (repeats, 1, MOST_REPEATS),
            "iterations": (iterations, 1, MOST_ITERATIONS),
        }
    )
    names, sizes, rules = chosen(models, ENTRANTS), _sizes(sizes, rows), load_standard(standard)
    known = labelled(table, standard=rules, water_body=water_body, lakes=lakes)
    pool = Pool.of(known.table, [inputs] if isinstance(inputs, str) else inputs, rules)
    deals = [deal(pool, rows, sizes[-1], each) for each in seeds(seed, repeats)]
    lessons = {(size, r): Lesson.of(each, size) for size in sizes for r, each in enumerate(deals)}
    for lesson in lessons.values():
        if lesson.train.filter(~pl.col("generated"))["label"].n_unique() == 1:
            raise LimnosError(
                f"The real rows drawn for a training set of {len(lesson.train):,} are all of one "
                "class. Draw more with --rows, or add rows of other classes."
            )

    # The largest start first, which leaves no core idle at the end.
    keys = [(size, name, r) for size in sizes[::-1] for name in names for r in range(repeats)]
    fits = [
        partial(attempt, ENTRANTS[name], lessons[size, r], iterations) for size, name, r in keys
    ]
    done = run_all(fits, jobs=jobs, cluster=cluster, progress=progress)
    outcomes = dict(sorted(zip(keys, done, strict=True), key=lambda pair: pair[0][0]))

    by_site = all(each.has_unseen_sites for each in deals)
    judged = [each.unseen if by_site else each.parts["remaining"] for each in deals]
    runs = _runs(deals, judged, outcomes)
    groups = [(d.sites if by_site else d.places)[m] for d, m in zip(deals, judged, strict=True)]
    by_size = []
    for size in sizes:
        wrong = {
            name: [
                (~_right(each, outcomes[size, name, r]))[judged[r]].astype(np.int8)
                for r, each in enumerate(deals)
            ]
            for name in names
            if name != RULE
        }
        by_size += _table(runs.filter(training_rows=size), *standings(wrong, groups))
    shown = sizes[:2][-1]
    return GradeComparison(
        inputs=pool.inputs,
        source=known.source,
        labels=list(rules.labels),
        available_rows=len(pool.table),
        rows=min(rows, len(pool.table)),
        real_test_rows=deals[0].real_tests,
        sizes=sizes,
        repeats=repeats,
        iterations=iterations,
        seed=seed,
        tested_on="real rows of unseen sites" if by_site else "held-out real rows",
        shown_size=shown,
        models=by_size[-len(names) :],
        by_size=by_size,
        notes=[*known.notes, *pool.notes, *_unequal(names, pool)],
        runs=runs,
        predictions=_predictions(deals[0], {name: outcomes[shown, name, 0] for name in names}),
        training=_training(lessons[shown, 0]),
        convergence=_convergence({name: outcomes[shown, name, 0] for name in names}),
    )


def _unequal(names: list[str], pool: Pool) -> list[str]:
    if DEFAULT not in names or pool.named:
        return []
    return [
        f"{DEFAULT} chooses its own inputs, pH included, and sees each against the limits for its "
        "type of water. Name --inputs to hold it to those of the others."
    ]


def _sizes(sizes: Sequence[int] | None, rows: int) -> list[int]:
    if sizes is None:
        sizes = [min(round(size * rows / REAL_ROWS), MOST_ROWS) for size in SIZES]
    if not 1 <= len(sizes) <= 20:
        raise LimnosError(f"Give from 1 to 20 sizes of training set, not {len(sizes)}.")
    for size in sizes:
        check_counts({"Each size": (size, 40, MOST_ROWS)})
    return sorted({int(size) for size in sizes})


def _right(dealt: Deal, outcome: Outcome) -> Mask:
    right: Mask = outcome.estimates == dealt.test["label"].to_numpy()
    return right


def _runs(deals: list[Deal], judged: list[Mask], outcomes: Outcomes) -> pl.DataFrame:
    runs = []
    for (size, name, repeat), outcome in outcomes.items():
        right, parts = _right(deals[repeat], outcome), deals[repeat].parts
        runs.append(
            {
                "model": name,
                "training_rows": size,
                "repeat": repeat + 1,
                "accuracy": right[judged[repeat]].mean(),
                **{f"accuracy_{part}": right[rows].mean() for part, rows in parts.items()},
                "seconds": outcome.seconds,
                "rows_kept": outcome.effort.rows_kept,
                "evaluations": outcome.effort.evaluations,
            }
        )
    return pl.DataFrame(runs)


def _table(runs: pl.DataFrame, best: str | None, close: dict[str, bool]) -> list[GradeRow]:
    means = runs.group_by(name="model", maintain_order=True).agg(
        pl.col("^accuracy.*$", "seconds").mean(),
        pl.col("training_rows", "rows_kept", "evaluations").mean().round().cast(pl.Int64),
        accuracy_sd=pl.col("accuracy").std().fill_null(np.nan),
    )
    return [
        GradeRow(**row, best=row["name"] == best, within_noise=close.get(row["name"]))
        for row in means.iter_rows(named=True)
    ]


def _predictions(dealt: Deal, outcomes: dict[str, Outcome]) -> pl.DataFrame:
    shown = dealt.parts["paper"]
    rows = dealt.test.filter(shown).with_row_index("row", offset=1)
    return pl.concat(
        rows.select(
            pl.lit(name).alias("model"),
            "row",
            "generated",
            grade="label",
            grade_estimate=pl.Series(outcome.estimates[shown], dtype=pl.Int8).replace(0, None),
        )
        for name, outcome in outcomes.items()
    )


def _training(lesson: Lesson) -> pl.DataFrame:
    best, worst = fronts(lesson.positions(lesson.train), lesson.y)
    return lesson.train.select(
        *lesson.pool.inputs, "generated", grade="label", best_front=best, worst_front=worst
    )


def _convergence(outcomes: dict[str, Outcome]) -> pl.DataFrame:
    points = [
        (name, iteration, accuracy)
        for name, outcome in outcomes.items()
        for iteration, accuracy in enumerate(outcome.effort.history)
    ]
    return pl.DataFrame(points, {"model": str, "iteration": int, "accuracy": float}, orient="row")
