"""The phrases and table cells that both comparisons print."""

import math
from collections.abc import Sequence

MARKS = "* the best; = within the noise of the best."


def mark(best: bool, within_noise: bool | None) -> str:
    return "*" if best else "=" if within_noise else ""


def spread(mean: float, deviation: float, form: str) -> str:
    """A mean, with its standard deviation if there is one."""
    if math.isnan(mean):
        return "-"
    return f"{mean:{form}}" + ("" if math.isnan(deviation) else f" ±{deviation:{form}}")


def rivals(names: Sequence[str], others: int) -> str:
    """A sentence on the `names` that are within the noise of the best, out of `others`."""
    if not others:
        return ""
    if not names:
        return " Its lead is beyond the noise."
    if len(names) > 3:
        return f" Of the other {others} models, {len(names)} are within the noise of it."
    return f" Within the noise of it: {', '.join(names)}."


def repeated(count: int) -> str:
    return "one run" if count == 1 else f"mean ± SD of {count} runs"
