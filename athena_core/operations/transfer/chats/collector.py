"""Detects the format of each chat in an export, validates its messages and spools them."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from athena_core import validation
from athena_core.errors import InputError
from athena_core.ids import stable_id
from athena_core.operations.transfer.chats import message_lists
from athena_core.operations.transfer.chats.chatgpt import parse_chatgpt
from athena_core.operations.transfer.chats.claude import manifest_error, parse_claude
from athena_core.operations.transfer.chats.claude_code import (
    ClaudeCodeTranscript,
    is_transcript_entry,
)
from athena_core.operations.transfer.chats.json_stream import TruncatedJsonError, outermost_values
from athena_core.operations.transfer.chats.librechat import is_librechat, parse_librechat
from athena_core.operations.transfer.chats.open_webui import is_open_webui, parse_open_webui
from athena_core.operations.transfer.chats.parsed import NO_TEXT, ParsedChat
from athena_core.operations.transfer.chats.timestamps import parse_timestamp
from athena_core.operations.transfer.files import Part, Text, text_in
from athena_core.operations.transfer.native import SIGNATURE
from athena_core.operations.transfer.spool import Spool
from athena_core.operations.transfer.tally import Tally
from athena_core.records import Message
from athena_core.storage.codec import hash_of
from athena_core.text.content import safe

_NO_CHAT = "entries that are no conversation"
_DAMAGED = "conversations in a shape that is not known"
_UNFINISHED = "unfinished last lines"
_LONGEST_LABEL = 100


@dataclass(slots=True)
class SpooledChat:
    """A conversation whose validated messages are in the spool."""

    label: str
    has_unique_id: bool
    """If so, the label is its final name, and its messages have their final ids."""
    began: datetime | None = None
    latest: datetime | None = None
    undated: int = 0
    """How many messages came before its first date. All of them, if it has none."""
    is_descending: bool = True
    """Every message has its own date, and none is later than the one before it."""
    ends_with_user: bool = False
    offsets: "array[int]" = field(default_factory=lambda: array("q"))
    hashes: "array[int]" = field(default_factory=lambda: array("q"))

    def put_oldest_first(self) -> None:
        """Reverse a message list that is newest first, as many APIs return one."""
        is_reversed = self.is_descending and self.ends_with_user and self.latest != self.began
        if is_reversed and not self.has_unique_id:
            self.offsets.reverse()
            self.hashes.reverse()
            self.began, self.latest = self.latest, self.began

    def batches(self, spool: Spool[Message]) -> Iterator[list[Message]]:
        """Yield its messages. Those without a date get the chat's, or are marked as undated."""
        for batch in spool.batches(self.offsets[: self.undated]):
            yield [
                replace(one, at=self.began)
                if self.began
                else replace(one, metadata={**one.metadata, "undated": True})
                for one in batch
            ]
        yield from spool.batches(self.offsets[self.undated :])


