"""Files: reading one that may be zipped, and writing one privately."""

import io
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from athena_core.errors import InputError

PathLike = str | os.PathLike[str]

_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
_LONGEST_READ = 2**20


class Part(NamedTuple):
    """A file on the disk or in a zip."""

    name: str
    size: int
    open: Callable[[], IO[bytes]]


class Text:
    """A part's text, and how far the reading has come."""

    def __init__(self, raw: IO[bytes]) -> None:
        self.line = 0
        self.position = raw.tell
        self._text = io.TextIOWrapper(raw, "utf-8-sig")

    def pieces(self, size: int = _LONGEST_READ) -> Iterator[str]:
        """Yield the lines, a long one in several pieces; whole if `size` is -1."""
        is_new_line = True
        while piece := self._text.readline(size):
            self.line += is_new_line
            is_new_line = piece.endswith("\n")
            yield piece


@contextmanager
def parts_of(path: PathLike) -> Iterator[list[Part]]:
    """Give a file, or the files of conversations in a zip or a folder."""
    file = _path(path)
    with ExitStack() as opened:
        with _explained(str(file)):
            if file.is_dir():
                inside = [*file.glob("*.json"), *file.glob("*/*.json")]
                parts = [_on_disk(one) for one in inside if _holds_conversations(one)]
            elif _starts_with(file, b"PK"):
                archive = opened.enter_context(zipfile.ZipFile(file))
                members = [m for m in archive.infolist() if _holds_conversations(Path(m.filename))]
                parts = [_in_zip(archive, member) for member in members]
            else:
                parts = [_on_disk(file)]
        if not parts:
            raise InputError(
                f"{file} has no conversations.json; give an export of ChatGPT or Claude, or a file."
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
    """Write a file for its owner alone. It appears whole when the block ends, or not at all."""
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


def _holds_conversations(file: Path) -> bool:
    return bool(_CONVERSATIONS.fullmatch(file.name))


def _on_disk(file: Path) -> Part:
    return Part(str(file), file.stat().st_size, lambda: file.open("rb"))


def _in_zip(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Part:
    if member.flag_bits & 1:
        raise InputError(f"{archive.filename} has a password; unzip it first.")
    name = f"{archive.filename}/{member.filename}"
    return Part(name, member.file_size, partial(archive.open, member))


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
