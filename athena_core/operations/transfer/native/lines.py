"""The lines of an export, each checked by itself. A file may have been edited, or made up."""

import binascii
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from athena_core import validation
from athena_core.errors import InputError
from athena_core.notes import NOTE_TYPES, Directive, Note, Statement
from athena_core.operations.transfer.native import SIGNATURE, VERSION
from athena_core.records import Message
from athena_core.storage import format_1
from athena_core.storage.codec import within_calendar
from athena_core.storage.log import Mark
from athena_core.storage.note_log import note_of, pack_note
from athena_core.text.content import safe

_FIRST_SECOND, _LAST_SECOND = -62_135_683_200, 253_402_387_200  # Of a datetime, in any zone.
_DAY = 86_400

Name = Annotated[str, AfterValidator(lambda name: validation.read_name("it", name))]
Time = Annotated[float, Field(ge=_FIRST_SECOND, le=_LAST_SECOND), AfterValidator(within_calendar)]


class ExportLine(BaseModel):
    """One record."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, defer_build=True)


class Header(ExportLine):
    version: int


class End(ExportLine):
    pass


class UserLine(ExportLine):
    tenant: Name
    name: Name
    scope: Annotated[str, Field(pattern=r"^(|shared|project:[^\x00]{1,256})$")] = ""
    awaits_reading: bool = False


class MessageLine(ExportLine):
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
            labels = validation.read_labels("'metadata'", self.metadata)
            if "until" in labels:
                labels["until"] = validation.read_time("'until'", labels["until"]).isoformat()
            return replace(note, id=self.id, metadata=labels)
        return validation.read_messages(
            {**self.message, "id": self.id, "at": at, "metadata": self.metadata},
            conversation=validation.read_name("'conversation'", self.conversation),
            agent=self.agent,
            now=at,
            imported=self.imported,
        )[0]


class TombstoneLine(ExportLine):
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


class RetrievalLine(ExportLine):
    at: Time
    messages: list[Name]


class ChainLine(ExportLine):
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


class ConversationLine(ExportLine):
    name: Name
    open_from: Name | None
    idle_at: Time | None
    window_head: list[MessageLine]
    window_after: Name | None


class NoteLine(ExportLine):
    kind: str
    fields: dict[str, Any]

    def read(self) -> Note:
        """Return the note, with its secrets masked."""
        if self.kind not in NOTE_TYPES:
            raise InputError(f"{self.kind!r:.40} is no kind of note; upgrade athena-memory.")
        with _refusing("note"):
            note = _note_reader(self.kind)(orjson.dumps(self.fields))
            note = note_of(self.kind, orjson.loads(orjson.dumps(note, default=bytes.decode)))
        if isinstance(note, Statement):
            note = replace(note, clause=replace(note.clause, text=safe(note.clause.text)))
        elif isinstance(note, Directive):
            note = replace(note, text=safe(note.text))
        times = (note.at, getattr(note, "until", None) or 0)
        is_in_range = all(_FIRST_SECOND <= time <= _LAST_SECOND for time in times)
        if abs(getattr(note, "offset", 0)) >= _DAY or not is_in_range:
            raise InputError("a time of this note is out of range.")
        return note


def upgraded_notes(old: Iterable[NoteLine]) -> list[Note]:
    """Return the notes of one user in an export of version 1, checked as any others are."""
    try:
        notes = format_1.upgraded(((line.kind, line.fields) for line in old), {})
        return [
            NoteLine(kind=note.tag, fields=orjson.loads(pack_note(note))).read() for note in notes
        ]
    except (KeyError, TypeError, AttributeError):
        raise InputError("a note before this line has a wrong or missing field.") from None


_TYPES: dict[str, type[ExportLine]] = {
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


def parse(text: str) -> ExportLine | Message | Mark:
    """Return what a line holds."""
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("this is not JSON. If the file was cut short, export again.") from None
    name = str(record.pop("type", None)) if isinstance(record, dict) else None
    if name not in _TYPES:
        raise InputError(f"its 'type' must be one of {', '.join(_TYPES)}.")
    if name == SIGNATURE and record.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"this export has version {record.get('version')!r:.20}, and this Athena reads up to "
            f"version {VERSION}. Upgrade athena-memory."
        )
    with _refusing(name):
        line = _TYPES[name].model_validate(record)
        return line.read() if isinstance(line, MessageLine | TombstoneLine) else line


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise InputError(f"the {name}'s {field!r:.60} is wrong: {first['msg']}.") from None
    except (orjson.JSONEncodeError, binascii.Error):
        raise InputError(f"this {name} has a value that cannot be stored.") from None


@cache
def _note_reader(kind: str) -> Callable[[bytes], Note]:
    adapter = TypeAdapter(NOTE_TYPES[kind])
    return lambda data: adapter.validate_json(data, strict=True)
