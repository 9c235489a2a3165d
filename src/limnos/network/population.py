"""The errors of a whole population of untrained networks, in one compiled call.

Single precision is enough to rank candidates. NumPy would spend most of the time in `tanh`.
"""

import numpy as np

from limnos.compiled import compiled
from limnos.network.layers import Array

_HALF = np.float32(0.5)
# The [9/8] Padé approximant of tanh, by falling powers of x², is within 10⁻⁵ if x stops here.
_REACH = np.float32(6.3)
_ABOVE = tuple(map(np.float32, (1, 990, 135_135, 4_729_725, 34_459_425)))
_BELOW = tuple(map(np.float32, (45, 13_860, 945_945, 16_216_200, 34_459_425)))


@compiled
def _logistic(z: np.float32) -> np.float32:
    """(1 + tanh(z / 2)) / 2, with no call or branch, so that a loop over it vectorises."""
    x = min(max(_HALF * z, -_REACH), _REACH)
    above, below = _ABOVE[0], _BELOW[0]
    for power in range(1, len(_ABOVE)):
        above = above * (x * x) + _ABOVE[power]
        below = below * (x * x) + _BELOW[power]
    return np.float32(_HALF + _HALF * x * above / below)


@compiled
def residuals(inner: Array, outer: Array, signals: Array, targets: Array) -> Array:
    """Outputs − targets, (members, outputs, samples), from `Layers.split` of the population."""
    members, hidden, inputs = inner.shape
    outputs, samples = targets.shape
    misses = np.empty((members, outputs, samples), np.float32)
    node = np.empty(samples, np.float32)
    for m in range(members):
        for o in range(outputs):
            bias = np.float32(outer[m, o, hidden])
            for s in range(samples):
                misses[m, o, s] = bias - targets[o, s]
        for h in range(hidden):
            node.fill(0)
            for i in range(inputs):
                weight = np.float32(inner[m, h, i])
                for s in range(samples):
                    node[s] += weight * signals[i, s]
            for s in range(samples):
                node[s] = _logistic(node[s])
            for o in range(outputs):
                weight = np.float32(outer[m, o, h])
                for s in range(samples):
                    misses[m, o, s] += weight * node[s]
    return misses
