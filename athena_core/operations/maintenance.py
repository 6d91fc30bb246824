"""Work that falls due by itself: closing idle chains, and the background jobs."""

from functools import partial

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.operations.chaining import Chainer
from athena_core.operations.reembed import embed_again, recentre
from athena_core.operations.retention import enforce_cap
from athena_core.records import Consolidation
from athena_core.storage import owners
from athena_core.storage.jobs import Job

_EMBEDDED_AT_ONCE = 500


def settle(engine: Engine, session: UserSession) -> int:
    """Close the chains that have gone idle, in the order in which they did; return how many."""
    tables, chainer, closed = session.tables, Chainer(engine, session), 0
    opened, now = tables.conversations.open(), session.now.timestamp()
    idle = [one for one in opened if one.due is None or one.due <= now]
    tables.owner.due = min((one.due for one in opened if one.due and one.due > now), default=None)
    for conversation in chainer.in_turn(idle):
        closed += chainer.close(conversation)
        enforce_cap(engine, session)
    return closed


def consolidate(engine: Engine) -> Consolidation:
    """Close every idle chain, and try each background job once."""
    workers, closed = engine.workers.by_kind.values(), 0
    finished, failed = sum(w.finished for w in workers), sum(w.failed for w in workers)
    for worker in workers:
        worker.retry()
    for who in owners.due(engine.database, engine.now().timestamp()):
        closed += engine.update(who, partial(settle, engine), settle=False)
    for worker in workers:
        worker.resume()
        worker.wait()
    return Consolidation(
        closed,
        sum(w.finished for w in workers) - finished,
        sum(w.failed for w in workers) - failed,
    )


def embed_waiting(engine: Engine, job: Job) -> None:
    """Embed the messages that arrived while the embedder was down."""
    if not (who := owners.with_id(engine.database, job.owner)):
        return
    waiting = engine.tables(who).log.unembedded()
    for start in range(0, len(waiting), _EMBEDDED_AT_ONCE):
        batch = engine.tables(who).log.numbered(waiting[start : start + _EMBEDDED_AT_ONCE])
        indexed = embed_again(engine.embeddings, list(batch.values()))
        engine.embeddings.breaker.reset()
        with engine.writing(who) as (tables, indexes, _):
            if tables.owner.id == job.owner:
                # One that `forget` rewrote meanwhile must not get the vectors of its old text.
                same = [n for n, one in tables.log.numbered(batch).items() if one == batch[n]]
                touched = indexes.chains.holding_any(same)
                tables.log.reindex({number: indexed[number] for number in same})
                recentre(tables.log, tables.chains, engine.embeddings, touched)
