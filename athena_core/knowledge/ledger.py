"""Every claim, by subject and slot. A slot is folded when it is read, and not before."""

from collections.abc import Iterator

from athena_core.knowledge.names import Names
from athena_core.knowledge.notes import Alias, Claim
from athena_core.knowledge.timeline import Run, fold

Slot = tuple[str, str]
"""A subject's key and the name of one of its slots."""


class Ledger:
    """Finds the run that a claim belongs to."""

    def __init__(self) -> None:
        self.names = Names()
        self._claims: dict[Slot, list[Claim]] = {}
        self._arrival: dict[str, int] = {}
        self._folded: dict[Slot, dict[int, Run]] = {}

    def add(self, claim: Claim) -> None:
        """Take a claim."""
        self._claims.setdefault((claim.subject.casefold(), claim.slot), []).append(claim)
        self._arrival.setdefault(claim.chain or claim.source, len(self._arrival))
        if self._folded:
            self._folded.pop(self.slot_of(claim), None)

    def rename(self, alias: Alias) -> bool:
        """Take an alias, and tell whether it is new."""
        if new := self.names.add(alias):
            self._folded.clear()
        return new

    def slot_of(self, claim: Claim) -> Slot:
        """Return where a claim belongs, whichever name it used."""
        return self.names.canonical(claim.subject.casefold()), claim.slot

    def claims(self, slot: Slot) -> list[Claim]:
        """Return a slot's claims, under all of its subject's names."""
        subject, name = slot
        return [c for key in self.names.group(subject) for c in self._claims.get((key, name), ())]

    def run_of(self, claim: Claim) -> Run:
        """Return the run that holds a claim."""
        return self._fold(self.slot_of(claim))[id(claim)]

    def runs(self) -> Iterator[Run]:
        """Yield every listed run, past ones too."""
        for slot in dict.fromkeys(self.slot_of(claims[0]) for claims in self._claims.values()):
            yield from (run for run in dict.fromkeys(self._fold(slot).values()) if run.listed)

    def _fold(self, slot: Slot) -> dict[int, Run]:
        if slot not in self._folded:
            runs = fold(sorted(self.claims(slot), key=self._order))
            self._folded[slot] = {id(claim): run for run in runs for claim in run.claims}
        return self._folded[slot]

    def _order(self, claim: Claim) -> tuple[float, float, int, int]:
        # Only between messages with the very same time does arrival decide.
        return claim.since, claim.at, self._arrival[claim.chain or claim.source], claim.turn
