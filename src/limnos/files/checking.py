"""What ``limnos check`` finds."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from limnos.files.reader import read
from limnos.water.quality import flag


@dataclass(frozen=True)
class CheckResult:
    rows: int
    table: pl.DataFrame = field(repr=False)

    @property
    def verdict(self) -> str:
        return f"{self.rows:,} readings."

    def summary(self) -> str:
        return self.verdict


def check(source: Any, **options: Any) -> CheckResult:
    table = flag(read(source, **options))
    return CheckResult(table.height, table)
