"""The latest deliveries that were refused, kept so that someone can see why a pond is silent."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select

from limnos.monitor.store.schema import rejects

KEPT = 1000

_KEPT_BYTES = 4096


def record(connection: Connection, received: int, source: str, cause: str, payload: bytes) -> None:
    row = {
        "received": received,
        "source": source[:500],
        "cause": cause[:1000].replace("\0", ""),
        "payload": payload[:_KEPT_BYTES],
    }
    connection.execute(insert(rejects), row)
    oldest = select(func.max(rejects.c.id) - KEPT).scalar_subquery()
    connection.execute(delete(rejects).where(rejects.c.id <= oldest))


def latest(connection: Connection, limit: int, before: int | None = None) -> Sequence[Row[Any]]:
    """Newest first, with ids under `before`."""
    query = select(rejects).order_by(rejects.c.id.desc()).limit(limit)
    if before is not None:
        query = query.where(rejects.c.id < before)
    return connection.execute(query).all()
