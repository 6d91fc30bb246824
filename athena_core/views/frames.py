"""Records as a pandas frame."""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from athena_core.errors import InputError, needs_extra
from athena_core.records import Hit, Message
from athena_core.views.wording import masked

if TYPE_CHECKING:
    import pandas


def to_frame(records: Iterable[object]) -> "pandas.DataFrame":
    """Return a frame with a row for each record. Times are in UTC, and secrets are masked."""
    with needs_extra("notebooks"):
        import pandas

    return pandas.DataFrame([as_row(record) for record in records])


def as_row(record: object) -> dict[str, Any]:
    """Return a record's fields as one flat dict, with secrets masked."""
    if isinstance(record, Hit):
        return {"score": record.score, **as_row(record.message), "origin": record.origin}
    if not is_dataclass(record):
        raise InputError(f"Expected Athena's records, such as chains, not {type(record).__name__}.")
    row = {field.name: _in_utc(getattr(record, field.name)) for field in fields(record)}
    if isinstance(record, Message):
        row.update(text=row.pop("safe_text"), metadata=masked(record.metadata))
        del row["payload"]
    return row


def _in_utc(value: object) -> object:
    """Give all times one zone, without which pandas would not see a column of times."""
    return value.astimezone(UTC) if isinstance(value, datetime) else value
