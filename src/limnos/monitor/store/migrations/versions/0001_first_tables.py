"""The tables of release 0.1. A released migration is never edited."""

from uuid import uuid4

from alembic import op
from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Text,
    text,
)

revision = "0001"
down_revision = None

_VALUES = ("do", "do_sat", "temperature", "ph", "turbidity", "conductivity", "salinity", "tds")


def upgrade() -> None:
    op.create_table(
        "settings",
        Column("name", Text, primary_key=True),
        Column("value", Text, nullable=False),
    )
    op.create_table(
        "ponds",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("site", Text, nullable=False, unique=True),
        Column("state", Text),
    )
    op.create_table(
        "readings",
        Column("pond", Integer, primary_key=True, autoincrement=False),
        Column("instant", BigInteger, primary_key=True, autoincrement=False),
        Column("variant", Integer, primary_key=True, autoincrement=False),
        Column("utc_offset", Integer, nullable=False),
        Column("received", BigInteger, nullable=False),
        *(Column(name, Double) for name in _VALUES),
        Column("do_flag", Integer),
        Column("other", Text),
        sqlite_with_rowid=False,
    )
    op.create_table("inbox", Column("received", BigInteger, primary_key=True, autoincrement=False))
    op.create_table(
        "alerts",
        Column("id", Integer, primary_key=True, autoincrement=False),
        Column("site", Text, nullable=False),
        Column("kind", Text, nullable=False),
        Column("critical", Boolean, nullable=False),
        Column("text", Text, nullable=False),
        Column("opened", BigInteger, nullable=False),
        Column("raised", BigInteger, nullable=False),
        Column("announced", BigInteger, nullable=False),
        Column("do", Double),
        Column("told", JSON, nullable=False),
        Column("evidence", BigInteger),
        Column("acknowledged", BigInteger),
        Column("closed", BigInteger),
        Column("resolution", Text),
        Index("alerts_by_closed", "closed"),
        Index("alerts_by_site", "site", "id"),
    )
    op.create_table(
        "outbox",
        Column("id", Integer, primary_key=True),
        Column("channel", Text, nullable=False),
        Column("alert", Integer, nullable=False),
        Column("event", Text, nullable=False),
        Column("urgency", Integer, nullable=False),
        Column("created", BigInteger, nullable=False),
        Column("text", Text, nullable=False),
        Index("outbox_by_alert", "alert"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "models",
        Column("kind", Text, primary_key=True),
        Column("tried", BigInteger, nullable=False),
        Column("outcome", Text, nullable=False),
        Column("fitted", BigInteger),
        Column("through", BigInteger),
        Column("file", LargeBinary),
    )
    op.create_table(
        "rejects",
        Column("id", Integer, primary_key=True),
        Column("received", BigInteger, nullable=False),
        Column("source", Text, nullable=False),
        Column("cause", Text, nullable=False),
        Column("payload", LargeBinary, nullable=False),
    )
    op.execute(text("INSERT INTO settings VALUES ('id', :id)").bindparams(id=uuid4().hex))
