"""The hashes of bearer tokens, as store-wide values.

Each names its user by the owner's id, so it holds no name and is void once the user is erased.
"""

from typing import NamedTuple

import orjson

from athena_core.storage.database import Sql
from athena_core.storage.meta import delete_meta, get_meta, set_meta

_PREFIX = "token:"


class TokenHash(NamedTuple):
    """A token's SHA-256 in hex, the id of its user's memory, and when it was made."""

    digest: str
    owner: int
    created: float


def save_hash(sql: Sql, row: TokenHash) -> None:
    set_meta(sql, _PREFIX + row.digest, orjson.dumps(row[1:]))


def find_hash(sql: Sql, digest: str) -> TokenHash | None:
    value = get_meta(sql, _PREFIX + digest)
    return TokenHash(digest, *orjson.loads(value)) if value else None


def all_hashes(sql: Sql) -> list[TokenHash]:
    rows = sql.run("SELECT name, value FROM athena_meta WHERE name LIKE ?", f"{_PREFIX}%")
    return [TokenHash(name.removeprefix(_PREFIX), *orjson.loads(value)) for name, value in rows]


def delete_hash(sql: Sql, digest: str) -> None:
    delete_meta(sql, _PREFIX + digest)
