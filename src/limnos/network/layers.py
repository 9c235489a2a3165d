"""A network with one logistic hidden layer and a linear output, as a flat vector of weights.

Activations are stored a row a node and a column a sample, so that every loop runs along samples.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]


def with_bias(X: Array) -> Array:
    """Turn (samples, inputs) into (inputs + 1, samples), the last row being ones."""
    signals = np.ones((X.shape[1] + 1, len(X)))
    signals[:-1] = X.T
    return signals


@dataclass(frozen=True)
class Layers:
    """The number of nodes in each layer."""

    inputs: int
    hidden: int
    outputs: int

    @property
    def inner_size(self) -> int:
        return self.hidden * (self.inputs + 1)

    @property
    def size(self) -> int:
        return self.inner_size + self.outputs * (self.hidden + 1)

    def split(self, weights: Array) -> tuple[Array, Array]:
        """The matrices of the hidden and output layers. The last column of each is its bias."""
        batch = weights.shape[:-1]
        return (
            weights[..., : self.inner_size].reshape(*batch, self.hidden, self.inputs + 1),
            weights[..., self.inner_size :].reshape(*batch, self.outputs, self.hidden + 1),
        )

    def random(self, rng: np.random.Generator) -> Array:
        """Starting weights that put each node's steep part inside standardised data."""
        weights = rng.uniform(-0.5, 0.5, self.size)
        inner, _ = self.split(weights)
        inner[:, :-1] *= 4 / np.sqrt(self.inputs)
        inner[:, -1] *= 4
        return weights

    def forward(self, weights: Array, signals: Array) -> tuple[Array, Array]:
        """The hidden activations and the outputs."""
        inner, outer = self.split(weights)
        # logistic(z) = (1 + tanh(z / 2)) / 2, which cannot overflow.
        hidden = (0.5 * inner) @ signals
        np.tanh(hidden, out=hidden)
        hidden += 1
        hidden *= 0.5
        return hidden, outer[:, :-1] @ hidden + outer[:, -1:]

    def gradient(self, weights: Array, signals: Array, hidden: Array, errors: Array) -> Array:
        """Jᵀe, by back-propagation."""
        _, outer = self.split(weights)
        inner = (outer[:, :-1].T @ errors * hidden * (1 - hidden)) @ signals.T
        last = np.column_stack((errors @ hidden.T, errors.sum(axis=1)))
        return np.concatenate((inner.ravel(), last.ravel()))

    def curvature(self, weights: Array, signals: Array, hidden: Array) -> Array:
        """JᵀJ, without forming J.

        The outputs' rows of J differ only by their output weights, so one Gram matrix serves all.
        """
        cut = self.inner_size
        slopes = (hidden * (1 - hidden))[:, None] * signals
        shared = np.concatenate((slopes.reshape(cut, -1), hidden, signals[-1:]))
        gram = shared @ shared.T
        fan_out = np.repeat(self.split(weights)[1][:, :-1], self.inputs + 1, axis=1)
        product = np.zeros((self.size, self.size))
        product[:cut, :cut] = gram[:cut, :cut] * (fan_out.T @ fan_out)
        for output, start in enumerate(range(cut, self.size, self.hidden + 1)):
            own = slice(start, start + self.hidden + 1)
            product[own, own] = gram[cut:, cut:]
            product[own, :cut] = gram[cut:, :cut] * fan_out[output]
        product[:cut, cut:] = product[cut:, :cut].T
        return product
