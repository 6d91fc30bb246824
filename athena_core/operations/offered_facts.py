"""What the long-term tier offers for a request: the profile, and what the graph links to."""

from collections.abc import Sequence
from itertools import islice

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.knowledge.runs import LIKELY, PLAUSIBLE, Run
from athena_core.knowledge.succession import without_rivals
from athena_core.operations.quoting import Quoter
from athena_core.recall import entries
from athena_core.recall.audience import Audience
from athena_core.recall.discretion import visible_changes
from athena_core.recall.packing import Group
from athena_core.recall.ranking import Offer
from athena_core.recall.selection import Choice, choose_profile
from athena_core.records import Relation

_USED = 0.25  # From this chance that a fact was needed, its chain is warmed.
_MOST_USED, _NEARLY = 2, 0.75  # Facts, and their chance as a share of the best.
_MAY_BE_USED = 0.05  # Below this a fact only fills the share, and brings no private change along.
_LIKELIEST = 4  # Messages.
_FEW_FACTS = 8  # For a request that has no share for the profile.
_FEW_RELATIONS = 4
_TERSE = 4  # Terms.


class OfferedFacts:
    """Each method returns facts with their changes, most wanted first."""

    def __init__(
        self, engine: Engine, session: UserSession, audience: Audience, quoter: Quoter
    ) -> None:
        self._fade_below, self._replicas = engine.settings.fade_below, engine.replicas
        self._knowledge, self._closed = session.indexes.knowledge, session.indexes.chains
        self._owner, self._now = session.tables.owner, session.now.timestamp()
        self._audience, self._quoter, self._discretion = audience, quoter, quoter.discretion
        self.likeliest: list[int] = []
        """The numbers of the messages whose facts bear most on the request."""
        self.used: dict[str, int] = {}
        """The id and number of the messages whose facts were likeliest to be needed."""

    def profile(
        self, offers: Sequence[Offer], nearer: Sequence[Run], share: int, budget: int
    ) -> list[Group]:
        """Return the chosen part of the profile, less what loses to the `nearer` facts."""
        chosen = choose_profile(
            self._knowledge.fold,
            self._closed,
            self._audience,
            self._discretion,
            {offer.number: offer.score for offer in reversed(offers)},
            share=share,
            now=self._now,
            fade_below=self._fade_below,
        )
        choices: dict[Run, Choice] = {}
        room = 5 * budget  # Characters: more than the budget can hold.
        for choice in chosen:
            choices[choice.run] = choice
            room -= len(choice.run.text)
            if room < 0 or (not share and len(choices) == _FEW_FACTS):
                break
        runs = without_rivals(choices, nearer)
        if not self._audience.asks_what_is_known:
            self._note_the_likeliest([choices[run] for run in runs])
        groups = (
            self._with_changes(run, choices[run].why, is_needed=choices[run].chance >= _MAY_BE_USED)
            for run in runs
        )
        return list(filter(None, groups))

    def linked(self, question: str, matched: set[str]) -> list[Group]:
        """Return what the graph knows around the things that the question names."""
        named = self._knowledge.fold.graph.named_in(question)
        owner, limit = self._owner, 6 * _FEW_RELATIONS
        relations = self._replicas.around(owner, self._knowledge, named, limit) if named else []
        if len(relations) > _FEW_RELATIONS:
            relations = _following(relations, matched)
        stated = ((r.text, run) for r in relations for run in self._knowledge.runs_in(r.sources[0]))
        return [
            self._with_changes(run, "linked in the graph to a name in the question")
            for run in dict.fromkeys(run for text, run in stated if run.text == text)
            if self._discretion.allows(run)
        ]

    def _note_the_likeliest(self, choices: Sequence[Choice]) -> None:
        ranked = sorted(choices, key=lambda choice: -choice.chance)
        bearing = [c for c in ranked if c.chance >= _MAY_BE_USED and c.run.holds(self._now)]
        self.likeliest = list(dict.fromkeys(c.run.worded.number for c in bearing))[:_LIKELIEST]
        needed = (c for c in bearing if c.chance >= max(_USED, _NEARLY * bearing[0].chance))
        said = (choice.run.statements[-1] for choice in islice(needed, _MOST_USED))
        self.used = {one.source: one.number for one in said if one.number >= 0}

    def _with_changes(self, run: Run, why: str, *, is_needed: bool = True) -> Group:
        """Return a fact after all that may have changed it, or nothing if those are private."""
        changes = run.later(self._now)
        # "Dumped Bayfoam" ends a fact, and the clause beside it says what took its place.
        for new in [new for new, chance in changes.items() if chance >= LIKELY]:
            for one in self._said_with(new):
                changes.setdefault(one, 0)

        def may_show(new: Run) -> bool:
            return self._discretion.allows_change(run, new, changes[new] * is_needed)

        later = visible_changes(changes, may_show, LIKELY if is_needed else PLAUSIBLE)
        if later is None:
            return []
        group = dict.fromkeys(later, "it may change another fact") | {run: why}
        for one in self._same_breath(run):
            group.setdefault(one, "it was said with another fact")
        if (earlier := _leaned_on(run)) and self._discretion.allows(earlier):
            group.setdefault(earlier, "a later fact corrects it")
        return [
            entries.of_fact(one, reason, self._quoter.heat(one.statements[-1].number))
            for one, reason in group.items()
        ]

    def _same_breath(self, run: Run) -> list[Run]:
        """Return what a private fact misleads without, as "off the warfarin" does."""
        return [
            one
            for one in (self._said_with(run) if run.is_private else ())
            if one.clause.predicate == run.clause.predicate != "" and not one.amendments
            if self._discretion.allows_change(run, one, PLAUSIBLE)
        ]

    def _said_with(self, run: Run) -> list[Run]:
        beside = (one for one in self._knowledge.runs_in(run.sources[0]) if one is not run)
        return [one for one in beside if one.clause.kind == "fact" and one.holds(self._now)]


def _leaned_on(run: Run) -> Run | None:
    """Return the fact just before a terse correction, without which that makes no sense."""
    earlier, is_terse = run.amends, len(run.terms) <= _TERSE and not run.clause.subject
    return (
        earlier if is_terse and earlier and run.statements[0].follows in earlier.sources else None
    )


def _following(relations: list[Relation], matched: set[str]) -> list[Relation]:
    """Keep the relations that the best matches state, and those that lead on from them."""
    stated = [relation for relation in relations if not matched.isdisjoint(relation.sources)]
    ends = {relation.object for relation in stated}
    return stated + [r for r in relations if r.subject in ends and r not in stated]
