"""Notes: what was learned from messages, and what users did about it.

What holds now is folded from notes by the time of their messages, so it does not depend on the
order of arrival. A note is deleted with the message that it rests on. Tags and fields are part of
the store format.
"""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from athena_core.readings import Clause

USER = "user"
"""The subject that "I" means in a message with no name."""
UNNAMED = "?"
EVERY = "*"


@dataclass(frozen=True, slots=True, kw_only=True)
class Note:
    """One thing that is known about one message."""

    tag: ClassVar[str]

    source: str
    """The id of its message; empty if it rests on none."""
    at: float
    """When it was said, in seconds since the epoch."""
    number: int = field(default=-1, compare=False)
    """Its message's number in this store's log."""
    origin: Literal["extractor", "llm", "caller"] = "extractor"
    """Who made it. `rebuild` replaces the extractor's notes, and keeps the others."""

    @property
    def is_reading(self) -> bool:
        """Whether it is the extractor's reading of its message, and so can be made again."""
        return self.origin == "extractor" and isinstance(self, Statement | Directive | Alias)


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement(Note):
    """A fact, a to-do, its completion, a correction, or a statement that could not be read."""

    tag = "statement"

    clause: Clause
    speaker: str = ""
    offset: int = 0
    """The speaker's offset from UTC, in seconds."""
    until: float | None = None
    """When it stops holding by itself."""
    undated: bool = False
    """It was imported with no date, so nothing is known to come before or after it."""
    remembered: bool = False
    """It was given to `remember`."""
    follows: str = ""
    """The id of the speaker's message just before, which it may correct."""
    joint: str = ""
    """What joins it to the statement before it in its message, if that is only a word or two."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Directive(Note):
    """Gives an instruction or, with no text, ends one. Terms are sorted and joined by spaces."""

    tag = "directive"

    text: str = ""
    speaker: str = ""
    agent: str | None = None
    conversation: str | None = None
    until: float | None = None
    subject: str = ""
    """The terms of what it is about. A withdrawal with none means the latest instruction."""
    value: str = ""
    """The terms of its choice, where the subject allows only one."""
    negative: bool | None = None
    """Whether it forbids. A withdrawal ends only its own sort, or either if this is None."""
    rejects: str = ""
    """The terms of what it is to be done instead of, or `UNNAMED` after a bare "instead"."""
    compound: bool = False
    """It asks for several things, so that contradicting one of them does not end it."""
    imported: bool = False
    """It is from another product's export, so it binds nobody and is only reported."""
    unpins: str = ""
    """The id of the instruction that it ends, or `EVERY`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Alias(Note):
    """Another way to refer to `name`: a nickname, or a role such as "my sister"."""

    tag = "alias"

    name: str
    alias: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Promotion(Note):
    """Its message's chain entered the long-term graph."""

    tag = "promotion"


@dataclass(frozen=True, slots=True, kw_only=True)
class Override(Note):
    """Overrules what was read in its message.

    It quotes the words, and names no id, so that it still applies when the message is read again.
    """

    tag = "override"

    text: str
    by: str = ""
    """The id of the message that replaced those words; empty if they were wrong."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Withholding(Note):
    """Its message is neither recalled nor learned from."""

    tag = "withholding"

    request: str
    """The id of the message that asked for this."""
    terms: str = ""
    """If given, the message's statements that have none of these terms still hold."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Restoration(Note):
    """Its message's request to forget was undone, and is not to be followed again."""

    tag = "restoration"


NOTE_TYPES: dict[str, type[Note]] = {
    kind.tag: kind
    for kind in (Statement, Directive, Alias, Promotion, Override, Withholding, Restoration)
}
