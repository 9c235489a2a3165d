"""The peer of `benchmarks.compare`, run in mealpy's own environment: seconds for each model.

Each search flies for a tenth of the paper's 500 iterations, and its time is multiplied by ten.
mealpy has no DE-GWO, so that is a run of GWO and one of DE: the same number of evaluations.
"""

import json
import sys
import time
import warnings

import numpy as np
from mealpy import DE, GA, GWO, PSO, FloatVar
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR

POPULATION, ITERATIONS, SHARE, HIDDEN = 30, 500, 0.1, 10
SEARCHES = {
    "": [],
    "GA-": [GA.BaseGA],
    "PSO-": [PSO.OriginalPSO],
    "GWO-": [GWO.OriginalGWO],
    "DE-GWO-": [GWO.OriginalGWO, DE.OriginalDE],
}

warnings.simplefilter("ignore")
X, y, train, validation = (np.load(sys.argv[1])[key] for key in ("X", "y", "train", "validation"))
known = np.union1d(train, validation)


def svr_error(point):
    model = SVR(C=point[0], gamma=point[1]).fit(X[train], y[train])
    return np.mean((model.predict(X[validation]) - y[validation]) ** 2)


def network_error(weights, X=X[known], y=y[known]):
    """One forward pass, as ours: the swarm chooses only the starting weights."""
    first, second = weights[: -HIDDEN - 1].reshape(-1, HIDDEN), weights[-HIDDEN - 1 :]
    hidden = 1 / (1 + np.exp(-(X @ first[:-1] + first[-1])))
    return np.mean((hidden @ second[:-1] + second[-1] - y) ** 2)


def seconds(searches, error, bounds, final):
    start = time.perf_counter()
    for search in searches:
        problem = {"obj_func": error, "bounds": bounds, "minmax": "min", "log_to": None}
        search(epoch=int(ITERATIONS * SHARE), pop_size=POPULATION).solve(problem, seed=0)
    searched = time.perf_counter()
    final.fit(X[known], y[known])
    return (searched - start) / SHARE + time.perf_counter() - searched


size = (X.shape[1] + 2) * HIDDEN + 1
network = MLPRegressor(hidden_layer_sizes=[HIDDEN], activation="logistic", solver="lbfgs")
kinds = {
    "BPNN": (network_error, FloatVar([-1] * size, [1] * size), network.set_params(max_iter=1000)),
    "SVR": (svr_error, FloatVar([0.01] * 2, [100] * 2), SVR()),
}
times = {
    name + kind: seconds(searches, *parts)
    for kind, parts in kinds.items()
    for name, searches in SEARCHES.items()
}
print(json.dumps(times))
