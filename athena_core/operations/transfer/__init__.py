"""Memories in and out of files."""

from athena_core.engine.engine import Engine
from athena_core.errors import InputError
from athena_core.operations.transfer.files import Part, PathLike, parts_of
from athena_core.operations.transfer.native import is_export
from athena_core.operations.transfer.native.writing import export
from athena_core.operations.transfer.tally import Tally
from athena_core.records import Loaded, Progress
from athena_core.storage.owners import Who

__all__ = ["check", "export", "load"]


def load(
    engine: Engine,
    path: PathLike,
    who: Who | None = None,
    *,
    agent: str | None = None,
    progress: Progress | None = None,
) -> Loaded:
    """Load a file of any known format into a user, or an Athena export into its own users."""
    from athena_core.operations.transfer.chats.importing import import_chats
    from athena_core.operations.transfer.native.restoring import load_export

    if progress is not None and not callable(progress):
        raise InputError("progress must be a function of the bytes done and the bytes in all.")
    with parts_of(path) as parts:
        tally = Tally(sum(part.size for part in parts), progress)
        if len(parts) == 1 and is_export(parts[0]):
            return load_export(engine, parts[0], who, tally)
        if who is None:
            raise _nameless(parts[0])
        return import_chats(engine, parts, who, agent, tally)


def check(path: PathLike, *, has_user: bool) -> None:
    """Refuse a file that `load` would refuse at first sight, with no store at hand."""
    with parts_of(path) as parts:
        if not is_export(parts[0]) and not has_user:
            raise _nameless(parts[0])


def _nameless(part: Part) -> InputError:
    return InputError(
        f"{part.name} is not an Athena export, so it does not say whose chats it holds. "
        "Name the user: --user, or athena.memory(user).load(path)."
    )
