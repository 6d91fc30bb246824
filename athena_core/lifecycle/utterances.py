"""What topic segmentation needs of a message: its vector, its terms and a few turns of phrase."""

import string
from dataclasses import dataclass

from athena_core.models.vectors import Vectors
from athena_core.records import Message
from athena_core.text.lexicon import PLEASANTRIES
from athena_core.text.terms import terms

EDGE = 300  # Characters read at each end of a long message.


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


CHATTER = _words(" ".join(PLEASANTRIES))
FIRST_WORDS = {
    "greets": _words("hi hello hey greetings"),
    "answers": _words("yes yeah yep no nope sure ok okay not actually"),
    "reacts": _words("oh ah wow lol haha nice cool great awesome thanks thank sorry sounds good"),
    "continues": _words("and but also because then or just"),
    "points back": _words("that that's it it's they they're he she those this there"),
    "asks openly": _words("what what's where when who why how which"),
    "asks": _words("do does did are is can could will would have any"),
    "speaks of self": _words("i i'm im i've i'd my we"),
}
ANY_WORDS = {
    "refers back": _words("it its it's that that's they them their those he she him her one"),
    "adds": _words("too also either another more same instead other"),
    "introduces": _words("a an some any"),
    "presumes": _words("the"),
    "wants": _words("need want looking find help tell give write explain planning"),
    "addresses": _words("you your yours yourself"),
    "winds up": _words("thanks thank welcome bye goodbye enjoy else"),
}
SWITCHES = (
    *(b"by the way", b"btw", b"anyway", b"unrelated", b"another note", b"different note"),
    *(b"new topic", b"different topic", b"different question", b"the subject", b"switching"),
)
WORDED = len(FIRST_WORDS) + len(ANY_WORDS) + 1
CUES = WORDED + 4

_MARKS = string.punctuation.replace("'", "").encode()
_UNPUNCTUATED = bytes.maketrans(_MARKS, b" " * len(_MARKS))


@dataclass(frozen=True, slots=True)
class Utterance:
    """One message, as segmentation sees it. Chatter and tool traffic are not `topical`."""

    role: str
    name: str | None
    topical: bool
    vector: Vectors | None = None
    terms: frozenset[str] = frozenset()
    cues: bytes = b""
    """`CUES` values from 0 to 255, those that rest on English words first."""


def utterance(message: Message, vector: Vectors | None) -> Utterance:
    """Read a message once."""
    text = message.safe_text
    if len(text) > 2 * EDGE:
        text = f"{text[:EDGE]} {text[-EDGE:]}"
    bare = text.replace("’", "'").encode().lower().translate(_UNPUNCTUATED)
    words = bare.split()
    if message.role == "tool" or CHATTER.issuperset(words) or not any(map(str.isalnum, text)):
        return Utterance(message.role, message.name, topical=False)
    present = set(words)
    flags = [
        *[words[0] in group for group in FIRST_WORDS.values()],
        *[not group.isdisjoint(present) for group in ANY_WORDS.values()],
        any(map(bare.__contains__, SWITCHES)),
        "?" in text or "？" in text,
        text.rstrip().endswith(("?", "？")),
    ]
    lengths = min(255, 3 * len(bare)), min(255, len(message.safe_text) // 4)
    cues = bytes([255 * flag for flag in flags]) + bytes(lengths)
    known = vector if vector is not None and vector.any() else None
    return Utterance(message.role, message.name, True, known, frozenset(terms(text)), cues)
