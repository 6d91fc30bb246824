"""Sentences as words, and words as clauses that are or are not asserted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Literal, NamedTuple

from athena_core.extract.reader.rules import rules
from athena_core.text.dates import MONTHS, WEEKDAYS

LONGEST_CLAUSE = 40  # words
_EDGES = "\"'“”‘’()[]{}*_`.,;:!?…"
_KEY = itemgetter(0)
_SIGNS = ("$", "€", "£", "%", "+", "=", "/")
_NO_NEED = ["no", "need"]
_REASONS = ("because", "since", "as", ";")
_ENDINGS = {
    "n't": "not",
    "'m": "be",
    "'re": "be",
    "'ve": "have",
    "'ll": "will",
    "'d": "would",
    "'s": "'s",
}


class Word(NamedTuple):
    """`key` is what rules see, `bare` has its case, and `written` its punctuation too.

    A contraction is two words, the second with nothing written.
    """

    key: str
    bare: str = ""
    written: str = ""


@dataclass(slots=True)
class Clause:
    """A stretch of a sentence between conjunctions, with any opening time phrase at its end."""

    words: list[Word]
    keys: list[str]
    joint: str
    """The conjunction or mark before it."""
    mood: Literal["stated", "hedged", "unreal"]
    """A hedged clause starts as a statement and goes on with "if" or the like."""
    casual: bool
    """Its sentence is in lower case, so names may be."""

    def of(self, words: list[Word]) -> "Clause":
        """Return a clause like this one, of other words."""
        return Clause(words, [word.key for word in words], self.joint, self.mood, self.casual)


def read_words(sentence: str) -> list[Word]:
    """Return a sentence's words, with contractions undone and commas as words."""
    return [word for chunk in sentence.split() for word in _read(chunk[:200])]


def wording(words: Sequence[Word]) -> str:
    """Return the words as they were written, less the punctuation after the last."""
    text = " ".join([word.written for word in words if word.written]).rstrip(".,;:!?… ")
    return text.rstrip(")") if "(" not in text else text


def is_past(key: str) -> bool:
    """Tell whether a word looks like a verb in the past."""
    grammar = rules().grammar
    return (key.endswith("ed") or key in grammar.past) and key not in grammar.uneventful


def clauses(sentence: str) -> list[Clause]:
    """Return a sentence's clauses, or none if no rule could read them."""
    label, colon, rest = sentence.partition(": ")
    if colon and (opening := rules().labels.get(label.lower())):
        sentence = f"{opening} {rest.rstrip('?')}"
    table, words = rules(), read_words(sentence)
    grammar, every = table.grammar, set(map(_KEY, words))
    if table.cues.isdisjoint(every) and not any(key.endswith("ed") for key in every):
        return []
    asks, single = "?" in sentence[-3:], table.joints.isdisjoint(every)
    if not words or (asks and single and table.task_cues.isdisjoint(every)):
        return []
    parts = [("", words)] if single else list(_parts(words))
    asks = asks and bool(parts)
    casual = _is_casual(sentence)
    unreal = asks and len(parts[-1][1]) <= 3 and parts[-1][1][0].key in grammar.tags
    found: list[Clause] = []
    when: list[Word] = []
    for position, (joint, part) in enumerate(parts, 1):
        leads_in = part[0].key in table.leads_in or part[0].key[0].isdigit()
        lead, words = _opening(part) if leads_in else ([], part)
        when = lead or when
        if not words:
            continue
        keys = list(map(_KEY, words))
        question = asks and keys[0] in grammar.question_words
        if joint in _REASONS and found:
            unreal = False
        elif asks and position == len(parts):
            unreal = True
        fiction = keys[0] == "in" and keys[-1] in grammar.fictions
        pastes = words[-1].written.endswith(":") and not grammar.materials.isdisjoint(keys)
        unreal = unreal or question or fiction or pastes or keys[0] in grammar.hedges
        hedged = keys[0] in grammar.conditions or not grammar.hedges.isdisjoint(keys)
        if when:
            words = [*map(unpunctuated, words), *when]
            keys, when = [word.key for word in words], []
        mood: Literal["stated", "hedged", "unreal"] = "hedged" if hedged else "stated"
        if unreal or len(words) > LONGEST_CLAUSE:
            mood = "unreal"
        found.append(Clause(words, keys, joint, mood, casual))
        unreal = unreal or hedged
    return found


