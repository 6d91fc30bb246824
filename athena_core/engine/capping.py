"""The opt-in storage cap."""

from athena_core.engine import forgetting
from athena_core.engine.visit import Visit

_REFILL_FROM = 0.9  # Deleting voids the user's indexes, so it is done seldom and in bulk.


def enforce(visit: Visit) -> None:
    """Delete what matters least until the user's log is under the cap."""
    cap = visit.settings.max_stored_tokens
    if cap is None or visit.owner.tokens <= cap:
        return
    closed, now = visit.closed, visit.now.timestamp()
    excess = visit.owner.tokens - int(cap * _REFILL_FROM)
    doomed: list[int] = []
    for chain in sorted(closed.all(), key=lambda c: (c.promoted, closed.heat_of(c, now))):
        if excess <= 0:
            break
        doomed += chain.members
        excess -= sum(visit.log.tokens(chain.members).values())
    logged = visit.log.numbered(doomed).values()
    forgetting.remove(visit, logged, keep=[one.message.id for one in logged])
