"""The lines of an export, each checked by itself. A file may have been edited, or made up."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from athena_core import validation
from athena_core.errors import InputError
from athena_core.knowledge.note import Note
from athena_core.knowledge.notes import Claim
from athena_core.operations.transfer.native import SIGNATURE, VERSION
from athena_core.records import Message
from athena_core.storage.log import Mark
from athena_core.text.content import safe

_FIRST_SECOND, _LAST_SECOND = -62_135_510_400, 253_402_214_400  # What a datetime can hold.
_DAY = 86_400

Name = Annotated[str, AfterValidator(lambda name: validation.read_name("it", name))]
Time = Annotated[float, Field(ge=_FIRST_SECOND, le=_LAST_SECOND)]


class Line(BaseModel):
    """One record."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)


class Header(Line):
    version: int


class End(Line):
    pass


class UserLine(Line):
    tenant: Name
    name: Name


class MessageLine(Line):
    id: Name
    conversation: str
    at: str
    message: dict[Any, Any]
    metadata: Any = None
    agent: Name | None = None
    imported: bool = False

    def read(self) -> Message:
        """Return the message, checked as `add` or `remember` would."""
        at = validation.read_time("'at'", self.at)
        if self.message.get("role") == "note":
            note = validation.read_note(self.message.get("content", ""), agent=self.agent, now=at)
            return replace(note, id=self.id)
        return validation.read_messages(
            {**self.message, "id": self.id, "at": at, "metadata": self.metadata},
            conversation=validation.read_name("'conversation'", self.conversation),
            agent=self.agent,
            now=at,
            imported=self.imported,
        )[0]


class TombstoneLine(Line):
    id: Name
    conversation: str
    role: Name
    at: str
    digest: Annotated[int, Field(strict=False, ge=-(2**63), lt=2**63)]
    """Written as text, since many tools round large numbers."""

    def read(self) -> Mark:
        at = validation.read_time("'at'", self.at)
        conversation = self.conversation and validation.read_name(
            "'conversation'", self.conversation
        )
        return Mark(0, self.id, conversation, self.role, at.isoformat(), self.digest)


class RetrievalLine(Line):
    at: Time
    messages: list[Name]


class ChainLine(Line):
    id: Name
    conversation: Name
    topic: Name
    importance: Annotated[float, Field(ge=0, le=1)]
    strength: Annotated[int, Field(ge=1, lt=2**31)]
    promoted: bool
    started: Time
    ended: Time
    used: Time
    summary: Annotated[str, AfterValidator(safe)]
    members: Annotated[list[Name], Field(min_length=1)]
    awaits_llm: bool


class ConversationLine(Line):
    name: Name
    open_from: Name | None
    idle_at: Time | None
    window_head: list[MessageLine]
    window_after: Name | None


class NoteLine(Line):
    kind: str
    fields: dict[str, Any]

    def read(self) -> Note:
        if self.kind not in Note.kinds:
            raise InputError(f"{self.kind!r:.40} is no kind of note; upgrade athena-memory.")
        fields = self.fields
        if isinstance(text := fields.get("text"), str):
            fields = {**fields, "text": safe(text)}
        note = _note_reader(self.kind)(orjson.dumps(fields))
        times, offset = ((note.since,), note.offset) if isinstance(note, Claim) else ((), 0)
        if abs(offset) >= _DAY or not all(
            _FIRST_SECOND <= time <= _LAST_SECOND for time in (note.at, *times)
        ):
            raise InputError("a time of this note is out of range.")
        return note


_TYPES: dict[str, type[Line]] = {
    SIGNATURE: Header,
    "user": UserLine,
    "message": MessageLine,
    "tombstone": TombstoneLine,
    "retrieval": RetrievalLine,
    "chain": ChainLine,
    "conversation": ConversationLine,
    "note": NoteLine,
    "end": End,
}


def parse(text: str) -> Line | Message | Mark | Note:
    """Return what a line holds."""
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("this is not JSON. If the file was cut short, export again.") from None
    name = str(record.pop("type", None)) if isinstance(record, dict) else None
    if name not in _TYPES:
        raise InputError(f"its 'type' must be one of {', '.join(_TYPES)}.")
    if name == SIGNATURE and record.get("version") != VERSION:
        raise InputError(
            f"this export has version {record.get('version')!r:.20}, and this Athena reads version "
            f"{VERSION}. Upgrade athena-memory."
        )
    try:
        line = _TYPES[name].model_validate(record)
        return line.read() if isinstance(line, MessageLine | TombstoneLine | NoteLine) else line
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise InputError(f"the {name}'s {field!r:.60} is wrong: {first['msg']}.") from None
    except orjson.JSONEncodeError:
        raise InputError("this note has a value that cannot be stored.") from None


@cache
def _note_reader(kind: str) -> Callable[[bytes], Note]:
    adapter = TypeAdapter(Note.kinds[kind])
    return lambda data: adapter.validate_json(data, strict=True)
