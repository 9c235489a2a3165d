"""When to wake someone. Nothing here reads a clock, a database or a network.

`pond` folds readings into what is known, `findings` says what is wrong with that, and `lifecycle`
turns findings into alerts and says who is told.
"""
