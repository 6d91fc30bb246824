"""New vectors for messages that are already stored."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice

from athena_core.circuit_breaker import describe
from athena_core.engine.embeddings import Embeddings, embedder_name
from athena_core.errors import AthenaError, UnavailableError
from athena_core.models.embedder import Embedder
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

_BATCH = 2000


def reembed(store: Store, embedder: Embedder) -> int:
    """Convert a store to another embedder, and return the number of messages converted.

    It is all or nothing, and other writers wait for it. Processes that have the store open with
    the old embedder are refused from then on.
    """
    name, converted = embedder_name(embedder), 0
    with closing(connect(store, create=False)) as database:
        migrate(database)
        with database.transaction(exclusive=True) as sql:
            set_meta(sql, "embedder", name.encode())
            delete_meta(sql, "background")
            embeddings = Embeddings(embedder, sql)
            for who in owners.everyone(sql):
                owner = owners.lock(sql, who, create=False)
                owner.epoch += 1
                tables = UserTables(WriteBuffer(database), owner)
                log, chains = tables.log, tables.chains
                indexed = (one for one in log.between() if one.message.role not in SYSTEM_ROLES)
                while batch := list(islice(indexed, _BATCH)):
                    log.reindex(embed_again(embeddings, batch))
                    converted += len(batch)
                recentre(log, chains, embeddings, chains.all())
                owners.save(sql, owner)
        database.compact()  # Every message's row was replaced.
    return converted


def embed_again(embeddings: Embeddings, batch: Sequence[Logged]) -> dict[int, tuple[bytes, bytes]]:
    """Return the index entries and codes of stored messages, by number."""
    entries = [prepare(logged.message) for logged in batch]
    try:
        codes = embeddings.encode([entry.texts for entry in entries])
    except AthenaError:
        raise
    except Exception as error:
        raise UnavailableError(
            f"The embedder failed ({describe(error)}), and nothing was changed. Try again later."
        ) from error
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
