"""Parses the dates in chat exports."""

from contextlib import suppress
from datetime import UTC, datetime

from athena_core import validation
from athena_core.errors import InputError

_MILLISECONDS_FROM = 1e11  # As seconds, this is the year 5138.
_WRAPPERS = ("$date", "$numberLong", "_seconds", "seconds")  # MongoDB's and Firestore's.
_ZERO_TIME = "0001-01-01"  # What Go and .NET write for a date that was never set.


def parse_timestamp(time: object) -> datetime | None:
    """Parse ISO text, or seconds or milliseconds since 1970. Zero and "" mean no date."""
    for key in _WRAPPERS:
        if isinstance(time, dict) and key in time:
            time = time[key]
    if isinstance(time, str):
        time = time.strip()
        if time.startswith(_ZERO_TIME):
            return None
    with suppress(ValueError, TypeError, OverflowError, OSError):
        if not (seconds := float(time or 0)):  # type: ignore[arg-type]
            return None
        if seconds >= 1e8:  # Fewer digits may be a date, such as 20240301.
            scale = 1000 if seconds >= _MILLISECONDS_FROM else 1
            return datetime.fromtimestamp(seconds / scale, UTC)
    if isinstance(time, dict | list):
        raise InputError("a date must be ISO text or a number, not an object or a list.")
    return validation.read_time("a date", time)
