"""From what a logger sends to a readings table in which every row has a pond and a moment.

The library's reader resolves names, units and times. What is added here is refusal: a service
cannot ask what was meant, and must not store half of a delivery.
"""

from datetime import datetime
from typing import Any

from pydantic_core import from_json

from limnos.errors import LimnosError
from limnos.monitor.config import Config

MAX_ROWS = 100_000
MAX_COLUMNS = 200
MAX_LAYOUTS = 1000
MAX_NAME = 200

Row = dict[str, Any]

_FIRST, _LAST = datetime(1971, 1, 1), datetime(2200, 1, 1)
_UNNAMED = "\x01"


def parse_json(body: bytes) -> list[Row]:
    """The rows in a JSON list of objects, or in one object."""
    try:
        rows = from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise LimnosError(
            f"This is not JSON: {error}. Send a list of rows, or upload a file as a form."
        ) from None
    rows = rows if isinstance(rows, list) else [rows]
    if len(rows) > MAX_ROWS:
        raise LimnosError(f"There are {len(rows):,} rows; the most is {MAX_ROWS:,}. Send parts.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise LimnosError(f'Row {number} is not an object such as {{"site": …, "do": …}}.')
    return rows


class Intake:
    def __init__(self, config: Config) -> None:
        pass

    def offset_at(self, moment: int) -> int:
        return 0
