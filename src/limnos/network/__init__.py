"""The back-propagation (BP) network that both papers compare against."""

from limnos.network.estimators import BPClassifier, BPRegressor

__all__ = ["BPClassifier", "BPRegressor"]
