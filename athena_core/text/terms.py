"""The words that a text is found by, in any script."""

import re
import threading
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any, TypeVar

T = TypeVar("T")
LONGEST_WORD = 40  # Longer runs are neither stemmed nor cached.
_MOST_CACHED = 1 << 16

STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any are as at be because been before being below
    between both but by can cannot could did do does doing done down during each either else few
    for from further had has have having he her here hers herself him himself his how i if in into
    is it its itself just may me might more most much must my myself no nor not of off oh ok okay
    on once only onto or other our ours ourselves out over own really s same shall she should so
    some such than that the their theirs them themselves then there these they this those through
    to too under until up upon us very was we were what when where whether which while who whom
    whose why will with would yeah yes yet you your yours yourself yourselves
    """.split()  # noqa: SIM905
)

# Forms that no stemmer can trace to their root.
_IRREGULAR = {
    form: root
    for root, *forms in map(
        str.split,
        """
        become became, begin began begun, break broke broken, bring brought, build built,
        buy bought, catch caught, child children, choose chose chosen, come came, draw drew drawn,
        drink drank, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
        fight fought, find found, fly flew flown, foot feet, forget forgot forgotten,
        get got gotten, give gave given, go went gone goes, grow grew grown, hear heard, hold held,
        keep kept, know knew known, lead led, learn learnt, lend lent, lose lost, make made,
        man men, meet met, pay paid, ride rode ridden, run ran, say said, see saw seen, sell sold,
        send sent, shoot shot, sing sang sung, sit sat, sleep slept, speak spoke spoken,
        spend spent, steal stole stolen, swim swam, take took taken, teach taught, tell told,
        think thought, throw threw thrown, tooth teeth, wake woke, wear wore worn, win won,
        woman women, write wrote written, favorite favourite, color colour
        """.split(","),  # noqa: SIM905
    )
    for form in forms
}

_stemming = threading.Lock()  # A stemmer keeps its word in a buffer of its own.


class ChunkCache(dict[str, T]):
    """Remembers what a function makes of short chunks of text. A hit runs no Python code."""

    def __init__(self, function: Callable[[str], T]) -> None:
        self._function = function

    def __missing__(self, chunk: str) -> T:
        value = self._function(chunk)
        if len(self) >= _MOST_CACHED:
            self.clear()
        if len(chunk) <= LONGEST_WORD:
            self[chunk] = value
        return value


def terms(text: str) -> list[str]:
    """Return the text's content words in order: folded, stemmed, and without stop words.

    Scripts that put no spaces between words give each character and each adjacent pair.
    """
    return [*chain.from_iterable(map(_terms_of_chunk, text.split()))]


def words(text: str) -> list[str]:
    """Return all of the text's words, case- and accent-folded, less English contractions."""
    return _word_pattern().findall(_fold(text))


def _terms(chunk: str) -> tuple[str, ...]:
    found: list[str] = []
    for word in words(chunk):
        if not word.isascii() and _unspaced_pattern().match(word):
            found += [*word, *map(str.__add__, word, word[1:])]
        elif word not in STOP_WORDS:
            found.append(_stem(_IRREGULAR.get(word, word)))
    return tuple(found)


_terms_of_chunk = ChunkCache(_terms).__getitem__


def _fold(text: str) -> str:
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text.replace("’", "'"))
        bare = "".join(c for c in letters if unicodedata.category(c)[0] != "M")
        text = unicodedata.normalize("NFC", bare)
    text = text.casefold()
    return _contraction_pattern().sub("", text) if "'" in text else text


def _stem(word: str) -> str:
    if len(word) > LONGEST_WORD:
        return word
    first = word[0]
    language = "russian" if "а" <= first <= "я" else "arabic" if "ء" <= first <= "ي" else "english"
    with _stemming:
        return str(_stemmer(language).stemWord(word)) or word


@cache
def _stemmer(language: str) -> Any:
    import Stemmer

    return Stemmer.Stemmer(language, 0)


# Thai and Lao, Myanmar, Khmer, kana, Han and Hangul (whose particles join their word).
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U000323af"
)


@cache
def _word_pattern() -> re.Pattern[str]:
    return re.compile(f"[{UNSPACED}]+|[^\\W_{UNSPACED}]+")


@cache
def _unspaced_pattern() -> re.Pattern[str]:
    return re.compile(f"[{UNSPACED}]")


@cache
def _contraction_pattern() -> re.Pattern[str]:
    return re.compile(r"\b(?:ca|wo|ai|sha)n't\b|n't\b|(?<=\w)'(?:s|m|d|re|ve|ll)\b")
