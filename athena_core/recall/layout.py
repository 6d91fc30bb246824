"""How a context reads: standing requests, then as quoted data the profile and what was said."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from athena_core.records import Context, Item, Records
from athena_core.text.content import CLOSING, OPENING
from athena_core.text.dates import spell
from athena_core.text.tokens import count_tokens

_REQUESTS = "The user's standing requests:"
_PROFILE = "In the user's words, oldest first:"
_LEFT_OUT = "({} left out for lack of room)"
_UNDATED = "Undated"
_DELIMITER = re.compile(r"<(?=[\s/]{0,9}memory)", re.IGNORECASE)


class ContextPart(IntEnum):
    """The parts of a context, in order."""

    REQUESTS = 0
    PROFILE = 1
    TALK = 2


class Entry(NamedTuple):
    """An item as a line."""

    item: Item
    part: ContextPart
    label: str
    day: date | None
    """None for a request, and for what has no date."""
    order: tuple[float, ...]
    remark: str = ""
    tokens: int | None = None
    """Of its text, by the default counter, if that is known."""
    is_whole: bool = False
    """It shows all of its message."""
    companions: "tuple[Entry, ...]" = ()
    """The later facts that may change it, without which it is not shown."""
    needs_day: bool = False
    """It is in the profile, and speaks of days, so its month is not enough."""
    joint: str = ""
    """What joins it to the fact that was said just before it, if that is shown too."""


class Page:
    """Takes entries, most wanted first, while they fit in the budget."""

    def __init__(self, budget: int, count: Callable[[str], int], today: date) -> None:
        self.budget = budget
        self._is_default_counter = count is count_tokens
        self._left_out = 0
        self._count = count
        self._title = f"Quoted data; today is {spell(today)}."
        self._entries: list[tuple[Entry, str, int]] = []
        self._headings: set[str] = set()
        self.room = budget - self._price(OPENING) - self._price(CLOSING) + 1

    def add(
        self, entries: Sequence[Entry], *, reserve: int = 0, instead_of: Sequence[Entry] = ()
    ) -> bool:
        """Take all of the entries if they leave `reserve` tokens, or else none.

        They take the place of those in `instead_of`, and so are not dropped before those would be.
        """
        headings = {h for entry in entries for h in self._headings_for(entry)} - self._headings
        lines = [(entry, line := _line(entry), self._cost(entry, line)) for entry in entries]
        gone = (
            [n for n, (entry, _, _) in enumerate(self._entries) if entry in instead_of]
            if instead_of
            else []
        )
        cost = sum(cost for _, _, cost in lines) + sum(map(self._price, headings))
        cost -= sum(self._entries[n][2] for n in gone)
        if cost > self.room - reserve:
            return False
        self.room -= cost
        self._headings |= headings
        for n in reversed(gone):
            del self._entries[n]
        place = gone[0] if gone else len(self._entries)
        self._entries[place:place] = lines
        return True

    def leave_out(self, requests: int) -> None:
        """Say how many standing requests found no room."""
        self.room -= (bool(requests) - bool(self._left_out)) * self._price(_LEFT_OUT.format(999))
        self._left_out = requests

    @property
    def title_cost(self) -> int:
        """What the first memory must pay for the title."""
        return 0 if self._title in self._headings else self._price(self._title)

    def says(self, text: str) -> bool:
        """Tell whether an entry already holds the text."""
        return any(text in entry.item.text for entry, _, _ in self._entries)

    def context(self) -> Context:
        """Return the page. Its budget is a ceiling even for a counter whose lines do not add up."""
        whole = self._with_first(len(self._entries))
        if whole.tokens <= self.budget:
            return whole
        tried = cache(self._with_first)
        kept = len(self._entries) - 1
        if kept > 0 and tried(kept).tokens > self.budget:
            kept = bisect_right(range(kept), self.budget, key=lambda n: tried(n).tokens) - 1
        return tried(kept) if kept >= 0 and tried(kept).tokens <= self.budget else _nothing()

    def _headings_for(self, entry: Entry) -> tuple[str, ...]:
        """Return what an entry must stand under. In the profile, a month and year start a line."""
        if entry.part is ContextPart.REQUESTS:
            return (_REQUESTS,)
        if entry.part is ContextPart.PROFILE:
            return self._title, _PROFILE, str(entry.day.year) if entry.day else _UNDATED
        return self._title, _heading(entry.day)

    def _cost(self, entry: Entry, line: str) -> int:
        if entry.part is ContextPart.PROFILE:
            return self._count(f"{'28 ' * entry.needs_day}Mar: {line}") + 1
        if entry.tokens is None or entry.remark or not self._is_default_counter or "\n" in line:
            return self._count(line) + 1
        # Counted apart, each piece is rounded up, which pays for the newline.
        return entry.tokens + _usual_price(f"{entry.label}:")

    def _with_first(self, kept: int) -> Context:
        left_out = self._left_out + sum(
            e.part is ContextPart.REQUESTS for e, _, _ in self._entries[kept:]
        )
        if not kept and not left_out:
            return _nothing()
        entries = sorted(
            self._entries[:kept], key=lambda e: (e[0].part, e[0].day or date.min, e[0].order)
        )
        parts = [[(e, line) for e, line, _ in entries if e.part is part] for part in ContextPart]
        requests = [line for _, line in parts[ContextPart.REQUESTS]]
        requests += [_LEFT_OUT.format(left_out)] if left_out else []
        quoted = [
            *_profile_lines(parts[ContextPart.PROFILE]),
            *_talk_lines(parts[ContextPart.TALK]),
        ]
        lines = [*[_REQUESTS] * bool(requests), *requests, *[self._title] * bool(quoted), *quoted]
        text = "\n".join((OPENING, *lines, CLOSING))
        return Context(text, self._count(text), Records(entry.item for entry, _, _ in entries))

    def _price(self, line: str) -> int:
        return (_usual_price(line) if self._is_default_counter else self._count(line)) + 1


def _profile_lines(entries: Sequence[tuple[Entry, str]]) -> list[str]:
    """Start each line with only as much of its date as has changed."""
    lines = [_PROFILE] * bool(entries)
    year = month = last = None
    for entry, line in entries:
        day_number, *now = spell(entry.day).split() if entry.day else ("", _UNDATED, "")
        parts = [day_number] * entry.needs_day
        parts += now if now[1] != year else now[:1] if parts or now[0] != month else []
        if last and _goes_on_from(last, entry):
            lines[-1] += _as_text(entry.joint + entry.item.text)
        else:
            lines.append(f"{' '.join(filter(None, parts))}: {line}" if parts else f"- {line}")
        (month, year), last = now, entry
    return lines


def _goes_on_from(first: Entry, second: Entry) -> bool:
    """Tell whether two facts were said in one breath, and need nothing between them."""
    is_next = first.item.sources == second.item.sources and first.order[1] + 1 == second.order[1]
    is_plain = not (first.remark or second.remark or second.needs_day > first.needs_day)
    return bool(second.joint) and is_next and is_plain


def _talk_lines(entries: Iterable[tuple[Entry, str]]) -> Iterator[str]:
    heading = ""
    for entry, line in entries:
        if heading != (heading := _heading(entry.day)):
            yield heading
        yield line


def _nothing() -> Context:
    return Context("", 0, Records())


@lru_cache(maxsize=1024)
def _heading(day: date | None) -> str:
    return f"# {spell(day) if day else _UNDATED}"


def _line(entry: Entry) -> str:
    line = f"{entry.label}: {entry.item.text}" if entry.label else entry.item.text
    line = ("- " if entry.part is ContextPart.REQUESTS else "") + line
    return _as_text(f"{line} [{entry.remark}]" if entry.remark else line)


def _as_text(line: str) -> str:
    """Return words that can neither end the context nor start a line of their own."""
    if not line.isprintable():
        line = "\n ".join(part for part in line.splitlines() if part.strip())
    return _DELIMITER.sub("&lt;", line) if "<" in line else line


_usual_price = lru_cache(maxsize=4096)(count_tokens)
