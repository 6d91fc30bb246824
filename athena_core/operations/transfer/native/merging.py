"""Joins what an export says about its messages to what the store already knows.

Into an empty user this copies. Otherwise it is a union, in which each message ends in one chain,
and what was forgotten here comes back in no form.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from athena_core.engine.session import UserSession
from athena_core.knowledge.note import Note, Promotion
from athena_core.operations import chaining
from athena_core.operations.forget import forgotten_among, without_turns
from athena_core.operations.transfer.native.lines import ChainLine
from athena_core.operations.transfer.native.validating import Saved
from athena_core.storage import jobs
from athena_core.storage.chains import ClosedChain, Retrieval
from athena_core.storage.conversations import WindowBase
from athena_core.validation import SYSTEM_ROLES

_PAGE = 10_000


class Merge:
    """Made before the export's messages are appended to the log, and finished after."""

    def __init__(self, session: UserSession, saved: Saved) -> None:
        self._session, self._saved = session, saved
        self._gone = {mark.id for mark in session.log.tombstones()}
        self._numbers = self._look_up()
        self._growing = {name for id, name in saved.spoken.items() if id not in self._numbers}
        self._make_way()

    def finish(self) -> None:
        """Take the retrievals, chains, notes, open chains and windows."""
        self._numbers = self._look_up()
        self._take_retrievals()
        notes = self._missing_notes()
        whole = self._take_chains({n.chain for n in notes if not isinstance(n, Promotion)})
        untaken = self._saved.chains.keys() - whole
        self._session.notes.append([note for note in notes if note.chain not in untaken])
        self._chain_the_rest()
        self._warm()
        self._take_windows()

    def _look_up(self) -> dict[str, int]:
        ids, numbers = list(self._saved.ids), {}
        for first in range(0, len(ids), _PAGE):
            marks = self._session.log.marks(ids[first : first + _PAGE])
            numbers.update({id: mark.number for id, mark in marks.items()})
        return numbers

    def _make_way(self) -> None:
        """Ready conversations for new messages. Where the export has all of one, its cuts win."""
        session, continued = self._session, set()
        for conversation in session.conversations.all():
            if conversation.name not in self._growing:
                continue
            stored = (logged.message for logged in session.log.onwards(conversation.name))
            if all(m.id in self._saved.spoken or m.role in SYSTEM_ROLES for m in stored):
                session.conversations.save(replace(conversation, opened=None, due=None))
                continued.add(conversation.name)
            else:
                chaining.close(session, conversation)
        recut = [
            chain
            for chain in session.chains.since(0)
            if chain.conversation in continued and chain.members != self._members(chain.id)
        ]
        if recut:
            sources = session.log.ids([number for chain in recut for number in chain.members])
            session.chains.delete([chain.id for chain in recut])
            session.notes.replace_from(sources.values(), [])

    def _members(self, chain: str) -> tuple[int, ...]:
        """Return the numbers of an exported chain's messages, less those forgotten here."""
        ids = self._saved.chains[chain].members if chain in self._saved.chains else ()
        return tuple(sorted(self._numbers.get(id, -1) for id in ids if id not in self._gone))

    def _take_retrievals(self) -> None:
        """An event has another number in each store, so it is known by its messages and time."""
        session = self._session
        unmatched = Counter((use.message, use.at) for use in session.retrievals.all())
        for event in self._saved.retrievals:
            uses = [(self._numbers[id], event.at) for id in event.messages]
            if any(unmatched[use] > 0 for use in uses):
                unmatched.subtract(uses)
            else:
                session.owner.seq += 1
                session.retrievals.record([Retrieval(n, session.owner.seq, at) for n, at in uses])

    def _missing_notes(self) -> list[Note]:
        unmatched, missing = Counter(self._session.notes.between(0, self._session.owner.notes)), []
        for note in self._saved.notes:
            unmatched[note] -= 1
            if unmatched[note] < 0 and note.source not in self._gone:
                missing.append(note)
        return missing

    def _take_chains(self, better_read: set[str]) -> set[str]:
        """Take the chains that have the same messages here as there, and return their ids."""
        session, whole = self._session, set()
        stored = {chain.id: chain for chain in session.chains.since(0)}
        loose = {number for numbers in self._loose().values() for number in numbers}
        waiting = jobs.subjects(session.sql, "distill", session.owner.id)
        for id, line in self._saved.chains.items():
            members, old = self._members(id), stored.get(id)
            if len(members) < len(line.members):
                continue  # Its summary may tell of what was forgotten.
            if not old and loose.issuperset(members):
                self._copy(line, members)
                whole.add(id)
            elif old and old.members == members:
                is_better = id in better_read or (id in waiting and not line.awaits_llm)
                if (joined := _joined(old, line, is_better=is_better)) != old:
                    session.chains.save(joined)
                whole.add(id)
        return whole

    def _copy(self, line: ChainLine, members: tuple[int, ...]) -> None:
        session = self._session
        vectors = [
            session.embeddings.direction(one.codes)
            for one in session.log.numbered(members).values()
        ]
        fields = line.model_dump(exclude={"members", "awaits_llm"})
        session.chains.save(ClosedChain(**fields, members=members, codes=chaining.centre(vectors)))
        if line.awaits_llm:
            session.enqueue("distill", line.id)

    def _loose(self) -> dict[str, list[int]]:
        """Return the export's messages that no chain holds yet, by conversation."""
        held = {number for chain in self._session.chains.since(0) for number in chain.members}
        loose: defaultdict[str, list[int]] = defaultdict(list)
        for id, name in self._saved.spoken.items():
            if name in self._growing and id not in self._gone and self._numbers[id] not in held:
                loose[name].append(self._numbers[id])
        return loose

    def _chain_the_rest(self) -> None:
        """Distil anew what is left of chains that could not be copied, and reopen open ones."""
        session, loose = self._session, self._loose()
        left = {number for numbers in loose.values() for number in numbers}
        for id in self._saved.chains:
            if rest := [number for number in self._members(id) if number in left]:
                self._seal(rest)
                left.difference_update(rest)
        ends: dict[str, int] = {}
        for chain in session.chains.since(0):
            ends[chain.conversation] = max(chain.members[-1], ends.get(chain.conversation, -1))
        for name in sorted(self._growing):
            self._reopen(name, sorted(left.intersection(loose.get(name, ()))), ends.get(name, -1))

    def _reopen(self, name: str, loose: list[int], closed_until: int) -> None:
        conversation, line = (
            self._session.conversations.get(name),
            self._saved.conversations.get(name),
        )
        conversation.newest = max(conversation.newest, closed_until, *loose)
        if line and line.open_from and line.idle_at is not None:
            start = max(self._numbers[line.open_from], closed_until + 1)
            if opened := [number for number in loose if number >= start]:
                conversation.opened, conversation.due = opened[0], line.idle_at
                loose = loose[: -len(opened)]
        for first in range(0, len(loose), chaining.LONGEST_CHAIN):
            self._seal(loose[first : first + chaining.LONGEST_CHAIN])
        self._session.conversations.save(conversation)

    def _seal(self, numbers: Sequence[int]) -> None:
        session = self._session
        lines = [session.line(logged) for logged in session.log.numbered(numbers).values()]
        chain, digest = chaining.draft(session, lines)
        session.notes.append(chaining.notes_of(chain, digest))
        chaining.keep(session, chain)
        chaining.ask_llm(session, chain, lines)

    def _warm(self) -> None:
        """Let each chain count the retrievals of both stores."""
        uses: defaultdict[int, list[Retrieval]] = defaultdict(list)
        for use in self._session.retrievals.all():
            uses[use.message].append(use)
        for chain in self._session.chains.since(0):
            events = {use.event: use.at for n in chain.members for use in uses.get(n, ())}
            if len(events) >= chain.strength:
                used = max(chain.used, *events.values())
                chaining.keep(self._session, chain._replace(strength=1 + len(events), used=used))

    def _take_windows(self) -> None:
        """Of two windows that were set, the one that starts later in the log is the newer."""
        session = self._session
        for name, (head, after) in self._saved.windows.items():
            start = 0 if after is None else self._numbers[after] + 1
            old = session.conversations.window_base(name)
            wins_ties = bool(head) and (name in self._growing or not (old.start or old.head))
            if start > old.start or (start == old.start and wins_ties):
                kept = without_turns(head, forgotten_among(session, head) if self._gone else ())
                session.conversations.set_window_base(name, WindowBase(start, kept))


def _joined(old: ClosedChain, line: ChainLine, *, is_better: bool) -> ClosedChain:
    return old._replace(
        importance=max(old.importance, line.importance),
        strength=max(old.strength, line.strength),
        promoted=old.promoted or line.promoted,
        used=max(old.used, line.used),
        summary=line.summary if is_better else old.summary,
    )
