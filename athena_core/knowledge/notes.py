"""The notes that distillers write about facts and open items."""

from dataclasses import dataclass

from athena_core.knowledge.note import Note


@dataclass(frozen=True, slots=True, kw_only=True)
class Claim(Note):
    """One statement of a fact."""

    subject: str
    predicate: str
    value: str
    text: str
