"""What a report is made of. Each kind of result has a module in ``pages`` that builds a `Page`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from limnos.report.theme import Spec


class Tone(IntEnum):
    """How a remark should strike the reader. A page takes the gravest of its remarks'."""

    NOTE = 0
    GOOD = 1
    CAUTION = 2
    BAD = 3


@dataclass(frozen=True)
class Remark:
    """One thing to know before relying on the result: a short claim, then its evidence."""

    tone: Tone
    claim: str
    evidence: str = ""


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
    """`facts` are the few figures shown large, by what they are. A None in a list is skipped."""

    title: str
    about: str
    facts: dict[str, str]
    remarks: Sequence[Remark | None]
    blocks: Sequence[Figure | Table | None]

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]

    @property
    def tone(self) -> Tone:
        return max((remark.tone for remark in self.remarks if remark), default=Tone.NOTE)


def particulars(title: str, entries: dict[str, str]) -> Table:
    """Names and their values, without those that have none."""
    return Table(title, (), [entry for entry in entries.items() if entry[1]], left=2)


def notes(lines: Sequence[str]) -> list[Remark]:
    return [Remark(Tone.NOTE, "", line) for line in lines]


def shown(value: float | None, form: str = "") -> str:
    """A number as text, by default to three figures, or a dash if there is none."""
    if value is None or not math.isfinite(value):
        return "–"
    return format(value, form or (",.0f" if abs(value) >= 99.95 else "#.3g")).replace("-", "−")


def spread(mean: float, deviation: float, form: str) -> str:
    """A mean, with its standard deviation if there is one."""
    return shown(mean, form) + ("" if math.isnan(deviation) else f" ± {shown(deviation, form)}")


def ranked(name: str, best: bool, within_noise: bool | None) -> str:
    return name + ("\u00a0★" if best else "\u00a0☆" if within_noise else "")


def sentence_case(text: str) -> str:
    """With a capital, unless that would spoil a name such as pH."""
    return text if text[1:2].isupper() else text[:1].upper() + text[1:]


def some_of(count: int, total: int, which: str) -> str:
    """A sentence that says which sites a figure shows, if not all."""
    return f" Of {total:,} sites, these are the {count} {which}." if count < total else ""
