"""A simulated farm that tries the whole service, and a checker that says whether it did right.

The world is `water`, `devices`, `people` and `world`. It reaches the service through `driver`, the
only module that imports Limnos. The checker is `sources`, `ponds`, `checker`, `summaries` and
`storage`. It takes its ideas from the seven rules of the guard, and shares no code with it.

Run ``python -m tests.farm --help`` to repeat a seed.
"""
