"""Checks callers' input and turns it into records. Errors never quote a message's text."""

import json
import re
import secrets
from collections.abc import Callable, Iterable, Mapping
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timezone
from itertools import islice
from typing import Any

from athena_core.chat.shapes import ITEM, from_native, role_of
from athena_core.chat.shapes import SYSTEM_ROLES as SYSTEM_ROLES
from athena_core.errors import InputError
from athena_core.records import Message
from athena_core.settings import (
    MAX_BATCH,
    MAX_DEPTH,
    MAX_MESSAGE_BYTES,
    MAX_NAME_CHARS,
    MAX_QUERY_CHARS,
    MAX_TEXT_CHARS,
)
from athena_core.text.content import safe, text_of

MessageLike = str | Mapping[str, Any] | Message
Messages = MessageLike | Iterable[MessageLike]

ROLES = ("user", "assistant", "tool", *SYSTEM_ROLES)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LEAST_HUGE = 10**4300  # Python refuses to write a longer number as text.


def read_chat(
    given: Messages, *, conversation: str, agent: str | None, now: datetime
) -> list[Message]:
    """Return a caller's messages, in any provider's shape, as records, or refuse them all."""

    def read(one: object) -> Message:
        if isinstance(one, Message):
            return _message(_fields(one), conversation, agent, now, imported=False)
        message = _message(from_native(_fields(one)), conversation, agent, now, imported=False)
        _check_limits(message)
        return message

    return _read_batch(given, read)


def read_messages(
    given: Messages, *, conversation: str, agent: str | None, now: datetime, imported: bool = False
) -> list[Message]:
    """Return a file's messages as records. Whatever a store may hold is accepted."""
    return _read_batch(
        given, lambda one: _message(_fields(one), conversation, agent, now, imported)
    )


def read_cache_control(value: object) -> dict[str, Any] | None:
    """Return the value of an Anthropic cache breakpoint, if one was given."""
    return read_labels("cache_control", value) or None


def read_note(text: str, *, agent: str | None, now: datetime) -> Message:
    """Return the log entry for a remembered fact, which belongs to no conversation."""
    payload = {"role": "note", "content": read_statement(text)}
    return Message(_new_id(), "note", None, text, safe(text), now, "", agent, {}, payload)


def read_name(what: str, name: object) -> str:
    """Return a user's, tenant's, conversation's or agent's name, or an id."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"{what} must be a string that is not empty, not {_shown(name)}.")
    if len(name) > MAX_NAME_CHARS or _UNSTORABLE.search(name):
        raise InputError(
            f"{what} must have at most {MAX_NAME_CHARS} characters, and no NUL or lone surrogate."
        )
    return name


def read_names(what: str, names: Iterable[str]) -> tuple[str, ...]:
    """Return some names, each once."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputError(f"{what} must be a list of names, not a {type(names).__name__}.")
    return tuple(dict.fromkeys(read_name(f"A name in {what}", name) for name in names))


