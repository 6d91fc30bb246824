"""Reads JSON or JSON Lines one outermost object at a time, so that a large file fits in memory."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import ijson

from athena_core.errors import InputError
from athena_core.operations.transfer.files import Text

# The C backend is quicker, but it garbles or refuses lone surrogates, which real exports have.
_BACKEND = ijson.get_backend("python")
_OPENS, _CLOSES = ("start_map", "start_array"), ("end_map", "end_array")
_DEEPEST = 50_000  # LibreChat nests each message inside the one before it.


class TruncatedJsonError(InputError):
    """The file ends inside a JSON value."""


def outermost_values(text: Text) -> Iterator[tuple[int, Any]]:
    """Yield each value that no object encloses, after the ordinal of its array (0 for none)."""
    lists: list[int] = []
    begun = depth = 0
    builder = ijson.ObjectBuilder()
    for event, value in _events(text):
        if not depth and event == "start_array":
            begun += 1
            lists.append(begun)
        elif not depth and event == "end_array":
            lists.pop()
        else:
            builder.event(event, value)
            depth += (event in _OPENS) - (event in _CLOSES)
            if not depth:
                yield lists[-1] if lists else 0, builder.value
                builder = ijson.ObjectBuilder()
        if depth + len(lists) > _DEEPEST:
            raise InputError(f"it is nested more than {_DEEPEST:,} deep, as no chat export is.")


def _events(text: Text) -> Iterator[tuple[str, Any]]:
    """Feeding the parser a line at a time is what lets an error name its line."""
    events = ijson.sendable_list()
    parser = _BACKEND.basic_parse_coro(events, multiple_values=True, use_float=True)
    try:
        for piece in text.pieces():
            parser.send(piece.encode())
            yield from events
            events.clear()
        parser.close()
    except ijson.IncompleteJSONError:
        raise TruncatedJsonError(
            "the file ends in the middle of its JSON: it is empty or was cut short. Get it again."
        ) from None
    except (ijson.JSONError, ValueError) as error:
        # The parser's own words may quote the user's text.
        position = re.search(r" at (\d+)$", str(error))
        place = f" (character {int(position[1]) + 1:,} of the file)" if position else ""
        raise InputError(f"this is not valid JSON{place}. Mend it, or get it again.") from None
    finally:
        with suppress(ijson.JSONError, ValueError):  # An unclosed parser warns when freed.
            parser.close()
    yield from events
