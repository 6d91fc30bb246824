"""Recall and search: from a caller's question to a ranking, and on to what is returned."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.operations import chaining
from athena_core.operations.context import Composition
from athena_core.operations.sync import tail_for
from athena_core.recall.placing import question_in
from athena_core.recall.question import Question
from athena_core.recall.ranking import Ranking, rank
from athena_core.records import Context, Hit, Message, Records
from athena_core.storage.codec import hash_of
from athena_core.storage.owners import Who
from athena_core.text.content import safe

_GIST = 1000  # Characters read at each end of a long question.
_FOLLOWED = 4  # Earlier messages that a follow-up may lean on.


class Asker(NamedTuple):
    """Who asks, and where."""

    who: Who
    conversation: str
    agent: str | None


def recall(
    engine: Engine,
    asker: Asker,
    query: str,
    *,
    budget: int,
    reinforce: bool,
    exclude: Collection[str] = (),
    visible: Sequence[Message] = (),
) -> Context:
    """Return a context without the messages named in `exclude` or held in `visible`."""
    asked = safe(query)
    text = _gist(asked)
    vector = engine.embeddings.question(text)
    with engine.reading(asker.who) as session:
        tail = tail_for(session, asker.conversation, len(visible)) if visible else []
        digests = set(map(hash_of, visible))
        seen = [*session.log.marks(exclude).values(), *(m for m in tail if m.digest in digests)]
        lines = session.tail(session.conversations.get(asker.conversation)).lines
        earlier = [
            line.number for line in lines[-_FOLLOWED - 1 :] if line.message.safe_text != asked
        ]
        question = Question(
            text,
            vector,
            session.now,
            before=earlier[-_FOLLOWED:],
            seen_numbers={mark.number for mark in seen},
            seen_texts={message.safe_text for message in visible},
        )
        composition = Composition(session, engine.replicas, question, budget, [m.id for m in seen])
        context, retrieved = composition.compose(
            asker.agent,
            asker.conversation,
            _rank(session, question, k=max(10, budget // 20)).offers(budget),
            is_opening=not earlier,
        )
        owner = session.owner.id
    if reinforce and retrieved:
        with engine.writing(asker.who) as session:
            if session.owner.id == owner:
                chaining.retrieve(session, retrieved, session.now.timestamp())
    return context


def recall_for(
    engine: Engine, asker: Asker, visible: Sequence[Message], *, budget: int, reinforce: bool
) -> Context:
    """Return the context for a chat request, without what the request already holds."""
    if not (question := question_in(visible)):
        return Context("", 0, Records())
    return recall(engine, asker, question.text, budget=budget, reinforce=reinforce, visible=visible)


def search(
    engine: Engine,
    who: Who,
    query: str,
    *,
    k: int,
    since: datetime | None,
    until: datetime | None,
    where: Mapping[str, Any],
) -> list[Hit]:
    """Return the best messages among those that pass the filters."""
    text = _gist(safe(query))
    vector = engine.embeddings.question(text)
    with engine.reading(who) as session:
        among = session.catalog.matching(since, until, where) if since or until or where else None
        best = _rank(session, Question(text, vector, session.now), k=k, among=among).best(k)
        logged = session.log.numbered([number for number, _ in best])
    return [Hit(logged[number].message, score) for number, score in best if number in logged]


def _rank(
    session: UserSession, question: Question, *, k: int, among: NDArray[np.int64] | None = None
) -> Ranking:
    heat = partial(session.closed.heat_of_messages, now=session.now.timestamp())
    return rank(session.index, question, heat=heat, k=k, among=among)


def _gist(text: str) -> str:
    """Return a long question's ends, which is where people put the asking."""
    return text if len(text) <= 2 * _GIST else f"{text[:_GIST]}\n{text[-_GIST:]}"
