"""Which columns each kind of record has, and which rows fit."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from athena_core.records import Chain, Fact, Hit, Instruction, Item, Message, Pattern, Relation
from athena_core.views.frames import as_row
from athena_core.views.wording import conversation_titles, message_details

CellStyle = Literal["prose", "word", "id", "sources", "time", "day", "number", "gauge", "tags"]

TIERS = {
    "instruction": "core",
    "fact": "long-term",
    "pattern": "long-term",
    "summary": "middle",
    "open_item": "middle",
    "message": "log",
}


class Column(NamedTuple):
    """A heading, the style of its cells, and how to read one from a record."""

    heading: str
    style: CellStyle
    read: Callable[[Any], Any]


class RecordTable(NamedTuple):
    """The cells of the records that are shown, out of `total`."""

    columns: Sequence[Column]
    rows: Sequence[dict[str, Any]]
    total: int
    kept: str
    """Which ones are shown, such as "hottest"."""


def tabulate(
    records: Sequence[Any], *, kept: str = "first", total: int | None = None
) -> RecordTable:
    """Return a table of all these records, less the columns that are empty."""
    columns = _columns_of(records[0]) if records else ()
    rows = [{column.heading: column.read(record) for column in columns} for record in records]
    filled = [c for c in columns if any(row[c.heading] not in (None, (), "") for row in rows)]
    return RecordTable(filled, rows, total or len(records), kept)


def first_rows(records: Sequence[Any], most: int) -> RecordTable:
    """Return a table of the first records."""
    return tabulate(records[:most], total=len(records))


def last_rows(records: Sequence[Any], most: int) -> RecordTable:
    """Return a table of the last records."""
    return tabulate(records[-most:], kept="last", total=len(records))


def _columns_of(record: object) -> Sequence[Column]:
    return _COLUMNS.get(type(record)) or [_plain(name) for name in as_row(record)]


def _plain(name: str) -> Column:
    def read(record: object) -> str:
        value = getattr(record, name)
        return (
            ", ".join(map(str, value))
            if isinstance(value, tuple)
            else str("" if value is None else value)
        )

    return Column(name.capitalize(), "id" if name == "id" else "word", read)


def _field(heading: str, style: CellStyle, path: str = "") -> Column:
    return Column(heading, style, attrgetter(path or heading.lower()))


def _conversation(message: Message) -> str:
    return conversation_titles([message]).get(message.conversation, message.conversation)


def _facet(fact: Fact) -> tuple[str, ...]:
    return tuple(filter(None, (fact.facet, "private" if fact.private else "")))


def _topic(chain: Chain) -> tuple[str, ...]:
    return chain.summary or "(no summary)", *(f"Open: {item}" for item in chain.open_items)


def _of_hit(column: Column) -> Column:
    return column._replace(read=lambda hit: column.read(hit.message))


def _prose(heading: str) -> Column:
    return Column(heading, "prose", lambda record: (record.text,))


_ID, _SOURCES = _field("Id", "id"), _field("Sources", "sources")
_MESSAGE = (
    _field("Time", "time", "at"),
    Column("Conversation", "word", _conversation),
    Column("Role", "tags", lambda m: (m.role, "withheld") if m.withheld else (m.role,)),
    _field("Name", "word"),
    Column("Message", "prose", lambda message: (message.safe_text, *message_details(message))),
    _ID,
)
_COLUMNS: dict[type, Sequence[Column]] = {
    Message: _MESSAGE,
    Hit: (_field("Score", "number"), *map(_of_hit, _MESSAGE), _field("Origin", "word")),
    Item: (
        Column("Tier", "tags", lambda item: (TIERS[item.kind],)),
        Column("Kind", "word", lambda item: item.kind.replace("_", " ")),
        _prose("Text"),
        _field("Heat", "gauge"),
        _field("Why", "word"),
        _field("Origin", "word"),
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
        _ID,
    ),
    Instruction: (
        _prose("Instruction"),
        _field("Since", "day", "at"),
        _field("Until", "day"),
        _field("Speaker", "word"),
        _field("Agent", "word"),
        _field("Conversation", "word"),
        _SOURCES,
        _ID,
    ),
    Fact: (
        _prose("Fact"),
        Column("Facet", "tags", _facet),
        _field("Speaker", "word"),
        _field("Subject", "word"),
        _field("Since", "day"),
        _field("Until", "day"),
        _field("Confidence", "number"),
        _SOURCES,
        _ID,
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
