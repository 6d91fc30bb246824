"""What callers tell a memory directly: `instruct`, `remember`, `revise` and `retract`."""

from dataclasses import replace
from datetime import datetime

from athena_core import validation
from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.errors import InputError
from athena_core.extract.directives import as_directive
from athena_core.knowledge.runs import Run, said_at
from athena_core.notes import Directive, Override
from athena_core.operations.add import add
from athena_core.operations.asker import Asker
from athena_core.operations.chaining import Chainer
from athena_core.readings import Clause
from athena_core.records import Fact, Instruction
from athena_core.storage.owners import Who


def instruct(engine: Engine, asker: Asker, text: str, until: datetime | None) -> Instruction:
    """Pin a text."""
    _check_future(until, engine.now())
    blank = Directive(
        source="", at=0, agent=asker.agent, until=until.timestamp() if until else None
    )
    clause = _instruction(engine, text)
    with engine.writing(asker.who, create=True) as session:
        return _pin(session, as_directive(clause, blank), asker.conversation)


def remember(
    engine: Engine,
    who: Who,
    agent: str | None,
    text: str,
    until: datetime | None,
    *,
    replacing: Run | None = None,
) -> Fact:
    """Store a text as a fact. Its entry in the log says when it ends, and what it replaces."""
    now = engine.now()
    _check_future(until, now)
    note = validation.read_note(text, agent=agent, now=now)
    if until:
        note = replace(note, metadata={"until": until.isoformat()})
    if replacing:
        # It is the latest word even where the old one is dated ahead of this clock.
        note = replace(note, at=max(now, said_at(replacing.statements[-1])))
        if speaker := replacing.statements[0].speaker:
            note = replace(note, name=speaker, payload={**note.payload, "name": speaker})
        with engine.writing(who) as (tables, indexes, _):
            if indexes.knowledge.fact(replacing.id):  # These do nothing until the note is stored.
                tables.notes.append(_overrides(replacing, by=note.id))
    add(engine, who, [note], now)
    with engine.reading(who) as (_, indexes, _):
        return indexes.knowledge.runs_in(note.id)[0].fact()


def revise(engine: Engine, asker: Asker, id: str, text: str) -> Fact | Instruction:
    """Replace a current fact or instruction, in the memory that holds it."""
    for who in asker.own:
        with engine.reading(who) as (_, indexes, now):
            run = indexes.knowledge.fact(id)
            instructions = indexes.knowledge.instructions.at(now.timestamp())
            # An agent's handle cannot change what another agent was told.
            pinned = [
                one
                for one in instructions.standing()
                if one.id == id and (asker.agent is None or one.agent in (None, asker.agent))
            ]
        if run and run.holds(now.timestamp()):
            return remember(engine, who, asker.agent, text, run.until, replacing=run)
        if pinned:
            return _revise_instruction(engine, who, pinned[0], text)
    raise InputError(
        f"No current fact or instruction has the id {id!r}. "
        "Take one from facts() or instructions(). A team's are changed through athena.shared()."
    )


def retract(engine: Engine, asker: Asker, id: str) -> Fact:
    """Unlearn a fact, in the memory that holds it."""

    def unlearn(session: UserSession) -> Fact | None:
        tables, indexes, _ = session
        if not (run := indexes.knowledge.fact(id)):
            return None
        tables.notes.append(_overrides(run, by=""))
        chainer = Chainer(engine, session)
        for chain in indexes.chains.holding_any(s.number for s in run.statements):
            chainer.distil_again(chain, chain.members, ask_llm=False)
        return run.fact()

    for who in asker.own:
        if fact := engine.update(who, unlearn):
            return fact
    raise InputError(
        f"No fact has the id {id!r}. Take one from facts(); to end an instruction, use forget."
    )


def _revise_instruction(engine: Engine, who: Who, old: Instruction, text: str) -> Instruction:
    blank = Directive(
        source="",
        at=0,
        speaker=old.speaker or "",
        agent=old.agent,
        conversation=old.conversation,
        until=old.until.timestamp() if old.until else None,
        unpins=old.id,
    )
    clause = _instruction(engine, text)
    with engine.writing(who) as session:
        return _pin(session, as_directive(clause, blank), old.conversation or "")


def _instruction(engine: Engine, text: str) -> Clause:
    """Return the whole text as an instruction, with what the extractor makes of it."""
    clauses = engine.extraction.try_to_read(text, "") or ()
    read = next((one for one in clauses if one.kind == "instruction"), Clause("instruction", text))
    return replace(read, text=text)


def _pin(session: UserSession, directive: Directive, conversation: str) -> Instruction:
    tables, indexes, now = session
    # It is the latest word even where a message is dated ahead of this clock.
    at = max(now.timestamp(), indexes.knowledge.instructions.latest)
    tables.notes.append([replace(directive, at=at, origin="caller")])
    instructions = indexes.knowledge.instructions.at(now.timestamp())
    return instructions.binding(directive.agent, conversation)[-1]


def _overrides(run: Run, *, by: str) -> list[Override]:
    return [
        Override(
            source=s.source, at=s.at, number=s.number, origin="caller", text=s.clause.text, by=by
        )
        for s in run.statements
    ]


def _check_future(until: datetime | None, now: datetime) -> None:
    if until and until <= now:
        raise InputError(
            f"until must be after now ({now:%Y-%m-%d %H:%M}), not {until:%Y-%m-%d %H:%M}."
        )
