"""Printing. Secrets in stored text are masked, and its markup and control codes are inert."""

import json
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console

_LONGEST_CELL = 160
_PIPE_WIDTH = 200
_RARE = ("projects", "withheld")  # Shown only if some row has one.
_UNBROKEN = ("id", "at", "since", "until")  # An id is copied, so it stays on one line.


def console(*, stderr: bool = False) -> "Console":
    """Return a rich console that interprets no markup."""
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else _PIPE_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Return a text without secrets or control codes, in characters that the terminal has."""
    from athena_core.text.secrets import mask
    from athena_core.views.wording import excerpt

    masked, encoding = mask(text).replace("\r\n", "\n").replace("\r", "\n"), sys.stdout.encoding
    return excerpt(masked, len(masked)).encode(encoding, "replace").decode(encoding)


def say(text: str) -> None:
    """Print text for a person."""
    print(printable(text), flush=True)


def complain(text: str) -> None:
    """Print an error or a warning, on one line."""
    print("athena:", *printable(text).split(), file=sys.stderr)


def print_json(value: object) -> None:
    """Print a record, or JSON-like data with records in it, for a script."""
    print(json.dumps(value, default=_jsonable))


def print_result(value: object, sentence: str, *, as_json: bool) -> None:
    """Print what a command did: the value as JSON, or else the sentence."""
    if as_json:
        print_json(value)
    else:
        say(sentence)


def print_table(records: Sequence[object], columns: Sequence[str]) -> None:
    """Print some fields of each record, leaving out the columns that are empty."""
    from rich import box
    from rich.table import Table

    rows = [_row(record) for record in records]
    columns = [name for name in columns if any(_is_filled(name, row) for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in columns:
        table.add_column(name.replace("_", " "), overflow="fold", no_wrap=name in _UNBROKEN)
    for row in rows:
        table.add_row(*(_cell(row[name]) for name in columns))
    console().print(table)


def print_fields(fields: Mapping[str, object]) -> None:
    """Print named values, one a line."""
    for name, value in fields.items():
        say(f"{name.replace('_', ' ')}: {_cell(value)}")


@contextmanager
def warnings_shown() -> Iterator[None]:
    """Print each of the library's warnings once, however many jobs fail in the same way."""
    logger, handler = logging.getLogger("athena"), _Once()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _Once(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self._shown:
            self._shown.add(text)
            complain(text)


def _is_filled(column: str, row: Mapping[str, Any]) -> bool:
    return bool(row[column]) if column in _RARE else row[column] is not None


def _cell(value: object) -> str:
    from athena_core.views.wording import label

    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.2f}"
        case tuple():
            value = ", ".join(value)
        case datetime():
            return value.isoformat(" ", "minutes")[:16]
    return printable(label(str(value), _LONGEST_CELL))


def _jsonable(value: object) -> Any:
    return value.isoformat() if isinstance(value, datetime) else _row(value)


def _row(record: object) -> dict[str, Any]:
    from athena_core import Hit
    from athena_core.views.frames import as_row

    return as_row(record) | ({"origin": record.origin} if isinstance(record, Hit) else {})
