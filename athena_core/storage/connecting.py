"""Opens the database that a path or a URL names."""

import os
import re

from athena_core.errors import InputError
from athena_core.storage.database import Database, Store


def connect(store: Store, *, create: bool = True) -> Database:
    """Open a path, ":memory:" or a PostgreSQL URL."""
    if not isinstance(store, str | os.PathLike) or not (location := os.fspath(store)):
        raise InputError("store must be a path, ':memory:' or a postgresql:// URL.")
    if re.search(r"(^|\s)(host|dbname|password)=", location):  # Never make a file of that name.
        raise InputError(
            "store looks like a libpq connection string; write it as a postgresql:// URL."
        )
    scheme, is_url, _ = location.partition("://")
    if not is_url:
        from athena_core.storage.sqlite import Sqlite

        return Sqlite(location, create=create)
    if scheme not in ("postgresql", "postgres"):
        raise InputError(
            f"A store cannot be a {scheme}:// URL; give a path or a postgresql:// URL."
        )
    from athena_core.storage.servers.postgres import Postgres

    return Postgres(location)
