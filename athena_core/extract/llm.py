"""Distillation by an LLM: one call a chain, of which only what people really said is kept."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from pydantic import ValidationError

from athena_core.errors import UnavailableError
from athena_core.extract import llm_prompt, offline
from athena_core.extract.digest import Distillate
from athena_core.extract.instructions import directive, directives
from athena_core.extract.llm_prompt import IMPORTANCE, KINDS, MOST_FACTS, Answer, Quote, Triple
from athena_core.extract.own_words import own_words
from athena_core.extract.reader import tasks
from athena_core.extract.reader.claims import Source, Statement
from athena_core.extract.reader.clauses import Clause, read_words
from athena_core.extract.reader.facts import facts
from athena_core.extract.reader.rules import Predicate, Sense
from athena_core.extract.reader.subjects import Subject, read_subject, speaker
from athena_core.extract.standing.phrasebook import has_cue
from athena_core.extract.summary import clipped
from athena_core.knowledge.names import spelled
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import USER, Claim, Opening
from athena_core.models.llm import LLM, Reply
from athena_core.records import Message
from athena_core.text.secrets import mask
from athena_core.text.terms import terms, words

LONGEST_SUMMARY = 400  # characters
LONGEST_ITEM = 200
RELATION_WORDS = 5
GROUNDED = 0.5  # The share of an item's terms that its message must hold.
QUOTED = 0.8  # The same, for an instruction.
_ENGLISH = ("the", "and", "you", "my", "it", "that", "to", "with", "this", "what")

Cited = TypeVar("Cited", Quote, Triple)


def ask(llm: LLM, messages: Sequence[Message]) -> Reply:
    """Make the one call for a chain."""
    return llm.reply(llm_prompt.INSTRUCTIONS, llm_prompt.transcript(messages), llm_prompt.SCHEMA)


def read(reply: Reply, messages: Sequence[Message]) -> Distillate:
    """Return what a reply adds to the offline result."""
    answer = _parsed(reply.text)
    known = offline.distil(messages).notes

    def cited(
        items: list[Cited], reader: Callable[[Source, Cited], Sequence[Note]]
    ) -> Iterator[Note]:
        for item in items[:MOST_FACTS]:
            if 0 < item.n <= len(messages) and (message := messages[item.n - 1]).role == "user":
                yield from reader(Source(message, item.n - 1, speaker(message.name)), item)

    notes = (
        *cited(answer.facts, _claims),
        *cited(answer.open, _openings),
        *cited(answer.done, _resolutions),
        *cited(answer.instructions, _directives),
    )
    new = dict.fromkeys(note for note in notes if not any(_repeats(note, old) for old in known))
    summary = _tidy(answer.summary, LONGEST_SUMMARY)
    return Distillate(summary, IMPORTANCE.get(answer.importance, 0.0), tuple(new))


def _parsed(text: str) -> Answer:
    text = text.rpartition("</think>")[2]  # Models also wrap their JSON in fences or remarks.
    try:
        return Answer.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError:
        raise UnavailableError(
            "The LLM refused, was cut off, or did not keep to the schema. If that goes on, "
            "raise its max_tokens or use a model with structured output."
        ) from None


def _tidy(text: str, length: int = LONGEST_ITEM) -> str:
    return clipped(" ".join(mask(text).split()), length)


def _share(text: str, within: str) -> float:
    """Return how much of a text another one holds."""
    wanted = set(terms(text))
    return len(wanted.intersection(terms(within))) / len(wanted) if wanted else 0.0


def _grounded(source: Source, text: str) -> bool:
    said = own_words(source.message.safe_text)
    return _share(text, " ".join(s for s in said if not s.endswith("?") or "," in s)) >= GROUNDED


def _claims(source: Source, triple: Triple) -> list[Note]:
    relation, value = _tidy(triple.relation, 60).replace("_", " "), _tidy(triple.object).rstrip(".")
    subject = _subject(source, _tidy(triple.subject, 60))
    if not (subject and 0 < len(spelled(relation).split()) <= RELATION_WORDS):
        return []
    if not (spelled(value) and _grounded(source, value)):
        return []
    label = "The user" if subject.name == USER else subject.name
    # The table's predicates know what they replace, so a relation is read by them if it can be.
    words = read_words(f"X {relation} {value}")
    words[0] = words[0]._replace(written=label)
    clause = Clause(words, [word.key for word in words], "", "stated", casual=True)
    if notes := facts(source, Statement(subject, clause, 1), ()):
        return notes
    text, period = source.dated(f"{label} {relation} {value}")
    kind = next((kind for kind in KINDS if kind == triple.kind and not period), None)
    if kind and value.islower():  # Small models call anything a person.
        kind = "thing"
    name = relation.lower()
    predicate = Predicate(
        name, f"{name} {period.start}" if period else name, kind=kind, subject="any"
    )
    since = source.start_of(period) if period else None
    value = spelled(value) if kind else source.dated(value)[0]
    return [source.claim(subject, Sense(predicate), value, text, since=since)]


def _subject(source: Source, name: str) -> Subject | None:
    owner, possessive, noun = name.replace("’", "'").partition("'s ")
    if owner.casefold().removeprefix("the ") in (USER, "i", source.me.name.casefold()):
        if not possessive:
            return source.me
        name = f"my {noun}"
    if not (words := read_words(name)) or not spelled(name) or name.casefold() == "assistant":
        return None
    subject = read_subject(words, source.me, casual=False)
    if subject and not subject.attribute:
        return replace(subject, role="")
    return Subject(spelled(name), "thing")


def _openings(source: Source, quote: Quote) -> Sequence[Note]:
    text = _tidy(quote.text)
    keys = [word.key for word in read_words(text)]
    if not _grounded(source, text):
        return []
    verb_first = bool(terms(keys[0]))
    return tasks.opening(source, text, keys[0] if verb_first else tasks.WAIT, keys[1:])


def _resolutions(source: Source, quote: Quote) -> list[Note]:
    text = _tidy(quote.text)
    keys = [word.key for word in read_words(text)]
    if not _grounded(source, text) or not (matter := tasks.matter_of(keys[1:])):
        return []
    return [tasks.resolution(source, action, matter) for action in tasks.actions_of(keys[0])]


def _directives(source: Source, quote: Quote) -> list[Note]:
    """Pin the user's own sentence, never the model's version of it."""
    message = source.message
    if message.imported or directives(message):
        return []
    for sentence in filter(_may_instruct, own_words(message.safe_text)):
        if _share(quote.text, sentence) >= QUOTED and _share(sentence, quote.text) >= GROUNDED:
            at = message.at.timestamp()
            return [directive(sentence, source=message.id, at=at, agent=message.agent)]
    return []


def _may_instruct(sentence: str) -> bool:
    """Small models call any sentence an instruction, and a wrong pin is in every later prompt."""
    said = set(words(sentence))
    if sentence.endswith(("?", "？")) and "you" not in said:
        return False
    return has_cue(sentence) or said.isdisjoint(_ENGLISH)


def _repeats(note: Note, old: Note) -> bool:
    """Tell whether the offline reader found the same in the same message, in other words."""
    if note.source != old.source:
        return False
    if isinstance(note, Claim) and isinstance(old, Claim):
        same_subject = note.subject.casefold() == old.subject.casefold()
        return (
            same_subject and max(_share(note.value, old.text), _share(old.value, note.value)) == 1
        )
    return (
        isinstance(note, Opening)
        and isinstance(old, Opening)
        and _share(note.matter, old.matter) > 0
    )
