"""Python threads over compiled code that has released the GIL.

Numba's own parallel layers break under ``fork`` and concurrent callers; a pool that lives for one
call does not.
"""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from limnos.svm.kernel import Integers

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@functools.cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """None and −1 are all cores, −2 all but one, and so on."""
    if n_jobs is None or n_jobs < 0:
        return max(_cores() + 1 + (n_jobs or -1), 1)
    if n_jobs == 0:
        raise ValueError("n_jobs must be a number of threads, or None or -1 for all cores; got 0.")
    return n_jobs


def in_threads(
    work: Callable[[Item], Outcome],
    items: Sequence[Item],
    n_jobs: int | None,
    stop: Integers | None = None,
) -> list[Outcome]:
    """``work(item)`` for each item, in order. An error or Ctrl-C drops the items not yet begun.

    It also sets ``stop[0]``, for long work to watch.
    """
    if len(items) < 2 or thread_count(n_jobs) == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(thread_count(n_jobs)) as pool:
        try:
            return list(pool.map(work, items))
        except BaseException:
            if stop is not None:
                stop[0] = 1
            raise
