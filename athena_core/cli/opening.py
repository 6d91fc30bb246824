"""From options to the library's objects."""

import pkgutil
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

import typer

import athena_core
from athena_core.cli.options import Handle, Model, Place, Whose
from athena_core.errors import InputError, ModelError, StoreError

if TYPE_CHECKING:
    from athena_core import Athena, Embedder, Memory, OpenAILLM

_OBJECT = re.compile(r"[\w.]+:[\w.]+")
_MOST_NAMES = 8


class _Absent:
    """Stands in for a store's embedder in the commands that embed nothing."""

    def __init__(self, name: str) -> None:
        self.name = name

    def embed(self, texts: Sequence[str]) -> NoReturn:
        raise ModelError(f"Some messages wait for {self.name!r}; give it with --embedder.")


def open_store(
    place: Place, *, embeds: bool = False, create: bool = False, llm: "OpenAILLM | None" = None
) -> "Athena":
    """Open a store. Only a command that `embeds` has to be given the store's embedder."""
    chosen, stored = embedder(place), _stored_embedder(place.store, create=create)
    if stored and stored != chosen.name:
        if embeds:
            raise InputError(
                f"This store was embedded with {stored!r}, not {chosen.name!r}. Give that model "
                "with --embedder, or convert the store with `athena reembed`."
            )
        chosen = _Absent(stored)
    return athena_core.Athena(
        place.store, embedder=chosen, llm=llm, graph=place.graph, cache=place.cache
    )


def embedder(place: Place) -> "Embedder":
    """Return the embedder that the options name. No model is loaded until it is used."""
    name = place.embedder
    if place.embedder_url:
        if not name:
            raise typer.BadParameter("--embedder-url needs the model's name in --embedder")
        return athena_core.OpenAIEmbedder(name, place.embedder_url)
    if name and _OBJECT.fullmatch(name):
        return _imported(name)
    return athena_core.OnnxEmbedder(name) if name else athena_core.OnnxEmbedder()


def chat_model(model: Model) -> "OpenAILLM | None":
    """Return the chat model that the options name, if they name one."""
    if model.model:
        return athena_core.OpenAILLM(model.model, model.base_url, api_key=model.api_key)
    if model.base_url:
        raise typer.BadParameter("--base-url needs the model's name in --model")
    return None


def named(whose: Whose) -> str:
    """Return the user of a command that changes a memory, which never guesses."""
    if whose.user is None:
        raise typer.BadParameter("say whose memory with --user")
    return whose.user


def memory_of(athena: "Athena", whose: Whose) -> "Memory":
    """Return the memory of a user, who may be new."""
    handle = whose if isinstance(whose, Handle) else Handle()
    conversation = "default" if handle.conversation is None else handle.conversation
    return athena.memory(
        named(whose), tenant=whose.tenant, conversation=conversation, agent=handle.agent
    )


def stored_memory(athena: "Athena", whose: Whose) -> "Memory":
    """Return the memory of a stored user, who need not be named if there is no other."""
    everyone = [(user.tenant, user.name) for user in athena.users()]
    if whose.user is None and len(everyone) == 1 and whose.tenant in ("default", everyone[0][0]):
        whose = replace(whose, tenant=everyone[0][0], user=everyone[0][1])
    if (whose.tenant, whose.user) not in everyone:
        raise InputError(_no_such_user(whose, everyone))
    return memory_of(athena, whose)


def _no_such_user(whose: Whose, everyone: list[tuple[str, str]]) -> str:
    if not everyone:
        return "This store has no users; fill it with `athena import` or `athena chat`."
    names = [
        repr(name) if tenant == whose.tenant else f"{name!r} (--tenant {tenant!r})"
        for tenant, name in everyone[:_MOST_NAMES]
    ]
    more = " and more; see `athena show users`" if len(everyone) > _MOST_NAMES else ""
    cause = "Choose a --user" if whose.user is None else f"There is no user {whose.user!r}"
    return f"{cause}. This store has {', '.join(names)}{more}."


def _stored_embedder(store: str, *, create: bool) -> str | None:
    from athena_core.storage.connecting import connect
    from athena_core.storage.meta import get_meta

    with closing(connect(store, create=create)) as database:
        name = get_meta(database, "embedder") if database.tables(database) else None
    if name is None and not create:
        raise StoreError("That database holds no Athena store; check --store.")
    return name.decode() if name else None


def _imported(name: str) -> "Embedder":
    from athena_core.engine.embeddings import embedder_name

    try:
        found = pkgutil.resolve_name(name)
        chosen: Embedder = found() if isinstance(found, type) else found
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot load the embedder {name!r}: {error}. Its module must be on PYTHONPATH; a "
            "model on a server needs --embedder-url."
        ) from error
    embedder_name(chosen)
    return chosen
