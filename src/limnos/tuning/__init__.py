"""Hyperparameter search by swarm, for any scikit-learn estimator."""

from limnos.tuning.search import SwarmSearchCV
from limnos.tuning.space import Integer, Linear

__all__ = ["Integer", "Linear", "SwarmSearchCV"]
