"""What is stored. A change here raises `FORMAT` and adds a step to `migrations`."""

from sqlalchemy import (
    DDL,
    BigInteger,
    CheckConstraint,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    event,
)

FORMAT = 3

metadata = MetaData()


def _owner() -> Column[int]:
    return Column("model", Integer, primary_key=True, autoincrement=False)


# One row. Creating a model locks it, so that replicas agree on how many there are.
meta = Table(
    "yails_meta",
    metadata,
    Column("format", Integer, nullable=False),
    Column("n_unwiped", BigInteger, nullable=False),  # deletions that may linger in an SQLite file
    # A replica of an older format that was left running would write its own number back.
    CheckConstraint("format >= 3", name="yails_meta_format"),
)

# Every change to a model locks its row first. Times are seconds since 1970.
models = Table(
    "yails_models",
    metadata,
    Column("key", Integer, primary_key=True),  # never reused, unlike the name
    Column("name", String(128), nullable=False, unique=True),
    Column("seq", BigInteger, nullable=False),  # of the newest record
    Column("generation", BigInteger, nullable=False),  # of the newest snapshot
    Column("revision", Integer, nullable=False),  # of `options`
    Column("options", LargeBinary, nullable=False),  # `models.Options`, as JSON
    Column("classes", LargeBinary, nullable=False),  # a JSON list
    Column("counts", LargeBinary, nullable=False),  # `models.Counts`, as JSON
    Column("written", Double, nullable=False),
    # The rest lets one query find the models that need maintenance.
    Column("label_wait_seconds", Double),  # as in `options`
    Column("waiting_since", Double),  # no query that waits is older
    Column("erasing_since", Double),  # set while a forgotten value may still be stored
    Column("checkpointed", Double, nullable=False),  # the last daily checkpoint, or the creation
    sqlite_autoincrement=True,
)

# `body` is a JSON list of records, of which the last has the number `seq`.
log = Table(
    "yails_log",
    metadata,
    _owner(),
    Column("seq", BigInteger, primary_key=True),
    Column("time", Double, nullable=False),
    Column("checksum", BigInteger, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# `body` is a line of JSON, with the metrics and the foreground, and then the model's own file.
snapshots = Table(
    "yails_snapshots",
    metadata,
    _owner(),
    Column("generation", BigInteger, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("checksum", BigInteger, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# `body` is a snapshot's, and `log` a JSON list of the records from there to `seq`.
checkpoints = Table(
    "yails_checkpoints",
    metadata,
    _owner(),
    Column("id", BigInteger, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("time", Double, nullable=False),
    Column("reason", String(16), nullable=False),
    Column("checksum", BigInteger, nullable=False),
    Column("log", LargeBinary, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# `body` is a `history.Segment`, as JSON; `seq` and `time` are those of its first change.
history = Table(
    "yails_history",
    metadata,
    _owner(),
    Column("seq", BigInteger, primary_key=True),
    Column("time", Double, nullable=False),
    Column("kinds", String, nullable=False),  # of its changes, with spaces between
    Column("body", LargeBinary, nullable=False),
)

# The ids of events and batches. A key holds the model, the kind of write and the id.
receipts = Table(
    "yails_receipts",
    metadata,
    Column("key", LargeBinary, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("number", BigInteger, nullable=False),  # counts within model and kind
    sqlite_with_rowid=False,
)

# Queries that had an id. One is closed by its label or by the end of its wait.
decisions = Table(
    "yails_decisions",
    metadata,
    Column("key", LargeBinary, primary_key=True),  # as a receipt's
    Column("model", Integer, nullable=False),
    Column("closed", BigInteger, nullable=False),  # 0, or how many the model had closed with it
    Column("number", BigInteger, nullable=False),  # in order of arrival
    Column("time", Double, nullable=False),
    Column("digest", LargeBinary, nullable=False),  # of the features as they were sent
    Column("label", LargeBinary),  # JSON
    Column("label_seq", BigInteger),  # when it was learned; format 2 kept none for a default label
    Column("body", LargeBinary),  # `records.StoredQuery`, as JSON; format 1 dropped it at the label
    Column("status", String(9), nullable=False, server_default="waiting"),
    Column("rank", LargeBinary),  # its place in the review queue, if it has a body: see `queue`
    Column("corrected_from", LargeBinary),  # JSON: the label before the latest correction
    Index("yails_decisions_in_order", "model", "closed", "number"),
    Index("yails_decisions_by_rank", "status", "rank"),
)

# The latest queries, with an id or not. `body` is a JSON list of `traffic.RecentQuery`.
traffic = Table(
    "yails_traffic",
    metadata,
    _owner(),
    Column("n_queries", BigInteger, primary_key=True),  # that the model has stored, up to these
    Column("n_bytes", BigInteger, nullable=False),  # likewise
    Column("body", LargeBinary, nullable=False),
)

# PostgreSQL would take longer to compress a body than the model takes to learn it.
_uncompressed = DDL("ALTER TABLE %(table)s ALTER body SET STORAGE EXTERNAL")  # type: ignore[no-untyped-call]
for _table in (log, snapshots, checkpoints):
    event.listen(_table, "after_create", _uncompressed.execute_if(dialect="postgresql"))
