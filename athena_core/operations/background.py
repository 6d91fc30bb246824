"""The background jobs that call models."""

from athena_core.engine.engine import Engine
from athena_core.models.llm import LLM
from athena_core.operations import chaining
from athena_core.operations.reembed import embed_again, recentre
from athena_core.storage import jobs, owners, totals
from athena_core.storage.jobs import Job


def distill(engine: Engine, llm: LLM, job: Job) -> None:
    """Have the LLM read a closed chain. What it finds joins the offline result."""
    from athena_core.extract.llm import ask, read

    if not (who := owners.named(engine.database, job.owner)):
        return
    with engine.reading(who) as session:
        chain = session.closed.get(job.subject)
        logged = session.log.numbered(chain.members if chain else ())
    if not (messages := [one.message for one in logged.values()]):
        return
    usage = {"llm_calls": 1, "llm_failures": 1}
    try:
        reply = ask(llm, messages)
        usage |= {"llm_input_tokens": reply.input_tokens, "llm_output_tokens": reply.output_tokens}
        digest = read(reply, messages)
        usage["llm_failures"] = 0
    finally:
        totals.count(engine.database, **usage)
    with engine.writing(who) as session:
        chain = session.closed.get(job.subject)
        # Part of the chain may have been forgotten meanwhile, and must not come back this way.
        if jobs.finish(session.sql, job) and chain and len(chain.members) == len(messages):
            session.notes.append(chaining.notes_of(chain, digest))
            importance = max(chain.importance, digest.importance)
            summary = digest.summary or chain.summary
            chaining.keep(session, chain._replace(summary=summary, importance=importance))


def embed(engine: Engine, job: Job) -> None:
    """Embed the messages that arrived while the embedder was down."""
    if not (who := owners.named(engine.database, job.owner)):
        return
    with engine.reading(who) as session:
        waiting = list(session.log.numbered(session.log.unembedded()).values())
    codes = embed_again(engine.embeddings, waiting)
    engine.embeddings.breaker.reset()
    with engine.writing(who) as session:
        if session.owner.id == job.owner and codes:
            touched = session.closed.holding_any(codes)
            session.log.set_codes(codes)
            recentre(session.log, session.chains, engine.embeddings, touched)
