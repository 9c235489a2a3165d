"""An answer and a thread of messages belong to a pond, and an alert has a stage.

A pond's state is worked out again from its readings.
"""

import json
from collections import defaultdict
from typing import Any

from alembic import op
from sqlalchemy import Column, Integer, Text, text

revision = "0007"
down_revision = "0006"

_HOUR = 3_600_000_000
_LATE = f"received - instant > {12 * _HOUR} AND upload IS NULL"
_STAGE = """CASE
    WHEN kind = 'probe' AND critical THEN 5
    WHEN critical THEN 6
    WHEN kind = 'low' THEN 4
    WHEN kind IN ('probe', 'disagree', 'clock') THEN 1
    ELSE 3 END"""
_STATEMENTS = (
    f"UPDATE alerts SET stage = {_STAGE}",
    # Answers that only their alert recorded: a hand reading's, and those of release 0.1.
    """INSERT INTO answers (alert, kind, time)
    SELECT id, CASE WHEN by_hand THEN 'hand' ELSE 'seen' END, acknowledged FROM alerts
    WHERE acknowledged IS NOT NULL AND (by_hand OR id NOT IN (SELECT alert FROM answers))""",
    # Until now, what came this late was taken for history.
    f"UPDATE readings SET upload = 0 WHERE received - instant > {15 * _HOUR} AND upload IS NULL",
    "UPDATE ponds SET state = NULL",
)


def upgrade() -> None:
    connection = op.get_bind()
    op.add_column("alerts", Column("stage", Integer, nullable=False, server_default="0"))
    op.add_column("ponds", Column("thread", Text))
    op.add_column("former_names", Column("probe", Text))
    for statement in _STATEMENTS:
        connection.execute(text(statement))
    op.create_index(
        "readings_late",
        "readings",
        ["received"],
        sqlite_where=text(_LATE),
        postgresql_where=text(_LATE),
    )
    query = """SELECT alerts.*, threads.state FROM alerts LEFT JOIN threads ON threads.alert = id
    WHERE closed IS NULL ORDER BY id"""
    ponds = defaultdict(list)
    for row in connection.execute(text(query)).mappings().all():
        said = json.loads(row["state"] or "{}")
        ponds[row["site"]].append({**row, "said": said})
        if said.get("stage") == 4 and row["critical"]:
            connection.execute(
                text("UPDATE alerts SET stage = 7 WHERE id = :id"), {"id": row["id"]}
            )
    for site, alerts in ponds.items():
        values = {"site": site, "thread": json.dumps(_thread(alerts))}
        connection.execute(text("UPDATE ponds SET thread = :thread WHERE site = :site"), values)
    op.drop_table("threads")
    with op.batch_alter_table("alerts") as alerts_table:
        for name in ("critical", "utc_offset", "falls", "drops", "mark", "by_hand"):
            alerts_table.drop_column(name)


def _thread(alerts: list[dict[str, Any]]) -> dict[str, Any]:
    """A pond's answers hold until the first of them would end. News that waited goes at once."""
    thread: dict[str, Any] = {}
    answered = [alert for alert in alerts if alert["acknowledged"] is not None]
    if answered:
        hours = 1 if any(alert["stage"] >= 6 for alert in alerts) else 6
        answers = [
            alert["said"].get("answer") or [0, "seen", None, alert["acknowledged"], None]
            for alert in answered
        ]
        thread["answer"] = max(answers, key=lambda answer: answer[3])[1:]
        thread["covers"] = [alert["id"] for alert in answered]
        thread["until"] = min(answer[4] or answer[3] + hours * _HOUR for answer in answers)
    asking = [alert["said"] for alert in alerts if alert not in answered and alert["stage"] >= 3]
    if asking and all(said.get("raised") and not said.get("news") for said in asking):
        thread["asked"] = min(said["raised"] for said in asking)
        thread["sent"] = min(said["announced"] for said in asking)
        thread["escalated"] = sorted({name for said in asking for name in said["told"]})
    return thread
