"""Parses the dates in chat exports."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from athena_core import validation
from athena_core.errors import InputError

_TOO_MANY_SECONDS = 1e11  # The year 5138. A larger number counts in a smaller unit.
_WRAPPERS = ("$date", "$numberLong", "_seconds", "seconds")  # MongoDB's and Firestore's.
_RFC_2822 = re.compile(r"[A-Za-z]{3}, \d\d? [A-Za-z]{3} \d{4} [\d:]+ (?:GMT|UTC|[+-]\d{4})$")
_ZERO_TIME = "0001-01-01"  # What Go and .NET write for a date that was never set.


def parse_timestamp(time: object) -> datetime | None:
    """Parse ISO or RFC 2822 text, or seconds to nanoseconds since 1970. 0 and "" mean no date."""
    for key in _WRAPPERS:
        if isinstance(time, dict) and key in time:
            time = time[key]
    if isinstance(time, str):
        if _RFC_2822.match(time := time.strip()):
            with suppress(ValueError):
                time = parsedate_to_datetime(time).isoformat()
        time = time.replace(" UTC", "Z")
        if time.startswith(_ZERO_TIME):
            return None
    with suppress(ValueError, TypeError, OverflowError, OSError):
        if not (seconds := float(time or 0)):  # type: ignore[arg-type]
            return None
        if seconds >= 1e8:  # Fewer digits may be a date, such as 20240301.
            scale = next((n for n in (1, 1e3, 1e6) if seconds / n < _TOO_MANY_SECONDS), 1e9)
            return datetime.fromtimestamp(seconds / scale, UTC)
    if isinstance(time, dict | list):
        raise InputError("a date must be ISO text or a number, not an object or a list.")
    return validation.read_time("a date", time)
