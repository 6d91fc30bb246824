"""The clause around a time expression, and whether it speaks of the past or of what lies ahead."""

import re
from typing import Literal

Tense = Literal["past", "perfect", "present", "future"]

HABIT = r"(?i)\b(?:every|each|always|never|usually|often|typically|normally|daily|weekly|yearly)\b"
"""Matches a clause about something that recurs."""

_REACH = 200  # The most characters of a clause that are read on each side of an expression.
_BOUNDARY = (
    r"(?i)[.!?;](?:\s|$)|\n| [-–] |—|\b(?:but|so|because|which|when|while|although)\b"
    r"|(?:,|\band) (?=(?:i|we|he|she|they|it|you|my|our)\b)"
)
_IRREGULAR_PAST = frozenset(
    """was were wasn't weren't did didn't had hadn't ate became began bought broke brought built
    came caught chose could drank drove fell felt flew forgot found gave got grew heard held kept
    knew left lost made met paid ran rode said sang sat saw sent slept sold spent spoke stood swam
    taught thought threw told took went woke won wore wrote""".split()  # noqa: SIM905
)
_BE = frozenset(("am", "is", "are", "isn't", "aren't", "im", "be", "being"))
_HAVE = frozenset(("have", "has", "haven't", "hasn't", "ive"))
_FUTURE = frozenset(("will", "won't", "shall", "gonna", "planning", "upcoming", "due"))
_ADVERBS = frozenset(("just", "also", "already", "not", "never", "so", "very", "still", "all"))
# After one of these, a word such as "booked" is an adjective.
_BEFORE_ADJECTIVES = frozenset(("a", "an", "the", "my", "your", "of", "on", "in", "use", "get"))


def clause_around(text: str, start: int, end: int) -> tuple[str, str]:
    """Return the parts of a clause that come before and after `text[start:end]`."""
    before = re.split(_BOUNDARY, text[max(start - _REACH, 0) : start])[-1]
    return before, re.split(_BOUNDARY, text[end : end + _REACH])[0]


def tenses(clause: str) -> set[Tense]:
    """Return the tenses that a clause's auxiliaries and past forms show. Other verbs show none."""
    found: set[Tense] = set()
    last = ""
    for word in re.findall(r"[a-z']+", clause.lower().replace("’", "'")):
        after_have = last in _HAVE or last.endswith("'ve")
        if word in _FUTURE or word.endswith("'ll") or (last, word) == ("going", "to"):
            found.add("future")
        elif word == "been":
            found.add("perfect")
        elif _is_be(word) or (after_have and word in ("a", "an", "to", "my", "got")):
            found.add("present")
        elif _is_past_form(word) and not _is_be(last) and last not in _BEFORE_ADJECTIVES:
            found.add("perfect" if after_have else "past")
        if word not in _ADVERBS and not word.endswith("ly"):
            last = word
    return found


def _is_be(word: str) -> bool:
    return word in _BE or word.endswith(("'m", "'re")) or word in ("it's", "he's", "she's")


def _is_past_form(word: str) -> bool:
    return word in _IRREGULAR_PAST or (len(word) > 3 and word[-2:] == "ed" and word[-3] != "e")
