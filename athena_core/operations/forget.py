"""`forget` and `erase`: deleting messages, with all that rests on them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.errors import InputError, StoreError
from athena_core.knowledge.standing import instruction_id
from athena_core.notes import Directive, Statement, Withholding
from athena_core.operations.asker import Asker
from athena_core.operations.chaining import Chainer, chain_id
from athena_core.operations.copies import Copies
from athena_core.operations.preparing import prepared
from athena_core.operations.withholding import replies_to
from athena_core.recall.chain_index import ChainIndex
from athena_core.records import Forgotten, Instruction, Message
from athena_core.storage import owners, scrubbing
from athena_core.storage.chains import ClosedChain
from athena_core.storage.codec import hash_of
from athena_core.storage.jobs import Job
from athena_core.storage.log import Log, Logged, mark_of
from athena_core.storage.owners import Who
from athena_core.storage.user_tables import UserTables
from athena_core.text.content import without_contexts
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.terms import terms
from athena_core.validation import SYSTEM_ROLES

Remains = tuple[ClosedChain, tuple[int, ...]]
"""A chain that lost messages, and the numbers of those that it still has."""

_TWINS_WITHIN = 1000  # The last messages of a conversation, among which a window's are looked for.


def forget(engine: Engine, asker: Asker, id: str) -> Forgotten:
    """Forget what an id names: a message, a fact, a chain or an instruction."""
    for who in asker.own:
        if forgotten := engine.update(who, partial(_forget, engine, asker, id)):
            _finish(engine, [who])
            return forgotten
    _finish(engine, asker.own)  # This may be a retry of one that was interrupted.
    raise InputError(
        f"This user has no message, fact, chain or instruction with the id {id!r}. "
        "Take an id from a search, or from a list of those records."
    )


def erase(engine: Engine, user: Who) -> None:
    """Delete a memory, and a user's projects with it. It also finishes an interrupted erasure."""
    erased = owners.with_projects(engine.database, user)
    for who in reversed(erased):
        with engine.writing(who, settle=False) as (tables, _, _):
            if tables.owner.id:
                tables.owner.epoch += 1  # Drops this process's indexes.
                owners.delete(tables.sql, tables.owner.id)
                scrubbing.request(tables.sql, tables.owner.id)
            scrubbing.take_drafts(tables.sql, who)
            engine.replicas.record_purge(tables.sql, who)
    _finish(engine, erased, erasures=True)


def scrub_later(engine: Engine, job: Job) -> None:
    """Finish a deletion that was interrupted, or that a reader of the file kept from finishing."""
    scrubbing.sweep(engine.database, job.subject)
    if not engine.database.scrub():
        raise StoreError("Another program is reading the store, so its log still has old pages.")


def _finish(engine: Engine, memories: Iterable[Who], *, erasures: bool = False) -> None:
    """Clear what was deleted from the servers, and then from the store's files."""
    try:
        for who in memories:
            engine.replicas.purge(who)
    finally:
        is_done = False
        try:
            is_done = scrubbing.finish(engine.database, erasures=erasures)
        finally:
            engine.workers.wake([] if is_done else [scrubbing.KIND])


def _forget(engine: Engine, asker: Asker, id: str, session: UserSession) -> Forgotten | None:
    tables, indexes, now = session
    binding = indexes.knowledge.instructions.at(now.timestamp()).binding(
        asker.agent, asker.conversation
    )
    edits = tables.owner.edits
    forgotten = _unpin(engine, session, id, binding) or _delete(engine, session, id, binding)
    if tables.owner.edits != edits or tables.conversations.rebased:
        engine.replicas.record_purge(tables.sql, tables.owner.who)
        scrubbing.request(tables.sql)
    return forgotten


def _unpin(
    engine: Engine, session: UserSession, id: str, binding: Collection[Instruction]
) -> Forgotten | None:
    """End an instruction. What `instruct` gave is deleted too, even if it has already ended."""
    tables, indexes, now = session
    pinned = next((instruction for instruction in binding if instruction.id == id), None)
    ended = [id, *(indexes.knowledge.instructions.replaced_by(pinned) if pinned else ())]
    unsourced = tables.notes.resting_on([""]) if id.startswith("instruction-") else {}
    given = {
        number: note
        for number, note in unsourced.items()
        if isinstance(note, Directive) and note.text and instruction_id(note) in ended
    }
    if not pinned and not given:
        return None
    if given:
        _remove(engine, session, Copies([note.text for note in given.values()]), {}, given)
    at = max(now.timestamp(), pinned.at.timestamp() if pinned else 0)
    ended += (note.unpins for note in given.values() if note.unpins)
    tables.notes.append(
        [Directive(source="", at=at, origin="caller", unpins=one) for one in dict.fromkeys(ended)]
    )
    return Forgotten(instructions=(id,))


