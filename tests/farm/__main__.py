"""Run simulated farms on all cores, or repeat some seeds."""

import argparse
import multiprocessing
import os
import sys
from collections import Counter
from functools import partial
from itertools import count
from pathlib import Path

# Each core has a farm of its own, and a database in memory need not wait for a disk.
os.environ.setdefault("POLARS_MAX_THREADS", "1")
if Path("/dev/shm").is_dir():
    os.environ.setdefault("TMPDIR", "/dev/shm")

from .world import PONDS, nights_of, run_seed


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.farm", description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", help="by default, as many as --pond-nights")
    parser.add_argument("--pond-nights", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--all", action="store_true", help="tell every breach, not only the first")
    parser.add_argument("--story", type=int, default=8, help="how far back a story goes")
    options = parser.parse_args()
    seeds, following = options.seeds, count(options.first)
    wanted = 0 if seeds else options.pond_nights
    while PONDS * sum(map(nights_of, seeds)) < wanted:
        seeds.append(next(following))

    say = partial(print, flush=True)
    failed, kinds, seconds = [], Counter(), 0.0
    with multiprocessing.get_context("spawn").Pool(min(options.jobs, len(seeds))) as pool:
        for seed, breaches, took in pool.imap(partial(run_seed, story_length=options.story), seeds):
            seconds += took
            failed += [seed] if breaches else []
            kinds.update(breach.kind for breach in breaches)
            for breach in breaches if options.all else breaches[:1]:
                say(f"Seed {seed}: {breach}")
    for kind, number in kinds.most_common():
        say(f"{number:6}  {kind}")
    total = PONDS * sum(map(nights_of, seeds))
    passed = total - PONDS * sum(map(nights_of, failed))
    say(f"{passed:,} of {total:,} simulated pond-nights passed, at {seconds / total:.2f} s each.")
    if failed:
        say("Failing seeds:", *failed, "\nRepeat one with: python -m tests.farm SEED --all")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
