"""Fits the end of a conversation into a budget, as a valid chat request."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import accumulate, chain

from athena_core.chat.costs import Count, cost, fixed_cost
from athena_core.chat.reasoning import without_reasoning
from athena_core.chat.shapes import ChatEntry, Payload, Source, is_result
from athena_core.chat.turns import Step, turns, unsigned, valid_steps
from athena_core.text.content import map_text, texts_in

SHORTENED = " […shortened]"
_LEAST_TEXT = 12  # Tokens that a shortened text keeps, with its mark.


@dataclass
class Trimmer:
    """Trims one conversation, call after call.

    Providers cache a request by its prefix, which a window that slid on every turn would never
    repeat. So the first turn stays for as long as it fits, and then the older half goes at once.
    """

    start: str | None = None
    """A hash of the first turn that was kept last time."""

    def trim(
        self,
        newest_first: Iterable[ChatEntry[Source]],
        budget: int,
        count: Count,
        *,
        spare_reasoning: bool = False,
    ) -> list[ChatEntry[Source]]:
        """Return the newest whole turns, oldest first. If none fits, shorten the newest.

        Finished turns lose Claude's thinking. With `spare_reasoning`, the reasoning of a turn
        that is under way is kept and not counted.
        """
        kept: list[list[ChatEntry[Source]]] = []
        costs: list[int] = []
        room = budget
        for turn in turns(newest_first):
            is_open = not kept and is_result(turn[-1].payload)
            steps = valid_steps(turn if is_open else unsigned(turn))
            reasoning = not (is_open and spare_reasoning)
            price = sum(cost(e.payload, count, reasoning=reasoning) for e in chain(*steps))
            if price > room:
                if not kept:
                    kept = [_squeezed(steps, budget, count, reasoning)]
                elif self.start:
                    del kept[self._turns_to_keep(kept, costs, budget) :]
                break
            kept.append(list(chain(*steps)))
            costs.append(price)
            room -= price
        self.start = _hash(kept[-1]) if kept else None
        return list(chain(*reversed(kept)))

    def _turns_to_keep(
        self, fitting: Sequence[list[ChatEntry[Source]]], costs: list[int], budget: int
    ) -> int:
        for length in range(len(fitting), 0, -1):
            if _hash(fitting[length - 1]) == self.start:
                return length
        return max(2, sum(2 * total <= budget for total in accumulate(costs)))


def _hash(turn: list[ChatEntry[Source]]) -> str:
    texts = [texts_in(entry.payload.get("content")) for entry in turn]
    return blake2b(ascii(texts).encode(), digest_size=8).hexdigest()


def _squeezed(
    steps: list[Step[Source]], budget: int, count: Count, reasoning: bool
) -> list[ChatEntry[Source]]:
    """Keep the question and the newest steps, cutting the longest texts to one length."""
    [question], *replies = steps
    room = budget - cost(question.payload, count)
    if room < 0:
        return _cut([question], budget, count, reasoning)
    if reasoning:  # It is worth less than the steps that it would crowd out.
        replies = [
            [
                ChatEntry(source, bare)
                for source, payload in step
                if (bare := without_reasoning(payload))
            ]
            for step in replies
        ]
    kept: list[ChatEntry[Source]] = []
    spare = room
    for step in reversed(replies):
        for _, payload in step:
            spare -= fixed_cost(payload, count, reasoning=reasoning)
            spare -= sum(min(count(t), _LEAST_TEXT) for t in texts_in(payload.get("content")))
        if spare < 0:
            break
        kept += reversed(step)
    return [question, *_cut(kept[::-1], room, count, reasoning)]


def _cut(
    entries: list[ChatEntry[Source]], budget: int, count: Count, reasoning: bool
) -> list[ChatEntry[Source]]:
    """Return the messages with their longest texts shortened to fit, or none if they cannot."""
    room = budget - sum(fixed_cost(e.payload, count, reasoning=reasoning) for e in entries)
    sizes = [count(text) for e in entries for text in texts_in(e.payload.get("content"))]
    longest = _last_true(room, lambda limit: sum(min(size, limit) for size in sizes) <= room)
    if room < 0 or longest < min(count(SHORTENED), max(sizes, default=0)):
        return []
    return [ChatEntry(source, _shortened(payload, longest, count)) for source, payload in entries]


def _shortened(payload: Payload, tokens: int, count: Count) -> Payload:
    def shorten(text: str) -> str:
        if count(text) <= tokens:
            return text
        most = min(len(text), 16 * tokens)
        return text[: _last_true(most, lambda n: count(text[:n] + SHORTENED) <= tokens)] + SHORTENED

    content = map_text(payload.get("content"), shorten)
    return payload if content == payload.get("content") else {**payload, "content": content}


def _last_true(most: int, holds: Callable[[int], bool]) -> int:
    """Return the greatest number up to `most` for which a falling test holds, or 0."""
    return max(0, bisect_left(range(most + 1), True, key=lambda n: not holds(n)) - 1)
