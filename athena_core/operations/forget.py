"""`forget` and `erase`: deleting messages, with all that rests on them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from athena_core.engine.engine import Engine
from athena_core.engine.indexes import UserIndexes
from athena_core.engine.session import UserSession
from athena_core.errors import InputError
from athena_core.knowledge.standing import instruction_id
from athena_core.notes import Directive
from athena_core.operations.asker import Asker
from athena_core.operations.chaining import Chainer
from athena_core.operations.withholding import replies_to
from athena_core.recall.chain_index import ChainIndex
from athena_core.records import Forgotten, Instruction, Message
from athena_core.storage import owners
from athena_core.storage.chains import ClosedChain
from athena_core.storage.codec import hash_of
from athena_core.storage.log import Log
from athena_core.storage.owners import Who
from athena_core.storage.user_tables import UserTables
from athena_core.text.content import OPENING, map_text, text_of, without_contexts
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.terms import terms

Remains = tuple[ClosedChain, tuple[int, ...]]
"""A chain that lost messages, and the numbers of those that it still has."""


def forget(engine: Engine, asker: Asker, id: str) -> Forgotten:
    """Forget what an id names: a message, a fact, a chain or an instruction."""
    for who in asker.own:
        with engine.writing(who) as session:
            tables, indexes, now = session
            instructions = indexes.knowledge.instructions.at(now.timestamp())
            binding = instructions.binding(asker.agent, asker.conversation)
            if pinned := [instruction for instruction in binding if instruction.id == id]:
                forgotten, has_deleted = Forgotten(instructions=(id,)), _unpin(session, pinned[0])
            elif found := _delete(engine, session, id, binding):
                forgotten, has_deleted = found, True
            else:
                continue
            if has_deleted:
                engine.replicas.record_purge(tables.sql, who)
        if has_deleted:
            engine.purge(who)
        return forgotten
    raise InputError(
        f"This user has no message, fact, chain or instruction with the id {id!r}. "
        "Take an id from messages(), facts(), chains() or instructions()."
    )


def erase(engine: Engine, user: Who) -> None:
    """Delete a memory, and a user's projects with it. It also finishes an interrupted erasure."""
    erased = owners.with_projects(engine.database, user)
    for who in erased:
        with engine.writing(who, settle=False) as (tables, _, _):
            if tables.owner.id:
                owners.delete(tables.sql, tables.owner)
            engine.replicas.record_purge(tables.sql, who)
    for who in erased:
        engine.purge(who)


def _unpin(session: UserSession, instruction: Instruction) -> bool:
    """End an instruction. What `instruct` gave is deleted too, and then this returns True."""
    tables, indexes, now = session
    ended = [instruction.id, *indexes.knowledge.instructions.replaced_by(instruction)]
    given = [
        number
        for number, note in tables.notes.all().items()
        if isinstance(note, Directive) and note.text and not note.source
        if instruction_id(note) == instruction.id
    ]
    if given:
        tables.notes.delete(given)
    at = max(now.timestamp(), instruction.at.timestamp())
    tables.notes.append([Directive(source="", at=at, origin="caller", unpins=id) for id in ended])
    return bool(given)


def _delete(
    engine: Engine, session: UserSession, id: str, binding: Collection[Instruction]
) -> Forgotten | None:
    (tables, indexes, _), chainer = session, Chainer(engine, session)
    opened = {chain.id: chain for chain in chainer.open_chains()}
    if not (sources := _sources(tables.log, indexes, id, opened)):
        return None
    turns = {
        one.number: one.message
        for source in tables.log.numbered(sources).values()
        for one in (source, *replies_to(tables.log, source))
    }
    turns = dict(sorted(turns.items()))
    # A source that the storage cap deleted has no message left, but may still have notes.
    ids = {*sources.values(), *(message.id for message in turns.values())}
    runs = {run for source in ids for run in indexes.knowledge.runs_in(source)}
    chains = [*indexes.chains.holding_any(turns), *opened.values()]

    remains = bury(tables, indexes.chains, turns)
    tables.notes.delete_from(ids)
    for chain, rest in remains:
        chainer.distil_again(chain, rest, ask_llm=True)
    _clear_copies(tables, list(turns.values()))
    return Forgotten(
        messages=tuple(message.id for message in turns.values()),
        chains=tuple(chain.id for chain in chains if turns.keys() >= set(chain.members)),
        facts=tuple(
            sorted(r.id for r in runs if r.clause.kind == "fact" and ids.issuperset(r.sources))
        ),
        instructions=tuple(i.id for i in binding if i.sources and ids.issuperset(i.sources)),
    )


def bury(tables: UserTables, closed: ChainIndex, numbers: Collection[int]) -> list[Remains]:
    """Delete messages and the chains that this empties; return the chains left for mending."""
    remains, emptied = [], []
    for chain in closed.holding_any(numbers):
        if rest := tuple(number for number in chain.members if number not in numbers):
            tables.retrievals.move(set(chain.members).difference(rest), rest[0])
            remains.append((chain, rest))
        else:
            emptied.append(chain.id)
    tables.log.bury(numbers)
    tables.chains.delete(emptied)
    return remains


def forgotten_among(log: Log, messages: Collection[Message]) -> set[int]:
    """Return the hashes of the messages that are copies of forgotten ones.

    One forgotten "thanks" is no reason to refuse every other.
    """
    texts = {hash_of(message): message.safe_text for message in messages}
    return {d for d in log.buried(texts) if not SMALL_TALK.issuperset(terms(texts[d]))}


def without_turns(messages: Iterable[Message], hashes: Collection[int]) -> list[Message]:
    """Return the messages less those with the hashes, and less the replies to those."""
    kept, is_gone = [], False
    for message in messages:
        is_gone = hash_of(message) in hashes or (is_gone and message.role != "user")
        if not is_gone:
            kept.append(message)
    return kept


def _sources(
    log: Log, indexes: UserIndexes, id: str, opened: dict[str, ClosedChain]
) -> dict[int, str]:
    """Return the numbers and ids of the messages behind an id, and of those that they withheld."""
    if chain := indexes.chains.get(id) or opened.get(id):
        ids = set(log.ids(chain.members).values())
    else:
        fact = indexes.knowledge.fact(id)
        ids = set(fact.sources if fact else [id])
    ids |= {note.source for note in indexes.knowledge.withheld.values() if note.request in ids}
    return {mark.number: mark.id for mark in log.marks(ids).values()}


def _clear_copies(tables: UserTables, gone: Sequence[Message]) -> None:
    """Remove what `set_window` copied, and what stored messages quote from earlier contexts."""
    hashes = set(map(hash_of, gone))
    words = {term for message in gone for term in terms(message.safe_text)}
    unquote = partial(without_contexts, is_unwanted=lambda text: not words.isdisjoint(terms(text)))

    def cleared(message: Message) -> Message:
        if OPENING not in message.text:
            return message
        content = map_text(message.payload["content"], unquote)
        return replace(
            message, text=text_of(content), payload={**message.payload, "content": content}
        )

    for number, message, _ in tables.log.quoting(OPENING):
        tables.log.rewrite(number, cleared(message))
    for name in tables.conversations.with_window_heads():
        base = tables.conversations.window_base(name)
        head = [cleared(message) for message in without_turns(base.head, hashes)]
        tables.conversations.set_window_base(name, replace(base, head=head))
