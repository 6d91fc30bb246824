"""The opt-in storage cap. It deletes messages; what was learned from them stays."""

from collections.abc import Iterator

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.lifecycle.worth import Stored, Topic, least_first
from athena_core.operations.forget import take_from_chains
from athena_core.recall.chain_index import ChainIndex
from athena_core.storage.user_tables import UserTables

_REFILL_FROM = 0.97  # Choosing reads the whole log, so it is done seldom and in bulk.


def enforce_cap(engine: Engine, session: UserSession) -> None:
    """Delete what matters least until the user's log is under the cap. Open chains are spared."""
    (tables, indexes, _), cap = session, engine.settings.max_stored_tokens
    if cap is None or tables.owner.tokens <= cap:
        return
    excess = tables.owner.tokens - int(cap * _REFILL_FROM)
    doomed: set[int] = set()
    for messages in least_first(list(_topics(tables, indexes.chains))):
        if excess <= 0:
            break
        doomed.update(one.number for one in messages)
        excess -= sum(one.tokens for one in messages)
    for chain, rest in take_from_chains(tables, indexes.chains, doomed):
        knowledge, logged = indexes.knowledge, tables.log.numbered(rest).values()
        left = [one.message for one in logged if one.message.id not in knowledge.withheld]
        summary = engine.extraction.distil(left, knowledge.clauses_in(rest))
        tables.chains.save(chain._replace(members=rest, summary=summary.text))
    tables.log.bury(doomed)


def _topics(tables: UserTables, closed: ChainIndex) -> Iterator[Topic]:
    chains = closed.all()
    numbers = [number for chain in chains for number in chain.members]
    tokens, sources = tables.log.tokens(numbers), tables.notes.sources()
    stored = {
        number: Stored(number, message, tokens[number], message.id in sources)
        for number, message, _ in tables.log.numbered(numbers).values()
    }
    # Heat as of the user's last activity, so that the choice does not depend on when it is made.
    then = max((chain.used for chain in chains), default=0)
    for chain in chains:
        yield Topic(closed.heat_of(chain, then), chain.promoted, [stored[n] for n in chain.members])
