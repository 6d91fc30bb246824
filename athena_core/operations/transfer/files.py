"""Opens the files of an export, which may be in a folder or a zip, and writes private files."""

import io
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from athena_core.errors import InputError
from athena_core.operations.transfer.spool import explained_temp_errors

PathLike = str | os.PathLike[str]

# A browser adds " (1)" to a second download. Claude Code names a transcript by its session's UUID.
_CHAT_FILE = re.compile(r"conversations(-\d+)?( ?\(\d+\))?\.json|[0-9a-f-]{36}\.jsonl")
# Claude's conversations-000.zip, and Conversations_<id>-chatgpt-0001.zip of OpenAI's privacy portal
_CHAT_ZIP = re.compile(r"conversations[-_].*\.zip", re.IGNORECASE)
_FOLDER_LEVELS = ("*", "*/*", "*/*/*")
_LONGEST_READ = 2**20


class Part(NamedTuple):
    """One file of an export, on the disk or in a zip."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]


class Text:
    """Reads a file as UTF-8, and tracks the current line number and byte position."""

    def __init__(self, raw: IO[bytes]) -> None:
        self.line = 0
        self.position = raw.tell
        self._text = io.TextIOWrapper(raw, "utf-8-sig")

    def pieces(self, size: int = _LONGEST_READ) -> Iterator[str]:
        """Yield each line in pieces of at most `size` characters, or whole if `size` is -1."""
        is_new_line = True
        while piece := self._text.readline(size):
            self.line += is_new_line
            is_new_line = piece.endswith("\n")
            yield piece


@contextmanager
def parts_of(path: PathLike) -> Iterator[list[Part]]:
    """Give a single file, or the chat files in a zip or a folder.

    These are the files with the names that exports use or, if there are none, the `.json` files.
    """
    file = _path(path)
    with ExitStack() as opened:
        with _explained(str(file)):
            if file.is_dir():
                inside = (one for level in _FOLDER_LEVELS for one in file.glob(level))
                parts = _chat_files(map(_on_disk, filter(_has_chat_name, inside)), opened)
                parts = parts or _json_files(map(_on_disk, filter(Path.is_file, file.iterdir())))
            elif _starts_with(file, b"PK"):
                members = _members(str(file), opened.enter_context(file.open("rb")))
                parts = _chat_files(members, opened) or _json_files(members)
            else:
                parts = [_on_disk(file)]
        if not parts:
            raise InputError(
                f"{file} has no conversations.json or other JSON file. Give an export's zip, "
                "its folder, or one file of chats."
            )
        yield sorted(parts, key=lambda part: part.name)


@contextmanager
def text_in(part: Part) -> Iterator[Text]:
    """Open a part. An `InputError` inside the block gains the part's name and the line."""
    with _explained(part.name), part.open() as raw:
        text = Text(raw)
        try:
            yield text
        except InputError as error:
            raise InputError(f"{part.name}, line {max(text.line, 1)}: {error}") from None


@contextmanager
def written_privately(path: PathLike) -> Iterator[IO[str]]:
    """Write a file that only its owner can read. It appears atomically when the block ends."""
    target = _path(path).resolve()
    try:
        if target.exists() and (not target.is_file() or _starts_with(target, b"SQLite format")):
            raise InputError(f"{target} is a store, a folder or a device; choose another path.")
        descriptor, draft = tempfile.mkstemp(".part", f".{target.name[:40]}.", target.parent)
        try:
            # UTF-8 cannot hold a lone surrogate, and its backslash form is also its JSON escape.
            with open(descriptor, "w", -1, "utf-8", "backslashreplace", "\n") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror}. Choose a folder that you can write to."
        ) from error


def _path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path) or not os.fspath(path):
        raise InputError(f"path must be the path of a file, not {path!r:.40}.")
    return Path(os.path.expanduser(path))


def _starts_with(file: Path, signature: bytes) -> bool:
    if file.exists() and not file.is_file():
        raise InputError(f"{file} is a pipe or a device; save it as a file first.")
    with file.open("rb") as raw:
        return raw.read(len(signature)) == signature


def _has_chat_name(file: Path) -> bool:
    return any(name.fullmatch(file.name) for name in (_CHAT_FILE, _CHAT_ZIP)) and file.is_file()


def _chat_files(files: Iterable[Part], opened: ExitStack) -> list[Part]:
    """Return the files that have a chat export's names, also from inside its inner zips."""
    found = []
    for file in files:
        is_zip = _CHAT_ZIP.fullmatch(Path(file.name).name)
        found += _inner_members(file, opened) if is_zip else [file]
    # Claude Code leaves an empty transcript for a session in which nothing was said.
    named = (file for file in found if _CHAT_FILE.fullmatch(Path(file.name).name))
    return [file for file in named if file.size or not file.name.endswith(".jsonl")]


def _json_files(files: Iterable[Part]) -> list[Part]:
    visible = (file for file in files if not Path(file.name).name.startswith("."))
    return [file for file in visible if file.name.lower().endswith(".json")]


def _on_disk(file: Path) -> Part:
    return Part(str(file), file.stat().st_size, lambda: file.open("rb"))


def _members(name: str, raw: IO[bytes]) -> list[Part]:
    """List the files in a zip. They can be opened for as long as `raw` is open."""
    archive = zipfile.ZipFile(raw)
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{name} has a password; unzip it first.")
    return [
        Part(f"{name}/{member.filename}", member.file_size, partial(archive.open, member))
        for member in archive.infolist()
    ]


def _inner_members(file: Part, opened: ExitStack) -> list[Part]:
    with _explained(file.name):
        raw = opened.enter_context(file.open())
        if isinstance(raw, zipfile.ZipExtFile):  # Each seek in it would decompress it again.
            with explained_temp_errors():
                copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                shutil.copyfileobj(raw, copy)
                copy.flush()
            raw = copy
        return _members(file.name, raw)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text; give JSON that is saved as UTF-8.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{name} is a broken zip ({error}); download it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
