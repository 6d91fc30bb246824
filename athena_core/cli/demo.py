"""`athena demo`: a mechanic corrects an agent once, and weeks go by."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rich.console import Console

from athena_core import Athena, Memory, OnnxEmbedder

START = datetime(2025, 3, 1, 9, tzinfo=UTC)
BUDGET = 200

Request = list[dict[str, Any]]


class Turn(NamedTuple):
    """One exchange, as it was played."""

    day: int
    user: str
    request: Request
    reply: str
    show: str | None


class Story:
    """The script, played into a store that is opened afresh each day."""

    def __init__(self, folder: Path, chat: Callable[[Request], str] | None = None) -> None:
        self._script = tomllib.loads(files(__package__).joinpath("demo.toml").read_text("utf-8"))
        self._store, self._chat, self._embedder = folder / "demo.db", chat, OnnxEmbedder()

    def turns(self) -> Iterator[Turn]:
        """Play the days in order."""
        for scene in self._script["days"]:
            with self.memory(scene["day"]) as memory:
                for line in scene["turns"]:
                    yield self._exchange(memory, scene["day"], line)

    @contextmanager
    def memory(self, day: int) -> Iterator[Memory]:
        """Open the store on a day, in that day's conversation."""
        now = START + timedelta(days=day - 1)
        with Athena(self._store, embedder=self._embedder, clock=lambda: now) as athena:
            yield athena.memory("mechanic", conversation=f"day {day}")

    def _exchange(self, memory: Memory, day: int, line: dict[str, str]) -> Turn:
        system = {"role": "system", "content": self._script["system"]}
        asked = {"role": "user", "content": line["user"]}
        history = [message.to_dict() for message in memory.window()]
        request = memory.prompt([system, *history, asked], budget=BUDGET)
        reply = self._chat(request) if self._chat else line["reply"]
        memory.add([asked, {"role": "assistant", "content": reply}])
        return Turn(day, line["user"], request, reply, line.get("show"))


def play(*, model: str | None = None, base_url: str | None = None) -> None:
    """Play the story in a temporary store. With a model, that writes the replies."""
    console = Console(markup=False, highlight=False)
    with TemporaryDirectory() as folder:
        story = Story(Path(folder))
        for turn in story.turns():
            console.print(turn)
        with story.memory(turn.day + 1) as memory:
            console.print(memory.chains())
