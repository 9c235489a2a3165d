"""Timing, and the line that sets a measured figure beside its target."""

import math
import time
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CORES = 2


def timed(work, repeats=1):
    """The shortest wall time of `work()` in seconds, and its last result."""
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def target(name, value, *, at_least=None, at_most=None, unit="", note=""):
    """Print a figure, its target, and whether it is met."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    bounds = [f"{s} {b:g}{unit}" for s, b in (("≥", at_least), ("≤", at_most)) if b is not None]
    verdict = "met   " if met else "MISSED"
    print(f"{verdict} {name}: {value:.4g}{unit} (target {', '.join(bounds)}) {note}", flush=True)
