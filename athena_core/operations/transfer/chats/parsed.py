"""The result that every format's parser returns, and the reasons for skipping part of a chat."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

BRANCH = "messages on a branch that was left"
NO_TEXT = "messages with no text"
HIDDEN = "hidden messages"
FAILED = "error messages"
REASONING = "steps of reasoning"
TOOLS = "steps of the product's own tools"
FILES = "images and files"


@dataclass
class ParsedChat:
    """One conversation of an export, or one message of a log that has a message on each line."""

    format: str
    id: str = ""
    """Its id in the file, if it has one."""
    is_id_unique: bool = False
    """Its id, and those of its messages, mean the same in every file."""
    title: object = None
    began: object = None
    account: object = None
    """Whose chat it is, if the export says."""
    shares_messages: bool = False
    """Other chats may hold copies of its messages, under the same ids. Each is stored once."""
    messages: list[dict[str, Any]] = field(default_factory=list)
    """In the shape that `add` takes, but with times as the file spells them."""
    instructions: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def add(
        self, role: str, text: str, id: object, at: object, attachments: Iterable[object] = ()
    ) -> None:
        """Append a message, then the text of each attachment. Count what has no text.

        An attachment becomes a tool result that answers no call. That makes it searchable, while
        nothing is learned from it and windows leave it out.
        """
        texts = []
        for attachment in attachments:
            if isinstance(attachment, str) and attachment.strip():
                texts.append(attachment)
            else:
                self.skipped[FILES] += 1
        if not text.strip():
            if not texts:
                self.skipped[NO_TEXT] += 1
                return
            text = "[attachment]"  # The reply still needs a message to follow.
        self.messages.append({"role": role, "content": text, "id": id, "at": at})
        self.messages += [
            {"role": "tool", "name": "attachment", "content": one, "id": id and f"{id}/{number}"}
            for number, one in enumerate(texts)
        ]
