"""The background job in which an LLM reviews a closed chain."""

from collections.abc import Sequence

from athena_core.engine.engine import Engine
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.models.llm import LLM
from athena_core.notes import Directive, Statement
from athena_core.operations.chaining import Chainer
from athena_core.storage import jobs, owners, totals
from athena_core.storage.jobs import Job
from athena_core.storage.log import Logged
from athena_core.storage.user_tables import UserTables
from athena_core.text.terms import terms

_MOST_OWN = 20  # Notes of the chain itself that the LLM is shown.
_MOST_EARLIER = 6  # And earlier facts, which the chain may have ended.


def review_chain(engine: Engine, llm: LLM, job: Job) -> None:
    """Have the LLM read a closed chain. It may add to what was learned there, and overrule it."""
    from athena_core.extract.llm_review import ask, review  # pydantic is slow to import.

    if not (who := owners.with_id(engine.database, job.owner)):
        return
    with engine.reading(who) as (tables, indexes, now):
        chain = indexes.chains.get(job.subject)
        said = _visible(tables, indexes.knowledge, chain.members if chain else ())
        if not any(one.message.role == "user" for one in said):
            return
        known = _known(indexes.knowledge, said, now.timestamp())
    usage = {"llm_calls": 1, "llm_failures": 1}
    try:
        reply = ask(llm, said, known)
        usage |= {"llm_input_tokens": reply.input_tokens, "llm_output_tokens": reply.output_tokens}
        summary, notes = review(reply, said, known)
        usage["llm_failures"] = 0
    finally:
        totals.count(engine.database, **usage)
    with engine.writing(who) as session:
        tables, indexes, _ = session
        chain = indexes.chains.get(job.subject)
        # Part of the chain may have been forgotten meanwhile, and must not come back this way.
        left = _visible(tables, indexes.knowledge, chain.members if chain else ())
        is_whole = [one.message.text for one in left] == [one.message.text for one in said]
        if jobs.finish(tables.sql, job) and chain and is_whole:
            stored = tables.log.numbered({note.number for note in notes})
            tables.notes.append([note for note in notes if note.number in stored])
            importance = max(chain.importance, summary.importance)
            chain = chain._replace(summary=summary.text or chain.summary, importance=importance)
            Chainer(engine, session).save(chain)


def _visible(tables: UserTables, knowledge: Knowledge, numbers: Sequence[int]) -> list[Logged]:
    logged = tables.log.numbered(numbers).values()
    return [one for one in logged if one.message.id not in knowledge.withheld]


def _known(knowledge: Knowledge, said: Sequence[Logged], now: float) -> list[Statement | Directive]:
    """Return the chain's own notes, and the earlier facts that it is most likely to bear on."""
    own = knowledge.learned_from(one.number for one in said)
    own = [note for note in own if isinstance(note, Statement) or note.text][:_MOST_OWN]
    start, words = (
        said[0].message.at.timestamp(),
        {t for one in said for t in terms(one.message.safe_text[:2000])},
    )
    facets = {note.clause.facet for note in own if isinstance(note, Statement)}
    facts = [*knowledge.current("fact", now), *knowledge.current("unsure", now)]
    earlier = [
        run for run in facts if run.statements[-1].at <= start and run.statements[-1] not in own
    ]
    earlier.sort(
        key=lambda run: (len(run.terms & words) + (run.clause.facet in facets), run.position)
    )
    return [*own, *(run.statements[-1] for run in earlier[-_MOST_EARLIER:])]
