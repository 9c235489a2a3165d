"""The solver for problems whose kernel fits in the processor's cache.

SVR and SVC are both: minimise ½βᵀKβ − yᵀβ + ε‖β‖₁ with Σβ = 0 and lower ≤ β ≤ upper. With the
residual r = y − Kβ, raising βᵢ gains rᵢ + upᵢ and lowering it costs rᵢ + downᵢ, where the offsets
are ±ε, or prohibitive at a bound. β is optimal to `tol` when no gain exceeds any cost by that much,
which is LIBSVM's rule. Pairs are chosen by the second-order rule of Fan, Chen and Lin, "Working Set
Selection Using Second Order Information for Training Support Vector Machines".
"""

import math

import numpy as np

from limnos.compiled import compiled
from limnos.svm.kernel import Floats, Integers, add_row, fill_row
from limnos.svm.lanes import LANES, larger, largest, load, spread, store, tag, tagged
from limnos.svm.newton import descend, factor_cost, factor_size

_BARRED = 1e100
# Equal points have no curvature between them; this sends their step to a bound.
_LEAST_CURVATURE = 1e-12
# Up to this many free variables, a last Newton step costs next to nothing and makes β exact.
_POLISHED = 32
_HAIR = 1e-11


def workspace_size(count: int) -> int:
    """The doubles of scratch space that a problem of `count` variables needs."""
    width = count + LANES
    return (count + 4) * width + factor_size(count)


