"""The tables as this release has them. Changing one takes a new file in ``migrations/versions``.

Every time is in microseconds since 1970, UTC.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

VALUES = ("do", "do_sat", "temperature", "ph", "turbidity", "conductivity", "salinity", "tds")
"""The quantities with a column of their own. The rest of a row is in ``other``, as JSON."""

metadata = MetaData()

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

ponds = Table(
    "ponds",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("site", Text, nullable=False, unique=True),
    Column("state", Text),
)

readings = Table(
    "readings",
    metadata,
    Column("pond", Integer, primary_key=True, autoincrement=False),
    Column("instant", BigInteger, primary_key=True, autoincrement=False),
    # 0, but for further readings of the same instant that contradict the first.
    Column("variant", Integer, primary_key=True, autoincrement=False),
    Column("utc_offset", Integer, nullable=False),
    Column("received", BigInteger, nullable=False),
    *(Column(name, Double) for name in VALUES),
    Column("do_flag", Integer),
    Column("other", Text),
    sqlite_with_rowid=False,
)

# Deliveries that are stored but not yet judged: a restart judges them.
inbox = Table(
    "inbox", metadata, Column("received", BigInteger, primary_key=True, autoincrement=False)
)

alerts = Table(
    "alerts",
    metadata,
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

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("alert", Integer, nullable=False),
    Column("event", Text, nullable=False),
    Column("urgency", Integer, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("text", Text, nullable=False),
    Index("outbox_by_alert", "alert"),
    # A sender deletes by id after sending, so the id of a withdrawn reminder must not be reused.
    sqlite_autoincrement=True,
)

models = Table(
    "models",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("tried", BigInteger, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("fitted", BigInteger),
    Column("through", BigInteger),
    Column("file", LargeBinary),
)

rejects = Table(
    "rejects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("received", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
)
