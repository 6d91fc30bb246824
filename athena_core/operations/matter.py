"""Finds what a spoken request to forget means: by its words, by its meaning and by its place."""

import re
from collections.abc import Sequence
from datetime import timedelta
from itertools import islice, takewhile
from typing import NamedTuple

from athena_core.engine.indexes import UserIndexes
from athena_core.engine.session import UserSession
from athena_core.knowledge.referents import named_in, referents
from athena_core.knowledge.runs import Run
from athena_core.knowledge.user_knowledge import Knowledge
from athena_core.notes import Statement
from athena_core.readings import Clause
from athena_core.storage.log import Log, Logged
from athena_core.text.lexicon import TELLING
from athena_core.text.terms import terms

_NAMED = 0.6  # The share of a request's terms that a message must have to be meant by it.
_FEW = 3  # Of a matter that is named in so few terms, any one may be enough.
_MOST_MESSAGES = 12  # A request that fits more messages than this names no one matter.
FOLLOWED_UP_WITHIN = timedelta(minutes=30)
_COMPARED = 2000  # Statements.
_ALL = re.compile(r"(?i)\b(any|all) of (that|this)\b")
_POINTING_BACK = frozenset(terms("said told mentioned wrote shared message"))


class Matter(NamedTuple):
    """A speaker's messages on one matter, its statements, and the terms that it was named by."""

    messages: Sequence[Logged]
    runs: Sequence[Run]
    named: frozenset[str]


def matter_of(session: UserSession, request: Logged, clause: Clause, follows: str) -> Matter:
    """Return what a request means. `follows` is the id of what its speaker has only just said."""
    (tables, indexes, _), message = session, request.message
    named, runs = named_in(clause), indexes.knowledge.fold.timeline.runs
    just_said = {mark.number for mark in tables.log.marks([follows]).values()}
    numbers = set(_naming(indexes, named, request.number)) if named else just_said
    own = [run for run in runs[-_COMPARED:] if run.statements[0].speaker == (message.name or "")]
    said = Statement(source=message.id, at=0, number=request.number, clause=clause, follows=follows)
    meant = referents(Run([said], "", len(runs)), own, numbers)
    numbers = numbers.union(*(_telling(indexes, run) for run in meant))
    if not numbers and not _POINTING_BACK.isdisjoint(terms(clause.text)):
        numbers = just_said
    earlier = sorted(number for number in numbers if number < request.number)[-500:]
    found = [
        one
        for one in tables.log.numbered(earlier).values()
        if one.message.role in ("user", "note") and one.message.name == message.name
    ]
    if len(found) > _MOST_MESSAGES:
        found = [one for one in found if indexes.knowledge.learned_from([one.number])]
    found += [opening for one in found for opening in _lead_in(session, one)]
    found.sort(key=lambda one: one.number)
    is_here = found and found[-1].message.conversation == message.conversation
    if is_here and _ALL.search(clause.text):
        found += _in_between(tables.log, found[-1], request)
    return Matter(found, meant, named)


def _naming(indexes: UserIndexes, named: frozenset[str], before: int) -> list[int]:
    """Return the earlier messages with most of a matter's terms or, failing that, its rarest."""

    def holding(some: frozenset[str]) -> list[int]:
        return [n for n in indexes.messages.holding(some, _NAMED) if n < before]

    if (numbers := holding(named)) or len(named) > _FEW:
        return numbers
    rare = (holding(frozenset([term])) for term in sorted(named) if len(term) >= TELLING)
    sharing = [n for n in _sharing_a_value(indexes.knowledge, named) if n < before]
    return sharing or min((found for found in rare if 0 < len(found) <= _FEW), key=len, default=[])


def _telling(indexes: UserIndexes, run: Run) -> list[int]:
    """Return a statement's messages and, if they are few, the others that have its value."""
    names = (terms(name) for name, kind in run.clause.names if kind == "organisation")
    found = [indexes.messages.holding(set(some), 1) for some in (run.value_terms, *names) if some]
    others = (number for numbers in found if len(numbers) <= _FEW for number in numbers)
    return [*(statement.number for statement in run.statements), *others]


def _lead_in(session: UserSession, told: Logged) -> list[Logged]:
    """Return the question that opened a conversation, if the matter was told next."""
    earlier = session.tables.log.backwards(told.message.conversation, told.number)
    said = list(islice((one for one in earlier if one.message.role == "user"), 2))
    if len(said) != 1 or said[0].message.name != told.message.name:
        return []
    is_soon = told.message.at - said[0].message.at <= FOLLOWED_UP_WITHIN
    return said if is_soon and not session.indexes.knowledge.was_read(said[0].number) else []


def _in_between(log: Log, first: Logged, request: Logged) -> list[Logged]:
    """Return what the speaker said from a matter to the request, if that is only a little."""
    after = log.onwards(request.message.conversation, first.number + 1)
    between = takewhile(lambda one: one.number < request.number, after)
    own = (m for m in between if (m.message.role, m.message.name) == ("user", first.message.name))
    return said if len(said := list(islice(own, _FEW + 1))) <= _FEW else []


def _sharing_a_value(knowledge: Knowledge, named: frozenset[str]) -> list[int]:
    """Return the messages whose facts' values have any of the terms, as in "my debt problem"."""
    runs = (run for run in knowledge.fold.timeline.runs if not named.isdisjoint(run.value_terms))
    return sorted(statement.number for run in runs for statement in run.statements)
