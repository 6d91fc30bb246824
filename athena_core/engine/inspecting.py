"""Chains and recurring topics, as users see them. Looking warms nothing."""

from collections import defaultdict
from datetime import UTC, datetime

from athena_core.engine import chaining
from athena_core.engine.visit import Visit
from athena_core.ids import stable_id
from athena_core.records import Chain, ChainState, Pattern
from athena_core.storage.chains import ClosedChain

_LEAST_OCCASIONS = 3


def chains(visit: Visit) -> list[Chain]:
    """Return every chain, open or closed, oldest first."""
    closed, knowledge, now = visit.closed, visit.knowledge, visit.now.timestamp()
    rows = closed.all() + [chain for chain, _ in chaining.open_chains(visit)]
    rows.sort(key=lambda chain: (chain.started, chain.members[0]))
    ids = visit.log.ids([number for chain in rows for number in chain.members])
    uses: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for use in visit.retrievals.all():
        uses[use.message][use.event] = use.at

    def record(chain: ClosedChain) -> Chain:
        heat = closed.heat_of(chain, now)
        state: ChainState = "faded" if heat < visit.settings.fade_below else "warm"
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


def patterns(visit: Visit) -> list[Pattern]:
    """Return recurring facts and recurring topics, the most frequent first."""
    series: defaultdict[str, list[ClosedChain]] = defaultdict(list)
    for chain in visit.closed.all():
        series[chain.topic].append(chain)
    found = list(visit.knowledge.patterns())
    for topic, run in series.items():
        if len(run) >= _LEAST_OCCASIONS:
            openers = [chain.members[0] for chain in run]
            ids = visit.log.ids(openers)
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
