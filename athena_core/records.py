"""What Athena returns: typed, frozen records."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from athena_core import display

if TYPE_CHECKING:
    import pandas

R = TypeVar("R")
ITEM = "responses_item"
"""The key under which a stored message keeps the item of OpenAI's Responses API that it was."""
ItemKind = Literal["instruction", "fact", "summary", "open_item", "pattern", "message"]
Cut = Literal["topic", "pause"]
ChainState = Literal["open", "warm", "faded"]
EntityKind = Literal["person", "project", "tool", "place", "organisation", "thing"]
PRIVATE_FACETS = frozenset(("health", "money", "intimate"))
"""These are sent only with a request that they can bear on."""
Progress = Callable[[int, int], object]
"""Is told how many of a file's bytes are done, and how many it has."""


class Displayed:
    """Shows itself in Jupyter."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return display.to_html(self)


class Records(Displayed, list[R]):
    """A list of records that shows itself as a table."""

    def to_frame(self) -> "pandas.DataFrame":
        """Return a pandas frame with one row for each record."""
        return display.to_frame(self)


@dataclass(frozen=True, slots=True)
class Message:
    """One entry of the log, verbatim. What `remember` stored has the role "note"."""

    id: str
    role: str
    name: str | None
    text: str = field(repr=False)
    safe_text: str
    """The text with secrets masked: the only form that is indexed, learned from or recalled."""
    at: datetime
    conversation: str
    agent: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    payload: Mapping[str, Any] = field(default_factory=dict, hash=False, repr=False)
    """The message as it was given, less `id`, `at` and `metadata`."""
    imported: bool = False
    """It came from another product's export, so it pins no instruction."""
    withheld: bool = False
    """Its speaker asked to forget it, so it is neither recalled nor learned from."""

    def to_dict(self) -> dict[str, Any]:
        """Return the message in the shape in which it was given, ready for a request."""
        return deepcopy(to_native(self.payload))


def to_native(payload: Mapping[str, Any]) -> dict[str, Any]:
    """Return a stored message in the shape in which it was given."""
    message = dict(payload)
    item = message.pop(ITEM, {})
    if "type" not in item:
        return message | dict(item)
    return {"output": message["content"], **item} if message["role"] == "tool" else dict(item)


@dataclass(frozen=True, slots=True)
class Hit:
    """A message that a search found. Scores compare within one search only."""

    message: Message
    score: float
    origin: str | None = None
    """The name of the shared memory that it comes from."""
    text: str = ""
    """What was searched: the message's safe text, and a line for each of its tool calls."""


@dataclass(frozen=True, slots=True)
class Item:
    """One part of a context, and why it is there."""

    kind: ItemKind
    text: str
    sources: tuple[str, ...]
    score: float
    why: str
    heat: float | None = None
    """Its chain's heat before this recall, if it has a closed chain."""
    origin: str | None = None
    """The name of the shared memory that it comes from."""


@dataclass(frozen=True, slots=True)
class Context(Displayed):
    """What one model call is told: `text` holds `items` in `tokens` tokens."""

    text: str
    tokens: int
    items: Records[Item] = field(hash=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Chain:
    """A run of messages on one topic."""

    id: str
    conversation: str
    message_ids: tuple[str, ...]
    summary: str
    open_items: tuple[str, ...]
    importance: float
    strength: int
    heat: float
    state: ChainState
    promoted: bool
    started_at: datetime
    ended_at: datetime
    retrievals: tuple[datetime, ...]


@dataclass(frozen=True, slots=True)
class Gap:
    """The place between two messages, and whether a chain ends there."""

    before: Message
    after: Message
    similarity: float
    """NaN if only chatter or tool traffic lies on one side."""
    cut: Cut | None


@dataclass(frozen=True, slots=True)
class Instruction:
    """A standing request. `agent` and `conversation` narrow whom it binds."""

    id: str
    text: str
    sources: tuple[str, ...]
    at: datetime
    agent: str | None = None
    conversation: str | None = None
    speaker: str | None = None
    """The `name` of whoever asked for it."""
    until: datetime | None = None


@dataclass(frozen=True, slots=True)
class Fact:
    """A quotation that holds from `since`, and until `until` if it is temporary or was replaced."""

    id: str
    text: str
    sources: tuple[str, ...]
    subject: str
    predicate: str
    value: str
    confidence: float
    since: datetime
    until: datetime | None = None
    facet: str = ""
    speaker: str | None = None
    private: bool = False
    """Whether it is about health, money or an intimate matter, or is a secret."""


@dataclass(frozen=True, slots=True)
class Pattern:
    """Something that recurs, and on how many occasions."""

    id: str
    text: str
    sources: tuple[str, ...]
    frequency: int
    confidence: float


@dataclass(frozen=True, slots=True)
class Entity:
    """A node of the long-term graph."""

    id: str
    name: str
    kind: EntityKind
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Relation:
    """An edge between two entities, by name. `weight` counts the times that it was stated."""

    id: str
    subject: str
    predicate: str
    object: str
    text: str
    sources: tuple[str, ...]
    weight: int
    since: datetime


@dataclass(frozen=True, slots=True)
class Graph(Displayed):
    """The long-term graph as it holds now."""

    entities: Records[Entity]
    relations: Records[Relation]


@dataclass(frozen=True, slots=True)
class Forgotten:
    """The ids of what a `forget` removed."""

    messages: tuple[str, ...] = ()
    chains: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Loaded:
    """What a `load` took from a file, and what it did not."""

    format: str
    conversations: int
    added: int
    """Messages that were new."""
    known: int
    """Messages that were already stored."""
    skipped: Mapping[str, int] = field(hash=False)
    """How much was left out, by cause."""
    instructions: tuple[str, ...]
    """Standing requests in another product's export. None binds until `instruct` pins it."""


@dataclass(frozen=True, slots=True)
class User:
    """Someone who has a memory in the store."""

    tenant: str
    name: str
    messages: int
    projects: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Work:
    """Remote work that is still to do, and why its last attempt failed."""

    kind: str
    attempts: int
    error: str | None


@dataclass(frozen=True, slots=True)
class Consolidation:
    """What a `consolidate` did: chains closed, remote jobs finished, and jobs that failed."""

    closed: int
    finished: int
    failed: int


@dataclass(frozen=True, slots=True)
class Stats:
    """The store's sizes, pending work and LLM usage, and this process's index memory."""

    users: int
    messages: int
    chains: int
    promoted: int
    pending: tuple[Work, ...]
    llm_calls: int
    llm_input_tokens: int
    llm_output_tokens: int
    llm_failures: int
    cached_bytes: int
