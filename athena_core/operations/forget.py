"""The way out: forgetting messages, with all that rests on them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from athena_core.engine.session import UserSession
from athena_core.errors import InputError
from athena_core.extract.instructions import unpin
from athena_core.extract.reader.rules import rules
from athena_core.knowledge.note import Note
from athena_core.operations import chaining
from athena_core.records import Forgotten, Instruction, Message
from athena_core.storage.chains import ClosedChain
from athena_core.storage.codec import hash_of
from athena_core.storage.log import Logged
from athena_core.text.content import OPENING, map_text, text_of, without_contexts
from athena_core.text.terms import terms
from athena_core.validation import SYSTEM_ROLES

Remains = tuple[ClosedChain, tuple[int, ...]]
"""A chain that lost messages, and the numbers of those that it still has."""


def forget(session: UserSession, id: str, binding: Collection[Instruction]) -> Forgotten:
    """Forget what an id names: a message, a fact, a chain or one of the binding instructions."""
    for instruction in binding:
        if instruction.id == id:
            session.notes.append([unpin(instruction, at=session.now.timestamp())])
            return Forgotten(instructions=(id,))
    opened = {chain.id: chain for chain, _ in chaining.open_chains(session)}
    sources = _sources(session, id, opened)
    turns = _with_replies(session, session.log.numbered(sources).values())
    # A source that the storage cap deleted has no message left, but may still have notes.
    ids = {*sources.values(), *(logged.message.id for logged in turns.values())}
    facts = {fact.id: fact for source in ids for fact in session.knowledge.stated_in(source)}
    chains = [*session.closed.holding_any(turns), *opened.values()]

    remains = bury(session, turns)
    session.notes.delete_from(ids)
    notes = [note for chain, rest in remains for note in _distil_anew(session, chain, rest)]
    left = session.log.ids([number for _, rest in remains for number in rest])
    session.notes.replace_from(left.values(), notes)
    _clear_copies(session, [logged.message for logged in turns.values()])
    return Forgotten(
        messages=tuple(logged.message.id for logged in turns.values()),
        chains=tuple(chain.id for chain in chains if turns.keys() >= set(chain.members)),
        facts=tuple(sorted(fact.id for fact in facts.values() if ids.issuperset(fact.sources))),
        instructions=tuple(i.id for i in binding if i.sources and ids.issuperset(i.sources)),
    )


def bury(session: UserSession, numbers: Collection[int]) -> list[Remains]:
    """Delete messages and the chains that this empties; return the chains left for mending."""
    remains, emptied = [], []
    for chain in session.closed.holding_any(numbers):
        if rest := tuple(number for number in chain.members if number not in numbers):
            session.retrievals.move(set(chain.members).difference(rest), rest[0])
            remains.append((chain, rest))
        else:
            emptied.append(chain.id)
    session.log.bury(numbers)
    session.chains.delete(emptied)
    return remains


def forgotten_among(session: UserSession, messages: Collection[Message]) -> set[int]:
    """Return the digests of the messages that are copies of forgotten ones.

    One forgotten "thanks" is no reason to refuse every other.
    """
    texts = {hash_of(message): message.safe_text for message in messages}
    return {d for d in session.log.buried(texts) if not rules().chatter.issuperset(terms(texts[d]))}


def without_turns(messages: Iterable[Message], digests: Collection[int]) -> list[Message]:
    """Return the messages less those with the digests, and less the replies to those."""
    kept, is_gone = [], False
    for message in messages:
        is_gone = hash_of(message) in digests or (is_gone and message.role != "user")
        if not is_gone:
            kept.append(message)
    return kept


def _sources(session: UserSession, id: str, opened: dict[str, ClosedChain]) -> dict[int, str]:
    """Return the numbers and ids of the messages behind an id."""
    if chain := session.closed.get(id) or opened.get(id):
        return session.log.ids(chain.members)
    fact = session.knowledge.fact(id)
    if marks := session.log.marks(fact.sources if fact else [id]):
        return {mark.number: mark.id for mark in marks.values()}
    raise InputError(
        f"This user has no message, fact, chain or instruction with the id {id!r}. "
        "Take an id from messages(), facts(), chains() or instructions()."
    )


def _with_replies(session: UserSession, sources: Iterable[Logged]) -> dict[int, Logged]:
    found: dict[int, Logged] = {}
    for source in sources:
        is_new = found.setdefault(source.number, source) is source
        if is_new and source.message.role not in (*SYSTEM_ROLES, "note"):
            after = session.log.onwards(source.message.conversation, source.number + 1)
            for reply in takewhile(lambda logged: logged.message.role != "user", after):
                if reply.message.role not in SYSTEM_ROLES:
                    found[reply.number] = reply
    return dict(sorted(found.items()))


def _distil_anew(session: UserSession, old: ClosedChain, rest: tuple[int, ...]) -> list[Note]:
    """Rebuild a chain from what is left of it, keeping its standing, and return its notes."""
    lines = [session.line(logged) for logged in session.log.numbered(rest).values()]
    fresh, digest = chaining.draft(session, lines)
    chain = fresh._replace(
        id=old.id, topic=old.topic, strength=old.strength, promoted=old.promoted, used=old.used
    )
    session.chains.save(chain)
    chaining.ask_llm(session, chain, lines)
    return chaining.notes_of(chain, digest)


def _clear_copies(session: UserSession, gone: Sequence[Message]) -> None:
    """Remove what `set_window` copied, and what stored messages quote from earlier contexts."""
    digests = set(map(hash_of, gone))
    words = {term for message in gone for term in terms(message.safe_text)}
    unquote = partial(without_contexts, is_unwanted=lambda text: not words.isdisjoint(terms(text)))

    def cleared(message: Message) -> Message:
        if OPENING not in message.text:
            return message
        content = map_text(message.payload["content"], unquote)
        return replace(
            message, text=text_of(content), payload={**message.payload, "content": content}
        )

    for number, message, _ in session.log.quoting(OPENING):
        session.log.rewrite(number, cleared(message))
    for name in session.conversations.with_window_heads():
        base = session.conversations.window_base(name)
        head = [cleared(message) for message in without_turns(base.head, digests)]
        session.conversations.set_window_base(name, replace(base, head=head))
