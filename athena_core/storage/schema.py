"""The store's tables, in SQL that SQLite and PostgreSQL both run, and its format version."""

from collections.abc import Callable
from functools import partial

import orjson

from athena_core.errors import StoreError
from athena_core.storage import format_1, owners
from athena_core.storage.database import Database, Sql
from athena_core.storage.meta import get_meta, set_meta
from athena_core.storage.user_tables import UserTables
from athena_core.text.secrets import mask

# Times are seconds since the epoch, save a message's, which is ISO text and keeps its offset.
# Users' text is kept as bytes, which can hold NUL and lone surrogates.
_FORMAT_1 = """
CREATE TABLE athena_meta (name TEXT PRIMARY KEY, value BYTEA NOT NULL);
CREATE TABLE athena_counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);

CREATE TABLE athena_owners (
    id BIGINT PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL,
    seq BIGINT NOT NULL DEFAULT 0, epoch BIGINT NOT NULL DEFAULT 0,
    messages BIGINT NOT NULL DEFAULT 0, notes BIGINT NOT NULL DEFAULT 0,
    revisions BIGINT NOT NULL DEFAULT 0, tokens BIGINT NOT NULL DEFAULT 0,
    due DOUBLE PRECISION,
    UNIQUE (tenant, name)
);

CREATE TABLE athena_conversations (
    owner BIGINT NOT NULL, name TEXT NOT NULL,
    newest BIGINT NOT NULL, opened BIGINT, due DOUBLE PRECISION,
    window_from BIGINT NOT NULL, window_head BYTEA,
    PRIMARY KEY (owner, name)
);
CREATE INDEX athena_conversations_open ON athena_conversations (owner) WHERE opened IS NOT NULL;

CREATE TABLE athena_messages (
    owner BIGINT NOT NULL, number BIGINT NOT NULL, id TEXT NOT NULL, conversation TEXT NOT NULL,
    role TEXT NOT NULL, at TEXT NOT NULL, digest BIGINT NOT NULL, tokens BIGINT NOT NULL,
    entry BYTEA, codes BYTEA, metadata BYTEA, body BYTEA,
    PRIMARY KEY (owner, number), UNIQUE (owner, id)
);
CREATE INDEX athena_messages_conversation ON athena_messages (owner, conversation, number);
CREATE INDEX athena_messages_gone ON athena_messages (owner, digest) WHERE body IS NULL;

CREATE TABLE athena_chains (
    owner BIGINT NOT NULL, revision BIGINT NOT NULL, id TEXT NOT NULL, conversation TEXT NOT NULL,
    topic TEXT NOT NULL, importance DOUBLE PRECISION NOT NULL, strength BIGINT NOT NULL,
    promoted BIGINT NOT NULL, started DOUBLE PRECISION NOT NULL, ended DOUBLE PRECISION NOT NULL,
    used DOUBLE PRECISION NOT NULL, summary TEXT NOT NULL, members BYTEA NOT NULL, codes BYTEA,
    PRIMARY KEY (owner, id)
);
CREATE INDEX athena_chains_revision ON athena_chains (owner, revision);

CREATE TABLE athena_retrievals (
    owner BIGINT NOT NULL, message BIGINT NOT NULL, event BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX athena_retrievals_message ON athena_retrievals (owner, message);

CREATE TABLE athena_notes (
    owner BIGINT NOT NULL, number BIGINT NOT NULL, kind TEXT NOT NULL,
    source TEXT NOT NULL, chain TEXT NOT NULL, body BYTEA NOT NULL,
    PRIMARY KEY (owner, number)
);

CREATE TABLE athena_jobs (
    kind TEXT NOT NULL, owner BIGINT NOT NULL, subject TEXT NOT NULL,
    version BIGINT NOT NULL DEFAULT 0, attempts BIGINT NOT NULL DEFAULT 0, error TEXT,
    due DOUBLE PRECISION NOT NULL DEFAULT 0,
    claim BIGINT NOT NULL DEFAULT 0, claimed_until DOUBLE PRECISION NOT NULL DEFAULT 0,
    PRIMARY KEY (kind, owner, subject)
);
CREATE INDEX athena_jobs_due ON athena_jobs (kind, due)
"""

