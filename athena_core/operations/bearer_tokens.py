"""Makes, checks and revokes the tokens by which a server knows its callers."""

import hashlib
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from athena_core.errors import InputError
from athena_core.records import Records
from athena_core.storage import owners
from athena_core.storage.connecting import connect
from athena_core.storage.database import Store
from athena_core.storage.schema import migrate
from athena_core.storage.token_hashes import (
    TokenHash,
    all_hashes,
    delete_hash,
    find_hash,
    save_hash,
)
from athena_core.validation import read_name

_ID_LENGTH = 12  # A token's id is the start of its hash.


@dataclass(frozen=True, slots=True)
class Grant:
    """Whose memory a token opens. Its `id` names the token, and is no secret."""

    id: str
    tenant: str
    user: str
    created: datetime


class BearerTokens:
    """An existing store's tokens. Only their hashes are kept, and erasing a user voids theirs."""

    def __init__(self, store: Store) -> None:
        self._database = connect(store, create=False)
        try:
            migrate(self._database)
        except BaseException:
            self.close()
            raise

    def create(self, user: str, *, tenant: str = "default") -> str:
        """Return a new token for a user, who may be new. It cannot be shown again."""
        who = owners.Who(read_name("tenant", tenant), read_name("user", user))
        token = f"athena_{secrets.token_hex(32)}"
        with self._database.transaction() as sql:
            owner = owners.lock(sql, who, create=True)
            save_hash(sql, TokenHash(_digest(token), owner.id, time.time()))
        return token

    def verify(self, token: str) -> Grant | None:
        """Return what a token grants, or None if it is unknown or void."""
        row = find_hash(self._database, _digest(token))
        return self._grant(row) if row else None

    def grants(self) -> Records[Grant]:
        """Return what each valid token grants, oldest first."""
        rows = sorted(all_hashes(self._database), key=lambda row: row.created)
        return Records(filter(None, map(self._grant, rows)))

    def revoke(self, id: str) -> Grant:
        """End a token, given its id or the token itself."""
        for row in all_hashes(self._database):
            if (grant := self._grant(row)) and (id == grant.id or _digest(id) == row.digest):
                delete_hash(self._database, row.digest)
                return grant
        raise InputError("No valid token has that id; see `athena token list`.")

    def close(self) -> None:
        """Release the store."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _grant(self, row: TokenHash) -> Grant | None:
        if not (who := owners.with_id(self._database, row.owner)):
            return None
        created = datetime.fromtimestamp(row.created, UTC)
        return Grant(row.digest[:_ID_LENGTH], who.tenant, who.name, created)


def _digest(token: str) -> str:
    """A token has 256 random bits, so its hash needs no salt and need not be slow."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
