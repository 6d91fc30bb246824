"""The store's tables, in SQL that SQLite and PostgreSQL both run, and its format version."""

from collections.abc import Callable
from functools import partial

from athena_core.errors import StoreError
from athena_core.storage.database import Database, Sql
from athena_core.storage.format_1_tables import copy_format_1
from athena_core.storage.meta import get_meta, set_meta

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

# SQLite leaves stale copies of rows in its file when it moves them between pages, which it does
# unless a table is only appended to. So all that holds or reveals text is in the tables of
# `_PROTECTED`, whose rows are blanked in place and never grow, and indexes hold only hashes.
_FORMAT_2 = """
CREATE TABLE athena_owners (
    id BIGINT NOT NULL, digest BYTEA NOT NULL,
    seq BIGINT NOT NULL DEFAULT 0, epoch BIGINT NOT NULL DEFAULT 0, edits BIGINT NOT NULL DEFAULT 0,
    messages BIGINT NOT NULL DEFAULT 0, notes BIGINT NOT NULL DEFAULT 0,
    revisions BIGINT NOT NULL DEFAULT 0, tokens BIGINT NOT NULL DEFAULT 0,
    due DOUBLE PRECISION, clock DOUBLE PRECISION NOT NULL DEFAULT 0,
    CONSTRAINT athena_owners_id PRIMARY KEY (id), CONSTRAINT athena_owners_digest UNIQUE (digest)
);

CREATE TABLE athena_names (owner BIGINT, user_digest BYTEA, tenant TEXT, name TEXT, scope TEXT);
CREATE UNIQUE INDEX athena_names_owner ON athena_names (owner) WHERE owner IS NOT NULL;
CREATE INDEX athena_names_user ON athena_names (user_digest) WHERE user_digest IS NOT NULL;

CREATE TABLE athena_conversations (
    owner BIGINT NOT NULL, name_key BIGINT NOT NULL,
    newest BIGINT NOT NULL, opened BIGINT, due DOUBLE PRECISION,
    CONSTRAINT athena_conversations_name PRIMARY KEY (owner, name_key)
);
CREATE INDEX athena_conversations_opened ON athena_conversations (owner) WHERE opened IS NOT NULL;

CREATE TABLE athena_windows (owner BIGINT, name_key BIGINT, name TEXT, start BIGINT, head BYTEA);
CREATE UNIQUE INDEX athena_windows_name ON athena_windows (owner, name_key) WHERE owner IS NOT NULL;

CREATE TABLE athena_messages (
    owner BIGINT, number BIGINT, id_key BIGINT, conversation_key BIGINT,
    id TEXT, conversation TEXT, role TEXT, at TEXT, digest BIGINT, tokens BIGINT,
    edit BIGINT, has_context BIGINT, entry BYTEA, codes BYTEA, metadata BYTEA, body BYTEA
);
CREATE UNIQUE INDEX athena_messages_number ON athena_messages (owner, number)
WHERE owner IS NOT NULL;
CREATE UNIQUE INDEX athena_messages_id ON athena_messages (owner, id_key) WHERE owner IS NOT NULL;
CREATE INDEX athena_messages_in_order ON athena_messages (owner, conversation_key, number)
WHERE owner IS NOT NULL;
CREATE INDEX athena_messages_buried ON athena_messages (owner, digest)
WHERE owner IS NOT NULL AND body IS NULL;
CREATE INDEX athena_messages_edit ON athena_messages (owner, edit) WHERE edit IS NOT NULL;
CREATE INDEX athena_messages_context ON athena_messages (owner, has_context, number)
WHERE has_context IS NOT NULL;

CREATE TABLE athena_chains (
    owner BIGINT, id TEXT, conversation TEXT, topic TEXT,
    started DOUBLE PRECISION, ended DOUBLE PRECISION, summary TEXT, members BYTEA, codes BYTEA
);
CREATE UNIQUE INDEX athena_chains_id ON athena_chains (owner, id) WHERE owner IS NOT NULL;

CREATE TABLE athena_chain_states (
    owner BIGINT NOT NULL, id TEXT NOT NULL, revision BIGINT NOT NULL,
    importance DOUBLE PRECISION, strength BIGINT, promoted BIGINT, used DOUBLE PRECISION,
    PRIMARY KEY (owner, id)
);
CREATE INDEX athena_chain_states_revision ON athena_chain_states (owner, revision);

CREATE TABLE athena_notes (
    owner BIGINT, number BIGINT, source_key BIGINT, tag TEXT, source TEXT, body BYTEA, edit BIGINT
);
CREATE UNIQUE INDEX athena_notes_number ON athena_notes (owner, number) WHERE owner IS NOT NULL;
CREATE INDEX athena_notes_source ON athena_notes (owner, source_key) WHERE source_key IS NOT NULL;
CREATE INDEX athena_notes_edit ON athena_notes (owner, edit) WHERE edit IS NOT NULL
"""
_PROTECTED = ("names", "windows", "messages", "chains", "notes")
_REPLACED = ("owners", "conversations", "messages", "chains", "notes")


def _run_script(script: str, sql: Sql) -> None:
    for statement in script.split(";"):
        sql.run(statement)


def _to_format_2(database: Database) -> None:
    for table in _REPLACED:
        database.run(f"ALTER TABLE athena_{table} RENAME TO athena_{table}_1")
    _run_script(_FORMAT_2, database)
    database.protect([f"athena_{table}" for table in _PROTECTED])
    copy_format_1(database)
    for table in _REPLACED:
        database.run(f"DROP TABLE athena_{table}_1")


# Each turns the format before it into the next. A released one never changes.
MIGRATIONS: tuple[Callable[[Database], None], ...] = (
    partial(_run_script, _FORMAT_1),
    _to_format_2,
)
FORMAT = len(MIGRATIONS)


def migrate(database: Database) -> None:
    """Create the tables, or bring an older store up to this format, atomically."""
    if _format(database) == FORMAT:
        return
    with database.transaction(exclusive=True):
        found = _format(database)
        for migration in MIGRATIONS[found:]:
            migration(database)
        set_meta(database, "format", b"%d" % FORMAT)
    if 0 < found < FORMAT:
        database.compact()


def _format(database: Database) -> int:
    found = int(get_meta(database, "format") or 0) if "athena_meta" in database.tables() else 0
    if found > FORMAT:
        raise StoreError(
            f"This store has format {found}, and this Athena reads up to format {FORMAT}. "
            "Upgrade athena-memory; the store was not changed."
        )
    return found
