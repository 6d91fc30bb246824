"""The opt-in storage cap. It deletes messages; what was learned from them stays."""

from collections.abc import Iterator

from athena_core.engine.session import UserSession
from athena_core.extract.offline import distil
from athena_core.lifecycle.worth import Stored, Topic, least_first
from athena_core.operations import forget

_REFILL_FROM = 0.97  # Deleting voids the user's indexes, so it is done seldom and in bulk.


def enforce(session: UserSession) -> None:
    """Delete what matters least until the user's log is under the cap. Open chains are spared."""
    cap = session.settings.max_stored_tokens
    if cap is None or session.owner.tokens <= cap:
        return
    excess = session.owner.tokens - int(cap * _REFILL_FROM)
    doomed: set[int] = set()
    for messages in least_first(list(_topics(session))):
        if excess <= 0:
            break
        doomed.update(one.number for one in messages)
        excess -= sum(one.tokens for one in messages)
    for chain, rest in forget.bury(session, doomed) if doomed else ():
        left = [logged.message for logged in session.log.numbered(rest).values()]
        session.chains.save(chain._replace(members=rest, summary=distil(left).summary))


def _topics(session: UserSession) -> Iterator[Topic]:
    closed = session.closed
    chains = closed.all()
    numbers = [number for chain in chains for number in chain.members]
    tokens, sources = session.log.tokens(numbers), session.notes.sources()
    stored = {
        number: Stored(number, message, tokens[number], message.id in sources)
        for number, message, _ in session.log.numbered(numbers).values()
    }
    # Heat as of the user's last activity, so that the choice does not depend on when it is made.
    then = max((chain.used for chain in chains), default=0)
    for chain in chains:
        yield Topic(closed.heat_of(chain, then), chain.promoted, [stored[n] for n in chain.members])
