"""The notes that distillers write about facts, names and open items."""

from dataclasses import dataclass
from typing import Literal

from athena_core.knowledge.note import Note
from athena_core.records import EntityKind

USER = "user"
"""The subject that "I" means in a message with no name."""
HABIT = "habitually"
"""The predicate of a stated habit."""

Ends = Literal["nothing", "peers", "all"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim(Note):
    """One statement of a fact. It carries all that the fold needs, so rules are free to change."""

    subject: str
    subject_kind: EntityKind
    predicate: str
    value: str
    value_kind: EntityKind | None = None
    """None if the value is no entity, such as a date or a state."""
    text: str
    slot: str
    """Claims bear on each other only if they share their subject and slot."""
    key: str
    """The value, in a form that is equal for equal values."""
    positive: bool = True
    denial: bool = False
    """It says only that something is not so, which is worth listing once it was thought to be."""
    ends: Ends = "nothing"
    """Which of the slot's other values it replaces."""
    broad: bool = False
    """Peers are equally broad: living in a country and living in a town are not rivals."""
    since: float
    """From when it held: `at`, unless the words date it earlier."""
    offset: int = 0
    """The speaker's offset from UTC, in seconds."""
    turn: int = 0
    """Its message's place in the chain, which orders messages with the same time."""
    own: bool = False
    """Its subject is its speaker."""
    lasting: bool = False
    rank: int = 0
    """Its place in a profile, from 1; 0 if it belongs in none."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Alias(Note):
    """Another way to refer to `name`: a nickname, or a role such as "my sister"."""

    name: str
    alias: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Task(Note):
    """A mention of something to do: `action` is its verb's term, `matter` its other terms."""

    action: str
    matter: str
    turn: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Opening(Task):
    """Something was left to do or to decide."""

    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Resolution(Task):
    """Something was done. With no `action`, it settles whatever was open on its matter."""
