"""Fitting a soft sensor by either recipe, and testing it against the baseline."""

import logging
import math
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from limnos.models.scores import score
from limnos.models.sensor import paper
from limnos.models.sensor.design import CONTEXTS, choose
from limnos.models.sensor.episodes import Episodes, score_episodes
from limnos.models.sensor.inputs import Array, keys, unit_of
from limnos.models.sensor.members import baseline_panel, fit_panel
from limnos.models.sensor.panel import Estimates, Panel
from limnos.models.sensor.problem import Problem
from limnos.models.sensor.results import MODEL, Correlation, Search, SensorResult
from limnos.models.splits import sample
from limnos.optimize import DEGWO, Optimizer

_SHOWN_ROWS = 2000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Trial:
    """A recipe's panel, fitted without the test rows, and how it came about."""

    problem: Problem
    panel: Panel
    parameters: dict[str, float]
    search: Search
    correlations: list[Correlation]
    context: list[str] = field(default_factory=list)
    tree_share: float = 0.0


def train(
    table: pl.DataFrame,
    problem: Problem,
    recipe: str,
    optimizer: Optimizer | None,
    jobs: int | None,
    progress: bool,
) -> tuple[Panel, Problem, SensorResult]:
    """The panel to save, the problem as the recipe posed it, and what the test showed."""
    say = log.info if progress else log.debug
    say("Tuning on %s rows…", f"{len(problem.rows):,}")
    if recipe == "paper":
        screened, validation, correlations = paper.split(problem)
        fitted = paper.fit_panel(screened, validation, optimizer, jobs, progress)
        trial = _Trial(screened, *fitted, correlations)
    else:
        design, search = choose(problem, optimizer, jobs, progress)
        say("Testing…")
        rows = problem.train
        screen = paper.screen(problem.cases.readings[rows], problem.truth[rows], problem.inputs)
        trial = _Trial(
            problem,
            fit_panel(problem, design, rows, jobs),
            design.parameters,
            search,
            [Correlation(c.name, c.r, c.band, kept=True) for c in screen],
            [*CONTEXTS[1 : design.context + 1], *(["the site"] if design.by_site else [])],
            design.tree_share,
        )
    posed = trial.problem
    naive = baseline_panel(posed, np.setdiff1d(posed.rows, posed.test))
    name = MODEL if isinstance(optimizer, DEGWO | None) else f"{type(optimizer).__name__}-SVR"
    result = _result(table, problem, trial, naive, recipe, name, jobs)
    if result.chosen != result.model:
        return baseline_panel(posed, posed.rows), posed, result
    if recipe == "paper":
        return trial.panel, posed, result
    say("Refitting on all rows…")
    return fit_panel(problem, design, problem.rows, jobs), posed, result


def _result(
    table: pl.DataFrame,
    offered: Problem,
    trial: _Trial,
    naive: Panel,
    recipe: str,
    name: str,
    jobs: int | None,
) -> SensorResult:
    problem, test = trial.problem, trial.problem.test
    truth, cases = problem.truth[test], problem.cases
    own, plain = (panel.estimate(cases, test, jobs) for panel in (trial.panel, naive))
    scores, baseline_scores = score(truth, own.value), score(truth, plain.value)
    timed = (cases.hours[problem.train] > 0).any()
    baseline = "mean daily curve" if timed else "training mean"
    won = scores.mse <= baseline_scores.mse or recipe == "paper"
    saved = own if won else plain
    inside = np.where(
        np.isnan(saved.value), np.nan, (saved.lower <= truth) & (truth <= saved.upper)
    )
    low = truth < (problem.low or -np.inf)
    columns = {"estimate": own.value, "lower": own.lower, "upper": own.upper}
    tested = (
        table[test]
        .select(keys(table))
        .with_columns(observed=truth, **columns, baseline=plain.value, status=own.status)
        .fill_nan(None)
    )
    shown = sample(problem.train, _SHOWN_ROWS, problem.seed)
    training = dict(zip(offered.inputs, offered.cases.readings[shown].T, strict=True))
    return SensorResult(
        target=problem.target,
        unit=unit_of(problem.target),
        recipe=recipe,
        inputs=problem.inputs,
        context=trial.context,
        chosen=name if won else baseline,
        model=name,
        baseline=baseline,
        scores=scores,
        baseline_scores=baseline_scores,
        coverage=_share(inside),
        low=problem.low,
        low_rows=int(low.sum()),
        coverage_low=_share(inside[low]),
        episodes=_episodes(problem, saved),
        split=problem.rule,
        test_start=tested.select(pl.min("time")).item() if problem.rule == "time" else None,
        rows=len(offered.rows),
        left_out=table.height - len(offered.rows),
        sites=len(problem.sites(problem.rows)),
        parameters=trial.parameters,
        tree_share=trial.tree_share,
        search=trial.search,
        correlations=trial.correlations,
        seed=problem.seed,
        test=tested.sort(keys(table)[:2], maintain_order=True),
        training=pl.DataFrame({**training, problem.target: problem.truth[shown]}, nan_to_null=True),
    )


def _share(flags: Array) -> float:
    known = flags[np.isfinite(flags)]
    return float(known.mean()) if len(known) else math.nan


def _episodes(problem: Problem, saved: Estimates) -> Episodes | None:
    if problem.low is None or problem.rule != "time":
        return None
    order, clock = problem.cases.timeline(problem.test)
    warned = saved.lower[np.searchsorted(problem.test, order)] < problem.low
    return score_episodes(clock, problem.truth[order] < problem.low, warned)
