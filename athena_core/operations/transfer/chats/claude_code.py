"""Parses Claude Code's transcripts: JSON Lines in which each entry names its parent entry."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from athena_core.operations.transfer.chats.blocks import visible_text
from athena_core.operations.transfer.chats.branches import path_to
from athena_core.operations.transfer.chats.parsed import BRANCH, FAILED, HIDDEN, ParsedChat
from athena_core.text.claude_code_markup import is_notice, typed_and_pasted, without_added_context

_SUBAGENTS = "messages of subagents"
_UNKNOWN = "messages of a type that is not known"
_COMMANDS = "commands and notices"
_TYPES_WITHOUT_SESSION = ("summary", "file-history-snapshot")


def is_transcript_entry(item: dict[str, Any]) -> bool:
    """Tell whether an object is a line of a transcript."""
    return {"type", "sessionId"} <= item.keys() or item.get("type") in _TYPES_WITHOUT_SESSION


class ClaudeCodeTranscript:
    """Takes the entries of one file in order, and gives a chat for each session in it."""

    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}

    def add(self, entry: dict[str, Any]) -> None:
        if id := str(entry.get("sessionId") or ""):
            if id not in self._sessions:
                # A resumed or forked session begins with a copy of the earlier one.
                chat = ParsedChat("claude-code", id, is_id_unique=True, shares_messages=True)
                self._sessions[id] = _Session(chat)
            self._sessions[id].add(entry)

    @property
    def has_entries(self) -> bool:
        return bool(self._sessions)

    def chats(self) -> Iterator[ParsedChat]:
        return (session.finish() for session in self._sessions.values() if session.has_messages)


@dataclass
class _Session:
    """Follows the tree turn by turn, where a turn is a prompt with all that descends from it.

    Parallel tool calls fork the tree inside a turn, which loses nothing. Only a rewind, which
    forks it between turns, leaves a branch behind.
    """

    chat: ParsedChat
    has_messages: bool = False
    turn: str = ""
    """The id of the current turn's prompt."""
    turn_of: dict[str, str] = field(default_factory=dict)
    turn_before: dict[str, str] = field(default_factory=dict)
    said: list[tuple[str, str, str, object]] = field(default_factory=list)
    """The id, role, text and time of each message."""

    def add(self, entry: dict[str, Any]) -> None:
        chat = self.chat
        chat.title = entry.get("customTitle") or chat.title or entry.get("aiTitle")
        role, content = _role_and_content(entry)
        self.has_messages |= bool(role)
        chat.skipped[_UNKNOWN] += not role and isinstance(entry.get("message"), dict)
        if entry.get("isSidechain"):
            chat.skipped[_SUBAGENTS] += bool(role)
            return
        if not (id := entry.get("uuid")) or id in self.turn_of:
            return
        # After a compaction or a lost line, the parent is unknown and the current turn goes on.
        turn = self.turn_of.get(entry.get("parentUuid") or "", self.turn)
        if role and (text := self._spoken_text(entry, role, content)):
            self.said.append((id, role, text, entry.get("timestamp")))
            if entry["type"] == "user":
                self.turn_before[id], turn = turn, id
            self.turn = turn
        self.turn_of[id] = turn

    def finish(self) -> ParsedChat:
        kept = {"", *path_to(self.turn, self.turn_before)}
        for id, role, text, at in self.said:
            if self.turn_of[id] not in kept:
                self.chat.skipped[BRANCH] += 1
            elif role == "user":
                typed, pasted = typed_and_pasted(text)
                self.chat.add(role, typed, id, at, pasted)
            else:
                self.chat.add(role, text, id, at)
        return self.chat

    def _spoken_text(self, entry: dict[str, Any], role: str, content: Any) -> str:
        skipped = self.chat.skipped
        origin = (entry.get("attachment") or entry).get("origin") or {}
        if entry.get("isMeta") or entry.get("isCompactSummary"):
            skipped[HIDDEN] += 1
        elif entry.get("isApiErrorMessage"):
            skipped[FAILED] += 1
        elif role == "assistant":
            return visible_text(content, skipped).strip()
        else:
            text = without_added_context(visible_text(content, skipped))
            if origin.get("kind", "human") == "human" and not is_notice(text):
                return text
            skipped[_COMMANDS] += 1
        return ""


def _role_and_content(entry: dict[str, Any]) -> tuple[str, Any]:
    """Return an empty role for an entry that is no message."""
    if entry["type"] in ("user", "assistant"):
        return entry["type"], entry["message"]["content"]
    attachment = entry.get("attachment") or {}
    if attachment.get("type") == "queued_command":  # Typed while the assistant was working.
        return "user", attachment.get("prompt")
    return "", None
