"""Class limits learned from labels, for a scheme in which the worst input sets the class.

Under such a scheme the rows of class k or better fill a box: every input is at most its limit.
Each box is fitted by moving one side at a time to where it sorts the most rows correctly.
"""

import numpy as np

from limnos.models.grade.bands import Classes, Floats, Mask

_COST = 1.5
"""A limit must put this many rows right, so that one stray label does not earn one."""
_MOST_PASSES = 8


def learn_limits(badness: Floats, y: Classes) -> Floats:
    """(classes − 1, inputs): the upper limits of each class but the last; infinite if none.

    `badness` is (rows, inputs), larger being worse. NaN is within every limit.
    """
    values = np.where(np.isnan(badness), -np.inf, badness)
    order = np.argsort(values, axis=0)
    boxes = []
    for grade in np.unique(y)[:-1]:
        inside = y <= grade
        starts = (np.full(values.shape[1], np.inf), values[inside].max(axis=0))
        fitted = [_fit_box(values, order, inside, start) for start in starts]
        boxes.append(max(fitted, key=lambda box: _merit(values, inside, box)))
    return np.array(boxes).reshape(-1, values.shape[1])


def boxes_left(badness: Floats, limits: Floats) -> Classes:
    """How many classes' limits each row exceeds."""
    return np.asarray(np.sum([(badness > box).any(axis=1) for box in limits], axis=0), int)


def _merit(values: Floats, inside: Mask, box: Floats) -> float:
    return float(((values <= box).all(axis=1) == inside).sum() - _COST * np.isfinite(box).sum())


def _fit_box(values: Floats, order: Classes, inside: Mask, box: Floats) -> Floats:
    over = values > box
    failures = over.sum(axis=1)
    for _ in range(_MOST_PASSES):
        before = box.copy()
        for column, ascending in enumerate(order.T):
            failures -= over[:, column]
            undecided = ascending[failures[ascending] == 0]
            box[column] = _best_cut(values[undecided, column], inside[undecided])
            over[:, column] = values[:, column] > box[column]
            failures += over[:, column]
        if np.array_equal(box, before):
            break
    return box


def _best_cut(ascending: Floats, inside: Mask) -> float:
    """The midpoint between two neighbours above which rows are best called outside."""
    gain = np.cumsum(np.where(inside, -1, 1)[::-1])[::-1][1:]
    gain[(ascending[:-1] == ascending[1:]) | np.isinf(ascending[:-1])] = 0
    if not len(gain) or gain.max() < _COST:
        return np.inf
    below = gain.argmax()
    return float(ascending[below] + ascending[below + 1]) / 2
