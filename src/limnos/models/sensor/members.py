"""Fitting and calibrating a panel: the chosen design, its stand-ins, and the baseline."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from limnos.models.intervals import Band
from limnos.models.sensor.design import Design, cross_validate
from limnos.models.sensor.estimators import DailyCurve
from limnos.models.sensor.inputs import probes
from limnos.models.sensor.panel import Member, Panel
from limnos.models.sensor.problem import Problem
from limnos.models.sensor.scaling import Array
from limnos.models.splits import Rows, sample
from limnos.svm.threads import in_threads

_MAIN_ROWS = 12_000
_STAND_IN_ROWS = 3000
_CALIBRATION_ROWS = 6000


def fit_panel(problem: Problem, design: Design, rows: Rows, jobs: int | None) -> Panel:
    """The default recipe's panel, learned from `rows`."""
    main, _ = _fit(problem, design, rows, _MAIN_ROWS, jobs)
    first = [main]
    if design.by_site:
        anywhere = replace(design, by_site=False)
        first.append(_fit(problem, anywhere, rows, _MAIN_ROWS, jobs, new_sites=True)[0])

    def fit_stand_in(stand_in: Design) -> tuple[Member, float]:
        return _fit(problem, stand_in, rows, _STAND_IN_ROWS, 1)

    stand_ins = in_threads(fit_stand_in, list(_stand_ins(problem, design)), jobs)
    # A stand-in that loses to the baseline comes after it, and after the last one serves no row.
    curves = baselines(problem, rows)
    ranked = sorted([*stand_ins, *curves[:-1]], key=lambda pair: pair[1])
    others = [member for member, error in ranked if error < curves[-1][1]] + [curves[-1][0]]
    members = [_no_narrower(member, main) for member in first + others]
    return Panel.of(members, problem.cases, rows, problem.floor)


def baseline_panel(problem: Problem, rows: Rows) -> Panel:
    """A panel of the mean daily curve alone."""
    members = [member for member, _ in baselines(problem, rows)]
    return Panel.of(members, problem.cases, rows, problem.floor)


def baselines(problem: Problem, rows: Rows) -> list[tuple[Member, float]]:
    """Each site's curve, if it does better, then the curve of all; each with its validation MSE."""

    def fit(sites: list[str]) -> tuple[Member, float]:
        estimates = np.empty(len(rows))
        for train, test in problem.folds(rows):
            curve = DailyCurve.fit(problem.cases, problem.truth, rows[train], sites)
            estimates[test] = curve.estimate(problem.cases, rows[test])
        band, error = calibrate(problem, rows, estimates)
        return Member(DailyCurve.fit(problem.cases, problem.truth, rows, sites), band), error

    pooled, sites = fit([]), problem.sites(rows)
    if len(sites) > 1 and (own := fit(sites))[1] < pooled[1]:
        return [own, pooled]
    return [pooled]


def calibrate(problem: Problem, rows: Rows, estimates: Array) -> tuple[Band, float]:
    """The interval and the MSE of `estimates`, from fits that did not see `rows`."""
    truth = problem.truth[rows]
    band = Band.fit(truth, estimates, problem.cases.hours[rows], low=problem.low)
    return band, float(np.mean((estimates - truth) ** 2))


def _stand_ins(problem: Problem, design: Design) -> Iterator[Design]:
    """Designs for rows with no history, with no time, with a failed probe, or with several."""
    subsets = [
        design.inputs,
        *([n for n in design.inputs if n not in p] for p in probes(design.inputs)),
    ]
    for inputs in filter(None, subsets):
        for context in sorted({0, min(1, design.context), design.context}):
            if (inputs, context) != (design.inputs, design.context):
                yield replace(design, inputs=inputs, context=context, by_site=False, tree_share=0.0)


def _fit(
    problem: Problem,
    design: Design,
    rows: Rows,
    limit: int,
    jobs: int | None,
    *,
    new_sites: bool = False,
) -> tuple[Member, float]:
    usable = problem.cases.having(design.features(problem), rows)
    checked = sample(usable, min(limit, _CALIBRATION_ROWS), problem.seed)
    estimates = cross_validate(problem, design, checked, jobs, new_sites=new_sites)
    band, error = calibrate(problem, checked, estimates)
    learned = sample(usable, limit, problem.seed)
    return Member(design.fit(problem, learned, design.sites(problem, learned), jobs), band), error


def _no_narrower(member: Member, main: Member) -> Member:
    """Less to go on never narrows an interval, whatever the luck of validation."""
    own, least = member.band, main.band
    sides = np.maximum(own.below, least.below), np.maximum(own.above, least.above)
    return replace(member, band=Band(*sides, max(own.low, least.low), max(own.dip, least.dip)))
