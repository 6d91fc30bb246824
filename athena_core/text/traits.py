"""What kind of thing a text says, counted from its English function words."""

import re
import struct
import zlib
from itertools import chain
from operator import itemgetter

from athena_core.text.dates import MONTHS, WEEKDAYS
from athena_core.text.lexicon import COURTESIES, GREETINGS
from athena_core.text.terms import ChunkCache, terms, words

_WORDS = {
    "self": "i my me mine myself im ive",
    "we": "we our us",
    "you": "you your yours u ur",
    "it": "it that they them those he she him her his their there",
    "time": "yesterday today tonight tomorrow ago last next recently lately since week weeks "
    "weekend month months year years day days morning night summer winter spring autumn "
    + " ".join({*MONTHS, *WEEKDAYS} - {"may"}),
    "past": "was were had did went got took made bought met saw found began came gave won lost "
    "ran wrote told left felt",
    "plan": "will going gonna plan plans planning want wanna hope hoping thinking considering",
    "taste": "like love prefer enjoy favorite favourite fan hate dislike avoid allergic "
    "intolerant never always only refuse preference aversion passion passionate interested",
    "courtesy": " ".join(COURTESIES),
    "greeting": " ".join(GREETINGS),
    "number": "two three four five six seven eight nine ten twelve twenty first second third",
}
_COUNTED = (*_WORDS, "words")
TRAITS = (*_COUNTED, "names", "places", "quotes", "asks", "ends_asking")

_LANE = 16  # Bits a count, so that one addition of integers adds them all.
_LANES = struct.Struct(f"<{len(_COUNTED)}H")
_ONE = {trait: 1 << _LANE * n for n, trait in enumerate(_COUNTED)}
_TALLIES = {word: _ONE[trait] for trait, listed in _WORDS.items() for word in listed.split()}
_IDS, _TALLY = itemgetter(0), itemgetter(1)
_NAME = re.compile(r" [A-Z][a-zA-Z](?<=[a-z] ..)")
_PLACE = re.compile(r" (?:in|to|at|from|visited) (?:the )?[A-Z][a-z]")


def term_id(term: str) -> int:
    """Return the 32-bit hash by which the index knows a term."""
    return zlib.crc32(term.encode())


def analyse(passage: str) -> tuple[set[int], bytes]:
    """Return a passage's term ids, and its count of each of TRAITS."""
    chunks = [*map(_read_chunk, passage.split())]
    ids, tally = set(chain.from_iterable(map(_IDS, chunks))), sum(map(_TALLY, chunks))
    asks = passage.count("?") + passage.count("？")
    counted = (
        *_LANES.unpack(tally.to_bytes(_LANES.size, "little")),
        len(_NAME.findall(passage)),
        len(_PLACE.findall(passage)),
        passage.count('"'),
        asks,
        asks and passage.rfind("?") >= max(passage.rfind("."), passage.rfind("!")),
    )
    return ids, bytes(counted if max(counted) < 256 else [min(n, 255) for n in counted])


def _chunk(chunk: str) -> tuple[tuple[int, ...], int]:
    return tuple(map(term_id, terms(chunk))), sum(_ONE["words"] + _tally(w) for w in words(chunk))


_read_chunk = ChunkCache(_chunk).__getitem__


def _tally(word: str) -> int:
    if word in _TALLIES:
        return _TALLIES[word]
    if word[0].isdigit():
        return _ONE["number"]
    return _ONE["past"] if len(word) > 4 and word.endswith("ed") else 0
