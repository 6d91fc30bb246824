"""Joins what an export says about its messages to what the store already knows.

Into an empty user this copies. Otherwise it is a union, in which each message ends in one chain,
and what was forgotten here comes back in no form.
"""

from collections import Counter, defaultdict
from dataclasses import replace

from athena_core.engine.embeddings import Embeddings
from athena_core.notes import Note, Restoration, Withholding
from athena_core.operations.chaining import LONGEST_CHAIN, Chainer, centre
from athena_core.operations.forget import forgotten_among, without_turns
from athena_core.operations.transfer.native.lines import ChainLine
from athena_core.operations.transfer.native.validating import Saved
from athena_core.storage import jobs
from athena_core.storage.chains import ClosedChain, Retrieval
from athena_core.storage.conversations import WindowBase
from athena_core.storage.user_tables import UserTables
from athena_core.validation import SYSTEM_ROLES

_PAGE = 10_000


class Merge:
    """Made before the export's messages are appended to the log, and finished after."""

    def __init__(
        self, tables: UserTables, chainer: Chainer, embeddings: Embeddings, saved: Saved
    ) -> None:
        self._tables, self._chainer, self._embeddings, self._saved = (
            tables,
            chainer,
            embeddings,
            saved,
        )
        self._gone = {mark.id for mark in tables.log.tombstones()}
        self._numbers = self._look_up()
        self._growing = {name for id, name in saved.spoken.items() if id not in self._numbers}
        self._make_way()

    def finish(self) -> None:
        """Take the retrievals, chains, notes, open chains and windows."""
        self._numbers = self._look_up()
        self._take_retrievals()
        notes = self._missing_notes()
        self._tables.notes.append(notes)
        self._take_chains({note.number for note in notes if note.origin == "llm"})
        self._chain_the_rest()
        self._warm()
        self._take_windows()
        if self._saved.awaits_reading and (numbers := self._numbers.values()):
            self._tables.enqueue("read", f"{min(numbers)}-{max(numbers)}")

    def _look_up(self) -> dict[str, int]:
        ids, numbers = list(self._saved.ids), {}
        for first in range(0, len(ids), _PAGE):
            marks = self._tables.log.marks(ids[first : first + _PAGE])
            numbers.update({id: mark.number for id, mark in marks.items()})
        return numbers

    def _make_way(self) -> None:
        """Ready conversations for new messages. Where the export has all of one, its cuts win."""
        tables, continued = self._tables, set()
        for conversation in tables.conversations.all():
            if conversation.name not in self._growing:
                continue
            stored = (logged.message for logged in tables.log.onwards(conversation.name))
            if all(m.id in self._saved.spoken or m.role in SYSTEM_ROLES for m in stored):
                tables.conversations.save(replace(conversation, opened=None, due=None))
                continued.add(conversation.name)
            else:
                self._chainer.close(conversation)
        recut = [
            chain
            for chain in tables.chains.all()
            if chain.conversation in continued and chain.members != self._members(chain.id)
        ]
        if recut:
            tables.chains.delete([chain.id for chain in recut])

    def _members(self, chain: str) -> tuple[int, ...]:
        """Return the numbers of an exported chain's messages, less those forgotten here."""
        ids = self._saved.chains[chain].members if chain in self._saved.chains else ()
        return tuple(sorted(self._numbers.get(id, -1) for id in ids if id not in self._gone))

    def _take_retrievals(self) -> None:
        """An event has another number in each store, so it is known by its messages and time."""
        tables = self._tables
        unmatched = Counter((use.message, use.at) for use in tables.retrievals.all())
        for event in self._saved.retrievals:
            uses = [(self._numbers[id], event.at) for id in event.messages]
            if any(unmatched[use] > 0 for use in uses):
                unmatched.subtract(uses)
            else:
                tables.owner.seq += 1
                tables.retrievals.record([Retrieval(n, tables.owner.seq, at) for n, at in uses])

    def _missing_notes(self) -> list[Note]:
        """Return the export's notes that are not here. What was read here is not read twice."""
        stored = self._tables.notes.all().values()
        unmatched, missing = Counter(stored), []
        read = {note.source for note in stored if note.is_reading}
        restored = {note.source for note in stored if isinstance(note, Restoration)}
        for note in self._saved.notes:
            unmatched[note] -= 1
            is_undone = isinstance(note, Withholding) and note.request in restored
            is_known = unmatched[note] >= 0 or (note.is_reading and note.source in read)
            if not (is_known or is_undone or note.source in self._gone):
                missing.append(replace(note, number=self._numbers.get(note.source, -1)))
        return missing

    def _take_chains(self, reviewed: set[int]) -> None:
        """Take the chains that have the same messages here as there."""
        tables = self._tables
        stored = {chain.id: chain for chain in tables.chains.all()}
        loose = {number for numbers in self._loose().values() for number in numbers}
        waiting = jobs.subjects(tables.sql, "distill", tables.owner.id)
        for id, line in self._saved.chains.items():
            members, old = self._members(id), stored.get(id)
            if len(members) < len(line.members):
                continue  # Its summary may tell of what was forgotten.
            if not old and loose.issuperset(members):
                self._copy(line, members)
            elif old and old.members == members:
                is_better = not reviewed.isdisjoint(members) or (
                    id in waiting and not line.awaits_llm
                )
                if (joined := _joined(old, line, is_better=is_better)) != old:
                    self._chainer.save(joined)

    def _copy(self, line: ChainLine, members: tuple[int, ...]) -> None:
        tables = self._tables
        vectors = [
            self._embeddings.direction(one.codes) for one in tables.log.numbered(members).values()
        ]
        fields = line.model_dump(exclude={"members", "awaits_llm"})
        self._chainer.save(ClosedChain(**fields, members=members, codes=centre(vectors)))
        if line.awaits_llm:
            tables.enqueue("distill", line.id)

    def _loose(self) -> dict[str, list[int]]:
        """Return the export's messages that no chain holds yet, by conversation."""
        held = {number for chain in self._tables.chains.all() for number in chain.members}
        loose: defaultdict[str, list[int]] = defaultdict(list)
        for id, name in self._saved.spoken.items():
            if name in self._growing and id not in self._gone and self._numbers[id] not in held:
                loose[name].append(self._numbers[id])
        return loose

    def _chain_the_rest(self) -> None:
        """Distil anew what is left of chains that could not be copied, and reopen open ones."""
        tables, loose = self._tables, self._loose()
        left = {number for numbers in loose.values() for number in numbers}
        for id in self._saved.chains:
            if rest := [number for number in self._members(id) if number in left]:
                self._chainer.seal(rest)
                left.difference_update(rest)
        ends: dict[str, int] = {}
        for chain in tables.chains.all():
            ends[chain.conversation] = max(chain.members[-1], ends.get(chain.conversation, -1))
        for name in sorted(self._growing):
            self._reopen(name, sorted(left.intersection(loose.get(name, ()))), ends.get(name, -1))

    def _reopen(self, name: str, loose: list[int], closed_until: int) -> None:
        conversation, line = (
            self._tables.conversations.get(name),
            self._saved.conversations.get(name),
        )
        conversation.newest = max(conversation.newest, closed_until, *loose)
        if line and line.open_from and line.idle_at is not None:
            start = max(self._numbers[line.open_from], closed_until + 1)
            if opened := [number for number in loose if number >= start]:
                conversation.opened, conversation.due = opened[0], line.idle_at
                loose = loose[: -len(opened)]
        for first in range(0, len(loose), LONGEST_CHAIN):
            self._chainer.seal(loose[first : first + LONGEST_CHAIN])
        self._tables.conversations.save(conversation)

    def _warm(self) -> None:
        """Let each chain count the retrievals of both stores."""
        uses: defaultdict[int, list[Retrieval]] = defaultdict(list)
        for use in self._tables.retrievals.all():
            uses[use.message].append(use)
        for chain in self._tables.chains.all():
            events = {use.event: use.at for n in chain.members for use in uses.get(n, ())}
            if len(events) >= chain.strength:
                used = max(chain.used, *events.values())
                self._chainer.save(chain._replace(strength=1 + len(events), used=used))

    def _take_windows(self) -> None:
        """Of two windows that were set, the one that starts later in the log is the newer."""
        tables = self._tables
        for name, (head, after) in self._saved.windows.items():
            start = 0 if after is None else self._numbers[after] + 1
            old = tables.conversations.window_base(name)
            wins_ties = bool(head) and (name in self._growing or not (old.start or old.head))
            if start > old.start or (start == old.start and wins_ties):
                kept = without_turns(head, forgotten_among(tables.log, head) if self._gone else ())
                tables.conversations.set_window_base(name, WindowBase(start, kept))


def _joined(old: ClosedChain, line: ChainLine, *, is_better: bool) -> ClosedChain:
    return old._replace(
        importance=max(old.importance, line.importance),
        strength=max(old.strength, line.strength),
        promoted=old.promoted or line.promoted,
        used=max(old.used, line.used),
        summary=line.summary if is_better else old.summary,
    )
