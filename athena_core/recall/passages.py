"""A message as the index stores it: passages that load without embedding or tokenising."""

import struct
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from athena_core import ids
from athena_core.recall.calls import calls_in
from athena_core.recall.outputs import error_lines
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
FAILURE = term_id("\0failure")  # No word has it. It marks the passages with a tool's error.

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
    """Cut a message's text and calls into passages, and read from each what ranking needs."""
    text, at = message.safe_text, message.at
    names, role = _name_ids(message.name or ""), _ROLES.get(message.role, TOOL)
    whole = text_fingerprint(text)
    cut = [(whole, start, end, text[start:end]) for start, end in spans(text)]
    for place, call in enumerate(calls_in(message), len(text)):
        line = call.line()
        cut.append((text_fingerprint(line), place, place, line))
    errors = error_lines(message) if message.role == "tool" else []
    records: list[bytes] = []
    term_ids: list[int] = []
    for fingerprint, start, end, passage in cut:
        found, traits = analyse(passage)
        if any(line[:40] in passage for line in errors):
            found.add(FAILURE)
        days = at.toordinal(), *_days_spoken_of(passage if traits[_TIME] else "", at)
        sizes = count_tokens(passage), len(found)
        where = fingerprint, at.timestamp(), start, end
        records.append(_RECORD.pack(*where, *names, *days, *sizes, role, traits))
        term_ids += found
    prefix = f"{message.name}: " if message.name else ""
    return IndexEntry(
        [prefix + passage for *_, passage in cut[:MAX_EMBEDDED]],
        b"".join([COUNT.pack(len(cut)), *records, struct.pack(f"<{len(term_ids)}I", *term_ids)]),
    )


def call_at(message: Message, start: int) -> int | None:
    """Return which of a message's tool calls a passage is, or None if it is part of the text.

    Each call is one passage. Its start is the length of the text plus its place among the calls.
    """
    place = start - len(message.safe_text)
    return place if place >= 0 else None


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
