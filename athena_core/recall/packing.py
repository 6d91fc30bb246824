"""Shares one budget among the tiers, and among the memories that a handle reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TypeVar

from athena_core.recall.layout import Entry, Page

T = TypeVar("T")

# Shares of the budget. What one part leaves unused goes to the messages.
REQUESTS_SHARE = 1 / 3
REPAIRS_SHARE = 0.7
RESUME_SHARE = 0.5
STATEMENTS_SHARE = 0.7
TOPICS_SHARE = 0.15
LINKED_SHARE = 0.15
OPENING_SHARE = 0.08
LEAD_SHARE = 0.35  # For the best matches, ahead of the profile.

_LEAST_FOR_REQUESTS = 50  # Tokens.
_LIKELY_ANSWERS = 3
_MISFITS = 4  # After this many entries in a row have failed to fit, a part is full.
_MOSTLY = 0.75  # A passage adds nothing to the facts that quote this much of it.

Group = list[Entry]
"""A fact, after all that may have changed it. They are shown together or not at all."""


@dataclass
class Offerings:
    """What one memory offers for a request. Each list has the most wanted first."""

    request_count: int = 0
    requests: list[Entry] = field(default_factory=list)
    repairs: list[Entry] = field(default_factory=list)
    """Earlier failures like the one at hand, each with what ended it."""
    resumed: list[Entry] = field(default_factory=list)
    topics: list[Entry] = field(default_factory=list)
    statements: list[Entry] = field(default_factory=list)
    """The passages, if the request asks what was said. Then most go before the profile."""
    leading: list[Entry] = field(default_factory=list)
    """The passages that match well enough to go before the profile."""
    profile: list[Group] = field(default_factory=list)
    linked: list[Group] = field(default_factory=list)
    """What the graph links to the names in the request."""
    passages: list[Entry] = field(default_factory=list)
    opening: list[Entry] = field(default_factory=list)
    seen: set[str] = field(default_factory=set)
    """The ids of the messages that the model sees anyway."""


class Packer:
    """Fills a page. Nothing is said twice: a message that is shown whole stands for its facts."""

    def __init__(self, page: Page, memories: Sequence[Offerings]) -> None:
        self._page, self._memories = page, memories
        self._told: set[tuple[str | None, str]] = {(None, id) for id in memories[0].seen}
        self._facts: defaultdict[tuple[str | None, str], list[Entry]] = defaultdict(list)
        self._requested: set[str] = set()
        self._left_out = sum(memory.request_count for memory in memories)

    def pack(self, profile_share: int) -> None:
        """Add requests, then what was asked for, the profile, the matches, and what else fits."""
        page, memories = self._page, self._memories
        budget, requests = page.budget, _in_turns(m.requests for m in memories)
        requests = self._add_requests(requests, max(REQUESTS_SHARE * budget, _LEAST_FOR_REQUESTS))
        self._add_others(_in_turns(m.repairs for m in memories), REPAIRS_SHARE * budget)
        self._add_others(_in_turns(m.resumed for m in memories), RESUME_SHARE * budget)
        self._add_others(_in_turns(m.topics for m in memories), TOPICS_SHARE * budget)
        profile, linked = (
            _in_turns(m.profile for m in memories),
            _in_turns(m.linked for m in memories),
        )
        passages = _in_turns(m.passages for m in memories)
        before = page.room
        self._add_passages(_in_turns(m.statements for m in memories), STATEMENTS_SHARE * budget)
        self._add_passages(
            _in_turns(m.leading for m in memories), LEAD_SHARE * budget + page.title_cost
        )
        if profile_share:
            profile = self._add_facts(profile, profile_share - (before - page.room) / 2)
        else:
            # Where no message matched, a fact is the likeliest answer, and room is kept for it.
            kept = 0 if any(memory.leading for memory in memories) else _LIKELY_ANSWERS
            linked, profile = [*linked, *profile[:kept]], profile[kept:]
        # Room is kept for linked facts, which are only told if their messages are not.
        wanted = sum(len(entry.item.text) // 4 + 6 for group in linked for entry in group)
        passages = self._add_passages(passages, page.room - min(wanted, LINKED_SHARE * budget))
        self._add_facts(linked, LINKED_SHARE * budget + page.title_cost)
        self._add_passages(passages, budget)
        self._add_requests(requests, budget)
        self._add_facts(profile, 0 if 0 < profile_share < budget / 2 else budget)
        self._add_others(_in_turns(m.opening for m in memories), OPENING_SHARE * budget)

    def _add_requests(self, requests: list[Entry], tokens: float) -> list[Entry]:
        rest, reserve = list[Entry](), self._reserve(tokens)
        for entry in requests:
            if len(rest) < _MISFITS and self._page.add([entry], reserve=reserve):
                self._requested.add(entry.item.text)
                self._left_out -= 1
            else:
                rest.append(entry)
        self._page.leave_out(self._left_out)
        return rest

    def _add_facts(self, groups: list[Group], tokens: float) -> list[Group]:
        rest: list[Group] = []
        reserve, misfits = self._reserve(tokens), 0
        for group in groups:
            if misfits == _MISFITS:
                rest.append(group)
            elif self._put(group, [], reserve):
                misfits = 0
            else:
                misfits += 1
                rest.append(group)
        return rest

    def _add_passages(self, passages: list[Entry], tokens: float) -> list[Entry]:
        rest, reserve = [], self._reserve(tokens)
        for entry in passages:
            item = entry.item
            key = item.origin, item.sources[0]
            quoted = [f for f in self._facts.get(key, ()) if f.item.text in item.text]
            if key in self._told or item.text in self._requested:
                continue
            if sum(len(fact.item.text) for fact in quoted) >= _MOSTLY * len(item.text) and (
                item.score < 0.5 or any(fact.item.text == item.text for fact in quoted)
            ):
                continue
            if (quoted or (entry.tokens or 0) < self._page.room - reserve) and self._put(
                entry.companions, [entry], reserve, quoted
            ):
                self._facts[key] += [entry]
                if entry.is_whole:
                    self._told.add(key)
            else:
                rest.append(entry)
        return rest

    def _add_others(self, entries: list[Entry], tokens: float) -> None:
        reserve = self._reserve(tokens + self._page.title_cost)
        for entry in entries:
            is_told = any((entry.item.origin, id) in self._told for id in entry.item.sources)
            if (is_told and entry.item.kind != "pattern") or self._page.says(entry.item.text):
                continue
            if self._put(entry.companions, [entry], reserve) and entry.item.kind == "message":
                self._facts[entry.item.origin, entry.item.sources[0]].append(entry)

    def _put(
        self,
        facts: Iterable[Entry],
        others: list[Entry],
        reserve: int,
        instead_of: Sequence[Entry] = (),
    ) -> bool:
        """Add those of the facts that are news, and then the other entries, or else nothing."""
        news = list(filter(self._is_news, facts))
        if fits := self._page.add([*news, *others], reserve=reserve, instead_of=instead_of):
            for entry in news:
                self._facts[entry.item.origin, entry.item.sources[-1]].append(entry)
        return fits

    def _is_news(self, entry: Entry) -> bool:
        keys = [(entry.item.origin, id) for id in entry.item.sources]
        shown = (other for key in keys for other in self._facts.get(key, ()))
        return self._told.isdisjoint(keys) and not any(
            entry.item.text in o.item.text for o in shown
        )

    def _reserve(self, tokens: float) -> int:
        return max(0, self._page.room - int(tokens))


def _in_turns(lists: Iterable[list[T]]) -> list[T]:
    """Interleave the memories' lists, since their scores cannot be compared."""
    rounds: Iterator[tuple[T | None, ...]] = zip_longest(*lists)
    return [thing for round_ in rounds for thing in round_ if thing is not None]