@compiled
def offsets(beta: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """A variable's `up` and `down`."""
    up = -_BARRED if beta >= upper else (epsilon if beta < 0 else -epsilon)
    down = _BARRED if beta <= lower else (-epsilon if beta > 0 else epsilon)
    return up, down


@compiled
def fill_slopes(
    residual: Floats,
    beta: Floats,
    lower: Floats,
    upper: Floats,
    epsilon: float,
    gain: Floats,
    cost: Floats,
) -> None:
    """Write what raising each variable gains, and what lowering it costs."""
    for i in range(len(beta)):
        up, down = offsets(beta[i], lower[i], upper[i], epsilon)
        gain[i], cost[i] = residual[i] + up, residual[i] + down


@compiled
def intercept(
    residual: Floats, beta: Floats, lower: Floats, upper: Floats, epsilon: float
) -> float:
    """The mean slope of the free variables, or with none the middle of the feasible range."""
    gain, cost, slopes, free = -_BARRED, _BARRED, 0.0, 0
    size = 0.0
    for value in beta:
        size = max(size, abs(value))
    for i in range(len(beta)):
        # Rounding can leave the last variable a hair off zero or a bound; it is not free.
        value = beta[i]
        for stop in (0.0, lower[i], upper[i]):
            value = stop if abs(value - stop) < _HAIR * size else value
        up, down = offsets(value, lower[i], upper[i], epsilon)
        gain, cost = max(gain, residual[i] + up), min(cost, residual[i] + down)
        if value != 0 and lower[i] < value < upper[i]:
            slopes, free = slopes + residual[i] + up, free + 1
    return slopes / free if free else (gain + cost) / 2


@compiled
def no_rows(count: int) -> Integers:
    """An index of the kernel rows in a workspace, with none yet.

    It holds where each variable's row begins, or −1; and last, where the next row will go.
    """
    starts = np.full(count + 1, -1)
    starts[count] = 3 * ((count + LANES - 1) // LANES * LANES)
    return starts


@compiled
def keep_row(starts: Integers, variable: int, width: int) -> None:
    """Enter the row last written at ``starts[-1]`` as the variable's."""
    starts[variable] = starts[-1]
    starts[-1] += width


@compiled
def minimise(
    points: Floats,
    packed: Floats,
    residuals: Floats,
    lower: Floats,
    upper: Floats,
    beta: Floats,
    gamma: float,
    epsilon: float,
    tol: float,
    max_steps: int,
    workspace: Floats,
    starts: Integers,
    stop: Integers,
) -> tuple[int, bool]:
    """Improve `beta` in place, and keep `residuals`, which are y − Kβ, in step with it.

    Kernel rows are computed into `workspace` as they are needed, and entered in `starts`. Returns
    the steps taken and whether `tol` was reached. Another thread ends the work early by setting
    ``stop[0]``.
    """
    count, width = len(beta), len(packed) * LANES
    residual, up, down = workspace[:width], workspace[width : 2 * width], workspace[2 * width :]
    rows, factor = workspace, workspace[(4 + count) * width :]
    free, spare = np.empty(count, np.int64), np.empty((4, count))
    slope, value, floor, ceiling = spare[0], spare[1], spare[2], spare[3]
    for i in range(count, width):
        residual[i], up[i], down[i] = 0.0, -_BARRED, _BARRED
    free_count = 0
    for i in range(count):
        residual[i] = residuals[i]
        up[i], down[i] = offsets(beta[i], lower[i], upper[i], epsilon)
        free_count += up[i] == down[i]

    steps, step_cost = 0, 150 + 1.1 * width
    # Newton takes over whenever SMO has spent half of what a factorisation costs. A warm start has
    # nearly the right free set, and is credited with the steps that SMO would need at the least.
    credit = 0.6 * free_count * step_cost
    i, converged, polished = -1, False, False
    while steps < max_steps and not stop[0]:
        if free_count > 1 and 2 * credit >= factor_cost(free_count) + free_count * width / 4:
            size = 0
            for k in range(count):
                if up[k] == down[k]:
                    free[size], slope[size], value[size] = k, residual[k] + up[k], beta[k]
                    floor[size] = 0.0 if beta[k] > 0 and epsilon > 0 else lower[k]
                    ceiling[size] = 0.0 if beta[k] < 0 and epsilon > 0 else upper[k]
                    size += 1
                    if starts[k] < 0:
                        fill_row(packed, points, k, gamma, rows, starts[count])
                        keep_row(starts, k, width)
            descend(rows, starts, free[:size], slope, value, floor, ceiling, factor)
            for place in range(size):
                k = free[place]
                add_row(residual, 0, beta[k] - value[place], rows, starts[k], width)
                beta[k] = value[place]
                up[k], down[k] = offsets(beta[k], lower[k], upper[k], epsilon)
                free_count -= up[k] != down[k]
            credit, i = 0.0, -1
        if i < 0:
            best = spread(-2 * _BARRED)
            for at in range(0, width, LANES):
                best = larger(tagged(load(residual, at) + load(up, at), at), best)
            i = tag(largest(best))
        if starts[i] < 0:
            fill_row(packed, points, i, gamma, rows, starts[count])
            keep_row(starts, i, width)

        gain, row_i = residual[i] + up[i], starts[i]
        best = widest = spread(0.0)
        for at in range(0, width, LANES):
            gap = larger(gain - (load(residual, at) + load(down, at)), spread(0.0))
            curvature = (1 + _LEAST_CURVATURE) - load(rows, row_i + at)
            best = larger(tagged(gap * gap / curvature, at), best)
            widest = larger(gap, widest)
        if largest(widest) < tol:
            if credit > 0 and 1 < free_count <= _POLISHED and not polished:
                credit, polished = math.inf, True
                continue
            converged = True
            break
        j = tag(largest(best))
        if j >= count:  # Only overflow leads here.
            break
        if starts[j] < 0:
            fill_row(packed, points, j, gamma, rows, starts[count])
            keep_row(starts, j, width)

        row_j = starts[j]
        top = 0.0 if beta[i] < 0 and epsilon > 0 else upper[i]
        bottom = 0.0 if beta[j] > 0 and epsilon > 0 else lower[j]
        step = (gain - residual[j] - down[j]) / (2 * ((1 + _LEAST_CURVATURE) - rows[row_i + j]))
        step = min(step, min(top - beta[i], beta[j] - bottom))
        beta[i] = top if step >= top - beta[i] else beta[i] + step
        beta[j] = bottom if step >= beta[j] - bottom else beta[j] - step
        for k in (i, j):
            free_count -= up[k] == down[k]
            up[k], down[k] = offsets(beta[k], lower[k], upper[k], epsilon)
            free_count += up[k] == down[k]
        best = spread(-2 * _BARRED)
        for at in range(0, width, LANES):
            moved = load(residual, at) - step * (load(rows, row_i + at) - load(rows, row_j + at))
            store(residual, at, moved)
            best = larger(tagged(moved + load(up, at), at), best)
        i = min(tag(largest(best)), count - 1)
        steps, credit = steps + 1, credit + step_cost

    for k in range(count):
        residuals[k] = residual[k]
    return steps, converged
