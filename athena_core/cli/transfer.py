"""Commands that move memories in and out of files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from athena_core.cli.opening import chat_model, memory_of, named, open_store, stored_memory
from athena_core.cli.options import AsJson, Model, Place, Whose
from athena_core.cli.output import complain, print_fields, print_json, print_result, say
from athena_core.cli.progress import finish_work, llm_usage, progress_bar, raise_failures

if TYPE_CHECKING:
    from athena_core import Loaded


def import_(
    file: Annotated[Path, Argument(help="A zip, a folder, JSON or JSON Lines.")],
    place: Place,
    whose: Whose,
    model: Model,
    as_json: AsJson = False,
) -> None:
    """Load chat logs, or an export of Athena, ChatGPT, Claude (Code), Open WebUI or LibreChat.

    An Athena export needs no --user. With --model, an LLM reads each topic that is worth a call.
    """
    from athena_core import check_import
    from athena_core.views.frames import as_row

    is_named = whose != Whose(tenant=whose.tenant)
    if is_named:
        named(whose)
    check_import(file, has_user=is_named)  # So that a mistake leaves no empty store behind.
    with open_store(place, embeds=True, create=True, llm=chat_model(model)) as athena:
        into, before = memory_of(athena, whose) if is_named else athena, athena.stats()
        try:
            with progress_bar("Importing", lambda: llm_usage(athena, before)) as update:
                loaded = into.load(file, progress=update)
            if not as_json:
                _print_loaded(loaded)
            has_work = model.model or athena.stats().pending
            work = finish_work(athena, since=before) if has_work else {}
        except KeyboardInterrupt:
            complain("Interrupted. Run the same command to go on; nothing will be doubled.")
            raise
    if as_json:
        print_json(as_row(loaded) | work)
    else:
        print_fields(work)
    raise_failures(work)


def export(
    file: Annotated[Path, Argument(help="The JSON Lines file to write.")],
    place: Place,
    whose: Whose,
    as_json: AsJson = False,
) -> None:
    """Write one memory, or every one, to a file."""
    from athena_core.views.wording import counted

    is_everyone = whose == Whose()
    with open_store(place) as athena:
        count = (athena if is_everyone else stored_memory(athena, whose)).export(file)
    outcome = f"Wrote {counted(count, 'message')} to {file}."
    print_result({"file": str(file), "messages": count}, outcome, as_json=as_json)


def _print_loaded(loaded: "Loaded") -> None:
    from athena_core.views.wording import counted

    say(
        f"Added {counted(loaded.added, 'message')} from "
        f"{counted(loaded.conversations, 'conversation')} ({loaded.format})"
        + (f"; {loaded.known:,} already stored." if loaded.known else ".")
    )
    if loaded.skipped:
        say("Skipped:")
    for cause, count in loaded.skipped.items():
        say(f"{count:9,}  {cause}")
    if loaded.instructions:
        say("These requests were found. None binds until you pin it with `athena instruct`:")
    for text in loaded.instructions:
        say(f"  - {' '.join(text.split())}")
