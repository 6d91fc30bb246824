"""Chains, facts, instructions and patterns, as callers see them. Looking warms nothing."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice

from athena_core.engine.engine import Engine
from athena_core.errors import InputError
from athena_core.ids import stable_id
from athena_core.knowledge.patterns import recurring
from athena_core.knowledge.runs import Run
from athena_core.knowledge.standing import overridden
from athena_core.knowledge.succession import without_rivals
from athena_core.lifecycle.recurrence import RECURS_FROM
from athena_core.operations.asker import Asker
from athena_core.operations.chaining import Chainer
from athena_core.operations.withholding import marked_if_withheld
from athena_core.records import Chain, ChainState, Fact, Instruction, Message, Pattern
from athena_core.storage.chains import ClosedChain
from athena_core.storage.log import END, Log
from athena_core.storage.owners import Who


def list_messages(
    engine: Engine, who: Who, *, conversation: str | None, last: int | None, before: str | None
) -> list[Message]:
    """Return messages in order of arrival, or the `last` of those that came `before` one."""
    with engine.reading(who) as (tables, indexes, _):
        marks = tables.log.marks([before]) if before else {}
        if before and not marks:
            raise InputError(f"This user has no message with the id {before!r}.")
        newest_first = tables.log.backwards(conversation, marks[before].number if before else END)
        spoken = (logged for logged in newest_first if logged.message.role != "note")
        return marked_if_withheld(indexes.knowledge, islice(spoken, last))[::-1]


def list_chains(engine: Engine, who: Who) -> list[Chain]:
    """Return every chain, open or closed, oldest first."""
    with engine.reading(who) as session:
        tables, indexes, now = session
        closed = indexes.chains
        rows = closed.all() + Chainer(engine, session).open_chains()
        rows.sort(key=lambda chain: (chain.started, chain.members[0]))
        ids = tables.log.ids([number for chain in rows for number in chain.members])
        uses: defaultdict[int, dict[int, float]] = defaultdict(dict)
        for use in tables.retrievals.all():
            uses[use.message][use.event] = use.at

        def record(chain: ClosedChain) -> Chain:
            heat = closed.heat_of(chain, now.timestamp())
            state: ChainState = "faded" if heat < engine.settings.fade_below else "warm"
            events = {event: at for n in chain.members for event, at in uses.get(n, {}).items()}
            todos = indexes.knowledge.open_items(chain.members, now.timestamp())
            return Chain(
                id=chain.id,
                conversation=chain.conversation,
                message_ids=tuple(ids[number] for number in chain.members if number in ids),
                summary=chain.summary,
                open_items=tuple(todo.text for todo in todos),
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


def list_facts(engine: Engine, asker: Asker, as_of: datetime | None) -> list[Fact]:
    """Return the facts that hold now or held at a time, oldest first."""
    facts: list[Fact] = []
    nearer: list[Run] = []
    for who in asker.own:
        with engine.reading(who) as (_, indexes, now):
            knowledge = indexes.knowledge
            runs = (
                knowledge.facts_at(as_of) if as_of else knowledge.current("fact", now.timestamp())
            )
            facts += (run.fact() for run in without_rivals(runs, nearer))
            nearer = runs
    return sorted(facts, key=lambda fact: fact.since)


def list_profile(engine: Engine, asker: Asker) -> list[Fact]:
    """Return the facts of promoted and warm chains, the most harmful to miss first."""
    ranked: list[tuple[float, Fact]] = []
    nearer: list[Run] = []
    for who in asker.own:
        with engine.reading(who) as (_, indexes, now):
            runs = indexes.knowledge.current("fact", now.timestamp())
            speakers = own_speakers(who, runs)
            for run in without_rivals(runs, nearer):
                chain = indexes.chains.holding(max(run.statements[-1].number, 0))
                heat = indexes.chains.heat_of(chain, now.timestamp()) if chain else 1
                is_kept = (
                    indexes.knowledge.fold.is_promoted(run) or heat >= engine.settings.fade_below
                )
                if is_kept and run.statements[0].speaker.casefold() in speakers:
                    ranked.append((-round(run.clause.harm), run.fact()))
            nearer = runs
    return [fact for _, fact in sorted(ranked, key=lambda pair: (pair[0], pair[1].since))]


def own_speakers(who: Who, runs: Iterable[Run]) -> set[str]:
    """Return the names under which the user speaks: none, their own, or the only one there is."""
    speakers = {run.statements[0].speaker.casefold() for run in runs}
    return speakers if len(speakers) == 1 else {"", who.name.casefold()}


def list_instructions(engine: Engine, asker: Asker, *, everywhere: bool) -> list[Instruction]:
    """Return what binds the asker or, `everywhere`, any agent in any conversation."""
    found: list[Instruction] = []
    nearer = None
    for who in asker.own:
        with engine.reading(who) as (_, indexes, now):
            instructions = indexes.knowledge.instructions.at(now.timestamp())
            held = (
                instructions.standing()
                if everywhere
                else instructions.binding(asker.agent, asker.conversation)
            )
            directives = instructions.directives_of(held)
            lost = overridden(directives, nearer or [])
            found[:0] = [one for one in held if one.id not in lost]
            nearer = directives
    return found


def list_patterns(engine: Engine, who: Who) -> list[Pattern]:
    """Return recurring facts and recurring topics, the most frequent first."""
    with engine.reading(who) as (tables, indexes, now):
        knowledge = indexes.knowledge
        found = [
            *recurring(knowledge.current("fact", now.timestamp()), knowledge.fold.names),
            *filter(
                None,
                (
                    recurring_topic(tables.log, indexes.chains.on_topic(t))
                    for t in indexes.chains.topics
                ),
            ),
        ]
    return sorted(found, key=lambda pattern: (-pattern.frequency, pattern.text))


def recurring_topic(log: Log, chains: Iterable[ClosedChain]) -> Pattern | None:
    """Return the pattern of a topic's chains, if it has come up often enough."""
    series = [chain for chain in chains if chain.summary]
    if len(series) < RECURS_FROM:
        return None
    ids = log.ids([chain.members[0] for chain in series])
    return Pattern(
        id=stable_id("pattern", series[0].topic),
        text=f"A recurring topic: {series[-1].summary}",
        sources=tuple(ids.values()),
        frequency=len(series),
        confidence=len(series) / (len(series) + 2),
    )
