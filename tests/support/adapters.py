"""What the adapters' tests share."""

import asyncio

import pytest

from athena_core import Athena, Memory
from tests.support.embedders import BagOfWords

FACT = "My kayak is in the blue shed."
QUESTION = "Where is my kayak?"


def said(athena, user="ines", **names):
    """Return a user's log as pairs of role and text."""
    return [(message.role, message.text) for message in athena.memory(user, **names).messages()]


def roles(athena, user="ines"):
    return [role for role, _ in said(athena, user)]


def strength(athena):
    """Return the strength of the chain that `known` stored: 1, and 1 more for each recall."""
    return athena.memory("ines").chains()[0].strength


@pytest.fixture
def embedder():
    return BagOfWords()


@pytest.fixture
def athena(clock, embedder):
    with Athena(":memory:", embedder=embedder, clock=clock) as athena:
        yield athena


@pytest.fixture
def known(athena, clock):
    """Ines said `FACT` in another conversation, some hours ago."""
    athena.memory("ines", conversation="earlier").add(FACT)
    clock.advance(hours=2)
    athena.consolidate()


@pytest.fixture(autouse=True)
def off_the_loop(monkeypatch):
    """Fail any test in which the core is called on a thread that runs an event loop."""
    blocking = []

    def watched(name):
        method = getattr(Memory, name)

        def run(*args, **kwargs):
            if asyncio._get_running_loop() is not None:
                blocking.append(name)
            return method(*args, **kwargs)

        return run

    for name in ("add", "sync", "window", "set_window", "context_for", "recall", "search"):
        monkeypatch.setattr(Memory, name, watched(name))
    yield blocking
    assert blocking == []
