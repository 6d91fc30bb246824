"""The opt-in storage cap. It deletes messages; what was learned from them stays."""

from collections.abc import Iterator

from athena_core.distill.offline import distil
from athena_core.engine import forgetting
from athena_core.engine.visit import Visit
from athena_core.lifecycle.worth import Stored, Topic, least_first

_REFILL_FROM = 0.97  # Deleting voids the user's indexes, so it is done seldom and in bulk.


def enforce(visit: Visit) -> None:
    """Delete what matters least until the user's log is under the cap. Open chains are spared."""
    cap = visit.settings.max_stored_tokens
    if cap is None or visit.owner.tokens <= cap:
        return
    excess = visit.owner.tokens - int(cap * _REFILL_FROM)
    doomed: set[int] = set()
    for messages in least_first(list(_topics(visit))):
        if excess <= 0:
            break
        doomed.update(one.number for one in messages)
        excess -= sum(one.tokens for one in messages)
    for chain, rest in forgetting.bury(visit, doomed) if doomed else ():
        left = [logged.message for logged in visit.log.numbered(rest).values()]
        visit.chains.save(chain._replace(members=rest, summary=distil(left).summary))


def _topics(visit: Visit) -> Iterator[Topic]:
    closed = visit.closed
    chains = closed.all()
    numbers = [number for chain in chains for number in chain.members]
    tokens, sources = visit.log.tokens(numbers), visit.notes.sources()
    stored = {
        number: Stored(number, message, tokens[number], message.id in sources)
        for number, message, _ in visit.log.numbered(numbers).values()
    }
    # Heat as of the user's last activity, so that the choice does not depend on when it is made.
    then = max((chain.used for chain in chains), default=0)
    for chain in chains:
        yield Topic(closed.heat_of(chain, then), chain.promoted, [stored[n] for n in chain.members])