def read_query(text: object, what: str = "The query") -> str:
    """Return a question, which may be empty."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be a string, not {type(text).__name__}.")
    if len(text) > MAX_QUERY_CHARS:
        raise InputError(f"{what} has {len(text):,} characters; shorten it to {MAX_QUERY_CHARS:,}.")
    return text


def read_statement(text: object) -> str:
    """Return the text of an instruction or a fact."""
    statement = read_query(text, "The text")
    if not safe(statement).strip():
        raise InputError("The text is empty; say what to keep.")
    return statement


def read_time(what: str, time: object) -> datetime:
    """Return an aware time with a fixed offset. A naive one is local, as elsewhere in Python."""
    try:
        moment = datetime.fromisoformat(time) if isinstance(time, str) else time
        if isinstance(moment, datetime):
            moment.astimezone(UTC)  # Overflows at the ends of the calendar.
            offset = moment.utcoffset()
            return (
                moment.astimezone() if offset is None else moment.replace(tzinfo=timezone(offset))
            )
    except (ValueError, OverflowError):
        pass
    raise InputError(
        f"{what} must be a datetime or ISO text such as '2025-03-01T09:30+01:00', not "
        f"{_shown(time)}."
    )


def read_ids(what: str, ids: Iterable[str | Message]) -> list[str]:
    """Return the ids of some messages."""
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        raise InputError(f"{what} must be a list of message ids, not a {type(ids).__name__}.")
    return [
        one.id if isinstance(one, Message) else read_name(f"An id in {what}", one) for one in ids
    ]


def read_labels(what: str, labels: object) -> dict[str, Any]:
    """Return metadata, or a filter on it."""
    if labels is None:
        return {}
    if not isinstance(labels, Mapping):
        raise InputError(f"{what} must be a dict, not {type(labels).__name__}.")
    return dict(_read_json(what, labels))


def _read_batch(given: Messages, read: Callable[[object], Message]) -> list[Message]:
    alone = isinstance(given, str | bytes | Mapping) or _is_sdk_object(given)
    batch = (
        list(islice(given, MAX_BATCH + 1)) if isinstance(given, Iterable) and not alone else [given]
    )
    if len(batch) > MAX_BATCH:
        raise InputError(f"A batch holds at most {MAX_BATCH:,} messages; split this one.")
    messages = []
    for position, one in enumerate(batch):
        try:
            messages.append(read(one))
        except InputError as error:
            place = f"Message {position + 1} of {len(batch)}" if len(batch) > 1 else "The message"
            raise InputError(f"{place} was refused: {error}") from None
    return messages


def _read_json(what: str, value: Any, depth: int = 0) -> Any:
    """Return a private copy of `value`, which JSON must be able to hold unchanged."""
    if isinstance(value, int) and abs(value) >= _LEAST_HUGE:
        raise InputError(f"{what} holds a number of over 4,300 digits; give it as a string.")
    if value is None or isinstance(value, str | int | float):
        return value
    if depth >= MAX_DEPTH:
        raise InputError(f"{what} is nested more than {MAX_DEPTH} deep; flatten it.")
    if isinstance(value, list | tuple):
        return [_read_json(what, item, depth + 1) for item in value]
    if not isinstance(value, Mapping):
        raise InputError(f"{what} holds a {type(value).__name__}; convert it to JSON types.")
    if not all(isinstance(key, str) for key in value):
        raise InputError(f"{what} has a key that is not a string; convert it with str().")
    return {key: _read_json(what, item, depth + 1) for key, item in value.items()}


def _fields(one: object) -> dict[str, Any]:
    if isinstance(one, str):
        return {"role": "user", "content": one}
    if isinstance(one, Message):
        return {**one.payload, "id": one.id, "at": one.at, "metadata": one.metadata}
    if isinstance(one, Mapping):
        if isinstance(content := one.get("content"), list):
            return {**one, "content": [_dump(b) if _is_sdk_object(b) else b for b in content]}
        return dict(one)
    if _is_sdk_object(one):
        return _dump(one)
    raise InputError(
        f"it is a {type(one).__name__}; give a string or a dict such as "
        "{'role': 'user', 'content': 'Hello'}."
    )


def _is_sdk_object(value: object) -> bool:
    """Tell whether it is a message, an item or a block from the openai or anthropic client."""
    return hasattr(value, "role") or (hasattr(value, "type") and hasattr(value, "to_dict"))


def _dump(model: Any) -> dict[str, Any]:
    if not hasattr(model, "to_dict"):
        raise InputError(f"it is a {type(model).__name__}; give it as a dict.")
    parsed = getattr(model, "__api_exclude__", ())  # What the client added, and the API refuses.
    return {key: value for key, value in model.to_dict().items() if key not in parsed}


def _message(
    fields: dict[str, Any], conversation: str, agent: str | None, now: datetime, imported: bool
) -> Message:
    id, at, metadata = (fields.pop(key, None) for key in ("id", "at", "metadata"))
    metadata = read_labels("'metadata'", metadata)
    payload = _read_json("it", fields)
    _check_shape(payload)
    text = text_of(payload.get("content"))
    if len(text) > MAX_TEXT_CHARS:
        raise InputError(f"its text has over {MAX_TEXT_CHARS:,} characters; split it.")
    return Message(
        _new_id() if id is None else read_name("'id'", id),
        role_of(payload),
        payload.get("name") or None,
        text,
        safe(text),
        now if at is None else read_time("'at'", at),
        conversation,
        agent,
        metadata,
        payload,
        imported,
    )


def _check_limits(message: Message) -> None:
    if message.at.year in (MINYEAR, MAXYEAR):
        raise InputError(
            f"'at' is in the year {message.at.year}, which stands for an unknown time. "
            "Give the real time, or leave 'at' out."
        )
    if message.metadata or message.payload != {"role": message.role, "content": message.text}:
        text = json.dumps([message.payload, message.metadata], ensure_ascii=False)
        if len(text.encode("utf-8", "surrogatepass")) > MAX_MESSAGE_BYTES:
            raise InputError(
                f"it is over {MAX_MESSAGE_BYTES >> 20} MB; link to large files instead."
            )


def _check_shape(payload: Mapping[str, Any]) -> None:
    role, content, calls = payload.get("role"), payload.get("content"), payload.get("tool_calls")
    if role not in ROLES:
        raise InputError(f"its role is {role!r:.40}; use one of {', '.join(ROLES)}.")
    if payload.get("name") not in (None, ""):
        read_name("'name'", payload["name"])
    if calls is not None and not (isinstance(calls, list) and all(map(_is_call, calls))):
        raise InputError("'tool_calls' must be a list of dicts in OpenAI's shape.")
    if not isinstance(payload.get(ITEM, {}), dict):
        raise InputError(f"{ITEM!r} must be a dict.")
    if not isinstance(payload.get("tool_call_id"), str | None):
        raise InputError("'tool_call_id' must be a string.")
    if content is None:
        if role != "assistant" or not (calls or "content" in payload or payload.get("refusal")):
            raise InputError("it has no 'content'; give a string or a list of content blocks.")
    elif not isinstance(content, str) and not (
        isinstance(content, list) and all(isinstance(block, str | dict) for block in content)
    ):
        raise InputError("'content' must be a string or a list of content blocks.")


def _is_call(call: object) -> bool:
    return isinstance(call, dict) and isinstance(call.get("id"), str | None)


def _shown(value: object) -> str:
    is_huge = isinstance(value, int) and abs(value) >= _LEAST_HUGE
    return "a huge number" if is_huge else f"{value!r:.40}"


def _new_id() -> str:
    return secrets.token_hex(8)
