"""The few current facts that best describe the user."""

from bisect import insort
from collections.abc import Iterator
from heapq import merge
from itertools import islice
from operator import attrgetter, itemgetter

from athena_core.knowledge.ledger import Ledger
from athena_core.knowledge.notes import USER, Claim
from athena_core.knowledge.timeline import Run
from athena_core.records import Fact

SIZE = 8
STEP = 3  # Each further fact of one rank drops this many ranks, so that a profile is varied.
_SINCE = attrgetter("since")


class Profile:
    """The user is "I" in messages with no name, whoever has their name, or the only speaker."""

    def __init__(self, ledger: Ledger, user: str) -> None:
        self._ledger = ledger
        self._user = {USER, user.casefold()}
        self._speakers: set[str] = set()
        self._ranked: dict[str, dict[int, list[Claim]]] = {}
        self._cached: list[Fact] | None = None

    def add(self, claim: Claim) -> None:
        """Take a claim that has a rank."""
        subject = claim.subject.casefold()
        if claim.own:
            self._speakers.add(subject)
        insort(self._ranked.setdefault(subject, {}).setdefault(claim.rank, []), claim, key=_SINCE)
        self._cached = None

    def facts(self) -> list[Fact]:
        """Return the profile, most useful first."""
        if self._cached is None:
            subjects = self._user & self._ranked.keys()
            if not subjects and len(self._speakers) == 1:
                subjects = self._speakers
            queues = [
                self._newest(rank, claims)
                for subject in sorted(subjects)
                for rank, claims in sorted(self._ranked[subject].items())
            ]
            self._cached = [fact for _, fact in islice(merge(*queues, key=itemgetter(0)), SIZE)]
        return list(self._cached)

    def _newest(self, rank: int, claims: list[Claim]) -> Iterator[tuple[int, Fact]]:
        seen: set[Run] = set()
        for run in map(self._ledger.run_of, reversed(claims)):
            if run not in seen and run.successor is None and run.listed:
                yield rank + STEP * len(seen), run.fact
                seen.add(run)
