"""Commands that change one memory."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from athena_core.cli.opening import listed, memory_of, named, open_store, stored_memory
from athena_core.cli.options import AsJson, Handle, Holder, Place
from athena_core.cli.output import complain, print_result, printable
from athena_core.errors import InputError

if TYPE_CHECKING:
    from athena_core import Athena, Memory

Id = Annotated[str, Argument(help="An id from `show` or `search`.")]
Until = Annotated[str | None, Option(metavar="TIME", help="When it ends, such as 2030-03-01.")]


def remember(
    text: Annotated[str, Argument(help="The fact.")],
    place: Place,
    handle: Handle,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """Store a fact that never fades."""
    named(handle)
    with open_store(place, embeds=True, create=True) as athena:
        fact = _announced_if_new(athena, handle).remember(text, until=until)
    print_result(fact, f"Remembered as {fact.id}.", as_json=as_json)


def instruct(
    text: Annotated[str, Argument(help="The request.")],
    place: Place,
    handle: Handle,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """Pin a standing request."""
    named(handle)
    with open_store(place, create=True) as athena:
        instruction = _announced_if_new(athena, handle).instruct(text, until=until)
    print_result(instruction, f"Pinned as {instruction.id}.", as_json=as_json)


def revise(
    id: Id,
    text: Annotated[str, Argument(help="The new wording.")],
    place: Place,
    handle: Handle,
    as_json: AsJson = False,
) -> None:
    """Replace a fact or an instruction."""
    named(handle)
    with open_store(place, embeds=True) as athena:
        revised = stored_memory(athena, handle).revise(id, text)
    print_result(revised, f"Revised; its id is now {revised.id}.", as_json=as_json)


def retract(id: Id, place: Place, handle: Handle, as_json: AsJson = False) -> None:
    """Unlearn a wrong fact, and keep its messages."""
    named(handle)
    with open_store(place) as athena:
        fact = stored_memory(athena, handle).retract(id)
    print_result(fact, f"Retracted: {fact.text}", as_json=as_json)


def restore(id: Id, place: Place, handle: Handle, as_json: AsJson = False) -> None:
    """Undo a spoken request to forget."""
    from athena_core.views.wording import counted

    named(handle)
    with open_store(place) as athena:
        messages = stored_memory(athena, handle).restore(id)
    print_result(messages, f"Restored {counted(len(messages), 'message')}.", as_json=as_json)


def forget(id: Id, place: Place, handle: Handle, as_json: AsJson = False) -> None:
    """Delete a message, fact, chain or instruction."""
    from athena_core.views.frames import as_row
    from athena_core.views.wording import counted

    named(handle)
    with open_store(place) as athena:
        forgotten = stored_memory(athena, handle).forget(id)
    gone = [counted(len(ids), kind[:-1]) for kind, ids in as_row(forgotten).items() if ids]
    outcome = f"Forgot {', '.join(gone)}." if gone else "That was already forgotten."
    print_result(forgotten, outcome, as_json=as_json)


def erase(
    place: Place,
    holder: Holder,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete a user with their projects, or a team. Asks first."""
    from athena_core.views.wording import counted

    name, is_team = named(holder), holder.team is not None
    with open_store(place) as athena:
        found = listed(athena.users(shared=is_team), holder)
        if found and not yes:
            question = f"Erase {name!r} and their {counted(found.messages, 'message')}, for good?"
            typer.confirm(printable(question), abort=True, err=True)
        # Even if nobody has that name, since this finishes an erasure that was interrupted.
        athena.erase(name, tenant=holder.tenant, shared=is_team)
    if found is None:
        kind = "team" if is_team else "user"
        raise InputError(f"There is no {kind} {name!r}; see `athena show {kind}s`.")
    print_result(found, f"Erased {name!r}.", as_json=as_json)


def _announced_if_new(athena: "Athena", handle: Handle) -> "Memory":
    """Return a memory to write to, with a warning if it is new, as its name may be mistyped."""
    memory = memory_of(athena, handle)
    found = listed(athena.users(shared=memory.is_shared), handle)
    if not found or memory.project not in (None, *found.projects):
        complain(f"{memory.project if found else memory.user!r} is new to this store.")
    return memory
