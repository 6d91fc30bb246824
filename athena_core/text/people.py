"""How English speaks of people without naming them."""

import re
from collections.abc import Iterable

_PRONOUN = re.compile(r"(?i)\b(?:s?hes?|his|her|him)\b")
_RELATIVE = re.compile(
    r"(?i)\b(?:(?:grand|step)?(?:mother|father|daughter|son|mum|mom|dad)|grandma|grandpa|gran|nan"
    r"|wife|husband|partner|(?:girl|boy)?friend|sister|brother|aunt|uncle|niece|nephew|cousin"
    r"|boss|neighbou?r|baby|dog|puppy|cat)(?:.in.law)?(?=s?\b)"
)


def points_to_a_person(text: str, names: Iterable[str]) -> bool:
    """Tell whether a text says "he" or "she" before it says who that is."""
    pronoun = _PRONOUN.search(text)
    before = text[: pronoun.start()] if pronoun else ""
    return bool(pronoun) and not _RELATIVE.search(before) and not any(n in before for n in names)


def speaks_of_oneself(text: str) -> bool:
    """Tell whether a text has "I" or "we", and no "he" or "she"."""
    return bool(re.search(r"(?i)\b(?:i|im|ive|we)\b", text)) and not _PRONOUN.search(text)


def only_relative(text: str) -> str:
    """Return the word, such as "sister", for the one person that a text speaks of, or ""."""
    found = _RELATIVE.findall(text)
    return found[0] if len({word.casefold() for word in found}) == 1 else ""
