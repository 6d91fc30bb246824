"""How a context reads: standing requests first, then memories as quoted data, in time order."""

import re
from collections.abc import Callable, Iterable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from athena_core.models.tokens import count_tokens
from athena_core.records import Context, Item, Records
from athena_core.text.content import CLOSING, OPENING

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_REQUESTS = "The user's standing requests:"
_LEFT_OUT = "({} left out for lack of room)"
_DELIMITER = re.compile(r"<(?=[\s/]{0,9}memory)", re.IGNORECASE)


class Entry(NamedTuple):
    """An item as a line. One with no day is a standing request."""

    item: Item
    label: str
    day: date | None
    order: tuple[float, ...]
    remark: str = ""


class Page:
    """Takes entries, most wanted first, while they fit in the budget."""

    def __init__(self, budget: int, count: Callable[[str], int], today: date) -> None:
        self.budget = budget
        self.counts_as_stored = count is count_tokens
        """Whether the token counts that the index holds are this page's counter's."""
        self._left_out = 0
        self._count = count
        self._title = f"Recalled as quoted data; today is {spell(today)}."
        self._entries: list[tuple[Entry, str]] = []
        self._headings: set[str] = set()
        self._requested: set[str] = set()
        self.room = budget - self._price(OPENING) - self._price(CLOSING) + 1

    def add(self, entry: Entry, *, reserve: int = 0, tokens: int | None = None) -> bool:
        """Take the entry if it leaves `reserve` tokens. `tokens` is its text's, if known."""
        wanted = (self._title, _heading(entry.day)) if entry.day else (_REQUESTS,)
        headings = [heading for heading in wanted if heading not in self._headings]
        line = _line(entry)
        if tokens is None or entry.remark or not self.counts_as_stored or "\n" in line:
            cost = self._count(line) + 1
        else:
            cost = tokens + self._price(f"{entry.label}:")
        cost += sum(map(self._price, headings))
        if cost > self.room - reserve:
            return False
        self.room -= cost
        self._headings.update(headings)
        self._entries.append((entry, line))
        if not entry.day:
            self._requested.add(entry.item.text)
        return True

    def leave_out(self, requests: int) -> None:
        """Say how many standing requests found no room."""
        self.room -= (bool(requests) - bool(self._left_out)) * self._price(_LEFT_OUT.format(999))
        self._left_out = requests

    @property
    def title_cost(self) -> int:
        """What the first memory must pay for the title."""
        return 0 if self._title in self._headings else self._price(self._title)

    def requests(self, text: str) -> bool:
        """Tell whether the text is one of the standing requests."""
        return text in self._requested

    def cost(self, entry: Entry) -> int:
        """Return the most that an entry can take, once the page has its title."""
        return (
            self._count(_line(entry)) + 1 + (self._price(_heading(entry.day)) if entry.day else 0)
        )

    def says(self, text: str) -> bool:
        """Tell whether an entry already holds the text."""
        return any(text in entry.item.text for entry, _ in self._entries)

    def context(self) -> Context:
        """Return the page. Its budget is a ceiling even for a counter whose lines do not add up."""
        while self._entries or self._left_out:
            entries = sorted(self._entries, key=lambda e: (e[0].day or date.min, e[0].order))
            text = "\n".join((OPENING, *self._lines(entries), CLOSING))
            if (tokens := self._count(text)) <= self.budget:
                return Context(text, tokens, Records(entry.item for entry, _ in entries))
            if not self._entries:
                break
            excess = tokens - self.budget
            while excess > 0 and self._entries:
                entry, line = self._entries.pop()
                self._left_out += entry.day is None
                excess -= self._count(line) + 1
        return Context("", 0, Records())

    def _lines(self, entries: list[tuple[Entry, str]]) -> Iterable[str]:
        requests = [line for entry, line in entries if not entry.day]
        if self._left_out:
            requests.append(_LEFT_OUT.format(self._left_out))
        if requests:
            yield from (_REQUESTS, *requests)
        day = None
        for entry, line in entries:
            if entry.day:
                if not day:
                    yield self._title
                if entry.day != day:
                    yield _heading(day := entry.day)
                yield line

    def _price(self, line: str) -> int:
        return (_usual_price(line) if self.counts_as_stored else self._count(line)) + 1


def spell(day: date) -> str:
    """Return a date in a form that reads the same in every locale."""
    return f"{day.day} {_MONTHS[day.month - 1]} {day.year}"


def _heading(day: date) -> str:
    return f"# {spell(day)}"


def _line(entry: Entry) -> str:
    """Return the entry's line. Its text can neither end the context nor start a line of its own."""
    label = f"{' '.join(entry.label.split())}:" if entry.day else "-"
    line = f"{label} {entry.item.text}" + (f" [{entry.remark}]" if entry.remark else "")
    line = "\n ".join(part for part in line.splitlines() if part.strip())
    return _DELIMITER.sub("&lt;", line) if "<" in line else line


_usual_price = lru_cache(maxsize=4096)(count_tokens)
