"""Sentence boundaries."""

import re

# Words whose full stop does not end a sentence, and those of which that holds before a number.
_ABBREVIATIONS = frozenset(
    "dr mr mrs ms mx prof st mt sgt capt lt rev vs cf approx incl e.g i.e".split()  # noqa: SIM905
)
_BEFORE_NUMBERS = frozenset(
    "no fig vol p pp ca jan feb mar apr jun jul aug sep sept oct nov dec".split()  # noqa: SIM905
)
# Words that may well end a sentence, and do unless a small letter follows.
_EITHER = frozenset(("etc", "inc", "ltd", "co", "jr", "sr", "al"))
_END = re.compile(r"""[.!?؟।][”’"')\]]{0,2}(?=\s)|[。！？][”」』]?|\n""")
_REACH = 12  # Longer than any abbreviation.


def sentences(text: str) -> list[str]:
    """Return the text's sentences, verbatim and in order. A line break always ends one."""
    found, start = [], 0
    for end in _END.finditer(text):
        if end[0] == "\n" or not _goes_on(text, start, end):
            found.append(text[start : end.end()])
            start = end.end()
    return [sentence for piece in (*found, text[start:]) if (sentence := piece.strip())]


def _goes_on(text: str, start: int, end: re.Match[str]) -> bool:
    """Whether the mark closes only an abbreviation, an initial, a list's number or a quotation."""
    following = text[end.end() + 1 : end.end() + 2]
    if end[0] != ".":
        return len(end[0]) > 1 and following.islower()
    before = text[max(start, end.start() - _REACH) : end.start()]
    *earlier, word = before.lstrip().split(" ")
    name = word.lstrip("(").lower()
    if name in _ABBREVIATIONS:
        return True
    if name in _BEFORE_NUMBERS:
        return following.isdigit()
    if name in _EITHER or name[-2:-1] == ".":  # Also "p.m." and "U.S."
        return following.islower()
    if len(word) == 1 and word.isupper() and word != "I":
        # An initial stands first or after a capitalised word, unlike the letter in "vitamin D."
        another = text.startswith(".", end.end() + 2)
        return another or not earlier or earlier[-1][:1].isupper()
    return not earlier and word.isdigit() and len(word) <= 2
