"""Folds statements, in time order, into runs, and links each to those that it changes."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from athena_core.knowledge.runs import LIKELY, MAY_BE_SECRET, MAYBE, PLAUSIBLE, Run
from athena_core.knowledge.succession import (
    COMPLETES,
    SAME_TASK,
    chance_of_change,
    is_one_valued,
    pair_features,
    shares_its_matter,
    surely_ends,
    takes_the_role,
)
from athena_core.models.vectors import READER_DIMENSIONS, Vectors
from athena_core.notes import Statement
from athena_core.text.lexicon import ROLE_WORDS, SMALL_TALK, TELLING
from athena_core.text.people import only_relative
from athena_core.text.terms import terms

SAME_TOPIC = 0.85  # The cosine from which two statements of one value say the same.
_RECENT = 1024  # Older runs are found by their words and predicate, not by their vectors.
_NEAREST, _BY_TERM, _MOST_AMENDED = 5, 2, 2
_SHORT, _HINTS_AT_CHANGE = 6, 0.2  # Terms, and a probability.
_FEW_RUNS, _PLAIN_CHANGE = 40, 0.8
_TASTES = ("likes", "dislikes", "hobby")
_BY_A_TERM, _BY_ITS_VALUE = 0.5, 0.25  # Cosines from which what shares those is on one matter.
_SURE_SECRET = 0.8
_TERSE = 7  # Terms.
_MEANT = 0.6  # The chance that an unsure statement which looks like a change is a fact.
_RARE = 2  # Runs.
_WORTH_COMPARING = 0.6  # A cosine, for a statement that announces no change.


class _Shelf:
    """The facts, or the to-dos, that a later statement may change."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.by_key: defaultdict[object, list[Run]] = defaultdict(list)
        self._topics = np.zeros((4, READER_DIMENSIONS), np.float32)  # A ring of the recent runs'.

    def add(self, run: Run) -> None:
        if len(self._topics) == len(self.runs) < _RECENT:
            self._topics = np.concatenate([self._topics, self._topics])
        self._topics[len(self.runs) % _RECENT] = run.topic
        self.runs.append(run)
        for key in (*run.terms, *_keys(run)):
            self.by_key[key].append(run)

    def nearest(self, topic: Vectors) -> list[Run]:
        cosines, last = self._topics[: len(self.runs)] @ topic, len(self.runs) - 1
        slots = cosines.argsort()[: -_NEAREST - 1 : -1].tolist()
        return [self.runs[last - (last - slot) % _RECENT] for slot in slots if cosines[slot] > 0]