_FORMAT_2 = """
ALTER TABLE athena_owners RENAME TO athena_owners_1;
CREATE TABLE athena_owners (
    id BIGINT NOT NULL, tenant TEXT NOT NULL, name TEXT NOT NULL, scope TEXT NOT NULL DEFAULT '',
    seq BIGINT NOT NULL DEFAULT 0, epoch BIGINT NOT NULL DEFAULT 0,
    messages BIGINT NOT NULL DEFAULT 0, notes BIGINT NOT NULL DEFAULT 0,
    revisions BIGINT NOT NULL DEFAULT 0, tokens BIGINT NOT NULL DEFAULT 0,
    due DOUBLE PRECISION, clock DOUBLE PRECISION NOT NULL DEFAULT 0,
    CONSTRAINT athena_owners_id PRIMARY KEY (id),
    CONSTRAINT athena_owners_name UNIQUE (tenant, name, scope)
);
INSERT INTO athena_owners (id, tenant, name, seq, epoch, messages, notes, revisions, tokens, due)
SELECT id, tenant, name, seq + 1, epoch + 1, messages, 0, revisions, tokens, due
FROM athena_owners_1;
DROP TABLE athena_owners_1;

ALTER TABLE athena_notes RENAME TO athena_notes_1;
CREATE TABLE athena_notes (
    owner BIGINT NOT NULL, number BIGINT NOT NULL, tag TEXT NOT NULL,
    source TEXT NOT NULL, body BYTEA NOT NULL,
    CONSTRAINT athena_notes_number PRIMARY KEY (owner, number)
);
CREATE INDEX athena_notes_source ON athena_notes (owner, source)
"""


def _run_script(script: str, sql: Sql) -> None:
    for statement in script.split(";"):
        sql.run(statement)


def _to_format_2(sql: Sql) -> None:
    _run_script(_FORMAT_2, sql)
    for who in owners.everyone(sql):
        tables = UserTables(sql, owner := owners.find(sql, who))
        if tables.log.mask_again():
            tables.enqueue("embed")
        for chain in tables.chains.since(0):
            if (summary := mask(chain.summary)) != chain.summary:
                tables.chains.save(chain._replace(summary=summary))
        old = sql.run(
            "SELECT kind, body FROM athena_notes_1 WHERE owner = ? ORDER BY number", owner.id
        )
        numbers: dict[str, int] = dict(
            sql.run("SELECT id, number FROM athena_messages WHERE owner = ?", owner.id)
        )
        tables.notes.append(format_1.upgraded(((k, orjson.loads(b)) for k, b in old), numbers))
        owners.save(sql, owner)
    sql.run("DROP TABLE athena_notes_1")


# Each turns the format before it into the next. A released one never changes.
MIGRATIONS: tuple[Callable[[Sql], None], ...] = (partial(_run_script, _FORMAT_1), _to_format_2)
FORMAT = len(MIGRATIONS)


def migrate(database: Database) -> None:
    """Create the tables, or bring an older store up to this format, atomically."""
    if _format(database, database) == FORMAT:
        return
    with database.transaction(exclusive=True) as sql:
        for migration in MIGRATIONS[_format(database, sql) :]:
            migration(sql)
        set_meta(sql, "format", b"%d" % FORMAT)


def _format(database: Database, sql: Sql) -> int:
    found = int(get_meta(sql, "format") or 0) if "athena_meta" in database.tables(sql) else 0
    if found > FORMAT:
        raise StoreError(
            f"This store has format {found}, and this Athena reads up to format {FORMAT}. "
            "Upgrade athena-memory; the store was not changed."
        )
    return found
