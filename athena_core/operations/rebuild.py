"""Reads stored messages again: all for `rebuild`, or those that could not be read before."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from athena_core.engine.engine import Engine
from athena_core.engine.replicas.router import Replicas
from athena_core.engine.session import UserSession
from athena_core.extract.extractor import Extractor
from athena_core.extract.reader.onnx_extractor import OnnxExtractor
from athena_core.knowledge.fold import is_same_quotation
from athena_core.knowledge.standing import instruction_id
from athena_core.notes import Directive, Note
from athena_core.operations.chaining import Chainer
from athena_core.operations.learning import Reading, in_context, is_readable, learn
from athena_core.operations.maintenance import settle
from athena_core.recall.passages import prepare
from athena_core.storage import owners
from athena_core.storage.connecting import connect
from athena_core.storage.database import Store
from athena_core.storage.jobs import Job
from athena_core.storage.log import END
from athena_core.storage.owners import Who
from athena_core.validation import SYSTEM_ROLES

_AT_ONCE, _CHAINS_AT_ONCE = 500, 50  # Messages, and chains, in one commit.
_CONTEXT = 8  # Messages before the first that are looked through for the turn before it.


def rebuild(store: Store, *, extractor: Extractor | None = None) -> int:
    """Derive facts, instructions, summaries and the index afresh; count the messages read.

    What users did is kept: pins, unpins, revisions, retractions, requests to forget, retrievals and
    tombstones. So is what an LLM added, except its summaries. Other processes may go on meanwhile.
    """
    with closing(connect(store, create=False)) as database:
        engine = Engine(
            database,
            embedder=None,
            extractor=extractor or OnnxExtractor(),
            settings=None,
            clock=None,
            replicas=Replicas(),
            settle=settle,
        )
        read = 0
        for who in owners.everyone(database):
            for start in range(0, engine.tables(who).owner.messages, _AT_ONCE):
                engine.update(who, partial(_index_again, start, start + _AT_ONCE), settle=False)
            read += _read_again(engine, who, 0, END)
        return read


def read_waiting(engine: Engine, job: Job) -> None:
    """Read the messages that arrived while the extractor was down."""
    if who := owners.with_id(engine.database, job.owner):
        first, last = map(int, job.subject.split("-"))
        _read_again(engine, who, first, last + 1)
        engine.extraction.breaker.reset()


def _index_again(start: int, stop: int, session: UserSession) -> None:
    """Make each index entry afresh, masking secrets that an earlier release missed.

    Messages with tool calls are embedded again, as it made no passages of their calls.
    """
    log = session.tables.log
    has_masked = log.mask_again(start, stop)
    indexed = {
        number: (prepare(message).packed, None if message.payload.get("tool_calls") else codes)
        for number, message, codes in log.between(start, stop)
        if codes is not None and message.role not in SYSTEM_ROLES
    }
    log.reindex(indexed)
    if has_masked or any(codes is None for _, codes in indexed.values()):
        session.tables.enqueue("embed")


def _read_again(engine: Engine, who: Who, start: int, stop: int) -> int:
    """Replace what the extractor found in a range of messages. It reads with no lock held."""
    owner, log = (stored := engine.tables(who)).owner, stored.log
    logged = list(log.between(max(0, start - _CONTEXT), stop))
    placed = in_context((one.message for one in logged), {})
    read = {
        one.number: (
            one,
            Reading(before, engine.extraction.read(one.message.safe_text, before.text)),
        )
        for one, (_, before) in zip(logged, placed, strict=True)
        if one.number >= start and is_readable(one.message)
    }
    with engine.writing(who, settle=False) as session:
        tables, indexes, _ = session
        if tables.owner.id != owner.id:
            return 0
        # Some may have been forgotten meanwhile.
        kept = dict.fromkeys(
            sorted(read.keys() - {mark.number for mark in tables.log.tombstones()})
        )
        before = tables.notes.all()
        tables.notes.delete(
            [n for n, note in before.items() if note.is_reading and note.number in kept]
        )
        first_new = tables.owner.notes
        learn(engine, session, (read[number] for number in kept))
        after = tables.notes.between(first_new, tables.owner.notes)
        tables.notes.append(_unpins_again(list(before.values()), list(after.values())))
        stale = indexes.chains.holding_any(one.number for one in logged if one.number >= start)
    for first in range(0, len(stale), _CHAINS_AT_ONCE):
        ids = [chain.id for chain in stale[first : first + _CHAINS_AT_ONCE]]
        engine.update(who, partial(_distil_again, engine, ids), settle=False)
    return len(kept)


def _distil_again(engine: Engine, ids: Sequence[str], session: UserSession) -> None:
    chainer = Chainer(engine, session)
    for chain in list(filter(None, map(session.indexes.chains.get, ids))):
        chainer.distil_again(chain, chain.members, ask_llm=False)


def _unpins_again(before: Sequence[Note], after: Sequence[Note]) -> list[Directive]:
    """Return the notes that keep an instruction unpinned where its new reading has another id."""
    unpins = {note.unpins: note for note in before if isinstance(note, Directive) and note.unpins}
    ended: defaultdict[str, list[tuple[str, Directive]]] = defaultdict(list)
    for old in before:
        if isinstance(old, Directive) and old.text and (unpin := unpins.get(instruction_id(old))):
            ended[old.source].append((old.text, unpin))
    return [
        Directive(source="", at=unpin.at, origin="caller", unpins=instruction_id(new))
        for new in after
        if isinstance(new, Directive) and new.text
        for text, unpin in ended[new.source]
        if is_same_quotation(text, new.text)
    ]
