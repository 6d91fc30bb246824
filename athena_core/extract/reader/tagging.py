"""Turns the reader's scores for tokens into clauses of whole words.

A quotation that is cut short can say the opposite of what was meant, so in doubt it is the longer.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from athena_core.extract.reader import labels
from athena_core.models.vectors import Vectors
from athena_core.text.terms import terms

_MAY_BELONG = 0.15  # A word this likely to be in a clause is quoted with it.
_STRAY_WORDS = 4  # So few words between a clause and the next break are quoted too.
_HINTED_WORDS, _HINT = 16, 0.04  # And so many, if they have this mean chance of being in a clause.
_MOST_OF_A_SENTENCE = 0.55  # A lone clause with this share of its sentence's words takes them all.
_JOINING = re.compile(
    r"(?i)(and|n|but|so|also|btw|plus|oh|ok|fyi|then|since|because|bc|cos|cuz|[-*•&]|\d[.)]),?"
)
_NEW_STATEMENT = re.compile(r"(?i)and (i['’]?m|i['’]?ve|we['’]re)")
_POINTS_BACK = re.compile(
    r"(?i)\b(have|eat|drink|take|stand|touch|allergic to) (those|these|them|it|that)\b"
    r"(\W*$|\W+(or|and|since|because|anymore|any more|at all)\b|[,.;])"
)
_AFTERTHOUGHT = 4  # Words.
_QUALIFYING = re.compile(
    r"(?i)(between|except|until|unless|only|mostly|sometimes|sort of|kinda|in theory|on paper)\b"
)
_CORRECTING = re.compile(r"(?i)(no,? (sorry|wait)|(sorry,? )?i mean|scratch that|make that)\b")
_NEXT_TODO = 0.25  # The chance of a start that is enough in a list, whose items end one by one.
_SURE_START = 2  # Above any probability.
_EDGES = re.compile(r"^[^\w£$€#@.]+|[^\w+#%]+$")
_CHUNK = re.compile(r"\S+")


class Span(NamedTuple):
    """A clause: its kind, the probability of that, its characters, and its tokens."""

    kind: str
    chance: float
    start: int
    end: int
    tokens: slice

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def is_within(self, other: "Span") -> bool:
        """Tell whether a longer clause of its kind already quotes it."""
        is_covered = other.start <= self.start and self.end <= other.end
        is_shorter = self.end - self.start < other.end - other.start
        return is_covered and is_shorter and self.kind == other.kind


class _Words(NamedTuple):
    """A message's words, and the reader's output for each."""

    texts: list[str]
    kinds: Vectors
    starts: Vectors
    values: Vectors
    sentence: NDArray[np.int64]


@dataclass
class _Stretch:
    first: int
    last: int  # The word after it.


def clause_spans(
    text: str, offsets: NDArray[np.int64], kinds: Vectors, marks: Vectors
) -> Iterator[Span]:
    """Yield all that may be clauses, given each token's probability of each kind and mark."""
    if kinds[:, 0].min() > 1 - _MAY_BELONG:
        return
    chunks = np.array([chunk.span() for chunk in _CHUNK.finditer(text)])
    firsts = offsets[:, 0].searchsorted(chunks[:, 0])
    has_tokens = firsts < np.append(firsts[1:], len(offsets))
    chunks, firsts = chunks[has_tokens], firsts[has_tokens]
    texts = [text[start:end] for start, end in chunks.tolist()]
    breaks = [
        text[end - 1] in ".?!" or "\n" in text[end:start]
        for (_, end), (start, _) in pairwise(chunks.tolist())
    ]
    values = np.maximum.reduceat(marks[:, 1], firsts)
    starts = marks[firsts, 0]
    for n in range(2, len(texts)):
        is_new_line = "\n" in text[chunks[n - 1, 1] : chunks[n, 0]]
        if is_new_line or _NEW_STATEMENT.fullmatch(f"{texts[n - 1]} {texts[n]}"):
            starts[n] = _SURE_START
    words = _Words(texts, kinds[firsts], starts, values, np.cumsum([0, *breaks]))
    stretches = _joined(words, list(_stretches(words)))
    scored = [_kind_of(words, stretch) for stretch in stretches]
    edges = [*firsts.tolist(), len(offsets)]
    for n, (kind, chance) in enumerate(scored):
        rivals = [s for k, s in enumerate(stretches) if k != n and scored[k][1] >= min(chance, 0.5)]
        first, last = _widened(words, stretches[n], rivals)
        marked_words = " ".join(texts[stretches[n].first : stretches[n].last])
        if kind == "rule" and last - first > len(marked_words.split()) and not terms(marked_words):
            continue  # Only words such as "I had a" look like a request.
        start, end = chunks[first, 0], chunks[last - 1, 1]
        if any(map(str.isalnum, quoted := text[start:end].rstrip(",;:-–—"))):
            yield Span(kind, chance, start, start + len(quoted), slice(edges[first], edges[last]))


def marked(
    text: str, offsets: NDArray[np.int64], marks: NDArray[np.integer]
) -> Iterator[tuple[str, int]]:
    """Yield each run of words with the same mark that is not 0. A word has its first token's."""
    words = dict(zip(map(tuple, offsets[::-1].tolist()), marks[::-1].tolist(), strict=True))
    for mark, group in groupby(sorted(words.items()), lambda word: word[1]):
        places = [place for place, _ in group]
        if mark and (found := _EDGES.sub("", text[places[0][0] : places[-1][1]])):
            yield found, mark


