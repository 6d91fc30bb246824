"""The HTML that a memory, a context, a graph or a list of records shows in a notebook."""

from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

from athena_core.errors import InputError
from athena_core.memory import Memory
from athena_core.records import Chain, Context, Graph, Message
from athena_core.views.graph_svg import graph_picture, strongest
from athena_core.views.heat_svg import heat_picture
from athena_core.views.picture import Picture
from athena_core.views.rendering import render
from athena_core.views.tables import RecordTable, first_rows, last_rows, tabulate

_ROWS = 50
_OVERVIEW_ROWS = 8  # For each table in the view of a whole memory.


class TitledTable(NamedTuple):
    """One part of a memory's view."""

    title: str
    table: RecordTable
    pictures: Sequence[Picture] = ()


def to_html(thing: object) -> str:
    """Return the view of a memory, a context, a graph or a list of records, to put in a page."""
    if isinstance(thing, Memory):
        return render("memory.html", memory=thing, sections=_overview(thing))
    if isinstance(thing, Context):
        return render("context.html", context=thing, table=first_rows(thing.items, _ROWS))
    if isinstance(thing, Graph):
        return render("graph.html", section=_relations(thing, _ROWS))
    if isinstance(thing, list):
        is_log = bool(thing) and isinstance(thing[0], Message | Chain)
        return render("records.html", table=(last_rows if is_log else first_rows)(thing, _ROWS))
    raise InputError(
        f"A {type(thing).__name__} has no view. Give a memory, a context, a graph or records."
    )


def _overview(memory: Memory) -> list[TitledTable]:
    chains, most = memory.chains(), _OVERVIEW_ROWS
    hottest = nlargest(most, chains[::-1], key=lambda chain: chain.heat)
    return [
        TitledTable("Instructions", first_rows(memory.instructions(everywhere=True), most)),
        TitledTable("Facts", last_rows(memory.facts(), most)),
        TitledTable(
            "Chains",
            tabulate(hottest, kept="hottest", total=len(chains)),
            [heat_picture(memory, chains)] if chains else [],
        ),
        TitledTable("Patterns", first_rows(memory.patterns(), most)),
        _relations(memory.graph(), most),
        TitledTable(
            "Messages", tabulate(memory.messages(last=most), kept="last", total=memory.count())
        ),
    ]


def _relations(graph: Graph, most: int) -> TitledTable:
    relations = graph.relations
    return TitledTable(
        "Relations",
        tabulate(strongest(relations, most), kept="strongest", total=len(relations)),
        [graph_picture(graph)] if relations else [],
    )
