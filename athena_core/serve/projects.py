"""Names the project that a folder belongs to."""

import os
from pathlib import Path

from athena_core.ids import stable_id

_LONGEST = 200  # Characters of a path that a project's name may hold.


def project_of(folder: str) -> str:
    """Return the path of the git repository that holds a folder, or else the folder's own path.

    All worktrees of a repository are one project.
    """
    start = Path(os.path.realpath(folder))
    root = next((one for one in (start, *start.parents) if os.path.exists(one / ".git")), start)
    name = os.fsencode(_main_worktree(root)).decode(errors="backslashreplace")
    return name if len(name) <= _LONGEST else stable_id(name[-_LONGEST:], name)


def _main_worktree(root: Path) -> Path:
    """Follow a linked worktree's `.git` file, which is quicker than starting git."""
    try:
        private = root / _path_in(root / ".git").removeprefix("gitdir: ")
        common = (private / _path_in(private / "commondir")).resolve()
    except OSError:  # A main worktree, a submodule, or no repository.
        return root
    return common.parent if common.name == ".git" else common


def _path_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip()
