"""Spoken requests to forget. They hide and do not delete, since the reading could be wrong."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.errors import InputError
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.notes import Directive, Restoration, Withholding
from athena_core.operations.chaining import Chainer
from athena_core.operations.matter import FOLLOWED_UP_WITHIN, Matter, matter_of
from athena_core.readings import Clause
from athena_core.records import Message
from athena_core.storage.log import Log, Logged
from athena_core.storage.owners import Who
from athena_core.text.lexicon import PLEASANTRIES
from athena_core.text.terms import words
from athena_core.validation import SYSTEM_ROLES

_BARE = re.compile(r"(?i)\bforget (about )?it\W*$")
_PRONOUNS = frozenset("he she they him her them his their it its hes shes theyre".split())  # noqa: SIM905


def follow_request(
    engine: Engine, session: UserSession, request: Logged, clause: Clause, follows: str
) -> None:
    """Withhold a request to forget, the speaker's messages that it means, and replies to those."""
    tables, knowledge, id = session.tables, session.indexes.knowledge, request.message.id
    if id in knowledge.restored or (_BARE.search(clause.text) and not clause.value):
        return  # "Forget it" names nothing.
    matter = matter_of(session, request, clause, follows)
    notes = [
        _withholding(hidden, id, _terms_against(matter, knowledge, hidden))
        for one in [*matter.messages, request]
        for hidden in (one, *_continuations(tables.log, one))
    ]
    tables.notes.append(notes)
    _summarise_again(engine, session, (note.number for note in notes))


def withheld_reply(knowledge: Knowledge, reply: Logged, said: Message | None) -> list[Withholding]:
    """Return the note that withholds a new message, if it goes on from one that is withheld."""
    hidden = said and knowledge.withheld.get(said.id)
    is_more = said and hidden and _goes_on_from(said, reply.message)
    return [_withholding(reply, hidden.request, ())] if hidden and is_more else []


def restore(engine: Engine, who: Who, id: str) -> list[Message]:
    """Undo the request behind a withheld message, and return the messages that come back."""

    def undo(session: UserSession) -> list[Message]:
        tables, indexes, _ = session
        if not (hidden := indexes.knowledge.withheld.get(id)):
            raise InputError(
                f"No withheld message has the id {id!r}. Take one from messages() whose "
                "`withheld` is True."
            )
        sources = [n.source for n in indexes.knowledge.withholdings if n.request == hidden.request]
        undone = {
            number: note
            for number, note in tables.notes.resting_on(sources).items()
            if isinstance(note, Withholding) and note.request == hidden.request
        }
        tables.notes.delete(undone)
        tables.notes.append(
            [
                Restoration(source=n.source, at=n.at, number=n.number, origin="caller")
                for n in undone.values()
                if n.source == n.request
            ]
        )
        numbers = {note.number for note in undone.values()}
        _summarise_again(engine, session, numbers)
        return marked_if_withheld(indexes.knowledge, tables.log.numbered(numbers).values())

    return engine.update(who, undo)


def marked_if_withheld(knowledge: Knowledge, logged: Iterable[Logged]) -> list[Message]:
    """Return the messages, each with its `withheld` set."""
    withheld = knowledge.withheld
    return [replace(m, withheld=True) if m.id in withheld else m for _, m, _ in logged]


def replies_to(log: Log, said: Logged) -> Iterator[Logged]:
    """Yield the assistant's and tools' messages that follow one, up to the next user message."""
    if said.message.role not in (*SYSTEM_ROLES, "note"):
        after = log.onwards(said.message.conversation, said.number + 1)
        replies = takewhile(lambda logged: logged.message.role != "user", after)
        yield from (reply for reply in replies if reply.message.role not in SYSTEM_ROLES)


def _continuations(log: Log, said: Logged) -> Iterator[Logged]:
    """Yield the replies to a message, its speaker's follow-ups, and the replies to those."""
    if said.message.role != "note":
        after = log.onwards(said.message.conversation, said.number + 1)
        more = takewhile(lambda one: _goes_on_from(said.message, one.message), after)
        yield from (one for one in more if one.message.role not in SYSTEM_ROLES)


def _goes_on_from(said: Message, later: Message) -> bool:
    """Tell whether a message is a reply, or a follow-up such as "ok" or "they pay well"."""
    if later.role != "user":
        return later.role != "note"
    is_soon = later.name == said.name and abs(later.at - said.at) <= FOLLOWED_UP_WITHIN
    said_now = words(later.safe_text[:200])
    is_bare = bool(said_now) and PLEASANTRIES.issuperset(said_now)
    return is_soon and (is_bare or not _PRONOUNS.isdisjoint(said_now[:5]))


def _terms_against(matter: Matter, knowledge: Knowledge, one: Logged) -> frozenset[str]:
    """Return terms that tell the matter from a message's other clauses, or none if it has none."""
    runs = knowledge.runs_in(one.message.id)
    kept = [run for run in runs if run not in matter.runs and not run.is_secret]
    if not (kept or any(isinstance(n, Directive) for n in knowledge.learned_from([one.number]))):
        return frozenset()
    gone = frozenset().union(*(run.terms for run in (*matter.runs, *runs) if run not in kept))
    return matter.named | gone.difference(*(run.terms for run in kept))


def _withholding(one: Logged, request: str, named: Iterable[str]) -> Withholding:
    return Withholding(
        source=one.message.id,
        at=one.message.at.timestamp(),
        number=one.number,
        origin="caller",
        request=request,
        terms=" ".join(sorted(named)),
    )


def _summarise_again(engine: Engine, session: UserSession, numbers: Iterable[int]) -> None:
    chainer = Chainer(engine, session)
    for chain in session.indexes.chains.holding_any(numbers):
        chainer.distil_again(chain, chain.members, ask_llm=False)
