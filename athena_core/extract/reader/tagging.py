"""Turns the reader's scores for tokens into runs of whole words."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from athena_core.extract.reader import labels
from athena_core.models.vectors import Vectors

# A clause needs this mean probability of its kind. A wrong pin is in every later prompt, and a
# wrong request to forget hides things, so those need more than a fact does.
SURE = {"fact": 0.4, "rule": 0.6, "unrule": 0.6, "forget": 0.6, "todo": 0.5, "done": 0.4}
_MAY_BELONG = 0.2  # A word this likely to be in a clause is quoted with it.
_STRAY_WORDS = 3  # So few words between a clause and its sentence's end are quoted too.
_BREAKS = ".?!,:;"
_JOINING = frozenset("and but so also btw plus oh ok fyi then since because & - * •".split())  # noqa: SIM905
_CHUNK = re.compile(r"\S+")


class Span(NamedTuple):
    """A clause: its kind, its characters, and its tokens."""

    kind: str
    start: int
    end: int
    tokens: slice


def softmax(scores: Vectors) -> Vectors:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    chances: Vectors = raised / raised.sum(axis=-1, keepdims=True)
    return chances


def sigmoid(scores: Vectors) -> Vectors:
    chances: Vectors = (1 + np.tanh(scores / 2)) / 2
    return chances


def clause_spans(
    text: str, offsets: NDArray[np.int64], kinds: Vectors, starts: Vectors
) -> Iterator[Span]:
    """Yield the clauses, given each token's probability of each kind, and of starting a clause."""
    if not len(offsets) or kinds[:, 1:].max() < min(SURE.values()):
        return
    chunks = [chunk.span() for chunk in _CHUNK.finditer(text)]
    edges = offsets[:, 0].searchsorted([*(start for start, _ in chunks), len(text)])
    kept = [n for n in range(len(chunks)) if edges[n] < edges[n + 1]]
    chunks, edges = [chunks[n] for n in kept], np.append(edges[kept], len(offsets))
    words = [text[start:end] for start, end in chunks]
    chances, opens = kinds[edges[:-1]], starts[edges[:-1]] > 0.5

    found: list[tuple[str, int, int]] = []
    for first, last in _runs(1 - chances[:, 0], opens, words):
        core = chances[first:last][chances[first:last, 0] <= np.median(chances[first:last, 0])]
        mean = (core.mean(axis=0) + chances[first:last].mean(axis=0)) / 2
        kind = labels.KINDS[1 + int(mean[1:].argmax())]
        if mean[1:].max() >= SURE[kind]:
            found.append((kind, first, last))
    for n, (kind, first, last) in enumerate(found):
        ceiling = found[n + 1][1] if n + 1 < len(found) else len(words)
        first, last = _widened(words, first, last, ceiling, is_first=not n)
        start, end = chunks[first][0], chunks[last - 1][1]
        end = start + len(text[start:end].rstrip(",;:-–—"))
        if any(map(str.isalnum, text[start:end])):
            yield Span(kind, start, end, slice(edges[first], edges[last]))


def marked(
    text: str, offsets: NDArray[np.int64], marks: NDArray[np.integer]
) -> Iterator[tuple[str, int]]:
    """Yield each run of words with the same mark that is not 0. A word has its first token's."""
    words = dict(zip(map(tuple, offsets[::-1].tolist()), marks[::-1].tolist(), strict=True))
    for mark, group in groupby(sorted(words.items()), lambda word: word[1]):
        if mark:
            places = [place for place, _ in group]
            if found := text[places[0][0] : places[-1][1]].strip(" ,.;:!?'’\"()"):
                yield found, mark


def _runs(inside: Vectors, opens: NDArray[np.bool_], words: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the runs of words that may be clauses, cut where a new clause starts."""
    for is_in, group in groupby(range(len(words)), lambda n: inside[n] >= _MAY_BELONG):
        if is_in:
            run = list(group)
            cuts = [run[0]]
            for n in run[1:]:
                is_apart = n - cuts[-1] > 1 or words[n - 1][-1] in ",.;"
                if opens[n] and is_apart and inside[cuts[-1] : n].max() >= 0.5:
                    cuts.append(n)
            yield from pairwise([*cuts, run[-1] + 1])


def _widened(
    words: list[str], first: int, last: int, ceiling: int, *, is_first: bool
) -> tuple[int, int]:
    """Take in a few stray words at either end, since a lost "not" would reverse the meaning."""
    before = first
    while before and words[before - 1][-1] not in _BREAKS:
        before -= 1
    if is_first and first - before <= _STRAY_WORDS:
        first = before
    after = last
    while after < ceiling and words[after - 1][-1] not in _BREAKS:
        after += 1
    if after - last <= _STRAY_WORDS and (after < ceiling or ceiling == len(words)):
        last = after
    while last - first > 1 and words[first].lower().strip(",") in _JOINING:
        first += 1
    while last - first > 1 and words[last - 1].lower() in _JOINING:
        last -= 1
    return first, last
