"""Reads a file of chats through, setting its messages aside conversation by conversation."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from athena_core import validation
from athena_core.errors import InputError
from athena_core.ids import stable_id
from athena_core.operations.transfer.chats import chatgpt, claude, plain, stream
from athena_core.operations.transfer.chats.chat import NO_TEXT, Chat, moment
from athena_core.operations.transfer.files import Part, text_in
from athena_core.operations.transfer.spool import Spool
from athena_core.operations.transfer.tally import Tally
from athena_core.records import Message
from athena_core.storage.codec import hash_of
from athena_core.text.content import safe

_NO_CHAT = "entries that are no conversation"
_DAMAGED = "conversations in a shape that is not known"
_LONGEST_LABEL = 100


@dataclass(slots=True)
class Thread:
    """A conversation whose messages wait in the spool."""

    label: str
    is_named: bool
    """The label is its name, and its messages have ids, in every file that holds it."""
    began: datetime | None = None
    latest: datetime | None = None
    places: "array[int]" = field(default_factory=lambda: array("q"))
    digests: "array[int]" = field(default_factory=lambda: array("q"))


class Reader:
    """Gathers the conversations of one export."""

    def __init__(self, spool: Spool[Message], tally: Tally, agent: str | None, now: datetime):
        self.formats: dict[str, None] = {}
        self.instructions: dict[str, None] = {}
        """Those that the product kept as a setting."""
        self._threads: dict[object, Thread] = {}
        self._spool, self._tally, self._agent, self._now = spool, tally, agent, now

    def read(self, parts: list[Part]) -> list[Thread]:
        """Return the conversations, oldest first, or refuse them all."""
        done = 0
        for part in parts:
            with text_in(part) as text:
                for holder, item in stream.items(text):
                    if plain.is_message(item):
                        chat = plain.read_loose(item)
                        self._take(chat, key=(chat.id or holder,))
                    else:
                        for chat in self._chats(item):
                            self._take(chat, key=len(self._threads))
                    self._tally.checked(done + text.position())
            done += part.size
        threads = [thread for thread in self._threads.values() if thread.places]
        return sorted(threads, key=lambda thread: thread.began or self._now)

    def _chats(self, item: Any) -> Iterator[Chat]:
        try:
            if not isinstance(item, dict):
                self._tally.skipped[_NO_CHAT] += 1
            elif "mapping" in item:
                yield chatgpt.read(item)
            elif "chat_messages" in item:
                yield claude.read(item)
            elif (inside := plain.list_in(item)) is None:
                self._tally.skipped[_NO_CHAT] += 1
            elif any(map(plain.is_message, inside)):
                yield plain.read(item, inside)
            else:
                for one in inside:
                    yield from self._chats(one)
        except (AttributeError, KeyError, TypeError):
            self._tally.skipped[_DAMAGED] += 1

    def _take(self, chat: Chat, key: object) -> None:
        self.formats[chat.format] = None
        self.instructions |= dict.fromkeys(map(safe, chat.instructions))
        self._tally.skipped.update(chat.skipped)
        thread = self._threads.setdefault(key, Thread(_label(chat), chat.is_id_unique))
        times = [moment(fields.get("at")) for fields in chat.messages]
        thread.began = thread.began or next(filter(None, times), None) or moment(chat.began)
        for position, (fields, time) in enumerate(zip(chat.messages, times, strict=True)):
            thread.latest = time or thread.latest or thread.began
            id = stable_id("msg", thread.label, chat.id, str(fields.get("id") or position))
            if message := self._checked(fields | {"id": id, "at": thread.latest}, chat, thread):
                thread.places.append(self._spool.put(message))
                thread.digests.append(hash_of(message))

    def _checked(self, fields: dict[str, Any], chat: Chat, thread: Thread) -> Message | None:
        if not any(fields.get(key) for key in ("content", "tool_calls", "tool_call_id", "refusal")):
            self._tally.skipped[NO_TEXT] += 1
            return None
        title = {"title": chat.title} if chat.title and isinstance(chat.title, str) else {}
        fields["metadata"] = {"source": chat.format, **title, **fields.get("metadata", {})}
        try:
            return validation.read_messages(
                fields, conversation=thread.label, agent=self._agent, now=self._now, imported=True
            )[0]
        except InputError as error:
            self._tally.skipped[f"refused messages: {str(error).partition(': ')[2]}"] += 1
            return None


def _label(chat: Chat) -> str:
    id = safe(chat.id).strip()
    if id != chat.id or len(id) > _LONGEST_LABEL:
        id = stable_id("chat", chat.id)
    return f"{chat.format}-{id}" if chat.is_id_unique else id or "chat"
