"""A message as the index stores it: passages that load without embedding or tokenising."""

import struct
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from athena_core import ids
from athena_core.records import Message
from athena_core.text.dates import periods
from athena_core.text.spans import spans
from athena_core.text.terms import words
from athena_core.text.tokens import count_tokens
from athena_core.text.traits import TRAITS, analyse, term_id

USER, NOTE, ASSISTANT, TOOL = range(4)
_ROLES = {"user": USER, "note": NOTE, "assistant": ASSISTANT}
_TIME = TRAITS.index("time")

MAX_EMBEDDED = 256  # Later passages of one message are found by their words alone.

# Packed bytes are a count, that many records, and then each passage's term ids.
COUNT = struct.Struct("<I")
_RECORD = struct.Struct(f"<QdIIIIiiiHHB{len(TRAITS)}s")
RECORD = np.dtype(
    [
        ("fingerprint", "<u8"),
        ("time", "<f8"),
        ("start", "<u4"),
        ("end", "<u4"),
        ("first_name", "<u4"),
        ("last_name", "<u4"),
        ("day", "<i4"),
        ("about_from", "<i4"),  # The days that the passage speaks of, or else its own.
        ("about_to", "<i4"),
        ("tokens", "<u2"),
        ("terms", "<u2"),
        ("role", "u1"),
        ("traits", "u1", len(TRAITS)),
    ]
)


@dataclass(frozen=True, slots=True)
class IndexEntry:
    """What to embed for a message, passage by passage, and what to store beside the codes."""

    texts: list[str]
    packed: bytes


def prepare(message: Message) -> IndexEntry:
    """Cut a message into passages, and read from each all that ranking will need."""
    text, at = message.safe_text, message.at
    whole = text_fingerprint(text), at.timestamp()
    names, role = _name_ids(message.name or ""), _ROLES.get(message.role, TOOL)
    cut = spans(text)
    records: list[bytes] = []
    term_ids: list[int] = []
    for start, end in cut:
        passage = text[start:end]
        found, traits = analyse(passage)
        days = at.toordinal(), *_days_spoken_of(passage if traits[_TIME] else "", at)
        sizes = count_tokens(passage), len(found)
        records.append(_RECORD.pack(*whole, start, end, *names, *days, *sizes, role, traits))
        term_ids += found
    prefix = f"{message.name}: " if message.name else ""
    return IndexEntry(
        [prefix + text[start:end] for start, end in cut[:MAX_EMBEDDED]],
        b"".join([COUNT.pack(len(cut)), *records, struct.pack(f"<{len(term_ids)}I", *term_ids)]),
    )


def text_fingerprint(text: str) -> int:
    """Return the hash of a message's whole text, unsigned as the index keeps it."""
    return ids.fingerprint(text) % 2**64


@lru_cache(maxsize=1024)
def _name_ids(name: str) -> tuple[int, int]:
    parts = words(name) or [""]
    return term_id(parts[0]), term_id(parts[-1])


def _days_spoken_of(passage: str, at: datetime) -> tuple[int, int]:
    if passage and (named := periods(passage, at)):
        return named[0].start.toordinal(), named[0].end.toordinal()
    return at.toordinal(), at.toordinal()
