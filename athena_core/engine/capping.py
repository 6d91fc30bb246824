"""The opt-in storage cap. It deletes messages; what was learned from them stays."""

from collections.abc import Iterator

from athena_core.engine import forgetting
from athena_core.engine.visit import Visit
from athena_core.storage.chains import ClosedChain

_REFILL_FROM = 0.95  # Deleting voids the user's indexes, so it is done seldom and in bulk.


def enforce(visit: Visit) -> None:
    """Delete what matters least until the user's log is under the cap."""
    cap = visit.settings.max_stored_tokens
    if cap is None or visit.owner.tokens <= cap:
        return
    closed = visit.closed
    chains = closed.all()
    # Heat as of the user's last activity, so that the choice does not depend on when it is made.
    then = max((chain.used for chain in chains), default=0)
    coldest_first = sorted(chains, key=lambda chain: closed.heat_of(chain, then))
    tokens = visit.log.tokens([number for chain in coldest_first for number in chain.members])
    excess = visit.owner.tokens - int(cap * _REFILL_FROM)
    doomed: set[int] = set()
    for numbers in _least_first(visit, coldest_first):
        if excess <= 0:
            break
        doomed.update(numbers)
        excess -= sum(tokens[number] for number in numbers)
    if not doomed:
        return
    for chain, rest in forgetting.bury(visit, doomed):
        visit.chains.save(chain._replace(members=rest))


def _least_first(visit: Visit, coldest_first: list[ClosedChain]) -> Iterator[tuple[int, ...]]:
    """Yield unpromoted chains whole, then promoted ones' messages, last those that taught most."""
    yield from (chain.members for chain in coldest_first if not chain.promoted)
    numbers = [number for chain in coldest_first if chain.promoted for number in chain.members]
    taught, ids = visit.notes.count_by_source(), visit.log.ids(numbers)
    for number in sorted(numbers, key=lambda number: min(taught.get(ids[number], 0), 2)):
        yield (number,)
