"""The way out: forgetting messages, with all that rests on them."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import takewhile

from athena_core.distill.instructions import unpin
from athena_core.engine import chaining
from athena_core.engine.visit import Visit
from athena_core.errors import InputError
from athena_core.intake import SYSTEM_ROLES
from athena_core.knowledge.note import Note
from athena_core.records import Forgotten, Instruction, Message
from athena_core.storage.codec import digest_of
from athena_core.storage.log import Logged, Mark


def forget(visit: Visit, id: str, binding: Collection[Instruction]) -> Forgotten:
    """Forget what an id names: a message, a fact, a chain or one of the binding instructions."""
    for instruction in binding:
        if instruction.id == id:
            # Its own time counts too, as a message may be dated ahead of this clock.
            visit.notes.append([unpin(instruction, at=max(visit.now, instruction.at).timestamp())])
            return Forgotten(instructions=(id,))
    turns = _with_replies(visit, _sources(visit, id))
    ids = {logged.message.id for logged in turns}
    facts = {f.id: f for source in ids for f in visit.knowledge.stated_in(source)}
    return Forgotten(
        messages=tuple(logged.message.id for logged in turns),
        facts=tuple(sorted(id for id, fact in facts.items() if ids.issuperset(fact.sources))),
        instructions=tuple(i.id for i in binding if i.sources and ids.issuperset(i.sources)),
        chains=tuple(remove(visit, turns)),
    )


def remove(visit: Visit, doomed: Collection[Logged], *, keep: Collection[str] = ()) -> list[str]:
    """Delete messages and their notes, and distil their chains anew; return the chains that went.

    The notes of the messages in `keep` outlive them.
    """
    if not doomed:
        return []
    closed, numbers = visit.closed, {logged.number for logged in doomed}
    touched = {chain.id: chain for number in sorted(numbers) if (chain := closed.holding(number))}
    visit.log.bury(numbers)
    visit.notes.delete_from({logged.message.id for logged in doomed}.difference(keep))
    notes: list[Note] = []
    emptied = []
    for chain in touched.values():
        rest = [
            visit.line(logged) for _, logged in sorted(visit.log.numbered(chain.members).items())
        ]
        if not rest:
            emptied.append(chain.id)
            continue
        fresh, digest = chaining.draft(visit, rest)
        chain = fresh._replace(
            id=chain.id,
            topic=chain.topic,
            strength=chain.strength,
            promoted=chain.promoted,
            used=chain.used,
        )
        visit.chains.save(chain)
        notes += chaining.notes_of(chain, digest)
        notes += [chaining.promotion(chain)] if chain.promoted else []
        chaining.ask_llm(visit, chain, rest)
    visit.chains.delete(emptied)
    visit.notes.replace_in(touched, notes)
    _clear_windows(visit, [logged.message for logged in doomed])
    return emptied


def _sources(visit: Visit, id: str) -> list[Logged]:
    marks: Iterable[Mark]
    if marks := visit.log.marks([id]).values():
        numbers = [mark.number for mark in marks]
    elif fact := visit.knowledge.fact(id):
        numbers = [mark.number for mark in visit.log.marks(fact.sources).values()]
    elif chain := visit.closed.get(id) or next(
        (chain for chain, _ in chaining.open_chains(visit) if chain.id == id), None
    ):
        numbers = list(chain.members)
    else:
        raise InputError(
            f"This user has no message, fact, chain or instruction with the id {id!r}. "
            "Take an id from messages(), facts(), chains() or instructions()."
        )
    return list(visit.log.numbered(numbers).values())


def _with_replies(visit: Visit, sources: Iterable[Logged]) -> list[Logged]:
    found: dict[int, Logged] = {}
    for source in sorted(sources, key=lambda logged: logged.number):
        if found.setdefault(source.number, source) is not source:
            continue
        if source.message.role not in (*SYSTEM_ROLES, "note"):
            after = visit.log.onwards(source.message.conversation, source.number + 1)
            for reply in takewhile(lambda logged: logged.message.role != "user", after):
                if reply.message.role not in SYSTEM_ROLES:
                    found[reply.number] = reply
    return [found[number] for number in sorted(found)]


def _clear_windows(visit: Visit, gone: Iterable[Message]) -> None:
    """Remove the copies that `set_window` made."""
    digests = set(map(digest_of, gone))
    for name in visit.conversations.with_window_heads():
        base = visit.conversations.window_base(name)
        visit.conversations.set_window_base(
            name, replace(base, head=without_turns(base.head, digests))
        )


def without_turns(messages: Iterable[Message], digests: Collection[int]) -> list[Message]:
    """Return the messages less those with the digests, and less the replies to those."""
    kept, is_gone = [], False
    for message in messages:
        is_gone = digest_of(message) in digests or (is_gone and message.role != "user")
        if not is_gone:
            kept.append(message)
    return kept
