"""The course of a fit: tune on the earlier readings, test on the latest, then learn from all."""

from datetime import datetime, timedelta

import numpy as np

from limnos.errors import LimnosError
from limnos.models import splits
from limnos.models.forecast import learning, scoring
from limnos.models.forecast.features import Past, root, unroot
from limnos.models.forecast.issuing import SPARE_HOURS, Issuer, from_origin
from limnos.models.forecast.learning import Cases, Effort
from limnos.models.forecast.methods import BASELINES, NAIVE, SVR_NAME, Baseline, Guess, Method
from limnos.models.forecast.results import ForecastResult
from limnos.models.forecast.series import DAY, HOUR, Moments, Seconds, Series
from limnos.models.forecast.uncertainty import Uncertainty, error_scale, typical_errors
from limnos.models.intervals import FEWEST, Array
from limnos.models.scores import score
from limnos.models.status import TrainingRange

_STEP = HOUR // 2
_MOST_CASES = 40_000
_STRETCH = 14 * DAY
_FOLDS = 4
_TEST_SHARE = 0.2


def train(
    series: Series, horizon: int, threshold: float, effort: Effort
) -> tuple[Issuer, ForecastResult]:
    """The model to save, and the scores of its twin that had not seen the latest readings."""
    hours = horizon + SPARE_HOURS
    ticks = _sampled(series.ticks(_STEP), effort.seed)
    cases = _cases(series, ticks, hours)
    times = series.utc[series.readings.row[cases.starts]]
    cut = _cut(series, cases, times, horizon)

    early = np.flatnonzero(times < cut)
    training = _until(cases[early], cut - times[early])
    folds = splits.time_blocks(times[early], _FOLDS, gap=hours * HOUR)
    tuned, held_out = learning.tune(training, folds, effort)
    rivals: list[Method] = [Baseline(name, hours) for name in BASELINES]
    rivals.append(learning.fit(training, tuned, effort))

    tick_times = series.utc[ticks.row] + ticks.clock - series.rows.clock[ticks.row]
    origins = ticks[(tick_times >= cut) & (ticks.wall % HOUR == 0)]
    truth = series.path(origins.clock, horizon)
    paths = _paths(series, origins, rivals, effort.jobs)
    overall = {name: score(truth, path).rmse for name, path in paths.items()}
    # The model's own anchor competes only to replace a model that has lost to a naive rule.
    if overall[SVR_NAME] < min(overall[name] for name in NAIVE):
        rivals = [method for method in rivals if method.name in (SVR_NAME, *NAIVE)]
    chosen = min(rivals, key=lambda method: round(overall[method.name], 6))

    if isinstance(chosen, Baseline):
        held_out = chosen.guess(training.past)
    tested = _calibrated(series, chosen, training, held_out, threshold)
    forecasts = tested.issue(series, origins, threshold, effort.jobs)
    nights = scoring.night_table(series, forecasts)
    names = (SVR_NAME, *(method.name for method in rivals[:-1]))
    result = ForecastResult(
        chosen=chosen.name,
        sites=len(np.unique(series.readings.site)),
        readings=len(series.readings),
        left_out=series.left_out,
        horizon=horizon,
        threshold=threshold,
        test_start=datetime(1970, 1, 1) + timedelta(seconds=int(origins.wall.min())),
        rmse=overall[chosen.name],
        errors={
            name: [score(*pair).rmse for pair in zip(truth.T, paths[name].T, strict=True)]
            for name in names
        },
        overall={name: overall[name] for name in names},
        coverage=scoring.coverage(forecasts, truth),
        coverage_low=scoring.coverage(forecasts, truth, threshold),
        nights=scoring.night_scores(nights, threshold),
        episodes=scoring.episode_score(series, forecasts, threshold),
        parameters={**tuned.svr, "ridge_penalty": tuned.penalty},
        history=tuned.history,
        replay=forecasts.table(series, do=truth, do_lowest=series.lowest(origins.clock, horizon)),
        night_table=nights,
    )

    # The test's errors join the folds' to calibrate the model that is saved.
    guess = chosen.guess(cases.past, effort.jobs)
    guess.path[early], guess.lowest[early] = held_out.path, held_out.lowest
    final = chosen if isinstance(chosen, Baseline) else learning.fit(cases, tuned, effort)
    return _calibrated(series, final, cases, guess, threshold), result


