"""Commands in which a conversation is held."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

from typer import BadParameter, Option

from athena_core.cli.opening import chat_model, memory_of, named, open_store
from athena_core.cli.options import BaseUrl, Budget, Handle, Model, ModelName, Place, Shared
from athena_core.cli.output import complain, say
from athena_core.errors import UnavailableError


def demo(model: ModelName = None, base_url: BaseUrl = None) -> None:
    """Watch a memory form over some simulated weeks."""
    from athena_core.cli.demo import play

    play(model=model, base_url=base_url)


def chat(
    place: Place,
    handle: Handle,
    model: Model,
    system: Annotated[str | None, Option(metavar="TEXT", help="A system prompt.")] = None,
    shared: Shared = None,
    budget: Budget = 1000,
    distill: Annotated[
        bool, Option("--distill", help="Also let the model read each finished topic.")
    ] = False,
) -> None:
    """Talk to a model that remembers. Ctrl-D ends."""
    from athena_core.models.openai import IncompleteReplyError

    named(handle)
    if not (llm := chat_model(model)):
        raise BadParameter("say which model with --model")
    head = [{"role": "system", "content": system}] if system else []
    with open_store(place, embeds=True, create=True, llm=llm if distill else None) as athena:
        memory = memory_of(athena, handle, shared)
        for line in filter(str.strip, _typed()):
            asked = {"role": "user", "content": line}
            window = [message.to_dict() for message in memory.window()]
            try:
                reply = llm.chat(memory.prompt([*head, *window, asked], budget=budget))
            except UnavailableError as error:
                if isinstance(error, IncompleteReplyError) and error.text:
                    say(error.text)
                if not sys.stdin.isatty():
                    raise
                complain(f"{error} That message was not stored.")
                continue
            memory.add([asked, {"role": "assistant", "content": reply}])
            say(reply)


def _typed() -> Iterator[str]:
    is_person = sys.stdin.isatty()
    if is_person:
        with suppress(ImportError):
            import readline  # noqa: F401  (Importing it gives `input` editing and history.)
    with suppress(EOFError):
        while True:
            yield input("> " if is_person else "")
