"""Turns command-line options into stores, memories and models."""

import os
import pkgutil
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

import typer

import athena_core
from athena_core.cli.options import Handle, Holder, Model, Place, Whose
from athena_core.errors import InputError, ModelError, StoreError
from athena_core.serve.projects import project_of

if TYPE_CHECKING:
    from athena_core import Athena, Embedder, Memory, OpenAILLM, User

_OBJECT = re.compile(r"[\w.]+:[\w.]+")
_MOST_NAMES = 8


class _AbsentEmbedder:
    """Stands in for a store's embedder in the commands that embed nothing."""

    def __init__(self, name: str) -> None:
        self.name = name

    def embed(self, texts: Sequence[str]) -> NoReturn:
        raise ModelError(f"Some messages wait for {self.name!r}; give it with --embedder.")


def open_store(
    place: Place,
    *,
    embeds: bool = False,
    create: bool = False,
    llm: "OpenAILLM | None" = None,
) -> "Athena":
    """Open a store. Only a command that `embeds` has to be given the store's embedder."""
    chosen, stored = embedder(place), athena_core.stored_embedder(place.store, create=create)
    if stored is None and not create:
        raise StoreError("That database holds no Athena store; check --store.")
    if stored and stored != chosen.name:
        if embeds:
            raise InputError(
                f"This store was embedded with {stored!r}, not {chosen.name!r}. Give that model "
                "with --embedder, or convert the store with `athena reembed`."
            )
        chosen = _AbsentEmbedder(stored)
    return athena_core.Athena(
        place.store,
        embedder=chosen,
        llm=llm,
        graph=place.graph,
        cache=place.cache,
    )


def embedder(place: Place) -> "Embedder":
    """Return the embedder that the options name. No model is loaded until it is used."""
    name = place.embedder
    if place.embedder_url:
        if not name:
            raise typer.BadParameter("--embedder-url needs the model's name in --embedder")
        return athena_core.OpenAIEmbedder(name, place.embedder_url)
    if name and _OBJECT.fullmatch(name):
        return _imported_embedder(name)
    return athena_core.OnnxEmbedder(name) if name else athena_core.OnnxEmbedder()


def chat_model(model: Model) -> "OpenAILLM | None":
    """Return the chat model that the options name, if they name one."""
    if model.model:
        return athena_core.OpenAILLM(model.model, model.base_url, api_key=model.api_key)
    if model.base_url:
        raise typer.BadParameter("--base-url needs the model's name in --model")
    return None


def named(holder: Holder) -> str:
    """Return the name of the user or team, which a command that writes must be given."""
    if holder.team is None:
        if holder.user is None:
            raise typer.BadParameter("say whose memory with --user or --team")
        return holder.user
    if holder.user not in (None, os.environ.get("ATHENA_USER")):
        raise typer.BadParameter("give --user or --team, not both")
    if getattr(holder, "project", None) is not None or getattr(holder, "agent", None) is not None:
        raise typer.BadParameter("a team's memory has no --project or --agent")
    return holder.team


def project_name(given: str | None) -> str | None:
    """Return the project for a value of --project, in which "." means the current repository."""
    return project_of(".") if given == "." else given


def memory_of(athena: "Athena", whose: Whose, shared: Sequence[str] | None = None) -> "Memory":
    """Return the memory of a user or team, who may be new."""
    name, handle = named(whose), whose if isinstance(whose, Handle) else Handle()
    conversation = "default" if handle.conversation is None else handle.conversation
    if whose.team is not None:
        if shared:
            raise typer.BadParameter("--shared goes with --user, not --team")
        return athena.shared(name, tenant=whose.tenant, conversation=conversation)
    return athena.memory(
        name,
        tenant=whose.tenant,
        conversation=conversation,
        agent=handle.agent,
        project=project_name(whose.project),
        shared=shared or (),
    )


def stored_memory(athena: "Athena", whose: Whose, shared: Sequence[str] | None = None) -> "Memory":
    """Return a memory that exists. A store's only user need not be named."""
    everyone = athena.users(shared=whose.team is not None)
    is_unnamed = whose.user is None and whose.team is None
    if is_unnamed and len(everyone) == 1 and whose.tenant in ("default", everyone[0].tenant):
        whose = replace(whose, tenant=everyone[0].tenant, user=everyone[0].name)
    elif is_unnamed:
        raise InputError(_no_such_holder(whose, everyone))
    memory = memory_of(athena, whose, shared)
    if not (found := listed(everyone, whose)):
        raise InputError(_no_such_holder(whose, everyone))
    if memory.project not in (None, *found.projects):
        known = _some([repr(project) for project in found.projects], "users") or "none"
        raise InputError(f"{found.name!r} has no project {memory.project!r}. They have {known}.")
    return memory


def listed(everyone: Sequence["User"], holder: Holder) -> "User | None":
    """Return the user or team that the options name, if it is in the list."""
    wanted = (holder.tenant, named(holder))
    return next((one for one in everyone if (one.tenant, one.name) == wanted), None)


def _no_such_holder(holder: Holder, everyone: Sequence["User"]) -> str:
    kind, name = ("user", holder.user) if holder.team is None else ("team", holder.team)
    if not everyone:
        return f"This store has no {kind}s; add one with `athena remember` or `athena import`."
    names = [
        repr(one.name) if one.tenant == holder.tenant else f"{one.name!r} (--tenant {one.tenant!r})"
        for one in everyone
    ]
    cause = "Choose a --user" if name is None else f"There is no {kind} {name!r}"
    return f"{cause}. This store has {_some(names, kind + 's')}."


def _some(names: Sequence[str], subject: str) -> str:
    more = f" and more; see `athena show {subject}`" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def _imported_embedder(name: str) -> "Embedder":
    try:
        found = pkgutil.resolve_name(name)
        chosen: Embedder = found() if isinstance(found, type) else found
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot load the embedder {name!r}: {error}. Its module must be on PYTHONPATH; a "
            "model on a server needs --embedder-url."
        ) from error
    if not (hasattr(chosen, "name") and hasattr(chosen, "embed")):
        raise InputError(f"{name!r} is no embedder: that needs a `name` and `embed(texts)`.")
    return chosen
