"""Storing each reading once, and reading them back."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from sqlalchemy import Connection, bindparam, select, tuple_

from limnos.errors import LimnosError
from limnos.monitor.store.database import insert_rows
from limnos.monitor.store.packing import KEY, LAYOUT, encode_other, from_rows
from limnos.monitor.store.schema import VALUES, ponds, readings
from limnos.water.quantities import QUANTITIES

MAX_PONDS = 20_000

_FOREVER = 2**62
_COLUMNS = select(*(readings.c[name] for name in LAYOUT))
_IN_ORDER = _COLUMNS.order_by(*KEY)
_SPAN = _IN_ORDER.where(
    readings.c.pond == bindparam("pond"),
    readings.c.instant.between(bindparam("since"), bindparam("until")),
)
_REPLACE = "ON CONFLICT (pond, instant, variant) DO UPDATE SET " + ", ".join(
    f'"{name}" = excluded."{name}"' for name in LAYOUT if name not in KEY
)


def register(connection: Connection, sites: Iterable[str]) -> dict[str, int]:
    """The number of every pond, with `sites` added if they are new."""
    ids = dict(connection.execute(select(ponds.c.site, ponds.c.id)).all())
    new = [site for site in dict.fromkeys(sites) if site not in ids]
    if new and len(ids) + len(new) > MAX_PONDS:
        raise LimnosError(f"That would make over {MAX_PONDS:,} ponds. Is the site column right?")
    numbered = list(zip(new, range(len(ids) + 1, len(ids) + len(new) + 1), strict=True))
    insert_rows(connection, "ponds", ("site", "id"), numbered)
    return ids | dict(numbered)


def add(connection: Connection, packed: pl.DataFrame) -> pl.DataFrame:
    """Store one delivery, and return the rows that are new or that it added to."""
    stated = packed.select(c.name for c in packed.get_columns() if c.null_count() < len(c))
    written = insert_rows(
        connection, "readings", stated.columns, stated.rows(), "ON CONFLICT DO NOTHING"
    )
    return packed if written == packed.height else _reconcile(connection, packed)


def _reconcile(connection: Connection, packed: pl.DataFrame) -> pl.DataFrame:
    """Settle the rows whose pond and instant were taken already.

    A repeat is dropped. Other quantities of the same instant, as when each probe reports alone,
    join the row that is there. A row that contradicts it is kept beside it: it may be the low one.
    """
    received = packed["received"][0]
    spans = packed.group_by("pond").agg(since=pl.min("instant"), until=pl.max("instant"))
    stored = from_rows(
        row for span in spans.iter_rows(named=True) for row in connection.execute(_SPAN, span)
    )
    content = ["pond", "instant", *VALUES, "do_flag", "other"]
    unsettled = packed.join(stored, on=content, how="anti", nulls_equal=True, maintain_order="left")
    taken: dict[tuple[int, int], list[dict[str, Any]]] = defaultdict(list)
    for row in stored.join(unsettled, on=KEY[:2], how="semi").sort(KEY).iter_rows(named=True):
        taken[row["pond"], row["instant"]].append(row)
    changed = {}
    for row in unsettled.iter_rows(named=True):
        variants = taken[row["pond"], row["instant"]]
        new = _contents(row)
        agreeing = [old for old in variants if _agree(_contents(old), new)]
        if any(new.keys() & QUANTITIES.keys() <= _contents(old).keys() for old in agreeing):
            continue
        if agreeing:
            target, joined = agreeing[0], new | _contents(agreeing[0])
            target |= {name: joined.pop(name, None) for name in VALUES}
            target["do_flag"] = target["do_flag"] or row["do_flag"]
            target |= {"other": encode_other(joined), "received": received}
        else:
            variants.append(target := row | {"variant": len(variants)})
        changed[tuple(target[name] for name in KEY)] = target
    rows = [tuple(row.values()) for row in changed.values()]
    insert_rows(connection, "readings", LAYOUT, rows, _REPLACE)
    inserted = stored.filter(pl.col("received") == received)
    return pl.concat([inserted, from_rows(rows)]).unique(KEY, keep="last", maintain_order=True)


def _contents(row: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: row[name] for name in VALUES if row[name] is not None}
    return values | dict(json.loads(row["other"] or "{}"))


def _agree(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    return all(old[name] == new[name] for name in old.keys() & new.keys() & QUANTITIES.keys())


def recent(connection: Connection, since: Mapping[int, int]) -> pl.DataFrame:
    """Each given pond's stored rows from its given time on."""
    return pl.concat(
        [from_rows([])]
        + [
            from_rows(connection.execute(_SPAN, {"pond": pond, "since": start, "until": _FOREVER}))
            for pond, start in since.items()
        ],
        rechunk=True,
    )


def page(
    connection: Connection,
    pond: int | None,
    *,
    since: int | None = None,
    until: int | None = None,
    after: tuple[int, ...] | None = None,
    limit: int,
) -> pl.DataFrame:
    """Stored rows by pond and time, from `since` up to but not at `until`, past the key `after`."""
    query = _IN_ORDER.limit(limit)
    if pond is not None:
        query = query.where(readings.c.pond == pond)
    if since is not None:
        query = query.where(readings.c.instant >= since)
    if until is not None:
        query = query.where(readings.c.instant < until)
    if after is not None:
        # With the pond left in a comparison that fixes it anyway, SQLite scans from its first row.
        first = 0 if pond is None else 1
        query = query.where(tuple_(*(readings.c[name] for name in KEY[first:])) > after[first:])
    chunks = connection.execute(query.execution_options(yield_per=50_000)).partitions()
    return pl.concat([from_rows([]), *map(from_rows, chunks)])
