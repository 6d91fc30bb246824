"""Commands that change what is stored."""

from typing import Annotated

import typer
from typer import Argument, Option

import athena_core
from athena_core.cli import opening
from athena_core.cli.opening import chat_model, named, open_store, stored_memory
from athena_core.cli.options import AsJson, Handle, Model, Place, Whose
from athena_core.cli.output import print_fields, print_json, printable, say
from athena_core.cli.progress import finish_work, progress_bar, raise_failures
from athena_core.errors import InputError


def instruct(
    text: Annotated[str, Argument(help="The request.")],
    place: Place,
    handle: Handle,
    as_json: AsJson = False,
) -> None:
    """Pin a standing request."""
    named(handle)
    with open_store(place) as athena:
        instruction = stored_memory(athena, handle).instruct(text)
    if as_json:
        print_json(instruction)
    else:
        say(f"Pinned as {instruction.id}.")


def forget(
    id: Annotated[str, Argument(help="An id from `show` or `search`.")],
    place: Place,
    handle: Handle,
    as_json: AsJson = False,
) -> None:
    """Delete a message, fact, chain or instruction."""
    from athena_core.views.frames import as_row
    from athena_core.views.wording import counted

    named(handle)
    with open_store(place) as athena:
        forgotten = stored_memory(athena, handle).forget(id)
    if as_json:
        print_json(forgotten)
    else:
        gone = [counted(len(ids), kind[:-1]) for kind, ids in as_row(forgotten).items() if ids]
        say(f"Forgot {', '.join(gone)}." if gone else "That was already forgotten.")


def erase(
    place: Place,
    whose: Whose,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete a user from every tier. Asks first."""
    from athena_core.views.wording import counted

    name = named(whose)
    with open_store(place) as athena:
        user = next((u for u in athena.users() if (u.tenant, u.name) == (whose.tenant, name)), None)
        if user and not yes:
            question = f"Erase {name!r} and their {counted(user.messages, 'message')}, for good?"
            typer.confirm(printable(question), abort=True, err=True)
        athena.erase(name, tenant=whose.tenant)  # With no such user, this ends an interrupted one.
    if user is None:
        raise InputError(f"There is no user {name!r}; see `athena show users`.")
    if as_json:
        print_json(user)
    else:
        say(f"Erased {name!r}.")


def consolidate(place: Place, model: Model, as_json: AsJson = False) -> None:
    """Close idle chains and finish pending work."""
    with open_store(place, llm=chat_model(model)) as athena:
        work = finish_work(athena, since=athena.stats())
    (print_json if as_json else print_fields)(work)
    raise_failures(work)


def reembed(place: Place, as_json: AsJson = False) -> None:
    """Convert a store to the model in --embedder."""
    from athena_core.views.wording import counted

    embedder = opening.embedder(place)
    open_store(place).close()
    with progress_bar("Embedding"):
        count = athena_core.reembed(place.store, embedder)
    if as_json:
        print_json({"messages": count, "embedder": embedder.name})
    else:
        say(f"Embedded {counted(count, 'message')} with {embedder.name!r}.")
