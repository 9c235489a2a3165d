"""What a report is made of. Each kind of result has a module in ``pages`` that builds a `Page`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from limnos.report.theme import Spec


@dataclass(frozen=True)
class Figure:
    """A chart. `name` is its file's; `caption` says how to read it."""

    name: str
    title: str
    caption: str
    spec: Spec


@dataclass(frozen=True)
class Table:
    """Rows of text. The first `left` columns are words, the rest numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    left: int = 1


@dataclass(frozen=True)
class Page:
    """`facts` are the few figures shown large, each under what it is. A None block is skipped."""

    title: str
    facts: dict[str, str]
    blocks: Sequence[Figure | Table | None]

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]


def shown(value: float | None, form: str = ".3g") -> str:
    """A number as text, or a dash if there is none."""
    return "–" if value is None or not math.isfinite(value) else format(value, form)


def some_of(count: int, total: int, which: str) -> str:
    """A sentence that says which sites a figure shows, if not all."""
    return f" Of {total:,} sites, these are the {count} {which}." if count < total else ""
