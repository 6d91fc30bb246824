"""New vectors for messages that are already stored."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice

from athena_core.circuit_breaker import describe
from athena_core.engine.embeddings import Embeddings, name_of
from athena_core.errors import AthenaError, UnavailableError
from athena_core.models.embedder import Embedder
from athena_core.operations.chaining import centre
from athena_core.recall.passages import prepare
from athena_core.storage import owners
from athena_core.storage.chains import Chains, ClosedChain
from athena_core.storage.database import Store, connect
from athena_core.storage.log import Log, Logged
from athena_core.storage.schema import migrate, set_meta
from athena_core.validation import SYSTEM_ROLES

_BATCH = 2000


def reembed(store: Store, embedder: Embedder) -> int:
    """Convert a store to another embedder, and return the number of messages converted.

    It is all or nothing, and other writers wait for it. Processes that have the store open with
    the old embedder are refused from then on.
    """
    name, converted = name_of(embedder), 0
    with closing(connect(store, create=False)) as database:
        migrate(database)
        with database.transaction(exclusive=True) as sql:
            set_meta(sql, "embedder", name.encode())
            sql.run("DELETE FROM athena_meta WHERE name = 'background'")
            embeddings = Embeddings(embedder, sql)
            for who in owners.everyone(sql):
                owner = owners.lock(sql, *who, create=False)
                log, chains = Log(sql, owner), Chains(sql, owner)
                indexed = (one for one in log.between() if one.message.role not in SYSTEM_ROLES)
                while batch := list(islice(indexed, _BATCH)):
                    log.set_codes(embed_again(embeddings, batch))
                    converted += len(batch)
                recentre(log, chains, embeddings, chains.since(0))
                owners.save(sql, owner)
    return converted


def embed_again(embeddings: Embeddings, batch: Sequence[Logged]) -> dict[int, bytes]:
    """Return the codes of stored messages, by number."""
    try:
        codes = embeddings.encode([prepare(logged.message).texts for logged in batch])
    except AthenaError:
        raise
    except Exception as error:
        raise UnavailableError(
            f"The embedder failed ({describe(error)}), and nothing was changed. Try again later."
        ) from error
    return {logged.number: code for logged, code in zip(batch, codes, strict=True)}


def recentre(
    log: Log, chains: Chains, embeddings: Embeddings, stale: Iterable[ClosedChain]
) -> None:
    """Give chains the vectors that follow from their messages' new ones."""
    for chain in stale:
        members = log.numbered(chain.members).values()
        codes = centre([embeddings.direction(logged.codes) for logged in members])
        chains.save(chain._replace(codes=codes))
