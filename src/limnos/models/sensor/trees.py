"""Boosted trees, the one cheap model that the soft sensor may blend with its SVR.

scikit-learn grows each tree. They are kept as arrays, and so stored and evaluated without it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_TREES = 100
_DEPTH = 7
_RATE = 0.08
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Trees:
    """All the trees' nodes end to end. The estimate is the sum of the values of the leaves."""

    roots: NDArray[np.intp]
    columns: NDArray[np.intp]
    thresholds: Array
    children: NDArray[np.intp]
    """(nodes, 2): where to go if the column is at most the threshold, and if not. Leaves loop."""
    values: Array
    depth: int

    def __post_init__(self) -> None:
        nodes = len(self.values)
        same = len(self.columns) == len(self.thresholds) == len(self.children) == nodes
        if not (same and 0 <= self.children.min() <= self.children.max() < nodes):
            raise ValueError("The trees' arrays do not match.")
        if not 0 <= self.depth <= 64:
            raise ValueError("The trees are too deep.")

    def evaluate(self, X: Array) -> Array:
        """The estimate for each row of `X`."""
        total = np.empty(len(X))
        for start in range(0, len(X), _ROWS_AT_ONCE):
            part = X[start : start + _ROWS_AT_ONCE].astype(np.float32, order="C")
            first = np.arange(len(part))[:, None] * part.shape[1]
            node = np.broadcast_to(self.roots, (len(part), len(self.roots)))
            for _ in range(self.depth):
                over = part.take(first + self.columns.take(node)) > self.thresholds.take(node)
                node = self.children.take(2 * node + over)
            total[start : start + len(part)] = self.values.take(node).sum(axis=1)
        return total


def boost(X: Array, y: Array, seed: int) -> tuple[Trees, Array]:
    """Trees fitted to `y`, which has mean 0; and the share of their gain due to each column.

    Thresholds are drawn at random, which needs no sorting and overfits less.
    """
    from sklearn.tree import ExtraTreeRegressor

    rows = np.asfortranarray(X, np.float32)
    random = np.random.RandomState(seed)
    left = y.copy()
    gain = np.zeros(X.shape[1])
    leaf = int(np.clip(len(y) // 100, 3, 15))
    grown = []
    for _ in range(_TREES):
        tree = ExtraTreeRegressor(
            max_depth=_DEPTH, min_samples_leaf=leaf, max_features=0.5, random_state=random
        ).fit(rows, left, check_input=False)
        step = tree.predict(rows, check_input=False)
        gain += tree.feature_importances_ * (step @ step)
        left -= _RATE * step
        grown.append(tree.tree_)
    roots = np.cumsum([0, *(tree.node_count for tree in grown[:-1])])
    children = np.concatenate([np.c_[t.children_left, t.children_right] for t in grown])
    offsets = np.repeat(roots, [tree.node_count for tree in grown])[:, None]
    trees = Trees(
        roots=roots,
        columns=np.concatenate([np.maximum(tree.feature, 0) for tree in grown]),
        thresholds=np.concatenate([tree.threshold for tree in grown]),
        children=np.where(children < 0, np.arange(len(children))[:, None], children + offsets),
        values=_RATE * np.concatenate([tree.value.ravel() for tree in grown]),
        depth=_DEPTH,
    )
    return trees, gain / (gain.sum() or 1.0)