def _stretches(words: _Words) -> Iterator[_Stretch]:
    """Yield the runs of words that may be in a clause, cut wherever one seems to start."""
    inside = (words.kinds[:, 0] <= 1 - _MAY_BELONG).tolist()
    for is_inside, group in groupby(range(len(inside)), inside.__getitem__):
        if is_inside:
            first, *rest = run = list(group)
            starts = {_with_opening(words, n, first) for n in rest if words.starts[n] > 0.5}
            yield from (_Stretch(*pair) for pair in pairwise([first, *sorted(starts), run[-1] + 1]))


def _with_opening(words: _Words, start: int, floor: int) -> int:
    """Move a start back to that of its sentence, if only a word or two lie between."""
    opening = int(words.sentence.searchsorted(words.sentence[start]))
    return opening if floor < opening and start - opening <= 2 else start


def _joined(words: _Words, stretches: list[_Stretch]) -> list[_Stretch]:
    """Join each fragment to its neighbour. A fact that can stand alone has a start and a value."""
    joined: list[_Stretch] = []
    for new in stretches:
        old = joined[-1] if joined else None
        if old and new.first - old.last <= _STRAY_WORDS and _belong_together(words, old, new):
            old.last = new.last
        else:
            joined.append(new)
    return joined


def _belong_together(words: _Words, old: _Stretch, new: _Stretch) -> bool:
    if words.starts[new.first] == _SURE_START:
        return False
    kinds = [_kind_of(words, stretch)[0] for stretch in (old, new)]
    is_one_sentence = words.sentence[old.last - 1] == words.sentence[new.first]
    sizes = old.last - old.first, new.last - new.first
    if kinds[0] != kinds[1]:
        return bool(is_one_sentence and min(sizes) <= 2 and words.starts[new.first] < 0.8)
    lacks_a_value = min(words.values[s.first : s.last].max() for s in (old, new)) < 0.5
    is_one_word = sizes[0] == 1 or (kinds[0] == "rule" and sizes[1] == 1)
    is_fragment = (kinds[0] == "fact" and lacks_a_value) or (is_one_sentence and is_one_word)
    is_continued = words.starts[new.first] < (_NEXT_TODO if kinds[0] == "todo" else 0.5)
    is_next = new.first == old.last and (sizes[1] > 2 or words.texts[new.last - 1][-1] in ".!")
    return bool(is_fragment or is_continued) and (is_one_sentence or is_next)


def _kind_of(words: _Words, stretch: _Stretch) -> tuple[str, float]:
    """Return a stretch's kind, judged by its surest words, and the probability of that."""
    chances = np.sort(words.kinds[stretch.first : stretch.last, 1:], axis=0)
    surest = chances[len(chances) // 3 :].mean(axis=0)
    return labels.KINDS[1 + int(surest.argmax())], float(surest.max())


def _is_hinted(words: _Words, first: int, last: int) -> bool:
    """Tell whether some words beside a clause may well be the rest of it."""
    return 0 < last - first <= _HINTED_WORDS and words.kinds[first:last, 0].mean() <= 1 - _HINT


def _with_what_it_leans_on(
    words: _Words, first: int, last: int, rivals: list[_Stretch]
) -> tuple[int, int]:
    """Take in what "can't have those" points to, a quick correction, and a last "sort of"."""
    texts = words.texts
    if first and _POINTS_BACK.search(" ".join(texts[first:last])):
        earlier = int(words.sentence.searchsorted(words.sentence[first - 1]))
        if first - earlier <= _HINTED_WORDS and not any(earlier < r.last <= first for r in rivals):
            first = earlier
    if _CORRECTING.match(" ".join(texts[last : last + 3])):
        end = int(words.sentence.searchsorted(words.sentence[last], "right"))
        last = min([end, last + _HINTED_WORDS, *(r.first for r in rivals if r.first >= last)])
    if len(texts) - last <= _AFTERTHOUGHT and not any(r.first >= last for r in rivals):
        rest = " ".join(texts[last:])
        if _QUALIFYING.match(rest) and "?" not in rest:
            last = len(texts)
    return first, last


def _widened(words: _Words, stretch: _Stretch, rivals: list[_Stretch]) -> tuple[int, int]:
    """Take in stray words at either end, or the whole sentence, and drop joining words."""
    first, last, texts = stretch.first, stretch.last, words.texts
    start = int(words.sentence.searchsorted(words.sentence[first]))
    end = int(words.sentence.searchsorted(words.sentence[last - 1], "right"))
    floor = max([start, *(rival.last for rival in rivals if rival.last <= first)])
    ceiling = min([end, *(rival.first for rival in rivals if rival.first >= last)])
    is_alone = (floor, ceiling) == (start, end) and not texts[end - 1].endswith("?")
    if is_alone and last - first >= _MOST_OF_A_SENTENCE * (end - start):
        first, last = start, end
    if floor == start and _is_hinted(words, floor, first):
        first = floor
    if ceiling == end and _is_hinted(words, last, ceiling):
        last = ceiling
    before = next((n for n in range(first, floor, -1) if texts[n - 1][-1] in ",:;"), floor)
    if first - before <= _STRAY_WORDS and (before > floor or floor == start):
        first = before
    after = next((n for n in range(last, ceiling) if texts[n - 1][-1] in ",:;"), ceiling)
    if after - last <= _STRAY_WORDS or _is_hinted(words, last, after):
        last = after
    first, last = _with_what_it_leans_on(words, first, last, rivals)
    while last - first > 1 and _JOINING.fullmatch(texts[first]):
        if first == start and texts[first].lower() == "since":  # It tells of a time.
            break
        first += 1
    while last - first > 1 and _JOINING.fullmatch(texts[last - 1]) and texts[last - 1][-1] != ".":
        last -= 1
    return first, last
