"""Progress of long commands, shown on the error stream so that results can be piped."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TYPE_CHECKING

from athena_core.cli.output import console
from athena_core.errors import UnavailableError

if TYPE_CHECKING:
    from athena_core import Athena, Consolidation, Stats

_REDRAW = 0.5  # Seconds.
_LOG_EVERY = 10  # Seconds between lines, where there is no terminal to draw on.
_USAGE = ("llm_calls", "llm_input_tokens", "llm_output_tokens")


@contextmanager
def progress_bar(
    title: str, detail: Callable[[], str] = str
) -> Iterator[Callable[[int, int], None]]:
    """Show a bar, and yield a function `update(done, total)`. `detail()` is shown beside it."""
    from rich.progress import Progress

    is_drawn = sys.stderr.isatty()
    pause, shown = _REDRAW if is_drawn else _LOG_EVERY, time.monotonic()
    screen = console(stderr=True)
    screen.quiet = not is_drawn  # Some versions of rich end even a disabled bar with a blank line.
    with Progress(console=screen, transient=True, disable=not is_drawn) as bar:
        task = bar.add_task(title, total=None)

        def update(done: int, total: int) -> None:
            nonlocal shown
            bar.update(task, completed=done, total=total)
            if time.monotonic() - shown >= pause:
                shown, text = time.monotonic(), title + detail()
                bar.update(task, description=text)
                if not is_drawn:
                    print(f"{done / max(total, 1):4.0%} {text}", file=sys.stderr)

        yield update


def finish_work(athena: "Athena", *, since: "Stats") -> dict[str, int]:
    """Consolidate. Return counts of the work done and left, and of LLM usage after `since`."""
    done: Future[Consolidation] = Future()

    def consolidate() -> None:
        try:
            done.set_result(athena.consolidate())
        except Exception as error:
            done.set_exception(error)

    total = len(athena.stats().pending)
    threading.Thread(target=consolidate, daemon=True).start()  # So that Ctrl-C need not wait.
    with progress_bar("Finishing", lambda: llm_usage(athena, since)) as update:
        while not wait([done], _REDRAW).done:
            left = len(athena.stats().pending)
            total = max(total, left)
            update(total - left, total)
    stats = athena.stats()
    return {
        "chains_closed": done.result().closed,
        **_usage(stats, since),
        "jobs_pending": len(stats.pending),
        "jobs_failed": done.result().failed and sum(bool(w.error) for w in stats.pending),
    }


def raise_failures(work: dict[str, int]) -> None:
    """Fail the command if a job failed."""
    if work.get("jobs_failed"):
        raise UnavailableError(
            "Some work failed and is kept. See why with `athena show pending`, and try it again "
            "with `athena consolidate`."
        )


def llm_usage(athena: "Athena", since: "Stats") -> str:
    """Describe the LLM's calls and tokens after `since`, if there were any."""
    calls, read, written = _usage(athena.stats(), since).values()
    return f" ({calls:,} LLM calls, {read + written:,} tokens)" if calls else ""


def _usage(now: "Stats", since: "Stats") -> dict[str, int]:
    return {name: getattr(now, name) - getattr(since, name) for name in _USAGE}
