"""The standing instructions that hold, folded from what the user has asked over time."""

import math
from bisect import bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from operator import attrgetter

from athena_core.ids import stable_id
from athena_core.notes import EVERY, UNNAMED, Directive
from athena_core.records import Instruction
from athena_core.text.terms import terms

Audience = tuple[str | None, str | None]
"""An agent and a conversation; None stands for any that has no directive of its own."""
VIEWS_KEPT = 16
_NAMED = 0.3  # The share of a withdrawal's terms that the instruction which it ends must have.


class Instructions:
    """One user's instructions.

    Each agent and conversation folds only the directives that reach it. So "use Fahrenheit in this
    chat" hides "use Celsius" there and nowhere else.
    """

    def __init__(self) -> None:
        self._directives: list[Directive] = []
        self._given: dict[str, list[Directive]] = {}
        self._agents: set[str | None] = set()
        self._conversations: set[str | None] = set()
        self._folds: dict[Audience, _View] = {}
        self._expiries: list[float] = []
        self._now = -math.inf

    def at(self, now: float) -> "Instructions":
        """Move to a time. What has run out by then is as if never said, so the earlier returns."""
        if bisect_right(self._expiries, now) != bisect_right(self._expiries, self._now):
            self._folds.clear()
        self._now = now
        return self

    def add(self, directive: Directive) -> None:
        """Take in a directive, in any order of time."""
        insort(self._directives, directive, key=attrgetter("at"))
        self._agents.add(directive.agent)
        self._conversations.add(directive.conversation)
        if directive.text and directive.source:
            self._given.setdefault(directive.source, []).append(directive)
        if directive.until is not None:
            insort(self._expiries, directive.until)
        if self._directives[-1] is not directive or not self._lasts(directive):
            self._folds.clear()
        for fold in self._folds.values():
            fold.apply(directive)

    @property
    def latest(self) -> float:
        """The time of the latest directive."""
        return self._directives[-1].at if self._directives else 0.0

    def binding(self, agent: str | None, conversation: str) -> list[Instruction]:
        """Return what binds this agent in this conversation, oldest first."""
        return list(self._fold(agent, conversation).held.values())

    def by_need(
        self, agent: str | None, conversation: str, question: str
    ) -> tuple[int, Iterator[Instruction]]:
        """Count what binds, and give first what shares words with the question, then the newest."""
        fold = self._fold(agent, conversation)
        return len(fold.held), fold.by_need(question)

    def directives_of(self, instructions: Iterable[Instruction]) -> list[Directive]:
        """Return every directive that gave one of the instructions."""
        ids = {instruction.id for instruction in instructions}
        return [one for one in self._directives if one.text and instruction_id(one) in ids]

    def replaced_by(self, instruction: Instruction) -> list[str]:
        """Return the ids of the instructions that this one replaced."""
        replaced = self._fold(instruction.agent, instruction.conversation).replaced_by
        return [old for old, new in replaced.items() if new == instruction.id]

    def standing(self) -> list[Instruction]:
        """Return what binds any agent in any conversation, oldest first."""
        views = dict.fromkeys((each.agent, each.conversation) for each in self._directives)
        held = {id_: each for view in views for id_, each in self._fold(*view).held.items()}
        return sorted(held.values(), key=attrgetter("at"))

    def retired(self, message_id: str) -> tuple[Instruction, ...] | None:
        """If an instruction of this message has ended, return those that stand in its place."""
        successors: dict[str, Instruction] | None = None
        for directive in self._given.get(message_id, ()):
            fold = self._fold(directive.agent, directive.conversation)
            if (own := instruction_id(directive)) not in fold.held:
                successors = successors or {}
                if heir := fold.heir(own):
                    successors[heir.id] = heir
        return None if successors is None else tuple(successors.values())

    def _fold(self, agent: str | None, conversation: str | None) -> "_View":
        view = (
            agent if agent in self._agents else None,
            conversation if conversation in self._conversations else None,
        )
        if view not in self._folds:
            if len(self._folds) == VIEWS_KEPT:
                del self._folds[next(iter(self._folds))]
            self._folds[view] = _View(view, filter(self._lasts, self._directives))
        return self._folds[view]

    def _lasts(self, directive: Directive) -> bool:
        return directive.until is None or self._now < directive.until


