"""The report: a whole memory as one HTML page that needs no other file."""

from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from os import PathLike

from athena_core.memory import Memory
from athena_core.records import Fact, Instruction, Message
from athena_core.views.command_options import instruction_options, memory_options
from athena_core.views.graph_svg import graph_picture, strongest
from athena_core.views.heat_svg import heat_picture
from athena_core.views.heat_text import explain_heat
from athena_core.views.rendering import render
from athena_core.views.similarity_svg import similarity_picture
from athena_core.views.wording import conversation_titles, label

MOST_ENTRIES = 20_000  # In each list.
_PHONE_WIDTH = 340  # Pixels.
_PICTURED_CONVERSATIONS = 2
_PICTURED_FROM = 6  # Messages.


def report(memory: Memory, store: str | PathLike[str] | None = None) -> str:
    """Return a memory as one searchable HTML page, which loads and sends nothing.

    `store` is the path or URL that the page's commands name. A URL's password is left out.
    """
    options = memory_options(memory, store)
    messages, chains, graph = memory.messages(), memory.chains(), memory.graph()
    profile, instructions = memory.profile(), memory.instructions(everywhere=True)
    in_profile = {fact.id for fact in profile}
    other_facts = [fact for fact in reversed(memory.facts()) if fact.id not in in_profile]
    quoted: list[Fact | Instruction] = [*profile, *other_facts, *instructions]
    cited = {id for each in quoted for id in each.sources}
    shown = [
        message
        for age, message in enumerate(reversed(messages))
        if age < MOST_ENTRIES or message.id in cited or message.withheld
    ]
    titles = conversation_titles(messages)
    conversations = {message.conversation for message in messages}
    style, script = render("views.css") + render("report.css"), render("report.js")
    return render(
        "report.html",
        memory=memory,
        now=memory.now(),
        most=MOST_ENTRIES,
        profile=profile,
        instructions=instructions[::-1],
        other_facts=other_facts,
        chains=sorted(chains, key=lambda chain: (chain.heat, chain.ended_at), reverse=True),
        patterns=memory.patterns(),
        relations=strongest(graph.relations, len(graph.relations)),
        messages=messages,
        shown=shown,
        places={message.id: place for place, message in enumerate(shown)},
        titles=titles,
        conversations={name: label(titles.get(name, name), 80) for name in conversations},
        heat_pictures=[heat_picture(memory, chains, width=w) for w in (800, _PHONE_WIDTH)],
        graph_picture=graph_picture(graph),
        similarity_pictures=[similarity_picture(memory, name) for name in _pictured(shown)],
        explain_heat=partial(explain_heat, settings=memory.settings, now=memory.now()),
        options=options,
        store=options.get("--store"),
        instruction_options=instruction_options,
        style=style,
        script=script,
        policy=(
            f"default-src 'none'; style-src {_csp_hash(style)}; script-src {_csp_hash(script)}; "
            "base-uri 'none'; form-action 'none'"
        ),
    )


def _pictured(newest_first: Sequence[Message]) -> list[str]:
    """Return the latest conversations that are long enough for a similarity curve."""
    lengths = Counter(message.conversation for message in newest_first)
    return [name for name, n in lengths.items() if n >= _PICTURED_FROM][:_PICTURED_CONVERSATIONS]


def _csp_hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
