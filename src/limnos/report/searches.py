"""Figures of a search for a model's settings."""

from collections.abc import Sequence

import polars as pl

from limnos.report.document import Figure
from limnos.report.specs import key, layer, number, panel
from limnos.report.theme import DASHES, Spec


def curves(
    frame: pl.DataFrame, x_title: str, y_title: str, *, title: str | None = None, width: int = 540
) -> Spec:
    """The best ``score`` so far at each ``step``, a line for each ``name``."""
    names = frame["name"].unique(maintain_order=True).to_list()
    score, step = pl.col("score"), pl.col("step")
    # The best score seldom changes, and a stepped line needs only the places where it does.
    corners = frame.filter(
        (score.ne_missing(score.shift()) | (step == step.max())).over("name"), score.is_finite()
    )
    looks = {"color": key("name", names), "strokeDash": key("name", names, DASHES)}
    line = layer(
        corners.select("name", "step", "score"),
        {"type": "line", "interpolate": "step-after", "strokeWidth": 2, "strokeCap": "butt"},
        x=number("step", x_title, nice=False, axis={"tickMinStep": 1, "format": ",d"}),
        y=number("score", y_title, padding=6),
        **(looks if len(names) > 1 else {}),
    )
    return panel(line, title=title, width=width, height=200)


def convergence(history: Sequence[float], measure: str) -> Figure | None:
    """One search's best score after each generation."""
    if len(history) < 2:
        return None
    frame = pl.DataFrame({"score": history}).with_row_index("step").with_columns(name=pl.lit(""))
    return Figure(
        "convergence",
        "How the search settled",
        "The best score so far on rows held out from training. A flat end means that more "
        "searching would gain little.",
        curves(frame, "Generation", measure),
    )
