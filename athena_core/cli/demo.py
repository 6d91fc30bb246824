"""`athena demo`: a mechanic corrects an agent once, and weeks go by."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rich import box
from rich.console import Group
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from athena_core import Athena, Chain, InputError, Memory, OnnxEmbedder, OpenAILLM
from athena_core.cli import output
from athena_core.text.content import CLOSING, OPENING
from athena_core.views.wording import label

START = datetime(2025, 3, 1, 9, tzinfo=UTC)
BUDGET = 200  # Tokens. Few enough to read.
WIDEST = 100  # Columns.
FIGURES = 52  # Columns that the last table needs beside a topic.
LEGEND = (
    "A topic cools unless it is recalled. One that is important, or much used, is promoted to the "
    "long-term graph. A faded topic is no longer offered, but a question still finds it."
)

Request = list[dict[str, Any]]


class Exchange(NamedTuple):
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
        self.last_day: int = self._script["last_day"]

    def turns(self) -> Iterator[Exchange]:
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

    def _exchange(self, memory: Memory, day: int, line: dict[str, str]) -> Exchange:
        system = {"role": "system", "content": self._script["system"]}
        asked = {"role": "user", "content": line["user"]}
        history = [message.to_dict() for message in memory.window()]
        request = memory.prompt([system, *history, asked], budget=BUDGET)
        reply = self._chat(request) if self._chat else line["reply"]
        memory.add([asked, {"role": "assistant", "content": reply}])
        return Exchange(day, line["user"], request, reply, line.get("show"))


def play(*, model: str | None = None, base_url: str | None = None) -> None:
    """Play the story in a temporary store. Given a model, that writes the replies."""
    if base_url and not model:
        raise InputError("--base-url needs --model, the name by which the server knows the model.")
    chat = OpenAILLM(model, base_url).chat if model else None
    console = output.console()
    console.width = min(console.width, WIDEST)
    console.print("A mechanic corrects an agent once, and weeks go by.", style="bold")
    console.print(
        f"The mechanic is scripted, and {f'{model} replies' if model else 'so are the replies'}. "
        "What is remembered is computed. Each day reopens the store, in a new conversation.\n",
        style="dim",
    )
    with TemporaryDirectory() as folder:
        story = Story(Path(folder), chat)
        for turn in story.turns():
            console.print(_scene(turn))
        with story.memory(story.last_day) as memory:
            console.print(_outcome(memory.chains(), story.last_day, console.width))


def _scene(turn: Exchange) -> Table:
    """Lay out a turn: its words, and between them the request, if the script shows it."""
    scene = Table.grid(Column(width=7, style="dim"), Column(width=9, style="bold"), Column())
    scene.add_row(f"Day {turn.day}", "mechanic", turn.user)
    if turn.show:
        sent = "\n".join(f"[{message['role']}] {message['content']}" for message in turn.request)
        text = Text(output.printable(sent))
        text.highlight_regex(f"(?s){OPENING}.*{CLOSING}", "cyan")
        title = f"What the model is sent {turn.show}"
        scene.add_row("", "", Panel(text, title=title, title_align="left", border_style="dim"))
    scene.add_row("", "agent", output.printable(turn.reply))
    return scene


def _outcome(chains: list[Chain], day: int, width: int) -> Group:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    table.add_column("Day", justify="right")
    table.add_column("Topic")
    for heading in ("Importance", "Recalled", "Heat"):
        table.add_column(heading, justify="right")
    table.add_column("State")
    for chain in chains:
        table.add_row(
            str((chain.started_at - START).days + 1),
            output.printable(label(chain.summary, max(width - FIGURES, 12))),
            f"{chain.importance:.2f}",
            str(len(chain.retrievals)),
            f"{chain.heat:.2f}",
            Text.assemble(
                (chain.state, "dim" if chain.state == "faded" else "yellow"),
                (", promoted" if chain.promoted else "", "green"),
            ),
        )
    return Group(
        Text(f"\nThe topics on day {day}", style="bold"), table, Text(f"\n{LEGEND}", style="dim")
    )
