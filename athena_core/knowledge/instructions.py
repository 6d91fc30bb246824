"""The standing instructions that hold, folded from what the user has asked over time."""

from bisect import insort
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from athena_core.ids import stable_id
from athena_core.knowledge.note import Note
from athena_core.records import Instruction


@dataclass(frozen=True, slots=True, kw_only=True)
class Directive(Note):
    """Gives an instruction, or, with no text, ends one."""

    text: str = ""
    agent: str | None = None
    unpins: str = ""


class Instructions:
    """One user's instructions."""

    def __init__(self) -> None:
        self._directives: list[Directive] = []

    def add(self, directive: Directive) -> None:
        insort(self._directives, directive, key=lambda d: d.at)

    def binding(self, agent: str | None, conversation: str) -> list[Instruction]:
        held: dict[str, Instruction] = {}
        for d in self._directives:
            held.pop(d.unpins, None)
            if d.text and d.agent in (None, agent):
                id_ = stable_id("instruction", d.text, d.agent or "")
                at = datetime.fromtimestamp(d.at, UTC)
                old = held.get(id_, Instruction(id_, d.text, (), at, d.agent))
                held[id_] = replace(old, sources=(*old.sources, *filter(None, [d.source])))
        return list(held.values())

    def retired(self, message_id: str) -> tuple[Instruction, ...] | None:
        return None
