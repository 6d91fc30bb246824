"""Which columns each kind of record has, and which rows fit."""

import json
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from athena_core.records import Chain, Fact, Hit, Instruction, Item, Message, Pattern, Relation
from athena_core.views.frames import as_row
from athena_core.views.wording import masked

Look = Literal["prose", "word", "id", "key", "sources", "time", "day", "number", "gauge", "tags"]
"""An "id" is what sources cite. A "key" is only for a command, so only the report has it."""

TIERS = {
    "instruction": "core",
    "fact": "long-term",
    "summary": "middle",
    "open_item": "middle",
    "message": "log",
}


class Column(NamedTuple):
    """A heading, the look of its cells, and how to read one from a record."""

    heading: str
    look: Look
    read: Callable[[Any], Any]


class Table(NamedTuple):
    """The cells of the records that are shown, out of `total`."""

    columns: Sequence[Column]
    rows: Sequence[dict[str, Any]]
    total: int
    kept: str
    """Which ones are shown, such as "newest"."""


def table(records: Sequence[Any], *, kept: str = "first", total: int | None = None) -> Table:
    """Return a table of all these records, less the columns that are empty."""
    columns = _columns_of(records[0]) if records else ()
    rows = [{column.heading: column.read(record) for column in columns} for record in records]
    filled = [c for c in columns if any(row[c.heading] not in (None, (), "") for row in rows)]
    return Table(filled, rows, total or len(records), kept)


def head(records: Sequence[Any], most: int) -> Table:
    """Return a table of the first records."""
    return table(records[:most], total=len(records))


def tail(records: Sequence[Any], most: int) -> Table:
    """Return a table of the last records."""
    return table(records[-most:], kept="last", total=len(records))


def _columns_of(record: object) -> Sequence[Column]:
    return _COLUMNS.get(type(record)) or [_plain(name) for name in as_row(record)]


def _plain(name: str) -> Column:
    def read(record: object) -> str:
        value = getattr(record, name)
        return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)

    return Column(name.capitalize(), "key" if name == "id" else "word", read)


def _field(heading: str, look: Look, path: str = "") -> Column:
    return Column(heading, look, attrgetter(path or heading.lower()))


def _said(message: Message) -> tuple[str, ...]:
    """Return a message's text, then its tool calls and its metadata."""
    calls = message.payload.get("tool_calls") or ()
    details = [*(call.get("function", call) for call in calls), message.metadata]
    return message.safe_text, *(
        json.dumps(masked(detail), ensure_ascii=False, default=str) for detail in details if detail
    )


def _topic(chain: Chain) -> tuple[str, ...]:
    return chain.summary or "(no summary)", *(f"Open: {item}" for item in chain.open_items)


def _of_hit(column: Column) -> Column:
    return column._replace(read=lambda hit: column.read(hit.message))


def _prose(heading: str) -> Column:
    return Column(heading, "prose", lambda record: (record.text,))


_KEY, _SOURCES = _field("Id", "key"), _field("Sources", "sources")
_MESSAGE = (
    _field("Time", "time", "at"),
    _field("Conversation", "word"),
    Column("Role", "tags", lambda message: (message.role,)),
    _field("Name", "word"),
    Column("Message", "prose", _said),
    _field("Id", "id"),
)
_COLUMNS: dict[type, Sequence[Column]] = {
    Message: _MESSAGE,
    Hit: (_field("Score", "number"), *map(_of_hit, _MESSAGE)),
    Item: (
        Column("Tier", "tags", lambda item: (TIERS[item.kind],)),
        Column("Kind", "word", lambda item: item.kind.replace("_", " ")),
        _prose("Text"),
        _field("Heat", "gauge"),
        _field("Why", "word"),
        _SOURCES,
    ),
    Chain: (
        _field("Ended", "day", "ended_at"),
        Column("Topic", "prose", _topic),
        _field("Importance", "number"),
        _field("Strength", "number"),
        _field("Heat", "gauge"),
        Column("State", "tags", lambda c: (c.state, "promoted") if c.promoted else (c.state,)),
        _field("Messages", "sources", "message_ids"),
        _KEY,
    ),
    Instruction: (
        _prose("Instruction"),
        _field("Since", "day", "at"),
        _field("Agent", "word"),
        _field("Conversation", "word"),
        _SOURCES,
        _KEY,
    ),
    Fact: (
        _prose("Fact"),
        _field("Subject", "word"),
        _field("Since", "day"),
        _field("Until", "day"),
        _field("Confidence", "number"),
        _SOURCES,
        _KEY,
    ),
    Pattern: (
        _prose("Pattern"),
        _field("Frequency", "number"),
        _field("Confidence", "number"),
        _SOURCES,
    ),
    Relation: (
        _field("Subject", "word"),
        Column("Relation", "word", lambda relation: relation.predicate.replace("_", " ")),
        _field("Object", "word"),
        _field("Weight", "number"),
        _field("Since", "day"),
        _SOURCES,
    ),
}
