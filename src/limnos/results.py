"""What every result shares. The terminal summary, the JSON and the report are its three views."""

import dataclasses
import datetime
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol


class Result(Protocol):
    """A frozen dataclass. Its bulky fields (tables, arrays) are ``field(repr=False)``."""

    @property
    def verdict(self) -> str:
        """The outcome in a sentence or two of plain words."""

    def summary(self) -> str:
        """The short text that a command prints."""


def plain(value: Any) -> Any:
    """Turn a result into JSON's types, without its ``repr=False`` fields. NaN becomes None."""
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value) if f.repr}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def with_counts(counts: Mapping[str, int]) -> str:
    """Names with their counts, leaving out zeros."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> str:
    """Align cells for a terminal: the first `left` columns to the left, the rest to the right."""
    from rich.cells import cell_len

    lines = [header, *rows]
    widths = [max(cell_len(cell) for cell in column) for column in zip(*lines, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < left else gap + cell

    return "\n".join(
        "  ".join(padded(column, cell) for column, cell in enumerate(line)).rstrip()
        for line in lines
    )
