"""Looks up the phrases of `rules.toml` in a sentence."""

import re
import string
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from athena_core.extract.standing.shapes import topics

_USUAL_TOPICS = frozenset(("reply", "padding", "convention", "quantity"))
_SPELT_OUT = (
    *(("’", "'"), ("can't", "can not"), ("cannot", "can not"), ("won't", "will not")),
    *(("n't", " not"), ("dont ", "do not "), ("let's", "let us"), ("it's", "it is")),
    *(("there's", "there is"), ("'m ", " am "), ("'re ", " are "), ("'d ", " would ")),
    *(("'ll ", " will "), ("'ve ", " have ")),
)
_SILENT = re.compile(r"[*()\"“”]|[.!?]++(?!\S)")
_PAUSE = re.compile(r"([,:;—–])(?!(?<=[,:;])\d)")
_BULLET = re.compile(r"^(?:[-•]|\d\d?) ")
_SPACES = string.punctuation.replace("'", "").encode()
_WORDS = bytes.maketrans(_SPACES, b" " * len(_SPACES))


def has_cue(text: str) -> bool:
    """Whether the text has any word that is usual in an instruction."""
    return has_marker(text) or not _USUAL_TOPICS.isdisjoint(topics(plain(text).split()))


def has_marker(text: str) -> bool:
    """Whether the text could say how long something holds, judged in a few microseconds."""
    single, pairs = _markers()
    words = _words(text)
    return not (single.isdisjoint(words) and pairs.isdisjoint(pairwise(words)))


def plain(sentence: str) -> str:
    """Return the sentence in the form that phrases are written for."""
    text = sentence.lower()
    for short, full in _SPELT_OUT:
        text = text.replace(short, full)
    spaced = " ".join(_PAUSE.split(_SILENT.sub(" ", text)))
    return _BULLET.sub("", " ".join(spaced.split()))


def find(phrases: str, text: str) -> re.Match[str] | None:
    """Return the first of the phrases that occurs in a plain sentence."""
    return pattern(phrases).search(text)


def opens(phrases: str, text: str) -> re.Match[str] | None:
    """Return the phrase that a plain sentence opens with."""
    return pattern(phrases).match(text)


def skip(phrases: str, text: str) -> str:
    """Return what is left after all such phrases at the start."""
    while match := opens(phrases, text):
        text = text[match.end() + 1 :]
    return text


def without(phrases: str, text: str) -> str:
    """Return the text less every such phrase."""
    return " ".join(pattern(phrases).sub("", text).split())


@cache
def pattern(phrases: str) -> re.Pattern[str]:
    """Compile a list of phrases to match whole words."""
    return re.compile(rf"(?<!\S){_expand(phrases)}(?!\S)")


@cache
def book() -> dict[str, Any]:
    """Return the rule file, read on first use."""
    import tomllib

    return tomllib.loads(Path(__file__).with_name("rules.toml").read_text("utf-8"))


@cache
def _markers() -> tuple[set[bytes], set[tuple[bytes, ...]]]:
    cues = [tuple(_words(cue)) for cue in book()["markers"].split(",")]
    return {cue[0] for cue in cues if len(cue) == 1}, {cue for cue in cues if len(cue) == 2}


def _words(text: str) -> list[bytes]:
    return text.replace("’", "'").encode("ascii", "replace").lower().translate(_WORDS).split()


def _expand(phrases: str) -> str:
    choice = "|".join(re.split(r",\s+", phrases.strip())).replace(" ~", r"(?: \S+){0,4}?")
    choice = re.sub(r"\((?!\?)", "(?:", choice)
    return "(?:" + re.sub(r"<(\w+)>", lambda rule: _expand(book()["rules"][rule[1]]), choice) + ")"