def _delete(
    engine: Engine, session: UserSession, id: str, binding: Collection[Instruction]
) -> Forgotten | None:
    tables, indexes, _ = session
    opened = _open_chains(session) if id.startswith("chain-") else {}
    sources = _sources(session, id, opened)
    unlogged = [] if sources else _turn_in_a_window(tables, id)
    if not sources and not unlogged:
        return None
    named = tables.log.numbered(sources or _twins(tables.log, unlogged[0]))
    replies = {one.number: one for said in named.values() for one in replies_to(tables.log, said)}
    turns = dict(sorted((replies | named).items()))
    # A source that the storage cap deleted has no message left, but may still have notes.
    ids = {*sources.values(), *(one.message.id for one in turns.values())}
    notes = tables.notes.resting_on(ids)
    statements = [note for note in notes.values() if isinstance(note, Statement)]
    runs = {run for note in statements for run in indexes.knowledge.runs_in(note.source)}
    opened = opened or _open_chains(session, {one.message.conversation for one in turns.values()})
    chains = {chain.id: chain.members for chain in indexes.chains.holding_any(turns)} | opened
    messages = [one.message for one in turns.values()] + unlogged
    # In a chain, the user's words are what is forgotten, and the rest are replies.
    said = [m for m in messages if m.id == id or m.role in ("user", "note")] or messages
    copies = Copies(
        [without_contexts(m.text) for m in said] + [note.clause.text for note in statements],
        [without_contexts(m.text) for m in messages if m not in said],
    )
    _remove(engine, session, copies, turns, notes, unlogged)
    return Forgotten(
        messages=tuple(message.id for message in messages),
        chains=tuple(chain for chain, members in chains.items() if turns.keys() >= set(members)),
        facts=tuple(
            sorted(r.id for r in runs if r.clause.kind == "fact" and ids.issuperset(r.sources))
        ),
        instructions=tuple(i.id for i in binding if i.sources and ids.issuperset(i.sources)),
    )


def _remove(
    engine: Engine,
    session: UserSession,
    copies: Copies,
    turns: Mapping[int, Logged],
    notes: Collection[int],
    unlogged: Sequence[Message] = (),
) -> None:
    """Delete messages, notes and their copies. Models run before the store is locked."""
    tables, indexes, _ = session
    changed, hidden = _copies_in_log(session, copies, turns, hide=bool(turns or unlogged))
    rewritten = dict(zip(changed, prepared(engine, list(changed.values())), strict=True))
    affected = {n: one.message for n, one in turns.items()} | changed
    answers = _answers_quoting(tables, copies, affected, notes)
    tables.notes.append(hidden)

    remains = take_from_chains(tables, indexes.chains, turns)
    noted = (note.number for note in (*hidden, *answers.values()))
    touched = indexes.chains.holding_any([*changed, *noted])
    unasked = {note.clause: replace(note.clause, question="") for note in answers.values()}
    remains += ((c, c.members) for c in touched if turns.keys().isdisjoint(c.members))
    for chain, rest in remains:
        left = tables.log.numbered(rest)
        left |= {n: Logged(n, new.message, new.codes) for n, new in rewritten.items() if n in left}
        clauses = [unasked.get(one, one) for one in indexes.knowledge.clauses_in(rest)]
        Chainer(engine, session).redraft(chain, left.values(), clauses, ask_llm=True)

    tables.log.bury(turns)
    tables.log.rewrite(rewritten)
    if any(one.codes is None for one in rewritten.values()):
        tables.enqueue("embed")
    tables.notes.delete([*notes, *answers])
    tables.notes.append([replace(note, clause=unasked[note.clause]) for note in answers.values()])
    for message in unlogged:
        tables.log.append_tombstone(mark_of(0, message))
    _clear_windows(tables, copies, [*(one.message for one in turns.values()), *unlogged])


