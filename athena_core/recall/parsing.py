"""What a question asks for: its terms, people, days and kind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from athena_core.models.vectors import Vectors, unit
from athena_core.recall.message_index import MessageIndex
from athena_core.recall.question import Question
from athena_core.text.dates import periods
from athena_core.text.lexicon import PLEASANTRIES
from athena_core.text.terms import STOP_WORDS, terms, words
from athena_core.text.traits import term_id

LIGHT = 0.35  # The weight of a word that frames a question more than it names a subject.
BORROWED = 0.7  # The weight of the latest message in a follow-up.
SHORT_FOLLOW_UP = 4  # A question with more terms than this stands by itself.

_LIGHT_WORDS = """
    kind type sort many often long time thing something anything way mention say tell talk discuss
    remind remember recall conversation chat previous earlier ago think feel describe like likely
    get go make take use give know want need help please good best recommend suggest recommendation
    suggestion advice tip idea option total recently currently new one try look wonder consider
"""
KINDS = {
    "when": r"when|what (?:year|month|day|date|time)|which (?:year|month|day)|how long|ago",
    "amount": r"how (?:many|much|often|old)|total",
    "name": r"who|which|names?|called|titles?",
    "place": r"where|places?|locations?|cit(?:y|ies)|countr(?:y|ies)|states?|towns?",
    "reason": r"why|how (?:did|does|do|has|was|is)|feel|think|say",
    "several": r"(?:what|which) (?:\w+ ){0,2}\w{3,}s (?:ha[sve]+|do|does|did|are)|both|all|some",
    "latest": r"recent|recently|latest|current|currently|now|still",
    "past": r"did|was|were|had|has|have i|have we",
    "personal": r"i|my|mine|we|our|ich|mein\w*|je|mes|mon|mis?|meu|minha|"
    r"я|мо[ийяе]|меня|\w*[我私]\w*",
    "our_talk": r"you (?:\w+ )?(?:said|told|gave|wrote|made|\w{3,}ed)|did you|we \w{3,}ed|"
    r"remind me|remember|earlier|previous|last time",
    "request": r"recommend\w*|suggest\w*|should i|(?:can|could) i|tips|ideas|advice|best|good|"
    r"help me|for me|how (?:do|would) i",
}
# Words that stand for something said before; "is there" and "a food that I like" do not.
_LEANING = (
    r"^(?:and|but|so|also|(?:what|how) about)\b|\b(?:he|she|him|her|his|they|them|their|its?)\b|"
    r"\b(?:that|those|there)$|\b(?:is|was|did|does|about|of|for|with) (?:that|those)\b"
)


@dataclass(frozen=True, slots=True)
class ParsedQuestion:
    """A question as the cues take it."""

    terms: dict[int, float]
    """Term ids, each with a weight of up to 1."""
    vector: Vectors | None
    names: list[int]
    """The speakers that it names, in order."""
    days: list[tuple[int, int]]
    kinds: dict[str, bool]
    """Whether it is of each of KINDS."""
    is_follow_up: bool
    is_chatter: bool
    """It is all pleasantries, and asks nothing."""
    is_keywords: bool
    """It has no stop words, as in a search box."""


def parse_question(question: Question, index: MessageIndex) -> ParsedQuestion:
    """Read a question against the index that will answer it."""
    text = question.text
    said = words(text)
    plain = " ".join(said)
    named = [word for word in said if _is_name(word, text, index)] if index.names else []
    dated = periods(text, question.now)
    # Who and when have cues of their own, and would match greetings and other days as terms.
    asked = terms(text)
    weights = dict.fromkeys(map(term_id, asked), 1.0)
    is_chatter = PLEASANTRIES.issuperset(said)
    aside = {term_id(t) for t in terms(" ".join([*named, *(period.phrase for period in dated)]))}
    for term in weights.keys() & (aside | _ids(_LIGHT_WORDS)):
        weights[term] = LIGHT / 3 if term in aside else LIGHT
    vector = question.vector if index.codes.shape[1] else None
    leans = len(weights) <= SHORT_FOLLOW_UP and not named and re.search(_LEANING, plain)
    is_follow_up = bool(question.before and leans)
    if is_follow_up:
        vector = _borrow(index, question.before, weights, vector)
    return ParsedQuestion(
        weights,
        vector,
        [term_id(word) for word in named],
        [(period.start.toordinal(), period.end.toordinal()) for period in dated[:4]],
        {kind: bool(pattern.search(plain)) for kind, pattern in _kind_patterns().items()},
        is_follow_up,
        is_chatter,
        is_keywords=len(asked) >= len(said),
    )


def _is_name(word: str, text: str, index: MessageIndex) -> bool:
    """A speaker called Will or user_1 is not named by "Will it take 1 hour?"."""
    if term_id(word) not in index.names or word.isdigit():
        return False
    return word not in STOP_WORDS or f" {word.title()}" in text


def _borrow(
    index: MessageIndex, before: Sequence[int], weights: dict[int, float], vector: Vectors | None
) -> Vectors | None:
    """Add the terms of the messages just before to `weights`, and their meaning to the vector."""
    openings = [rows[0] for number in before if (rows := index.rows_of([number]))]
    own = max(sum(weights.values()), 1)  # The more it says itself, the less it borrows.
    for age, row in enumerate(reversed(openings)):
        share = BORROWED * 0.7**age / own**0.5
        ids = index.terms_of(row)
        for term in set(ids) - _ids(_LIGHT_WORDS):
            weights.setdefault(term, share * min(1, SHORT_FOLLOW_UP / len(ids)) ** 0.5)
        if vector is not None:
            vector = vector + share * unit(index.codes[row])
    return None if vector is None else unit(vector)


@cache
def _ids(listed: str) -> frozenset[int]:
    return frozenset(map(term_id, terms(listed)))


@cache
def _kind_patterns() -> dict[str, re.Pattern[str]]:
    return {kind: re.compile(rf"\b(?:{source})\b") for kind, source in KINDS.items()}
