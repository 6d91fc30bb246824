"""Messages as bytes. The standard library's JSON is used as it can hold lone surrogates."""

import json
from datetime import UTC, datetime
from typing import Any

from athena_core.chat.shapes import role_of
from athena_core.ids import fingerprint
from athena_core.records import Message
from athena_core.text.content import text_of

FIRST_SECOND = datetime(2, 1, 1, tzinfo=UTC).timestamp()
LAST_SECOND = datetime(9998, 12, 31, tzinfo=UTC).timestamp()

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode


def within_calendar(seconds: float) -> float:
    """Return a time, moved out of the years 1 and 9999, in which arithmetic on dates overflows.

    `add` refuses those, but an older store may hold them. Only what is derived from them is moved.
    """
    return min(max(seconds, FIRST_SECOND), LAST_SECOND)


def pack(value: Any) -> bytes:
    """Return a value as JSON."""
    return _encode(value).encode("utf-8", "surrogatepass")


def unpack(data: bytes) -> Any:
    """Return the value that `pack` was given."""
    return _decode(data.decode("utf-8", "surrogatepass"))[0]


def body_of(message: Message) -> list[Any]:
    """Return what no column holds. The safe text is kept only where it differs."""
    safe_text = None if message.safe_text == message.text else message.safe_text
    return [message.payload, safe_text, message.agent, message.imported]


def message_of(id: str, conversation: str, at: str, metadata: Any, body: list[Any]) -> Message:
    """Return the message that `body_of` was given."""
    payload, safe_text, agent, imported = body
    text = text_of(payload.get("content"))
    return Message(
        id,
        role_of(payload),
        payload.get("name") or None,
        text,
        text if safe_text is None else safe_text,
        datetime.fromisoformat(at),
        conversation,
        agent,
        metadata,
        payload,
        imported,
    )


def hash_of(message: Message) -> int:
    """Return a hash by which a message is known again, however a client reshapes it."""
    payload = message.payload
    calls = [call.get("id") or "" for call in payload.get("tool_calls") or ()]
    role = payload.get("role", message.role)  # As given, which stored hashes depend on.
    speaker = message.name if role == "user" else payload.get("tool_call_id")
    return fingerprint(role, speaker or "", message.safe_text.strip(), *calls)
