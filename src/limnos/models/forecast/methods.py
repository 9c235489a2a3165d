"""The ways to forecast: ridge regression corrected by an SVR, and the baselines it must beat.

Each gives the oxygen at every hour ahead (the path) and the lowest until then, on the `root` scale.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from limnos.models.forecast.features import Past, ahead
from limnos.models.intervals import Array
from limnos.models.model_file import State
from limnos.svm import Expansion

SVR_NAME = "SVR"
NAIVE = ("persistence", "same time yesterday", "mean daily curve")
BASELINES = (*NAIVE, "usual day from now")

_FURTHEST = 5.0  # standard deviations; a wild input then cannot drag the forecast without bound
_LASTING, _FADING_HOURS = 0.15, 4
_DAILY_WEIGHT = 0.25
_CLOCK_WEIGHT = 0.7


@dataclass(frozen=True)
class Guess:
    """Two (starts, hours) arrays."""

    path: Array
    lowest: Array


def running_minimum(past: Past, path: Array) -> Array:
    """The lowest point of a path so far, its start included."""
    return np.minimum(np.minimum.accumulate(path, axis=1), past.now)


def anchor(past: Past, hours: int) -> Array:
    """A usual day, plus the present departure from it, fading.

    The models learn only what this misses, so with little to learn from they fall back on it.
    """
    usual = past.usual()
    fading = _LASTING + (1 - _LASTING) * np.exp(-np.arange(1, hours + 1) / _FADING_HOURS)
    return np.asarray(ahead(usual, hours) + (past.now - usual[:, -1:]) * fading)


@dataclass(frozen=True)
class Baseline:
    """One of `BASELINES`. The minimum of "same time yesterday" is last night's."""

    name: str
    hours: int

    def guess(self, past: Past, jobs: int | None = None) -> Guess:
        held = np.broadcast_to(past.now, past.day.shape)
        paths = [ahead(trace, self.hours) for trace in (held, past.day, past.curve)]
        path = [*paths, anchor(past, self.hours)][BASELINES.index(self.name)]
        return Guess(path, running_minimum(past, path))


@dataclass(frozen=True)
class Standard:
    """Puts each column in standard deviations from its training mean."""

    mean: Array
    spread: Array

    @classmethod
    def of(cls, values: Array) -> Self:
        spread = values.std(axis=0)
        return cls(values.mean(axis=0), np.where(spread > 1e-9, spread, np.inf))

    def __call__(self, values: Array) -> Array:
        return np.clip((values - self.mean) / self.spread, -_FURTHEST, _FURTHEST)


def harmonics(hours: Array, count: int) -> Array:
    """Sines and cosines of the time of day, at 1 to `count` cycles a day."""
    angles = np.outer(hours, np.arange(1, count + 1)) * (np.pi / 12)
    return np.hstack([np.sin(angles), np.cos(angles)])


@dataclass(frozen=True)
class Terms:
    """The ridge model's inputs. Each also enters times the clock, so its weight follows the day."""

    usual_warming: Array
    """Coefficients of the daily cycle of `Past.warming`, which stands in for a missing probe."""
    standard: Standard

    @classmethod
    def of(cls, past: Past) -> Self:
        known = np.isfinite(past.warming).all(axis=1)
        if known.mean() < 0.5:
            # Too little to learn from: with no spread, `Standard` zeroes these columns.
            usual: Array = np.zeros((4, past.warming.shape[1]))
            inputs = np.hstack([_oxygen(past), np.zeros_like(past.warming)])
            return cls(usual, Standard.of(inputs))
        usual = np.asarray(np.linalg.lstsq(harmonics(past.hours[known], 2), past.warming[known])[0])
        return cls(usual, Standard.of(_inputs(past, usual)))

    def inputs(self, past: Past) -> Array:
        return self.standard(_inputs(past, self.usual_warming))

    def __call__(self, past: Past) -> Array:
        inputs = self.inputs(past)
        daily = _DAILY_WEIGHT * harmonics(past.hours, 2)
        crossed = [inputs * cycle[:, None] for cycle in daily.T]
        return np.hstack([np.ones_like(past.now), harmonics(past.hours, 4), inputs, *crossed])


def _inputs(past: Past, usual_warming: Array) -> Array:
    usual = harmonics(past.hours, 2) @ usual_warming
    warming = np.where(np.isnan(past.warming), usual, past.warming)
    return np.hstack([_oxygen(past), warming])


def _oxygen(past: Past) -> Array:
    """A jump either way is partly noise: more so at high oxygen, and where the trace is rough."""
    recent, troughs = past.recent(), past.troughs()
    changes, expected = recent[:, 1:5], anchor(past, 3)[:, ::2] - past.now
    ranked = np.sort(np.column_stack([changes, np.zeros(len(changes))]))[:, ::2]
    bends = [np.abs(changes), past.now * changes, past.now**2, ranked]
    doubted = troughs[:, 2:3] * np.hstack([changes, expected[:, :1]])
    return np.hstack([recent, *bends, expected, doubted, past.shape(), troughs])


@dataclass(frozen=True)
class Ridge:
    """The difference from the `anchor` at each hour ahead, linear in `Terms`."""

    terms: Terms
    weights: Array

    def guess(self, past: Past) -> Guess:
        path = anchor(past, self.weights.shape[1]) + self.terms(past) @ self.weights
        return Guess(path, running_minimum(past, path))

    def outline(self, past: Past, guess: Guess) -> Array:
        """The few inputs of the SVR: the present, and the gist of this model's own `guess`."""
        path, lowest = guess.path, guess.lowest
        last = path.shape[1] - 1
        return np.column_stack(
            [
                past.recent()[:, [0, 1, 4, 5]],
                path[:, [0, 2]] - past.now,
                path[:, np.minimum([5, 11, 17], last)],
                lowest[:, min(11, last)],
                path[:, :24].max(axis=1),
                past.troughs(),
                self.terms.inputs(past)[:, -2:],
            ]
        )


def kernel_inputs(standardised: Array, hours: Array) -> Array:
    """Weigh the outline and the clock so that distances are near 1, whatever the farm."""
    return np.hstack(
        [standardised / np.sqrt(standardised.shape[1]), _CLOCK_WEIGHT * harmonics(hours, 1)]
    )


@dataclass(frozen=True)
class Corrected:
    """A ridge forecast, and an SVR that learns its errors at each hour: the path's, then the low's.

    Far from the training data the SVR fades out, and the ridge forecast remains.
    """

    ridge: Ridge
    standard: Standard
    svr: Expansion

    @property
    def name(self) -> str:
        return SVR_NAME

    @property
    def hours(self) -> int:
        return int(self.ridge.weights.shape[1])

    def guess(self, past: Past, jobs: int | None = None) -> Guess:
        first = self.ridge.guess(past)
        inputs = kernel_inputs(self.standard(self.ridge.outline(past, first)), past.hours)
        of_path, of_lowest = np.hsplit(self.svr.evaluate(inputs, jobs), 2)
        path = first.path + of_path
        return Guess(path, running_minimum(past, np.minimum(first.lowest + of_lowest, path)))


Method = Baseline | Corrected


def restore(state: State) -> Method:
    """The method that a model file holds."""
    if "ridge" not in state:
        return Baseline(**state)
    ridge = state["ridge"]
    terms = Terms(ridge["terms"]["usual_warming"], Standard(**ridge["terms"]["standard"]))
    return Corrected(
        Ridge(terms, ridge["weights"]), Standard(**state["standard"]), Expansion(**state["svr"])
    )