def _is_casual(sentence: str) -> bool:
    """Tell whether its writer would leave a name in lower case. Phones put in the capital I."""
    hasty = sentence[0].islower() or (sentence[0] == "I" and not sentence.endswith("."))
    return hasty and sentence[1:].replace(" I", "").islower()


def _parts(words: list[Word]) -> Iterator[tuple[str, list[Word]]]:
    joints = rules().joints
    marks = [n for n, word in enumerate(words) if word[0] in joints]
    joint, start, kept = "", 0, -1
    for mark in marks:
        key = words[mark].key
        if key == "," and (length := _aside(words, mark)):
            kept = mark + length
        if mark <= kept or not _breaks(key, words[start:mark], words[mark + 1 : mark + 2]):
            continue
        if mark > start:
            yield joint, [word for word in words[start:mark] if word.key != ","]
        joint, start = key, mark + 1
    if start < len(words):
        yield joint, [word for word in words[start:] if word.key != ","]


def _breaks(key: str, before: list[Word], following: list[Word]) -> bool:
    if key == "and" and following and following[0].key == "i" and 0 < len(before) <= 3:
        first, last = before[0], before[-1]  # "Ada and I" and "my wife and I" are one subject.
        named = len(before) == 1 and first.bare.istitle() and first.key not in rules().no_name
        return not (named or (first.key == "my" and (last.key in rules().any_role)))
    if key in rules().grammar.weak_breaks:
        return bool(following) and following[0].key in (
            "i",
            "we",
            "my",
            "please",
            "can",
            "do",
            "no",
        )
    return True


def _aside(words: list[Word], comma: int) -> int:
    """Return how far a comma reaches without ending a clause: "my sister, Ada," "3 May, 2024"."""
    if not comma:
        return 0
    before, after = words[comma - 1], words[comma + 1 : comma + 4]
    if before.key in rules().any_role and after and after[0].bare.istitle():
        return next((n for n, word in enumerate(after, 1) if word.key == ","), 0)
    dated = before.key[:1].isdigit() or before.key in rules().time.words
    return int(dated and bool(after) and len(after[0].key) == 4 and after[0].key.isdigit())


def _opening(words: list[Word]) -> tuple[list[Word], list[Word]]:
    """Split a clause into the time phrase that opens it and the rest, less any filler."""
    grammar, time = rules().grammar, rules().time
    keys = [word.key for word in words[:12]]
    start = 0
    while (length := grammar.openers.at(keys, start)) and keys[start : start + 2] != _NO_NEED:
        start += length
    end = last = start
    for key in keys[start:]:
        if key not in time.words and key not in time.links and not key[:1].isdigit():
            break
        end += 1
        if key in time.words or (key[:1].isdigit() and end > start + 1):
            last = end
    if last == start or keys[last : last + 1] == ["'s"]:
        return [], words[start:]
    first = words[start]
    if first.key not in (*MONTHS, *WEEKDAYS):
        first = Word(first.key, first.key, first.written.lower())
    return [first, *words[start + 1 : last]], words[last:]


def unpunctuated(word: Word) -> Word:
    """Return the word less the mark after it."""
    return word._replace(written=word.written.rstrip(".,;:!?…"))


@lru_cache(maxsize=1 << 15)
def _read(chunk: str) -> tuple[Word, ...]:
    bare = chunk.strip(_EDGES).replace("’", "'")
    forms, key = rules().forms, bare.lower()
    if key not in forms and key not in _SIGNS and not any(map(str.isalnum, key)):
        key = ""  # An emoji is no word.
    ending = "" if key in forms else next(filter(key.endswith, _ENDINGS), "")
    key, bare = key.removesuffix(ending), bare[: len(bare) - len(ending)]
    keys = f"{forms.get(key, key)} {_ENDINGS.get(ending, '')}".split() if key else []
    words = (Word(keys[0], bare, chunk), *map(Word, keys[1:])) if keys else ()
    mark = chunk.rstrip("\"'”’)")[-1:]
    return (*words, Word(mark.replace("…", ";"))) if mark and mark in ",;:…" else words
