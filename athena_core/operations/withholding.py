"""Spoken requests to forget. They hide and do not delete, since the reading could be wrong."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice, takewhile

from athena_core.engine.engine import Engine
from athena_core.engine.indexes import UserIndexes
from athena_core.engine.session import UserSession
from athena_core.errors import InputError
from athena_core.knowledge.runs import Run
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.models.vectors import topic_and_use
from athena_core.notes import Restoration, Statement, Withholding
from athena_core.operations.chaining import Chainer
from athena_core.readings import Clause
from athena_core.records import Message
from athena_core.storage.log import Log, Logged
from athena_core.storage.owners import Who
from athena_core.text.lexicon import PLEASANTRIES, TELLING
from athena_core.text.terms import terms, words
from athena_core.validation import SYSTEM_ROLES

_NAMED = 0.6  # The share of a request's terms that a message must have to be meant by it.
_FEW = 3  # Of a matter that is named in so few terms, any one may be enough.
_MOST_MESSAGES = 12  # A request that fits more messages than this names no one matter.
# A cosine, and what is added to it. People mostly ask this of a secret, or of what they just said.
_ALIKE, _IF_SECRET, _IF_JUST_SAID = 0.4, 0.3, 0.25
_COMPARED = 2000  # Statements.
_REQUESTING = frozenset(
    terms(
        """forget delete erase wipe remove scrub scratch drop keep save store remember record memory
        please pls said told mentioned wrote shared earlier ever thing stuff bit part anything
        everything last message actually dont never mind want like know ignore stop"""
    )
)
_ABOUT = re.compile(r"(?i)\babout ([^,.;!?]{1,25})(?:[,.;!?]|$)")
_ALL = re.compile(r"(?i)\b(any|all) of (that|this)\b")
_FOLLOWED_UP_WITHIN = timedelta(minutes=30)
_PRONOUNS = frozenset("he she they him her them his their it its hes shes theyre".split())  # noqa: SIM905
_POINTING_BACK = frozenset(terms("said told mentioned wrote shared message"))


def follow_request(
    engine: Engine, session: UserSession, request: Logged, clause: Clause, follows: str
) -> None:
    """Withhold a request to forget, the speaker's messages that it names, and replies to those."""
    tables, indexes, _ = session
    knowledge, message = indexes.knowledge, request.message
    about = _ABOUT.search(clause.text)
    wordings = (about[1] if about else "", clause.value, clause.text)
    named = next(filter(None, (frozenset(terms(w)) - _REQUESTING for w in wordings)), frozenset())
    if message.id in knowledge.restored:
        return
    points_back = follows and not _POINTING_BACK.isdisjoint(terms(clause.text))
    if not (named or points_back):
        return  # "Forget it" names nothing.
    numbers = _naming(indexes, named, request.number) if named else []
    if named and not numbers and (like := _like(knowledge, message.id, clause, follows)):
        numbers, named = [one.number for one in like.statements], named | like.terms
    if not numbers and points_back:
        numbers = [mark.number for mark in tables.log.marks([follows]).values()]
    meant = [
        one
        for one in tables.log.numbered(numbers[-500:]).values()
        if one.message.role in ("user", "note") and one.message.name == message.name
    ]
    if len(meant) > _MOST_MESSAGES:
        meant = [one for one in meant if knowledge.learned_from([one.number])]
    if (
        meant
        and meant[-1].message.conversation == message.conversation
        and _ALL.search(clause.text)
    ):
        meant += _in_between(tables.log, meant[-1], request)
    notes = [
        _withholding(hidden, message.id, named if _says_more(knowledge, hidden, named) else ())
        for one in [*meant, request]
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
    is_soon = later.name == said.name and abs(later.at - said.at) <= _FOLLOWED_UP_WITHIN
    said_now = words(later.safe_text[:200])
    is_bare = bool(said_now) and PLEASANTRIES.issuperset(said_now)
    return is_soon and (is_bare or not _PRONOUNS.isdisjoint(said_now[:5]))


def _naming(indexes: UserIndexes, named: frozenset[str], before: int) -> list[int]:
    """Return the earlier messages with most of a matter's terms or, failing that, its rarest."""

    def holding(some: frozenset[str]) -> list[int]:
        return [n for n in indexes.messages.holding(some, _NAMED) if n < before]

    if (numbers := holding(named)) or len(named) > _FEW:
        return numbers
    rare = (holding(frozenset([term])) for term in sorted(named) if len(term) >= TELLING)
    sharing = [n for n in _sharing_a_value(indexes.knowledge, named) if n < before]
    return sharing or min((found for found in rare if 0 < len(found) <= _FEW), key=len, default=[])


def _like(knowledge: Knowledge, request: str, clause: Clause, follows: str) -> Run | None:
    """Return the statement that words such as "my tumble" most likely mean."""
    topic, use = topic_and_use(clause.vector)

    def likeness(run: Run) -> float:
        cosine = float(run.topic @ topic + run.use @ use) / 2
        return cosine + _IF_SECRET * run.clause.secrecy + _IF_JUST_SAID * (follows in run.sources)

    earlier = (r for r in knowledge.fold.timeline.runs[-_COMPARED:] if request not in r.sources)
    best = max(earlier, key=likeness, default=None)
    return best if best and clause.vector and likeness(best) >= _ALIKE else None


def _in_between(log: Log, first: Logged, request: Logged) -> list[Logged]:
    """Return what the speaker said from a matter to the request, if that is only a little."""
    after = log.onwards(request.message.conversation, first.number + 1)
    between = takewhile(lambda one: one.number < request.number, after)
    own = (m for m in between if (m.message.role, m.message.name) == ("user", first.message.name))
    return said if len(said := list(islice(own, _FEW + 1))) <= _FEW else []


def _sharing_a_value(knowledge: Knowledge, named: frozenset[str]) -> list[int]:
    """Return the messages whose facts' values have any of the terms, as in "my debt problem"."""
    runs = (run for run in knowledge.fold.timeline.runs if not named.isdisjoint(run.value_terms))
    return sorted(statement.number for run in runs for statement in run.statements)


def _says_more(knowledge: Knowledge, one: Logged, named: frozenset[str]) -> bool:
    """Tell whether the message has other clauses than the one that is meant, which must stay."""
    notes = knowledge.learned_from([one.number])
    texts = [note.clause.text if isinstance(note, Statement) else note.text for note in notes]
    return any(not named.isdisjoint(terms(text)) for text in texts)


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
