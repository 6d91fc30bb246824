"""Chains and recurring topics, as users see them. Looking warms nothing."""

from collections import defaultdict
from datetime import UTC, datetime

from athena_core.engine.session import UserSession
from athena_core.ids import stable_id
from athena_core.operations import chaining
from athena_core.records import Chain, ChainState, Pattern
from athena_core.storage.chains import ClosedChain

_LEAST_OCCASIONS = 3


def chains(session: UserSession) -> list[Chain]:
    """Return every chain, open or closed, oldest first."""
    closed, knowledge, now = session.closed, session.knowledge, session.now.timestamp()
    rows = closed.all() + [chain for chain, _ in chaining.open_chains(session)]
    rows.sort(key=lambda chain: (chain.started, chain.members[0]))
    ids = session.log.ids([number for chain in rows for number in chain.members])
    uses: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for use in session.retrievals.all():
        uses[use.message][use.event] = use.at

    def record(chain: ClosedChain) -> Chain:
        heat = closed.heat_of(chain, now)
        state: ChainState = "faded" if heat < session.settings.fade_below else "warm"
        events = {event: at for n in chain.members if n in uses for event, at in uses[n].items()}
        return Chain(
            id=chain.id,
            conversation=chain.conversation,
            message_ids=tuple(ids[number] for number in chain.members if number in ids),
            summary=chain.summary,
            open_items=tuple(item.text for item in knowledge.open_items(chain.id)),
            importance=chain.importance,
            strength=chain.strength,
            heat=heat,
            state=state if closed.get(chain.id) else "open",
            promoted=chain.promoted,
            started_at=datetime.fromtimestamp(chain.started, UTC),
            ended_at=datetime.fromtimestamp(chain.ended, UTC),
            retrievals=tuple(datetime.fromtimestamp(at, UTC) for at in sorted(events.values())),
        )

    return [record(chain) for chain in rows]


def patterns(session: UserSession) -> list[Pattern]:
    """Return recurring facts and recurring topics, the most frequent first."""
    series: defaultdict[str, list[ClosedChain]] = defaultdict(list)
    for chain in session.closed.all():
        series[chain.topic].append(chain)
    found = list(session.knowledge.patterns())
    for topic, run in series.items():
        if len(run) >= _LEAST_OCCASIONS:
            openers = [chain.members[0] for chain in run]
            ids = session.log.ids(openers)
            found.append(
                Pattern(
                    id=stable_id("pattern", topic),
                    text=f"A recurring topic: {run[-1].summary}",
                    sources=tuple(ids[number] for number in openers if number in ids),
                    frequency=len(run),
                    confidence=len(run) / (len(run) + 2),
                )
            )
    return sorted(found, key=lambda pattern: -pattern.frequency)
