"""How a context reads: standing requests first, then memories as quoted data, in time order."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from datetime import date
from functools import cache, lru_cache
from typing import NamedTuple

from athena_core.records import Context, Item, Records
from athena_core.text.content import CLOSING, OPENING
from athena_core.text.dates import spell
from athena_core.text.tokens import count_tokens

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
        self._title = f"Quoted data; today is {spell(today)}."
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
            # Counted apart, each piece is rounded up, which pays for the newline.
            cost = tokens + _usual_price(f"{entry.label}:")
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
        """Return about how much an entry will take, once the page has its title."""
        line = _line(entry)
        # Room is often reserved and seldom used, so the default counter is not troubled for it.
        tokens = (
            len(line) // 4 + 2 if self.counts_as_stored and line.isascii() else self._count(line)
        )
        return tokens + 1 + (self._price(_heading(entry.day)) if entry.day else 0)

    def says(self, text: str) -> bool:
        """Tell whether an entry already holds the text."""
        return any(text in entry.item.text for entry, _ in self._entries)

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

    def _with_first(self, kept: int) -> Context:
        left_out = self._left_out + sum(not entry.day for entry, _ in self._entries[kept:])
        if not kept and not left_out:
            return _nothing()
        entries = sorted(self._entries[:kept], key=lambda e: (e[0].day or date.min, e[0].order))
        text = "\n".join((OPENING, *self._lines(entries, left_out), CLOSING))
        return Context(text, self._count(text), Records(entry.item for entry, _ in entries))

    def _lines(self, entries: list[tuple[Entry, str]], left_out: int) -> Iterable[str]:
        requests = [line for entry, line in entries if not entry.day]
        if left_out:
            requests.append(_LEFT_OUT.format(left_out))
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


def _nothing() -> Context:
    return Context("", 0, Records())


@lru_cache(maxsize=1024)
def _heading(day: date) -> str:
    return f"# {spell(day)}"


def _line(entry: Entry) -> str:
    """Return the entry's line. Its text can neither end the context nor start a line of its own."""
    label = f"{' '.join(entry.label.split())}:" if entry.day else "-"
    line = f"{label} {entry.item.text}" + (f" [{entry.remark}]" if entry.remark else "")
    if not line.isprintable():
        line = "\n ".join(part for part in line.splitlines() if part.strip())
    return _DELIMITER.sub("&lt;", line) if "<" in line else line


_usual_price = lru_cache(maxsize=4096)(count_tokens)
