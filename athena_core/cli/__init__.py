"""The `athena` command. Its modules load the library only inside a command, so help is quick."""

import re
import sys
from collections.abc import Callable, Sequence

import typer

from athena_core.cli import chat, edit, hooks, inspect, maintain, serving, transfer
from athena_core.cli.options import with_groups
from athena_core.cli.output import complain, warnings_shown
from athena_core.errors import AthenaError


def _command_group(help: str, *commands: Callable[..., None]) -> typer.Typer:
    group = typer.Typer(
        help=help,
        add_completion=False,
        rich_markup_mode=None,  # Drawing help with rich would triple the time that it takes.
        pretty_exceptions_enable=False,  # They show local variables, and so users' text.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in commands:
        group.command(command.__name__.rstrip("_").replace("_", "-"))(with_groups(command))
    return group


app = _command_group(
    "Fill, search, correct and serve an agent's memory.",
    *(chat.demo, chat.chat, transfer.import_, transfer.export),
    *(inspect.recall, inspect.search, inspect.show, inspect.report),
    *(edit.remember, edit.instruct, edit.revise, edit.retract, edit.restore),
    *(edit.forget, edit.erase),
    *(maintain.consolidate, maintain.rebuild, maintain.compact, maintain.reembed),
    *(hooks.hook, hooks.hook_settings, serving.mcp),
)
app.add_typer(
    _command_group(
        "Manage tokens for `mcp --http`.", serving.create, serving.list_, serving.revoke
    ),
    name="token",
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Return 0, 1 if it failed, 2 if it was misused, or 130 if interrupted."""
    if arguments is None and sys.argv[1:2] == ["hook"]:
        hooks.run_as_hook(lambda: main(sys.argv[1:]))
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with warnings_shown():
            return app(list(arguments) or ["--help"], "athena", standalone_mode=False) or 0
    except AthenaError as error:
        complain(str(error))
    except typer.TyperException as error:
        cause = re.sub(r"://\S*@", "://", error.format_message())  # It may quote any argument.
        complain(f"{cause.rstrip('.')}. See --help.")
        return error.exit_code
    except typer.Abort:
        complain("Nothing was changed.")
    return 1
