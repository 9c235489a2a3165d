"""Who answered each alert, how and when."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, bindparam, select, update

from limnos.monitor.store.database import insert_rows
from limnos.monitor.store.schema import alerts, answers
from limnos.watch.policy import Answer, AnswerKind

_ACKNOWLEDGE = update(alerts).where(alerts.c.id == bindparam("alert"))


def add(
    connection: Connection,
    given: Iterable[tuple[int, Answer]],
    holding: Mapping[int, Answer | None],
) -> None:
    """`holding` has the answer that now holds for some alerts, or None."""
    rows = [(alert, each.kind.value, *each[1:]) for alert, each in given]
    insert_rows(connection, answers.name, ("alert", *Answer._fields), rows)
    if holding:
        changes = [{"alert": id, "acknowledged": a and a.time} for id, a in holding.items()]
        connection.execute(_ACKNOWLEDGE, changes)


def find(connection: Connection, alert_ids: Iterable[int]) -> dict[int, list[Answer]]:
    """The answers to each of these alerts that has any, oldest first."""
    ids = set(alert_ids)
    query = select(*answers.c["alert", *Answer._fields]).order_by(answers.c.id)
    query = query.where(answers.c.alert.between(min(ids, default=0), max(ids, default=0)))
    found: dict[int, list[Answer]] = {}
    for alert, kind, *rest in connection.execute(query):
        if alert in ids:
            found.setdefault(alert, []).append(Answer(AnswerKind(kind), *rest))
    return found


def acknowledged(connection: Connection, alert_ids: Iterable[int]) -> dict[int, int | None]:
    """When the answer was given that holds for each alert, or held when it closed."""
    ids = set(alert_ids)
    among = alerts.c.id.between(min(ids, default=0), max(ids, default=0))
    return dict(connection.execute(select(alerts.c.id, alerts.c.acknowledged).where(among)).all())
