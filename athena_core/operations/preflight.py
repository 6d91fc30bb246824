"""What a program can check before it opens a store, so that a mistake creates nothing."""

from contextlib import closing
from os import PathLike

from athena_core.storage.connecting import connect
from athena_core.storage.database import Store
from athena_core.storage.meta import get_meta


def stored_embedder(store: Store, *, create: bool = False) -> str | None:
    """Return the name of a store's embedder, or None if the database holds no store yet.

    A file that does not exist is an error, unless `create` is set.
    """
    with closing(connect(store, create=create)) as database:
        name = get_meta(database, "embedder") if database.tables() else None
    return name.decode() if name else None


def check_import(path: str | PathLike[str], *, has_user: bool) -> None:
    """Raise if `load` could not open a file, or would need a user for it and has none."""
    from athena_core.operations import transfer

    transfer.check(path, has_user=has_user)
