"""The ponds' states and their alerts."""

import json
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from sqlalchemy import Connection, Row, func, select

from limnos.monitor.alerts.findings import Kind
from limnos.monitor.alerts.lifecycle import Alert
from limnos.monitor.alerts.pond import Estimate, Forecast, Pond
from limnos.monitor.store.database import insert_rows
from limnos.monitor.store.schema import alerts, ponds

_ALERT_FIELDS = [field.name for field in fields(Alert)]
_REPLACE_ALERT = "ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f'"{name}" = excluded."{name}"' for name in _ALERT_FIELDS[1:]
)


def load_ponds(connection: Connection) -> dict[str, Pond]:
    """The state of each pond that has been judged."""
    query = select(ponds.c.site, ponds.c.state).where(ponds.c.state.is_not(None))
    return {site: pond_from_json(state) for site, state in connection.execute(query)}


def pond_from_json(text: str) -> Pond:
    state = json.loads(text)
    for name, kind in (("estimate", Estimate), ("forecast", Forecast)):
        state[name] = state[name] and kind(*state[name])
    return Pond(**state | {"gaps": tuple(state["gaps"]), "fall": (*map(tuple, state["fall"]),)})


def save_ponds(connection: Connection, states: Mapping[str, Pond], ids: Mapping[str, int]) -> None:
    rows = [(ids[site], site, json.dumps(vars(pond))) for site, pond in states.items()]
    otherwise = "ON CONFLICT (id) DO UPDATE SET state = excluded.state"
    insert_rows(connection, "ponds", ("id", "site", "state"), rows, otherwise)


def save_alerts(connection: Connection, changed: Mapping[int, Alert]) -> None:
    rows = [
        tuple((vars(alert) | {"kind": alert.kind.value, "told": json.dumps(alert.told)}).values())
        for alert in changed.values()
    ]
    insert_rows(connection, "alerts", _ALERT_FIELDS, rows, _REPLACE_ALERT)


def last_alert_id(connection: Connection) -> int:
    return connection.execute(select(func.max(alerts.c.id))).scalar() or 0


def find_alerts(
    connection: Connection,
    *,
    site: str | None = None,
    is_open: bool | None = None,
    before: int | None = None,
    limit: int | None = None,
) -> list[Alert]:
    """Alerts, newest first, with ids under `before`."""
    query = select(*alerts.c[*_ALERT_FIELDS]).order_by(alerts.c.id.desc()).limit(limit)
    if site is not None:
        query = query.where(alerts.c.site == site)
    if is_open is not None:
        query = query.where(alerts.c.closed.is_(None) if is_open else alerts.c.closed.is_not(None))
    if before is not None:
        query = query.where(alerts.c.id < before)
    return [_alert(row) for row in connection.execute(query)]


def _alert(row: Row[Any]) -> Alert:
    return replace(Alert(*list(row)), kind=Kind(row.kind), told=tuple(row.told))
