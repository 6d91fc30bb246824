"""The stores that several benchmarks time. They learn nothing, so that no model is timed."""

from itertools import cycle, islice
from pathlib import Path

from athena_core import Athena
from benchmarks.timing import corpus
from tests.support.clock import Clock

SMALL, LARGE, TOTAL = 1000, 100_000, 1_000_000  # Messages.
LARGE_USER = "large"


def open_store(path: Path, clock: Clock) -> Athena:
    return Athena(path, embedder=corpus.HashingEmbedder(), extractor=False, clock=clock)


def small_store(data: Path, folder: Path) -> Path:
    """Make a store of one user with `SMALL` messages."""
    with open_store(path := folder / "small.db", clock := Clock()) as athena:
        corpus.fill(athena, clock, corpus.texts_and_questions(data)[0][:SMALL])
    return path


def million_store(data: Path, folder: Path) -> Path:
    """Return a store with the same user, one with `LARGE` messages, and many more small ones.

    Making it takes some ten minutes, so one that is already in the folder is used again.
    """
    path, texts = folder / "million.db", cycle(corpus.texts_and_questions(data)[0])
    sizes = {corpus.USER: SMALL, LARGE_USER: LARGE}
    sizes |= {f"other {n}": SMALL for n in range((TOTAL - LARGE) // SMALL - 1)}
    with open_store(path, clock := Clock()) as athena:
        stored = {user.name for user in athena.users()}
        for user, size in sizes.items():
            said, clock.now = list(islice(texts, size)), Clock().now
            if user not in stored:
                corpus.fill(athena, clock, said, user=user)
    return path


def later() -> Clock:
    """Return a clock that stands after all that the stores hold."""
    clock = Clock()
    clock.advance(days=700)
    return clock