class ChatCollector:
    """Collects the conversations of one export."""

    def __init__(self, spool: Spool[Message], tally: Tally, agent: str | None, now: datetime):
        self.formats: dict[str, None] = {}
        self.instructions: dict[str, None] = {}
        """The custom instructions that the other product kept as a setting."""
        self._chats: dict[object, SpooledChat] = {}
        self._accounts: dict[str, object] = {}
        self._spool, self._tally, self._agent, self._now = spool, tally, agent, now

    def collect(self, parts: list[Part]) -> list[SpooledChat]:
        """Return the conversations, oldest first. Raise `InputError` if any file is broken."""
        done = 0
        for part in parts:
            with text_in(part) as text:
                for key, chat in self._chats_in(part, text):
                    self._add(chat, key)
                    self._tally.checked(done + text.position())
            done += part.size
        chats = [chat for chat in self._chats.values() if chat.offsets]
        for spooled in chats:
            spooled.put_oldest_first()
        return sorted(chats, key=lambda chat: chat.began or self._now)

    def _chats_in(self, part: Part, text: Text) -> Iterator[tuple[object, ParsedChat]]:
        """Yield each chat after a key. Chats with equal keys are pieces of one conversation."""
        transcript = ClaudeCodeTranscript()
        try:
            for array_number, item in outermost_values(text):
                is_single = message_lists.is_message(item)
                for chat in self._parse(item, transcript):
                    yield (chat.id or (part.name, array_number)) if is_single else object(), chat
        except TruncatedJsonError:
            if not transcript.has_entries:
                raise
            self._tally.skipped[_UNFINISHED] += 1  # The session is running, or it crashed.
        yield from ((object(), chat) for chat in transcript.chats())

    def _parse(self, item: Any, transcript: ClaudeCodeTranscript) -> Iterator[ParsedChat]:
        try:
            if not isinstance(item, dict):
                self._tally.skipped[_NO_CHAT] += 1
            elif message_lists.is_message(item):
                yield message_lists.parse_single_message(item)
            elif item.get("type") == SIGNATURE:
                raise InputError("this is an Athena export among other files; load it by itself.")
            elif "mapping" in item:
                yield parse_chatgpt(item)
            elif "chat_messages" in item:
                yield parse_claude(item)
            elif "data_files" in item:
                raise manifest_error(item)
            elif is_open_webui(item):
                yield parse_open_webui(item)
            elif is_librechat(item):
                yield parse_librechat(item)
            elif (inside := message_lists.inner_list(item)) is not None:
                if any(map(message_lists.is_message, inside)):
                    yield message_lists.parse_message_list(item, inside)
                else:
                    for one in inside:
                        yield from self._parse(one, transcript)
            elif is_transcript_entry(item):
                transcript.add(item)
            else:
                self._tally.skipped[_NO_CHAT] += 1
        except (AttributeError, KeyError, TypeError, RecursionError):
            self._tally.skipped[_DAMAGED] += 1

    def _add(self, chat: ParsedChat, key: object) -> None:
        if chat.account and self._accounts.setdefault(chat.format, chat.account) != chat.account:
            raise InputError(
                "this export holds the chats of several accounts, which would mix in one memory. "
                "Split it by account.uuid (Claude) or user_id (Open WebUI), and load each part."
            )
        self.formats[chat.format] = None
        self.instructions |= dict.fromkeys(map(safe, chat.instructions))
        self._tally.skipped.update(chat.skipped)
        spooled = self._chats.setdefault(key, SpooledChat(_chat_label(chat), chat.is_id_unique))
        times = [parse_timestamp(fields.get("at")) for fields in chat.messages]
        spooled.began = (
            spooled.began or next(filter(None, times), None) or parse_timestamp(chat.began)
        )
        scope = (chat.format,) if chat.shares_messages else (spooled.label, chat.id)
        for position, (fields, time) in enumerate(zip(chat.messages, times, strict=True)):
            spooled.is_descending &= time is not None and time <= (spooled.latest or time)
            spooled.latest = time or spooled.latest or spooled.began
            id = stable_id("msg", *scope, str(fields.get("id") or position))
            fields |= {"id": id, "at": spooled.latest}
            if message := self._validated(fields, chat, spooled.label):
                spooled.offsets.append(self._spool.put(message))
                spooled.hashes.append(hash_of(message))
                spooled.ends_with_user = message.role == "user"
                spooled.undated += spooled.latest is None

    def _validated(self, fields: dict[str, Any], chat: ParsedChat, label: str) -> Message | None:
        if not any(fields.get(key) for key in ("content", "tool_calls", "tool_call_id", "refusal")):
            self._tally.skipped[NO_TEXT] += 1
            return None
        title = {"title": chat.title} if chat.title and isinstance(chat.title, str) else {}
        fields["metadata"] = {"source": chat.format, **title, **fields.get("metadata", {})}
        try:
            return validation.read_messages(
                fields, conversation=label, agent=self._agent, now=self._now, imported=True
            )[0]
        except InputError as error:
            self._tally.skipped[f"refused messages: {str(error).partition(': ')[2]}"] += 1
            return None


def _chat_label(chat: ParsedChat) -> str:
    id = safe(chat.id).strip()
    if id != chat.id or len(id) > _LONGEST_LABEL:
        id = stable_id("chat", chat.id)
    return f"{chat.format}-{id}" if chat.is_id_unique else id or "chat"
