"""Commands that only read. None of them reinforces a memory or creates a store."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from athena_core.cli.opening import open_store, stored_memory
from athena_core.cli.options import AsJson, Budget, Handle, Place, Shared, Whose
from athena_core.cli.output import print_fields, print_json, print_result, print_table, say

if TYPE_CHECKING:
    from athena_core import Athena

Query = Annotated[str, Argument(help="A question, or some words.")]


class Subject(StrEnum):
    """What `show` can show."""

    users = "users"
    teams = "teams"
    messages = "messages"
    chains = "chains"
    instructions = "instructions"
    facts = "facts"
    profile = "profile"
    patterns = "patterns"
    pending = "pending"
    stats = "stats"


_COLUMNS = {
    Subject.users: ("tenant", "name", "messages", "projects"),
    Subject.teams: ("tenant", "name", "messages"),
    Subject.messages: ("id", "at", "role", "withheld", "text"),
    Subject.chains: ("id", "state", "heat", "strength", "promoted", "summary"),
    Subject.instructions: ("id", "at", "until", "agent", "conversation", "text"),
    Subject.facts: ("id", "since", "until", "confidence", "text"),
    Subject.profile: ("id", "since", "until", "facet", "text"),
    Subject.patterns: ("frequency", "confidence", "text"),
    Subject.pending: ("kind", "attempts", "error"),
}
_TABLE_ROWS = 50


def recall(
    query: Query,
    place: Place,
    handle: Handle,
    shared: Shared = None,
    budget: Budget = 1000,
    text: Annotated[bool, Option("--text", help="Print it as a model gets it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a model would be told, and why."""
    with open_store(place, embeds=True) as athena:
        memory = stored_memory(athena, handle, shared)
        context = memory.recall(query, budget=budget, reinforce=False)
    if as_json:
        print_json(context)
    elif text:
        say(context.text)
    elif context.items:
        print_table(context.items, ("kind", "score", "heat", "origin", "text", "why"))
        say(f"\n{context.tokens:,} of {budget:,} tokens.")
    else:
        say("Nothing was recalled.")


def search(
    query: Query,
    place: Place,
    whose: Whose,
    shared: Shared = None,
    limit: Annotated[int, Option("--limit", "-k", min=1, help="The most messages.")] = 10,
    since: Annotated[str | None, Option(metavar="TIME", help="Such as 2025-03-01.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Such as 2025-03-01T18:00.")] = None,
    where: Annotated[
        list[str] | None, Option(metavar="KEY=TEXT", help="Only with this metadata.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find messages."""
    if any("=" not in pair for pair in where or ()):
        raise BadParameter("write --where as KEY=TEXT")
    labels = dict(pair.split("=", 1) for pair in where or ())
    with open_store(place, embeds=True) as athena:
        memory = stored_memory(athena, whose, shared)
        hits = memory.search(query, k=limit, since=since, until=until, where=labels)
    if as_json:
        print_json(hits)
    elif hits:
        print_table(hits, ("score", "origin", *_COLUMNS[Subject.messages]))
    else:
        say("No message matches.")


def show(
    subject: Annotated[Subject, Argument(help="What to list.")],
    place: Place,
    handle: Handle,
    limit: Annotated[
        int | None, Option("--limit", "-k", min=1, help=f"The most rows; {_TABLE_ROWS} in a table.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List users, chains, facts, pending work and more."""
    with open_store(place) as athena:
        if subject is Subject.stats:
            _show_stats(athena, as_json=as_json)
            return
        records = _records(athena, handle, subject)
    most = limit or (len(records) if as_json else _TABLE_ROWS)
    is_by_time = subject in (Subject.messages, Subject.chains, Subject.instructions, Subject.facts)
    shown = records[-most:] if is_by_time else records[:most]
    if as_json:
        print_json(shown)
    elif not records:
        say("No pending work." if subject is Subject.pending else f"No {subject}.")
    else:
        print_table(shown, _COLUMNS[subject])
        if len(shown) < len(records):
            which = "newest" if is_by_time else "first"
            say(f"\nThe {which} {len(shown):,} of {len(records):,}; see more with --limit.")


def report(
    place: Place,
    handle: Handle,
    file: Annotated[Path, Argument(help="The page to write.")] = Path("athena-report.html"),
    as_json: AsJson = False,
) -> None:
    """Write a memory as one HTML page."""
    from athena_core import views, written_privately

    with open_store(place) as athena, written_privately(file) as page:
        page.write(views.report(stored_memory(athena, handle), place.store))
    print_result({"file": str(file)}, f"Wrote {file}.", as_json=as_json)


def _records(athena: "Athena", handle: Handle, subject: Subject) -> Sequence[Any]:
    if subject in (Subject.users, Subject.teams):
        return athena.users(shared=subject is Subject.teams)
    if subject is Subject.pending:
        return athena.stats().pending
    memory = stored_memory(athena, handle)
    if subject is Subject.messages:
        return memory.messages(conversation=handle.conversation)
    if subject is Subject.chains:
        return [c for c in memory.chains() if handle.conversation in (None, c.conversation)]
    if subject is Subject.instructions and handle.agent is handle.conversation is None:
        return memory.instructions(everywhere=True)
    records: Sequence[Any] = getattr(memory, subject)()
    return records


def _show_stats(athena: "Athena", *, as_json: bool) -> None:
    from athena_core.views.frames import as_row

    stats = athena.stats()
    fields = as_row(stats) | {"pending": len(stats.pending)}
    del fields["cached_bytes"]  # It tells only of this process.
    (print_json if as_json else print_fields)(fields)
