"""What segmentation saw in a conversation, read back to be drawn."""

from datetime import timedelta
from itertools import islice, pairwise

from athena_core.engine.engine import Engine
from athena_core.engine.tails import Member
from athena_core.lifecycle.segmentation import similarities
from athena_core.recall.chain_index import ChainIndex
from athena_core.records import Cut, Gap
from athena_core.storage.owners import Who
from athena_core.validation import SYSTEM_ROLES


def gaps_in(engine: Engine, who: Who, conversation: str, most: int) -> list[Gap]:
    """Return a conversation's last gaps, oldest first."""
    with engine.reading(who) as (tables, indexes, _):
        newest = (
            x for x in tables.log.backwards(conversation) if x.message.role not in SYSTEM_ROLES
        )
        members = [indexes.member(logged) for logged in islice(newest, most + 1)][::-1]
        values = similarities([one.utterance for one in members]) if len(members) > 1 else []
        return [
            Gap(
                before.message,
                after.message,
                value,
                _cut(indexes.chains, before, after, engine.settings.idle_gap),
            )
            for (before, after), value in zip(pairwise(members), values, strict=True)
        ]


def _cut(chains: ChainIndex, before: Member, after: Member, idle_gap: timedelta) -> Cut | None:
    if chains.holding(before.number) is chains.holding(after.number):
        return None
    return "pause" if abs(after.message.at - before.message.at) > idle_gap else "topic"
