"""Finds failed tool calls in the index, by the words of their errors."""

import math
from collections.abc import Collection, Sequence, Set

import numpy as np

from athena_core.recall.message_index import SESSION, MessageIndex
from athena_core.recall.passages import FAILURE
from athena_core.text.terms import terms
from athena_core.text.traits import term_id

_MOST = 6
_QUOTED = 0.6  # The share of an error line's terms, or of a text's, that the other must have.
_PHRASE = 3  # Terms in a row that are a quotation however long the line is.
_GENERIC = frozenset(terms("error errors fail failure fatal exception err message exit code"))


def has_failures(index: MessageIndex) -> bool:
    """Tell whether any call has failed."""
    return bool(len(index.postings.find([FAILURE])[0]))


def failures_like(index: MessageIndex, said: Set[str], seen: Collection[int]) -> list[int]:
    """Return the numbers of the failed results with most of some terms, and then the newest."""
    [failed] = index.postings.find([FAILURE])
    weights = np.zeros(index.size, np.float32)
    for rows in index.postings.find([term_id(term) for term in said - _GENERIC]):
        weights[rows] += math.log(1 + index.size / (len(rows) + 1))
    failed = failed[(weights[failed] > 0) & ~np.isin(index.numbers[failed], list(seen))]
    best = failed[weights[failed].argsort(kind="stable")[::-1][: 4 * _MOST]]
    return list(dict.fromkeys(index.numbers[best].tolist()))[:_MOST]


def has_failure_near(index: MessageIndex, number: int) -> bool:
    """Tell whether a call failed in the same session as a message."""
    [failed] = index.postings.find([FAILURE])
    sessions = index.follow(SESSION, np.array(index.rows_of([number]), np.intp))
    return bool(np.isin(sessions, index.follow(SESSION, failed)).any())


def is_quoted(errors: Sequence[str], said: Set[str]) -> bool:
    """Tell whether a text's terms hold most of a line of an error, a phrase of it, or its code."""
    for line in errors:
        own = [t for t in terms(line[:400]) if t not in _GENERIC and not t.isdigit()]
        shared = said & set(own)
        runs = "".join("x" if term in said else " " for term in own)
        codes = (word for word in line[:400].split() if len(word) > 5 and _is_code(word))
        if (
            len(shared) >= min(max(2, _QUOTED * len(set(own))), max(3, _QUOTED * len(said)))
            or "x" * _PHRASE in runs
            or any((parts := set(terms(code))) and parts <= said for code in codes)
        ):
            return True
    return False


def _is_code(word: str) -> bool:
    """Such as EADDRINUSE, TS2307 or ImagePullBackOff, but not a mere class such as TypeError."""
    bare = word.strip("\"'`:,.()[]{}")
    capitals = sum(map(str.isupper, bare))
    is_class = bare.endswith("Error") or not _GENERIC.isdisjoint(terms(bare))
    return not is_class and (capitals > 2 or (capitals > 0 and any(map(str.isdigit, bare))))
