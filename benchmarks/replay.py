"""Adds a dated history to Athena, moving a clock along with it."""

from athena_core import Athena
from benchmarks.datasets import History
from tests.support.clock import Clock


def replay(history: History, athena: Athena, clock: Clock) -> None:
    """Add each conversation for the user "user", and leave the clock at the time of asking."""
    clock.now = history.conversations[0][0]["at"]
    for number, conversation in enumerate(history.conversations):
        clock.now = max(clock.now, conversation[-1]["at"])
        athena.memory("user", conversation=str(number)).add(conversation)
    clock.now = max(clock.now, history.asked_at)
    athena.consolidate()
