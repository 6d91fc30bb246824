"""What an `Extractor` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from athena_core.records import EntityKind
from athena_core.text.people import points_to_a_person

ClauseKind = Literal[
    "fact", "instruction", "withdrawal", "forget", "todo", "done", "correction", "unsure"
]
NeedKind = Literal["nothing", "profile", "lookup", "overview", "resume", "about_me"]
HARMFUL = 1.4  # The `harm` from which it is dangerous to answer without a clause.


@dataclass(frozen=True, slots=True)
class Clause:
    """A part of a user's message that is worth keeping.

    A "withdrawal" ends an instruction, a "correction" amends the speaker's previous message, and
    "unsure" may be a fact: it is offered with the profile as it was said, and listed nowhere.
    """

    kind: ClauseKind
    text: str
    """The speaker's own words."""
    value: str = ""
    """The few words that carry the news or, in a request to forget, that name the matter."""
    subject: str = ""
    """Whom or what it is about; empty for the speaker."""
    predicate: str = ""
    """Such as "lives in" or, for an instruction, the matter that it settles, such as "tool"."""
    facet: str = ""
    """The part of life that it belongs to, such as "health" or "work"."""
    secrecy: float = 0.0
    """The probability that its speaker would hate to have it brought up unasked."""
    harm: float = 1.0
    """Of answering without it: 0 is a little less personal, 1 is wrong, and 2 is dangerous."""
    change: float = 0.0
    """The probability that it announces a change."""
    end: float = 0.0
    """The probability that it says that something has stopped, or is not so."""
    additive: bool = False
    """It adds a value, or tells of former times, and so replaces nothing."""
    temporary: bool = False
    local: bool = False
    """An instruction that holds in this conversation only."""
    question: str = ""
    """The question that it answers, or whom it means, if it makes no sense without that."""
    names: tuple[tuple[str, EntityKind | Literal["role"]], ...] = ()
    """The names in it. A role is a word such as "sister"."""
    vector: bytes = field(default=b"", repr=False)
    """The default extractor's 8-bit vectors for its topic and for the requests that need it."""

    @property
    def person(self) -> str:
        """The one other person whom it names, by name if it can, or else ""."""
        people, roles = ([n for n, k in self.names if k == kind] for kind in ("person", "role"))
        return named[0] if len(named := people or roles) == 1 else ""

    @property
    def lacks_its_person(self) -> bool:
        """Whether it says "he" or "she", and not who that is."""
        people = (name for name, kind in self.names if kind == "person")
        return points_to_a_person(self.text, people)


@dataclass(frozen=True, slots=True)
class Need:
    """What a query needs from memory."""

    kinds: Mapping[NeedKind, float] = field(default_factory=dict, hash=False)
    """The probability of each kind of need."""
    facets: Mapping[str, float] = field(default_factory=dict, hash=False)
    """The probability that each facet bears on it."""
    vector: bytes = field(default=b"", repr=False)
    concerns: tuple[float, ...] = field(default=(), repr=False)
    """The default extractor's probability that each kind of private matter bears on it."""


@dataclass(frozen=True, slots=True)
class Summary:
    """What a closed chain was about, and its importance, from 0 to 1."""

    text: str
    importance: float
