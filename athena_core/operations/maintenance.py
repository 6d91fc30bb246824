"""Work that falls due by itself: closing idle chains, and the background jobs."""

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.operations.chaining import Chainer
from athena_core.operations.reembed import embed_again, recentre
from athena_core.operations.retention import enforce_cap
from athena_core.records import Consolidation
from athena_core.storage import owners
from athena_core.storage.jobs import Job


def settle(engine: Engine, session: UserSession) -> int:
    """Close the chains that have gone idle, in the order in which they did; return how many."""
    tables, chainer, closed = session.tables, Chainer(engine, session), 0
    tables.owner.due = None
    for conversation in tables.conversations.open():
        if conversation.due is not None and conversation.due > session.now.timestamp():
            tables.owner.due = conversation.due
            break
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
        with engine.writing(who, settle=False) as session:
            closed += settle(engine, session)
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
    with engine.reading(who) as (tables, _, _):
        waiting = list(tables.log.numbered(tables.log.unembedded()).values())
    indexed = embed_again(engine.embeddings, waiting)
    engine.embeddings.breaker.reset()
    with engine.writing(who) as (tables, indexes, _):
        if tables.owner.id == job.owner and indexed:
            touched = indexes.chains.holding_any(indexed)
            tables.log.reindex(indexed)
            recentre(tables.log, tables.chains, engine.embeddings, touched)
