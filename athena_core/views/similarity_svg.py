"""A conversation's similarity curve, with the places where it was cut into chains."""

from itertools import pairwise
from math import isnan
from typing import NamedTuple

from athena_core.memory import Memory
from athena_core.records import Gap
from athena_core.views.picture import PALETTE, Picture, Scale, polyline
from athena_core.views.rendering import render
from athena_core.views.wording import conversation_titles, label

MOST_GAPS = 120
_LETTER = 6.6  # Pixels.


class Band(NamedTuple):
    """The part of the axis that one chain covers, labelled with its first message."""

    left: float
    width: float
    name: str


def similarity_picture(memory: Memory, conversation: str | None = None) -> Picture:
    """Draw the similarity between a conversation's turns, by default `memory.conversation`."""
    name = conversation or memory.conversation
    found = memory.gaps(conversation=name, last=MOST_GAPS + 1)
    gaps = found[-MOST_GAPS:]
    known = {n: gap.similarity for n, gap in enumerate(gaps) if not isnan(gap.similarity)}
    x = Scale(-1, len(gaps), 44, 790)
    y = Scale(min([0.0, *known.values()]), 1, 200, 64)
    titles = conversation_titles(message for gap in gaps for message in (gap.before, gap.after))
    title = f"Similarity between turns in “{label(titles.get(name, name), 40)}”"
    svg = render(
        "similarity.svg",
        title=title,
        x=x,
        y=y,
        gaps=gaps,
        is_partial=len(found) > len(gaps),
        points=polyline(map(x, known), map(y, known.values())),
        known=known,
        bands=_bands(gaps, x) if gaps else [],
        palette=PALETTE,
    )
    return Picture(svg, title)


def _bands(gaps: list[Gap], x: Scale) -> list[Band]:
    edges = [-1, *(place for place, gap in enumerate(gaps) if gap.cut), len(gaps)]
    bands = []
    for start, end in pairwise(edges):
        opener = gaps[start].after if start >= 0 else gaps[0].before
        room = int((x(end) - x(start) - 12) / _LETTER)
        name = label(opener.safe_text, room) if room > 7 else ""
        bands.append(Band(x(start), x(end) - x(start), name))
    return bands