class Timeline:
    """One user's runs. Taking a statement costs the same however many there are."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.by_source: dict[str, list[Run]] = {}
        self.corrections: dict[str, list[Run]] = {}
        """What may correct a message, by its id, whether or not anything was learned from it."""
        facts = _Shelf()
        self._shelves = {"fact": facts, "unsure": facts, "todo": _Shelf()}

    def add(self, statement: Statement, subject: str, *, is_new: bool = False) -> Run:
        """Take the next statement, and return the run that it joins or, if `is_new`, starts."""
        run, kind = Run([statement], subject, len(self.runs)), statement.clause.kind
        if statement.clause.lacks_its_person and not only_relative(statement.clause.question):
            run.antecedent = self._antecedent(statement)
        if not is_new and (repeated := self._repeated(run)):
            repeated.repeat(statement)
            run = repeated
        else:
            self.runs.append(run)
            self._share_secrecy(run)
            if kind in ("fact", "done", "unsure"):
                self._amend_facts(run)
                self._complete_todo(run)
            if statement.follows and (kind == "correction" or run.clause.change >= 0.5):
                self._correct(statement.follows, run)
            if kind in self._shelves:
                self._shelves[kind].add(run)
        if run not in self.by_source.setdefault(statement.source, []):
            self.by_source[statement.source].append(run)
        return run

    def candidates(self, new: Run, kind: str) -> Iterator[tuple[Run, dict[str, float]]]:
        """Yield the earlier runs of a kind that `new` might change, each with the evidence."""
        shelf, topic, said = self._shelves[kind], new.topic, new.statements[0]
        found = dict.fromkeys(shelf.nearest(topic))
        is_news = new.clause.kind == "done" or new.announced > 0.03
        is_news = is_news or new.is_negated
        is_close = any(old.topic @ topic >= _WORTH_COMPARING for old in found)
        if not (is_news or is_close or is_one_valued(new)):
            return
        for key in (
            *sorted(new.terms | ROLE_WORDS.get(new.clause.predicate, set())),
            _keys(new)[0],
        ):
            found |= dict.fromkeys(shelf.by_key.get(key, [])[-_BY_TERM:])
        found |= dict.fromkeys(
            r for r in self.by_source.get(said.follows, ()) if r.clause.kind == kind
        )
        cosines = {
            old: float(old.topic @ topic)
            for old in found
            if old is not new and old.statements[-1].source != said.source and _may_change(old, new)
        }
        rare = {term for term in new.terms - SMALL_TALK if len(shelf.by_key.get(term, ())) <= _RARE}
        for old, cosine in cosines.items():
            yield old, pair_features(old, new, cosine, max(cosines.values()), rare)

    def _antecedent(self, statement: Statement) -> str:
        earlier = self.by_source.get(statement.source) or self.by_source.get(statement.follows, [])
        return next(filter(None, (r.antecedent or r.clause.person for r in reversed(earlier))), "")

    def _share_secrecy(self, new: Run) -> None:
        """Keep "im 3 months behind" as secret as the debt that it was said with, or is about."""
        new.secrecy = new.clause.secrecy
        said, by_term = new.statements[0], self._shelves["fact"].by_key
        near = [*self.by_source.get(said.follows, ()), *self.by_source.get(said.source, ())]
        named = (
            old
            for term in new.terms - SMALL_TALK
            for old in by_term.get(term, [])[-_BY_TERM:]
            if new.is_private and len(term) >= TELLING
            if old.topic @ new.topic >= (_BY_ITS_VALUE if term in old.value_terms else _BY_A_TERM)
        )
        for old in named:
            _inherit(new, old)
        for old in near[-_NEAREST:]:
            if _may_give_away(old) and _may_give_away(new):
                _inherit(old, new)
                _inherit(new, old)
            elif said.source in old.sources and max(old.secrecy, new.secrecy) >= _SURE_SECRET:
                for run in (old, new):  # The reader took one for harmless.
                    run.secrecy = max(run.secrecy, MAY_BE_SECRET)

    def _repeated(self, new: Run) -> Run | None:
        shelf = self._shelves.get(new.clause.kind)
        for old in shelf.by_key.get(_keys(new)[1], [])[-4:] if shelf and new.terms else ():
            if new.worded.remembered and old.worded.remembered and old.text != new.text:
                continue  # Neither wording that a caller gave may be lost.
            is_alike = old.terms <= new.terms or new.terms <= old.terms
            is_same = is_alike or old.topic @ new.topic >= SAME_TOPIC
            # What was said again after a change stands after that change.
            is_changed = old.successor or any(run.announced >= 0.5 for run in old.amendments)
            # "They took me off warfarin" has every term of "I'm on warfarin".
            is_changed = is_changed or new.clause.change >= _HINTS_AT_CHANGE > old.clause.change
            if is_same and not is_changed and old.clause.question == new.clause.question:
                return old
        return None

    def _amend_facts(self, new: Run) -> None:
        scored = [
            (chance_of_change("fact", evidence) * _trust(old, new), old)
            for old, evidence in self.candidates(new, "fact")
        ]
        scored.sort(key=lambda pair: (pair[0], pair[1].position), reverse=True)
        # Among many statements, some look like a change of any new one by chance alone.
        bar = MAYBE * max(1, len(self.runs) / _FEW_RUNS)
        bar = min(bar, MAYBE if new.clause.change >= _PLAIN_CHANGE else LIKELY)
        for rank, (chance, old) in enumerate(scored):
            known = chance if old.clause.vector and new.clause.vector else None
            is_rival = is_one_valued(new) and _keys(old)[0] == _keys(new)[0]
            is_rival = is_rival and (known is None or new.clause.change >= 0.3)
            is_fact = new.clause.kind == old.clause.kind == "fact"
            if (
                is_fact
                and not old.successor
                and surely_ends(old, new, known, is_likeliest=not rank)
            ):
                end_run(old, new)
            elif is_rival or takes_the_role(old, new):
                _amend(old, new, max(chance, LIKELY))
            elif chance >= bar and rank < _MOST_AMENDED:
                _amend(old, new, chance)

    def _complete_todo(self, new: Run) -> None:
        if new.clause.kind != "done":
            return
        scored = [
            (
                chance_of_change("todo", evidence)
                if new.clause.vector and old.clause.vector
                else evidence["share of terms"] - 0.2,
                old.position,
                old,
            )
            for old, evidence in self.candidates(new, "todo")
            if not old.successor and not evidence["other numbers"]
            if shares_its_matter(old, new)
            or (evidence["cosine"] >= SAME_TASK and not evidence["shares a term"])
            or evidence["follows at once"]
        ]
        if scored and max(scored)[0] >= COMPLETES:
            done = max(scored)[2]
            for _, _, old in scored:  # The same task may have been mentioned in other words.
                if old is done or (len(old.terms & done.terms) > 1 and shares_its_matter(old, new)):
                    end_run(old, new)

    def _correct(self, source: str, new: Run) -> None:
        """Link a correction to the message before it, unless it is known to be about another."""
        earlier = self.by_source.get(source, [])
        if new.clause.kind == "correction" or not (new.amends or earlier):
            self.corrections.setdefault(source, []).append(new)
            for old in earlier[-1:]:
                old.amendments[new], new.amends = 1, old


def end_run(old: Run, new: Run) -> None:
    """Make one run the successor of another."""
    old.successor = new
    _amend(old, new, 1)


def _amend(old: Run, new: Run, chance: float) -> None:
    old.amendments[new], new.amends = chance, new.amends or old
    if chance >= PLAUSIBLE and new.is_private:  # News of a secret is as secret.
        new.secrecy = max(new.secrecy, old.clause.secrecy)


def _keys(run: Run) -> tuple[object, object]:
    """Return what a run shares with its rivals, and with its repeats."""
    clause, speaker = run.clause, run.statements[0].speaker
    slot = (speaker, run.subject, clause.predicate)
    return slot, (
        *slot,
        clause.kind,
        run.value_terms.difference(terms(clause.predicate)) or run.terms,
        clause.end >= 0.5,
        run.is_negated,
    )


def _inherit(heir: Run, secret: Run) -> None:
    """Pass on a statement's own secrecy. A long one elsewhere says enough to be judged alone."""
    is_beside = heir.statements[0].source == secret.statements[0].source
    if is_beside or len(heir.terms) <= _TERSE or heir.clause.secrecy >= MAY_BE_SECRET:
        heir.secrecy = max(heir.secrecy, secret.clause.secrecy)


def _may_give_away(run: Run) -> bool:
    if run.clause.predicate == "allergic to":  # It tells no secret, and must not be kept like one.
        return False
    return run.is_private_by_itself or run.clause.kind == "unsure"


def _trust(old: Run, new: Run) -> float:
    """Return how far likeness is evidence. One user's long statements are alike in any case."""
    doubts = sum(run.clause.kind == "unsure" for run in (old, new))
    if new.announced >= _HINTS_AT_CHANGE:
        return _MEANT**doubts
    is_another_taste = old.clause.predicate == new.clause.predicate in _TASTES
    is_short = max(len(old.terms), len(new.terms)) <= _SHORT and not is_another_taste
    return is_short and not doubts


def _may_change(old: Run, new: Run) -> bool:
    """Nobody changes what another speaker said of themselves."""
    is_same_speaker = old.statements[0].speaker == new.statements[0].speaker
    return is_same_speaker or old.subject == new.subject
