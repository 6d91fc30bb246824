"""Finds the runs of words that one text has copied from others, as they are or inside JSON."""

import json
import re
from collections.abc import Iterator, Set
from functools import cache
from typing import NamedTuple

from athena_core.text.terms import UNSPACED, terms

BLANK = "[forgotten]"
LEAST_WORDS = 5


class Excerpt(NamedTuple):
    """Some consecutive words of a text, case-folded, and where they are in it."""

    words: tuple[str, ...]
    start: int
    end: int


def excerpts(text: str, length: int) -> Iterator[Excerpt]:
    """Yield each run of so many words. In scripts without spaces, two characters are a word."""
    found = list(_word_pattern().finditer(text))
    words = [match[0].casefold().replace("’", "'") for match in found]
    halves = [1 if match[1] else 2 for match in found]
    stop = weight = 0
    for first, match in enumerate(found):
        while weight < 2 * length and stop < len(found):
            weight, stop = weight + halves[stop], stop + 1
        if weight < 2 * length:
            return
        yield Excerpt(tuple(words[first:stop]), match.start(), found[stop - 1].end())
        weight -= halves[first]


def count_words(text: str) -> int:
    """Return the text's length in the same words."""
    return sum(1 if match[1] else 2 for match in _word_pattern().finditer(text)) // 2


def spellings(text: str) -> list[str]:
    """Return a text as it is and as JSON writes it, whose escapes change its words."""
    escaped = (json.dumps(text, ensure_ascii=only)[1:-1] for only in (False, True))
    return list(dict.fromkeys((text, *escaped)))


class Originals:
    """The runs of words that count as copies."""

    def __init__(self) -> None:
        self._runs: dict[int, set[tuple[str, ...]]] = {}

    def add(self, text: str, length: int, about: Set[str]) -> None:
        """Take those of a text's runs of so many words that have one of the terms."""
        runs = self._runs.setdefault(length, set())
        for spelling in spellings(text):
            found = {excerpt.words for excerpt in excerpts(spelling, length)}
            telling = {w for w in set().union(*found) if not about.isdisjoint(terms(w))}
            runs.update(words for words in found if not telling.isdisjoint(words))

    def blanked(self, text: str, least: int = LEAST_WORDS) -> str:
        """Return the text with `BLANK` in the place of each copy of at least so many words."""
        copies = sorted(
            (start, end)
            for length, runs in self._runs.items()
            if length >= least
            for words, start, end in excerpts(text, length)
            if words in runs
        )
        parts, done = list[str](), 0
        for start, end in copies:
            if start >= done and (not parts or text[done:start].strip()):
                parts += (text[done:start].rstrip("\\"), BLANK)  # Half an escape would break JSON.
            done = max(done, end)
        return "".join((*parts, text[done:]))


@cache
def _word_pattern() -> re.Pattern[str]:
    """Match one character of a script without spaces, in a group, or a word with its accents."""
    marks = r"\x00-/:-@\[-`{-\xbf\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\uff1a-\uff20"
    letter = rf"[^\s{marks}{UNSPACED}]"
    return re.compile(f"([{UNSPACED}])|{letter}+(?:['’]{letter}+)*")
