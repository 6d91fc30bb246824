"""Commands for Claude Code's hooks."""

import gc
import json
import os
import shlex
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict
from typing import Any, NoReturn

from athena_core.cli.opening import memory_of, named, open_store, project_name
from athena_core.cli.options import Budget, Handle, Place, Shared, Whose
from athena_core.cli.output import complain, printable
from athena_core.errors import AthenaError
from athena_core.serve.projects import project_of


def run_as_hook(command: Callable[[], object]) -> NoReturn:
    """Run a command in a process that an agent waits for, and end it at once with exit code 0.

    Claude Code takes code 2, which a mistyped option gives, as an order to block the prompt.
    """
    os.environ.setdefault(
        "OMP_NUM_THREADS", "1"
    )  # Starting a thread pool costs more than it saves.
    gc.disable()
    try:
        command()
        sys.stdout.flush()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)  # A normal exit would wait for work that passed the deadline.


def hook(place: Place, whose: Whose, shared: Shared = None, budget: Budget = 1000) -> None:
    """Take one Claude Code hook event on standard input."""
    from athena_core.serve.hook import DEADLINE, handle_event
    from athena_core.serve.hook_events import read_event

    named(whose)
    if not (event := read_event(sys.stdin.buffer.read())):
        return
    project = whose.project or (None if whose.team else project_of(event.folder))
    handle = Handle(whose.user, whose.team, whose.tenant, project, event.session)
    answer: Future[dict[str, Any] | None] = Future()

    def work() -> None:
        try:
            with open_store(place, embeds=True, create=True) as athena:
                memory = memory_of(athena, handle, shared)
                answer.set_result(handle_event(memory, event, budget=budget))
        except Exception as error:
            answer.set_exception(error)

    worker = threading.Thread(target=work, daemon=True)  # So that it can be abandoned.
    worker.start()
    worker.join(DEADLINE)
    try:
        output = answer.result(0)
    except (AthenaError, TimeoutError) as error:
        cause = str(error) or f"The store or a model did not answer in {DEADLINE} seconds."
        complain(cause)
        output = {"systemMessage": printable(f"Athena did not store this. {cause}")}
    if output:
        print(json.dumps(output), flush=True)


def hook_settings(place: Place, whose: Whose, shared: Shared = None, budget: Budget = 1000) -> None:
    """Print the settings that make Claude Code run `athena hook`.

    It also creates the store and fetches the models, so that the first hook is quick.
    """
    from athena_core.serve.hook import settings_for

    named(whose)
    with open_store(place, embeds=True, create=True) as athena:
        memory_of(athena, whose, shared).recall("What should I know?", reinforce=False)
    options = asdict(place) | asdict(whose) | {"budget": budget}
    options |= {"user": None} if whose.team else {"project": project_name(whose.project)}
    # With -P, no file of the repository that the agent works in can be imported.
    words = [shlex.quote(sys.executable), "-P -m athena_core.cli hook"]
    words += (_option_text(name, value) for name, value in options.items() if value is not None)
    words += (_option_text("shared", team) for team in shared or ())
    print(json.dumps(settings_for(" ".join(words)), indent=2))


def _option_text(name: str, value: object) -> str:
    """Return an option for a shell in any folder, naming a variable in place of a password."""
    flag, text = f"--{name.replace('_', '-')}", str(value)
    if "://" in text and ("@" in text or "password=" in text) and hasattr(Place, name):
        complain(f"Set ATHENA_{name.upper()} where Claude Code runs; its URL is not printed.")
        return f'{flag} "$ATHENA_{name.upper()}"'
    if (name == "store" and "://" not in text) or (name == "embedder" and os.path.isdir(text)):
        text = os.path.abspath(os.path.expanduser(text))
    return f"{flag} {shlex.quote(text)}"
