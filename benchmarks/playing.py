"""Lives a history through Athena, under a clock that follows it."""

from datetime import UTC, datetime

from athena_core import Athena
from benchmarks.datasets import History


class Clock:
    """Tells the time that it was last set to."""

    now = datetime(2000, 1, 1, tzinfo=UTC)

    def __call__(self) -> datetime:
        return self.now


def play(history: History, athena: Athena, clock: Clock) -> None:
    """Add each conversation for the user "user" at its own time, then move on to the questions."""
    for number, conversation in enumerate(history.conversations):
        clock.now = max(clock.now, conversation[-1]["at"])
        athena.memory("user", conversation=str(number)).add(conversation)
    clock.now = max(clock.now, history.asked_at)
    athena.consolidate()
