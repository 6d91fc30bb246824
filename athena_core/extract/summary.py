"""An extractive summary: the few sentences that carry a chain, in their own order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from athena_core.text.tokens import count_tokens

BUDGET = 60  # tokens
CHARACTERS = 4  # A first guess at a token's length, which saves counting every sentence.
LONGEST_LINE = 170  # characters


@dataclass(slots=True)
class Line:
    """A sentence on offer. Those of higher `priority` go in first."""

    speaker: str
    text: str
    terms: set[str]
    priority: int
    lasting: bool = False


def summarise(lines: Sequence[Line]) -> str:
    """Return the lines that matter most and share most with the rest, within the budget."""
    counts = Counter(term for line in lines for term in line.terms)

    def worth(position: int) -> tuple[int, float]:
        line = lines[position]
        return line.priority, sum(map(counts.get, line.terms)) / (len(line.text) + 60)  # type: ignore[arg-type]

    chosen: list[int] = []
    covered: set[str] = set()
    room = BUDGET * CHARACTERS
    for position in sorted(range(len(lines)), key=worth, reverse=True):
        line = lines[position]
        cost = min(len(line.text), LONGEST_LINE) + len(line.speaker) + 1
        if not chosen or (cost <= room and not line.terms <= covered):
            chosen.append(position)
            covered |= line.terms
            room -= cost
    while count_tokens(text := _joined([lines[n] for n in sorted(chosen)])) > BUDGET:
        if len(chosen) == 1:
            return clipped(text, len(text) * BUDGET // count_tokens(text))
        chosen.pop()
    return text


def clipped(text: str, length: int) -> str:
    """Return the text, cut at a word if it is longer than `length`."""
    return text if len(text) <= length else f"{text[: length - 1].rsplit(' ', 1)[0]}…"


def _joined(lines: Sequence[Line]) -> str:
    parts, speaker = [], ""
    for line in lines:
        label = f"{line.speaker or 'User'}: " if line.speaker != speaker else ""
        text, speaker = clipped(line.text, LONGEST_LINE), line.speaker
        parts.append(label + text + "." * text[-1].isalnum())
    return " ".join(parts)
