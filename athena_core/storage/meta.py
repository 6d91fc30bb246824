"""Store-wide values, such as the format and the embedder's name."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

import orjson

from athena_core.settings import Settings
from athena_core.storage.database import Sql

_LIFECYCLE: dict[str, Callable[[float], Any]] = {
    "tau": partial(timedelta, 0),
    "idle_gap": partial(timedelta, 0),
    "promote_at": float,
    "fade_below": float,
}


def get_meta(sql: Sql, name: str) -> bytes | None:
    """Return a store-wide value."""
    rows = sql.run("SELECT value FROM athena_meta WHERE name = ?", name)
    return rows[0][0] if rows else None


def set_meta(sql: Sql, name: str, value: bytes) -> None:
    """Set a store-wide value."""
    sql.run(
        "INSERT INTO athena_meta VALUES (?, ?) "
        "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        *(name, value),
    )


def settle_meta(sql: Sql, name: str, proposal: bytes) -> bytes:
    """Return a store-wide value, which the first process to propose one decides."""
    if (value := get_meta(sql, name)) is not None:
        return value
    sql.run("INSERT INTO athena_meta VALUES (?, ?) ON CONFLICT DO NOTHING", name, proposal)
    return settle_meta(sql, name, proposal)


def delete_meta(sql: Sql, name: str) -> None:
    """Remove a store-wide value."""
    sql.run("DELETE FROM athena_meta WHERE name = ?", name)


def record_lifecycle(sql: Sql, settings: Settings) -> None:
    """Record the settings by which chains close, cool and are promoted, for other programs."""
    values = {name: getattr(settings, name) for name in _LIFECYCLE}
    if values != recorded_lifecycle(sql):
        set_meta(sql, "lifecycle", orjson.dumps(values, default=timedelta.total_seconds))


def recorded_lifecycle(sql: Sql) -> dict[str, Any]:
    """Return those settings, as arguments for `Settings`."""
    values: dict[str, Any] = orjson.loads(get_meta(sql, "lifecycle") or b"{}")
    return {name: _LIFECYCLE[name](value) for name, value in values.items()}