class _View:
    """What holds for one view, after directives applied in order of time."""

    def __init__(self, view: Audience, directives: Iterable[Directive]) -> None:
        self.held: dict[str, Instruction] = {}
        self._agent, self._conversation = view
        self._latest: dict[str, Directive] = {}
        self.replaced_by: dict[str, str] = {}
        self._with_term: defaultdict[str, set[str]] = defaultdict(set)
        self._with_word: defaultdict[str, set[str]] = defaultdict(set)
        for directive in directives:
            self.apply(directive)

    def apply(self, new: Directive) -> None:
        if new.agent not in (None, self._agent) or new.conversation not in (
            None,
            self._conversation,
        ):
            return
        if new.text:
            self._pin(new)
        else:
            for ended in self._withdrawn(new):
                self._end(ended)

    def by_need(self, question: str) -> Iterator[Instruction]:
        asked = set(terms(question)) if len(self.held) > 1 else set()
        shared = Counter(id_ for word in asked for id_ in self._with_word.get(word, ()))
        relevant = (self.held[id_] for id_ in shared)
        yield from sorted(relevant, key=lambda i: (shared[i.id], i.at, i.id), reverse=True)
        yield from (each for each in reversed(self.held.values()) if each.id not in shared)

    def heir(self, id_: str) -> Instruction | None:
        while id_ in self.replaced_by:
            id_ = self.replaced_by[id_]
        return self.held.get(id_)

    def _pin(self, new: Directive) -> None:
        id_ = instruction_id(new)
        rivals = self._mentioning(new.subject) | self._mentioning(new.rejects)
        if new.rejects == UNNAMED:
            rivals = rivals.union(*map(self._mentioning, new.subject.split()))
        for old in (rivals | self.held.keys() & {new.unpins}) - {id_}:
            latest = self._latest[old]
            if old == new.unpins or (_is_own(new, latest) and _replaces(new, latest)):
                self._end(old)
                self.replaced_by[old] = id_
        earlier = self._end(id_).sources if id_ in self.held else ()
        sources = (*earlier, new.source) if new.source and new.source not in earlier else earlier
        at = datetime.fromtimestamp(new.at, UTC)
        until = None if new.until is None else datetime.fromtimestamp(new.until, UTC)
        self.held[id_] = Instruction(
            id_, new.text, sources, at, new.agent, new.conversation, new.speaker or None, until
        )
        self._latest[id_] = new
        self.replaced_by.pop(id_, None)
        for term in _terms(new):
            self._with_term[term].add(id_)
        for word in terms(new.text):
            self._with_word[word].add(id_)

    def _withdrawn(self, new: Directive) -> list[str]:
        if new.unpins not in ("", EVERY):
            return [*self.held.keys() & {new.unpins}]
        own = [id_ for id_ in self.held if _is_own(new, self._latest[id_])]
        if new.unpins:
            return own
        if not new.subject:
            return [id_ for id_ in own[-1:] if new.negative in (None, self._latest[id_].negative)]
        named = set(new.subject.split())
        shares = {
            id_: len(named & _terms(old)) / len(named)
            for id_ in reversed(own)
            if new.negative in (None, (old := self._latest[id_]).negative)
            and (not old.compound or named >= _terms(old))
        }
        closest = max(shares, key=shares.__getitem__, default=None)
        wholly = [id_ for id_, share in shares.items() if share == 1]
        return wholly or ([closest] if closest and shares[closest] >= _NAMED else [])

    def _end(self, id_: str) -> Instruction:
        ended = self._latest.pop(id_)
        for term in _terms(ended):
            self._with_term[term].discard(id_)
        for word in terms(ended.text):
            self._with_word[word].discard(id_)
        return self.held.pop(id_)

    def _mentioning(self, matter: str) -> set[str]:
        holders = sorted((self._with_term[term] for term in matter.split()), key=len)
        return set.intersection(*holders) if holders else set()


def instruction_id(directive: Directive) -> str:
    """Return the id of the instruction that a directive gives. Repeats share one."""
    scope = [directive.agent or "", directive.conversation or ""]
    if directive.speaker or directive.until is not None:
        scope += [directive.speaker, str(directive.until)]
    return stable_id(
        "instruction", directive.subject, directive.value, str(directive.negative), *scope
    )


def _is_own(new: Directive, old: Directive) -> bool:
    """Tell whether `new` may end `old`: a named speaker ends no other speaker's instruction."""
    return not new.speaker or not old.speaker or new.speaker == old.speaker


def _terms(directive: Directive) -> set[str]:
    return {*directive.subject.split(), *directive.value.split()}


def _covers(new: Directive, old: Directive) -> bool:
    """Whether all that the old directive asks for falls under what the new one names."""
    return _terms(new) == _terms(old) if old.compound else _terms(new) <= _terms(old)


def _replaces(new: Directive, old: Directive) -> bool:
    if new.negative != old.negative:
        # A ban ends the narrower requests for the same thing; an exception leaves a ban standing.
        return _covers(new, old) if new.negative else _terms(new) == _terms(old)
    if new.subject == old.subject:
        # The same words in a narrower scope hide the wider instruction, and bans add up.
        return new.value == old.value or not new.negative
    if new.rejects == UNNAMED:  # "Book window seats instead" swaps one term of "book aisle seats".
        shared = _terms(new) & _terms(old)
        return len(_terms(new)) == len(_terms(old)) == len(shared) + 1 > 2
    rejected = set(new.rejects.split())
    return bool(rejected) and not old.negative and rejected <= _terms(old) <= rejected | _terms(new)


def overridden(wider: Iterable[Directive], nearer: Collection[Directive]) -> set[str]:
    """Return the ids of the user's own instructions that lose to those of a project."""
    return {instruction_id(old) for old in wider if any(_replaces(new, old) for new in nearer)}
