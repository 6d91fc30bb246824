"""New vectors for messages that are already stored."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import blake2b
from itertools import islice

import numpy as np

from athena_core.circuit_breaker import describe
from athena_core.engine.embeddings import Embeddings, checked, embedder_name
from athena_core.errors import AthenaError, UnavailableError
from athena_core.models.embedder import Embedder
from athena_core.models.vectors import Vectors
from athena_core.operations.chaining import centre
from athena_core.recall.passages import prepare
from athena_core.storage import owners
from athena_core.storage.chains import Chains, ClosedChain
from athena_core.storage.connecting import connect
from athena_core.storage.database import Store
from athena_core.storage.log import Log, Logged
from athena_core.storage.meta import delete_meta, set_meta
from athena_core.storage.schema import migrate
from athena_core.storage.user_tables import UserTables
from athena_core.storage.write_buffer import WriteBuffer
from athena_core.validation import SYSTEM_ROLES

_BATCH = 500


class _Ahead:
    """An embedder that keeps its vectors in a temporary file, so that each is made only once."""

    def __init__(self, embedder: Embedder) -> None:
        self.name, self._embedder = embedder_name(embedder), embedder
        self._kept = sqlite3.connect("")
        self._kept.execute("CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB)")

    def embed(self, texts: Sequence[str]) -> Vectors:
        keys = [blake2b(t.encode("utf-8", "surrogatepass"), digest_size=16).digest() for t in texts]
        if new := {key: text for key, text in zip(keys, texts, strict=True) if not self._get(key)}:
            made = checked(self.name, self._embedder.embed(list(new.values())), len(new))
            rows = zip(new, map(np.ndarray.tobytes, made), strict=True)
            self._kept.executemany("INSERT INTO vectors VALUES (?, ?)", rows)
        return np.array([np.frombuffer(self._get(key)[0][0], np.float32) for key in keys])

    def close(self) -> None:
        self._kept.close()

    def _get(self, key: bytes) -> list[tuple[bytes]]:
        return self._kept.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchall()


def reembed(store: Store, embedder: Embedder) -> int:
    """Convert a store to another embedder, and return the number of messages converted.

    It is all or nothing. Other writers wait while the vectors are written, but not while they are
    made. Processes that have the store open with the old embedder are refused from then on.
    """
    name, converted = embedder_name(embedder), 0
    with closing(connect(store, create=False)) as database, closing(_Ahead(embedder)) as ahead:
        migrate(database)
        for who in owners.everyone(database):
            for batch in _batches(
                UserTables(WriteBuffer(database), owners.find(database, who)).log
            ):
                with _explained():
                    ahead.embed([text for one in batch for text in prepare(one.message).texts])
        with database.transaction(exclusive=True) as sql:
            set_meta(sql, "embedder", name.encode())
            delete_meta(sql, "background")
            embeddings = Embeddings(ahead, sql)
            for who in owners.everyone(sql):
                owner = owners.lock(sql, who, create=False)
                owner.epoch += 1
                tables = UserTables(WriteBuffer(database), owner)
                log, chains = tables.log, tables.chains
                for batch in _batches(log):
                    log.reindex(embed_again(embeddings, batch))
                    converted += len(batch)
                recentre(log, chains, embeddings, chains.all())
                owners.save(sql, owner)
        database.compact()  # Every message's row was replaced.
    return converted


def embed_again(embeddings: Embeddings, batch: Sequence[Logged]) -> dict[int, tuple[bytes, bytes]]:
    """Return the index entries and codes of stored messages, by number."""
    entries = [prepare(logged.message) for logged in batch]
    with _explained():
        codes = embeddings.encode([entry.texts for entry in entries])
    return {
        one.number: (entry.packed, code)
        for one, entry, code in zip(batch, entries, codes, strict=True)
    }


def recentre(
    log: Log, chains: Chains, embeddings: Embeddings, stale: Iterable[ClosedChain]
) -> None:
    """Give chains the vectors that follow from their messages' new ones."""
    for chain in stale:
        members = log.numbered(chain.members).values()
        codes = centre([embeddings.direction(logged.codes) for logged in members])
        chains.save(chain._replace(codes=codes))


def _batches(log: Log) -> Iterator[list[Logged]]:
    indexed = (one for one in log.between() if one.message.role not in SYSTEM_ROLES)
    while batch := list(islice(indexed, _BATCH)):
        yield batch


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except AthenaError:
        raise
    except Exception as error:
        raise UnavailableError(
            f"The embedder failed ({describe(error)}), and nothing was changed. Try again later."
        ) from error
