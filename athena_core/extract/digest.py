"""The seam between distillers and the store."""

from dataclasses import dataclass

from athena_core.knowledge.note import Note


@dataclass(frozen=True, slots=True)
class Distillate:
    """What one pass over a closed chain found, with or without an LLM."""

    summary: str
    importance: float
    notes: tuple[Note, ...]
