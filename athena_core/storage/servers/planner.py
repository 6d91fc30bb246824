"""Which statistics PostgreSQL's planner keeps. Its plans must suit the largest user."""

from athena_core.storage.database import Sql

TABLES = (
    "SELECT relname FROM pg_class "
    "WHERE relkind = 'r' AND starts_with(relname, 'athena_') AND pg_table_is_visible(oid)"
)
_COLUMNS = (
    f"SELECT relname, attname FROM ({TABLES}) AS ours "
    "JOIN pg_attribute ON attrelid = relname::text::regclass WHERE "
)


def configure(sql: Sql) -> None:
    """Set which statistics are kept of the columns for which that is not set yet."""
    # Samples of users' text, or of its hashes, would outlive an erasure.
    texts = (
        "(atttypid IN ('text'::regtype, 'bytea'::regtype) OR attname ~ '(_key|digest)$') "
        "AND attstattarget IS DISTINCT FROM 0"
    )
    for table, column in sql.run(_COLUMNS + texts):
        sql.run(f'ALTER TABLE "{table}" ALTER "{column}" SET STATISTICS 0')
    # Where most users are small, reading all of a user's rows would look as cheap as a look-up.
    for table, _ in sql.run(_COLUMNS + "attname = 'owner' AND attoptions IS NULL"):
        sql.run(f'ALTER TABLE "{table}" ALTER owner SET (n_distinct = 1)')


def analyse_outgrown(sql: Sql) -> None:
    """Measure young tables that have doubled, which they do faster than autovacuum looks."""
    for (table,) in sql.run(f"{TABLES} AND pg_relation_size(oid) / 8192 > 2 * relpages + 8"):
        sql.run(f'ANALYZE (SKIP_LOCKED) "{table}"')
