"""The background jobs that call models."""

from athena_core.engine import chaining
from athena_core.engine.engine import Engine
from athena_core.engine.reembedding import embed_again, recentre
from athena_core.models.llm import LLM
from athena_core.storage import jobs, owners, totals
from athena_core.storage.jobs import Job


def distill(engine: Engine, llm: LLM, job: Job) -> None:
    """Have the LLM read a closed chain. What it finds joins the offline result."""
    from athena_core.distill.llm import ask, read

    if not (who := owners.named(engine.database, job.owner)):
        return
    with engine.reading(who) as visit:
        chain = visit.closed.get(job.subject)
        logged = visit.log.numbered(chain.members if chain else ())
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
    with engine.writing(who) as visit:
        chain = visit.closed.get(job.subject)
        # Part of the chain may have been forgotten meanwhile, and must not come back this way.
        if jobs.finish(visit.sql, job) and chain and len(chain.members) == len(messages):
            visit.notes.append(chaining.notes_of(chain, digest))
            importance = max(chain.importance, digest.importance)
            summary = digest.summary or chain.summary
            chaining.keep(visit, chain._replace(summary=summary, importance=importance))


def embed(engine: Engine, job: Job) -> None:
    """Embed the messages that arrived while the embedder was down."""
    if not (who := owners.named(engine.database, job.owner)):
        return
    with engine.reading(who) as visit:
        waiting = list(visit.log.numbered(visit.log.unembedded()).values())
    codes = embed_again(engine.space, waiting)
    engine.space.breaker.reset()
    with engine.writing(who) as visit:
        if visit.owner.id == job.owner and codes:
            touched = visit.closed.holding_any(codes)
            visit.log.set_codes(codes)
            recentre(visit.log, visit.chains, engine.space, touched)
