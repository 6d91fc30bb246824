"""An extractive summary: the few sentences that carry a chain, in their own order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from athena_core.lifecycle.importance import importance
from athena_core.readings import Clause, Summary
from athena_core.records import Message
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.sentences import sentences
from athena_core.text.speakers import name_label
from athena_core.text.terms import terms, words
from athena_core.text.tokens import count_tokens

BUDGET = 60  # Tokens.
LASTING_HARM = 0.55  # A fact below this is a taste, which must be used to be promoted.
_WHO = frozenset(
    {"name", "age", "lives in", "works at", "works as", "studies", "speaks", "partner", "manager"}
    | {"relation", "goes by", "pet", "leads", "decided"}
)  # Facts with these predicates say who somebody is, and last whatever their harm.
_CHARACTERS = 4  # A first guess at a token's length, which saves counting every sentence.
_LONGEST_SENTENCE = 200
_READ = {"user": 1200, "assistant": 400}  # Characters of each message.
_MOST_REPLIES = 3
_SUBSTANTIAL = 400  # A message of this many characters is no chatter, whatever it says.
_SUBJECT_WORDS = 6
_ASKING = frozenset(
    "what why how who where when which can could would should do does is are".split()  # noqa: SIM905
)


class _Sentence(NamedTuple):
    speaker: str
    text: str
    terms: frozenset[str]
    priority: int
    """3 for what is to be done or was decided, 2 for other clauses, 1 for the user, else 0."""


def summarise(messages: Sequence[Message], clauses: Sequence[Clause]) -> Summary:
    """Return a chain's summary, which holds statements only, and its importance."""
    said = list(_sentences(messages, clauses))
    spoken = [s for s in said if s.priority] or said
    everything = frozenset().union(*(s.terms for s in spoken))
    topics = everything - SMALL_TALK
    statements = [
        s
        for s in said
        if s.priority > 1 or (_is_statement(s.text) and len(s.terms - SMALL_TALK) > 1)
    ]
    is_taken_up = any(
        topics & s.terms and len(s.terms - SMALL_TALK) > 3 for s in said if not s.priority
    )
    is_asked = any(s.text.startswith("What") and s.terms and s.terms <= topics for s in spoken)
    worth = importance(
        lasting=any(map(_lasts, clauses)),
        topical=bool(clauses)
        or len(topics) >= max(2, 0.4 * len(everything))
        or any(len(message.safe_text) >= _SUBSTANTIAL for message in messages)
        or is_taken_up
        or is_asked,
        informative_terms=len(topics),
    )
    if not any(sentence.priority for sentence in statements):
        statements.insert(0, _Sentence("", _subject(spoken, topics), frozenset(), 2))
    return Summary(_fitted(statements), worth)


def clipped(text: str, length: int) -> str:
    """Return the text, cut at a word if it is longer than `length`."""
    return text if len(text) <= length else f"{text[: length - 1].rsplit(' ', 1)[0]}…"


def _lasts(clause: Clause) -> bool:
    if clause.kind in ("fact", "unsure"):
        return (clause.harm >= LASTING_HARM or clause.predicate in _WHO) and not clause.temporary
    return clause.kind == "instruction"


def _sentences(messages: Sequence[Message], clauses: Sequence[Clause]) -> Iterator[_Sentence]:
    replies = 0
    for message in messages:
        replies += message.role == "assistant"
        if not (length := _READ.get(message.role)) or (
            message.role != "user" and replies > _MOST_REPLIES
        ):
            continue
        text = message.safe_text[:length].partition("```")[0]
        found = sentences(text)
        whole = found[:-1] if len(message.safe_text) > length and len(found) > 1 else found
        if message.role == "assistant":
            yield from (
                _Sentence("Assistant", s, frozenset(terms(s)), 0)
                for s in whole[:3]
                if s[-1] in ".!。"
            )
            continue
        own, speaker = (
            [c for c in clauses if c.text in message.safe_text],
            name_label(message.name) if message.name else "",
        )
        for sentence in whole:
            if not any(c.text in sentence or sentence in c.text for c in own):
                yield _Sentence(speaker, sentence, frozenset(terms(sentence)), 1)
        for clause in own:
            priority = 3 if clause.kind == "todo" or clause.predicate == "decided" else 2
            text = f"({clause.question}) {clause.text}" if clause.question else clause.text
            yield _Sentence(speaker, text, frozenset(terms(text)), priority)


def _is_statement(sentence: str) -> bool:
    is_question = sentence.endswith(("?", "？")) or sentence.partition(" ")[0].lower() in _ASKING
    return not is_question and not sentence.endswith(":") and len(sentence) <= _LONGEST_SENTENCE


def _fitted(said: Sequence[_Sentence]) -> str:
    """Return the sentences that matter most and share most with the rest, within the budget."""
    counts = Counter(term for sentence in said for term in sentence.terms)

    def worth(place: int) -> tuple[int, float]:
        sentence = said[place]
        return sentence.priority, sum(counts[t] for t in sentence.terms) / (len(sentence.text) + 60)

    chosen: list[int] = []
    covered: set[str] = set()
    room = BUDGET * _CHARACTERS
    for place in sorted(range(len(said)), key=worth, reverse=True):
        sentence = said[place]
        cost = len(sentence.text) + len(sentence.speaker) + 1
        if not chosen or (cost <= room and not sentence.terms <= covered):
            chosen.append(place)
            covered |= sentence.terms
            room -= cost
    while (tokens := count_tokens(text := _attributed([said[n] for n in sorted(chosen)]))) > BUDGET:
        if len(chosen) == 1:
            return clipped(text, len(text) * BUDGET // tokens)
        chosen.pop()
    return text


def _subject(said: Sequence[_Sentence], topics: frozenset[str]) -> str:
    """Name the subject of a chain in which the user stated nothing."""
    found = (
        w for s in said for w in words(s.text) if len(w) < 20 and not topics.isdisjoint(terms(w))
    )
    subject = list(dict.fromkeys(found))[:_SUBJECT_WORDS]
    is_named = any(len(word) > 3 or not word.isascii() for word in subject)
    return f"The user asked about: {', '.join(subject)}." if is_named else "Small talk."


def _attributed(said: Sequence[_Sentence]) -> str:
    parts, speaker = [], ""
    for sentence in said:
        label = f"{sentence.speaker or 'User'}: " if sentence.speaker != speaker else ""
        speaker = sentence.speaker
        parts.append(label + sentence.text + "." * sentence.text[-1].isalnum())
    return " ".join(parts)