def _sampled(ticks: Moments, seed: int) -> Moments:
    """Of a long record, an even sample of whole fortnights: recent errors need their neighbours."""
    if len(ticks) <= _MOST_CASES:
        return ticks
    stretches, stretch = np.unique(ticks.clock // _STRETCH, return_inverse=True)
    wanted = len(stretches) * _MOST_CASES // len(ticks)
    return ticks[np.isin(stretch, splits.sample(np.arange(len(stretches)), wanted, seed))]


def _cases(series: Series, ticks: Moments, hours: int) -> Cases:
    starts = np.unique(series.latest(ticks.clock))
    starts = starts[starts >= 0]
    past = Past.at(series, starts)
    starts = starts[past.usable]
    clock = series.readings.clock[starts]
    truth = Guess(root(series.path(clock, hours)), root(series.lowest(clock, hours)))
    return Cases(starts, past[past.usable], truth)


def _cut(series: Series, cases: Cases, times: Seconds, horizon: int) -> int:
    """When the test starts. Both sides of it must have seen outcomes at every hour ahead."""
    seen = np.isfinite(cases.truth.path + cases.truth.lowest)
    whole = times[seen[:, horizon - 1]]
    if len(np.unique(whole)) > 1:
        cut = int(whole[splits.by_time(whole, _TEST_SHARE)[1]].min())
        before = seen & (times[:, None] + HOUR * np.arange(1, seen.shape[1] + 1) < cut)
        clock_hours = np.unique(times[before[:, -1]] // HOUR)
        if before.sum(axis=0).min() >= FEWEST and len(clock_hours) >= 24:
            return cut
    steps = np.diff(series.readings.clock)[np.diff(series.readings.site) == 0]
    if len(steps) and np.median(steps) > 1.5 * HOUR:
        raise LimnosError(
            f"A forecast needs oxygen readings at most an hour apart, and these are typically "
            f"{np.median(steps) / HOUR:.3g} hours apart. Set the logger to read more often."
        )
    days = len(np.unique(series.utc[series.readings.row] // HOUR)) / 24
    raise LimnosError(
        f"Too little history: a {horizon} h forecast needs about {days_needed(horizon)} unbroken "
        f"days of oxygen readings to learn from, and these cover {days:.1f} days. Fit on more, or "
        "on other ponds: a fitted model forecasts any pond that has two days."
    )


def days_needed(horizon: int) -> int:
    """Half a day of history, a day of starts, and outcomes before and after the cut."""
    return int(np.ceil((12 + (24 + horizon + SPARE_HOURS) / (1 - _TEST_SHARE) + horizon) / 24))


def _until(cases: Cases, room: Seconds) -> Cases:
    """Forget the outcomes that come `room` seconds or more after each start."""
    seen = HOUR * np.arange(1, cases.truth.path.shape[1] + 1) < room[:, None]
    path, lowest = (np.where(seen, v, np.nan) for v in (cases.truth.path, cases.truth.lowest))
    return Cases(cases.starts, cases.past, Guess(path, lowest))


def _paths(
    series: Series, origins: Moments, methods: list[Method], jobs: int | None
) -> dict[str, Array]:
    """Each method's forecast in mg/L, all from the same origins."""
    start = series.latest(origins.clock)
    past = Past.at(series, np.maximum(start, 0))
    usable = (start >= 0) & past.usable
    age = np.where(usable, origins.clock - series.readings.clock[start], 0) / HOUR
    return {
        method.name: np.where(
            usable[:, None], from_origin(unroot(method.guess(past, jobs).path), age), np.nan
        )
        for method in methods
    }


def _calibrated(
    series: Series, method: Method, cases: Cases, held_out: Guess, threshold: float
) -> Issuer:
    errors = cases.truth.path - held_out.path
    typical = typical_errors(errors)
    scale = error_scale(series, cases.starts, cases.starts, errors, typical)
    uncertainty = Uncertainty.fit(
        held_out, cases.truth, cases.past.hours, scale, typical, threshold
    )
    return Issuer(method, uncertainty, TrainingRange.of(cases.past.levels))
