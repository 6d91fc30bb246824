"""Tables and pictures put together: for a notebook's cell, and as a page of their own."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from heapq import nlargest
from typing import NamedTuple

from athena_core.errors import InputError
from athena_core.memory import Memory
from athena_core.records import Chain, Context, Graph, Message
from athena_core.views.graph_svg import graph_picture, strongest
from athena_core.views.heat_svg import heat_picture
from athena_core.views.picture import Picture
from athena_core.views.rendering import render
from athena_core.views.similarity_svg import similarity_picture
from athena_core.views.tables import Table, head, table, tail


class Room(NamedTuple):
    """How much a view may hold."""

    rows: int
    letters: int
    conversations: int


GLANCE = Room(rows=8, letters=300, conversations=0)
CELL = Room(rows=50, letters=400, conversations=0)
PAGE = Room(rows=20_000, letters=2_000, conversations=2)
_CONTEXT_LETTERS = 20_000
_WORTH_A_CURVE = 6  # Messages.


class Section(NamedTuple):
    """One part of a memory's view."""

    title: str
    remark: str
    table: Table
    pictures: Sequence[Picture] = ()


def to_html(thing: object) -> str:
    """Return the view of a memory, a context, a graph or a list of records, to put in a page."""
    if isinstance(thing, Memory):
        return render("memory.html", memory=thing, sections=_sections(thing, GLANCE), room=GLANCE)
    if isinstance(thing, Context):
        items = head(thing.items, CELL.rows)
        return render("context.html", context=thing, table=items, most=_CONTEXT_LETTERS, room=CELL)
    if isinstance(thing, Graph):
        return render("graph.html", section=_of_graph(thing, CELL), room=CELL)
    if isinstance(thing, list):
        is_log = bool(thing) and isinstance(thing[0], Message | Chain)
        return render("records.html", table=(tail if is_log else head)(thing, CELL.rows), room=CELL)
    raise InputError(
        f"A {type(thing).__name__} has no view. Give a memory, a context, a graph or records."
    )


def report(memory: Memory) -> str:
    """Return a memory as one HTML page with a filter box. It loads and sends nothing."""
    style = render("views.css") + render("report.css")
    script = render("report.js")
    return render(
        "report.html",
        memory=memory,
        now=memory.now(),
        sections=_sections(memory, PAGE),
        room=PAGE,
        style=style,
        script=script,
        policy=(
            f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
            "base-uri 'none'; form-action 'none'"
        ),
    )


def _sections(memory: Memory, room: Room) -> list[Section]:
    chains, most = memory.chains(), room.rows
    by_heat = nlargest(most, chains[::-1], key=lambda chain: chain.heat)
    instructions = memory.instructions(everywhere=True)
    return [
        Section(
            "Instructions",
            "Standing requests, which never fade. One that names an agent binds no other.",
            head(instructions, most),
        ),
        Section(
            "Chains",
            "One topic each. A chain cools unless it is used, and each use slows its cooling.",
            table(by_heat, kept="hottest", total=len(chains)),
            [heat_picture(memory, chains)] if chains else [],
        ),
        Section("Facts", "What holds now.", tail(memory.facts(), most)),
        Section("Patterns", "What keeps coming up.", head(memory.patterns(), most)),
        _of_graph(memory.graph(), room),
        _of_messages(memory, room),
    ]


def _of_graph(graph: Graph, room: Room) -> Section:
    relations = graph.relations
    return Section(
        "Relations",
        "The long-term graph: what promoted chains say of people, projects and tools.",
        table(strongest(relations, room.rows), kept="strongest", total=len(relations)),
        [graph_picture(graph)] if relations else [],
    )


def _of_messages(memory: Memory, room: Room) -> Section:
    shown = memory.messages(last=room.rows)
    lengths = Counter(message.conversation for message in reversed(shown) if message.conversation)
    talks = [name for name, length in lengths.items() if length >= _WORTH_A_CURVE]
    return Section(
        "Messages",
        "The log, in the order of arrival, with secrets masked.",
        table(shown, kept="last", total=memory.count()),
        [similarity_picture(memory, name) for name in talks[: room.conversations]],
    )


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
