"""Reduces words to their grammar, by the kinds in `words.toml` and by their endings."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path


def shapes(words: Sequence[str]) -> Iterator[str]:
    """Turn "all the long emails i send" into "all plural", "i", "present"."""
    determiners, links = kinds("determiners"), kinds("links")
    opener = link = ""
    phrase: list[str] = []
    for word in (*words, ""):
        determiner = "number" if word[:1].isdigit() else determiners.get(word)
        if word and not determiner and word not in links:
            if link in among("before_verb"):
                yield "past" if word.endswith("ed") else "present"
            else:
                phrase.append(word)
            link = ""
            continue
        if phrase or (opener and not determiner):
            yield f"{opener or 'bare'} {_form(phrase)}"
            opener, phrase = "", []
        opener = opener or determiner or ""
        if link := links.get(word, ""):
            yield link


@cache
def reach(shape: str) -> str:
    """Say whether a shape is "general" or "particular", or else shorten it."""
    opener, _, form = shape.partition(" ")
    if opener in among("general") or (form == "plural" and opener in ("bare", "my", "all", "no")):
        return "general"
    if opener in among("particular"):
        return "particular"
    return shape if opener in ("the", "bare") else opener


def topics(words: Sequence[str]) -> list[str]:
    """Return the topic of each word that has one."""
    known = kinds("topics")
    return [
        topic for word in words if (topic := known.get(word) or known.get(word.removesuffix("s")))
    ]


@cache
def kinds(table: str) -> dict[str, str]:
    """Return the kind of each word in one table of the file."""
    return {word: kind for kind, words in _tables()[table].items() for word in words.split()}


@cache
def among(group: str) -> frozenset[str]:
    """Return the kinds of word that make up a group."""
    return frozenset(_tables()["groups"][group].split())


@cache
def _tables() -> dict[str, dict[str, str]]:
    import tomllib

    return tomllib.loads(Path(__file__).with_name("words.toml").read_text("utf-8"))


def _form(phrase: list[str]) -> str:
    if not phrase:
        return "alone"
    if any(word[-1] == "s" and not word.endswith(("ss", "us", "sis", "'s")) for word in phrase):
        return "plural"
    if phrase[0].startswith("_"):
        return "quotation"
    return next((f"-{end}" for end in ("ing", "ed", "ly") if phrase[-1].endswith(end)), "singular")