def _copies_in_log(
    session: UserSession, copies: Copies, turns: Mapping[int, Logged], *, hide: bool
) -> tuple[dict[int, Message], list[Withholding]]:
    """Return the later messages with their copies blanked, and the notes that hide paraphrases."""
    log, withheld = session.tables.log, session.indexes.knowledge.withheld
    changed, hidden = {}, []
    for number, message, _ in copies.candidates(session, next(iter(turns.values()), None)):
        cleared, id = copies.cleared(message), message.id
        is_close = hide and id not in withheld and copies.is_paraphrased_by(cleared)
        if number in turns or (cleared is message and not is_close):
            continue
        question = log.last_question(message.conversation, 0, number)
        is_answer = question and question.number not in turns and message.role != "user"
        if turns and question and is_answer and copies.is_restated_by(question.message):
            continue
        if cleared is not message:
            changed[number] = cleared
        if is_close:
            at = message.at.timestamp()
            hidden.append(Withholding(source=id, at=at, number=number, origin="caller", request=id))
    return changed, hidden


def take_from_chains(
    tables: UserTables, closed: ChainIndex, numbers: Collection[int]
) -> list[Remains]:
    """Delete the chains that losing some messages empties; return those left for mending."""
    remains, emptied = [], []
    for chain in closed.holding_any(numbers):
        if rest := tuple(number for number in chain.members if number not in numbers):
            tables.retrievals.move(set(chain.members).difference(rest), rest[0])
            remains.append((chain, rest))
        else:
            emptied.append(chain.id)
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


def _open_chains(
    session: UserSession, names: Iterable[str] | None = None
) -> dict[str, tuple[int, ...]]:
    """Return the members of the open chains of some conversations, or of all, by chain id."""
    table, found = session.tables.conversations, {}
    for conversation in table.open() if names is None else map(table.get, sorted(names)):
        if conversation.opened is not None:
            logged = session.tables.log.onwards(conversation.name, conversation.opened)
            if members := [one for one in logged if one.message.role not in SYSTEM_ROLES]:
                found[chain_id(members[0].message.id)] = tuple(one.number for one in members)
    return found


def _sources(session: UserSession, id: str, opened: Mapping[str, Sequence[int]]) -> dict[int, str]:
    """Return the numbers and ids of the messages behind an id, and of those that they withheld."""
    log, knowledge = session.tables.log, session.indexes.knowledge
    if members := chain.members if (chain := session.indexes.chains.get(id)) else opened.get(id):
        ids = set(log.ids(members).values())
    else:
        ids = set(fact.sources if (fact := knowledge.fact(id)) else [id])
    ids |= {note.source for note in knowledge.withholdings if note.request in ids}
    return {mark.number: mark.id for mark in log.marks(ids).values()}


def _turn_in_a_window(tables: UserTables, id: str) -> list[Message]:
    """Return a message that only `set_window` stored, and the replies to it there."""
    for base in tables.conversations.window_heads().values():
        for place, message in enumerate(base.head):
            if message.id == id:
                after = () if message.role in SYSTEM_ROLES else base.head[place + 1 :]
                replies = list(takewhile(lambda reply: reply.role != "user", after))
                logged = tables.log.marks([reply.id for reply in replies])
                return [message, *(reply for reply in replies if reply.id not in logged)]
    return []


def _twins(log: Log, message: Message) -> list[int]:
    """Return the number of the logged message, if any, of which a window's message is a copy."""
    marks, digest = log.last_marks(message.conversation, _TWINS_WITHIN), hash_of(message)
    return [mark.number for mark in marks if mark.digest == digest][-1:]


def _answers_quoting(
    tables: UserTables, copies: Copies, affected: Mapping[int, Message], gone: Collection[int]
) -> dict[int, Statement]:
    """Return the notes of the next user messages that quote forgotten text as their question."""
    answers: set[str] = set()
    for number, message in affected.items():
        following = tables.log.onwards(message.conversation, number + 1)
        answers.update(islice((m.id for _, m, _ in following if m.role == "user"), 1))
    return {
        number: note
        for number, note in tables.notes.resting_on(answers).items()
        if isinstance(note, Statement) and number not in gone
        if note.clause.question and copies.is_quoted_by(note.clause.question)
    }


def _clear_windows(tables: UserTables, copies: Copies, gone: Sequence[Message]) -> None:
    """Remove the messages from what `set_window` stored, and blank copies in the rest of it."""
    hashes, ids = set(map(hash_of, gone)), {message.id for message in gone}
    for name, base in tables.conversations.window_heads().items():
        doomed = hashes.union(hash_of(message) for message in base.head if message.id in ids)
        head = [copies.cleared(m, any_role=True) for m in without_turns(base.head, doomed)]
        if head != base.head:
            tables.conversations.set_window_base(name, replace(base, head=head))
