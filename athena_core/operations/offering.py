"""Gathers what one memory offers for a request, from each of its tiers."""

from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import islice
from typing import Any

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.knowledge.runs import Run
from athena_core.knowledge.standing import overridden
from athena_core.knowledge.succession import without_rivals
from athena_core.notes import Directive
from athena_core.operations.actions import Actions
from athena_core.operations.asker import Asker
from athena_core.operations.coverage import Coverage
from athena_core.operations.offered_facts import OfferedFacts
from athena_core.operations.offered_topics import OfferedTopics
from athena_core.operations.quoting import Quoter
from athena_core.recall import entries
from athena_core.recall.audience import Audience
from athena_core.recall.intents import Form, Intent
from athena_core.recall.layout import ContextPart, Entry
from athena_core.recall.packing import Offerings
from athena_core.recall.question import Question
from athena_core.recall.ranking import Offer, Ranking
from athena_core.storage.owners import PROJECT, SHARED
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.speakers import name_label
from athena_core.text.terms import terms

RETRIEVED = 3  # The best matches, whose chains a recall warms.
_LEADING = 3  # The best matches, which go before the profile.
_UNDER_WAY = 3  # Messages, after which a conversation is past its greetings.
_ROOMY = 400  # Tokens. In a smaller budget, a sure request for advice gets the profile first.
_STRONG = 0.8  # The score from which a passage that did not match itself goes with advice.
_SURELY_ADVICE = 0.8
_NEAR_THE_BEST = 0.4  # The score from which a person's words go before the profile, unmatched.
_IN_PROJECT = "in this project"
_LEAST_LINE = 5  # Tokens.


class Offering:
    """One memory's part in one recall."""

    def __init__(
        self,
        engine: Engine,
        session: UserSession,
        question: Question,
        audience: Audience,
        intent: Intent,
        ranking: Ranking,
        budget: int,
    ) -> None:
        self._intent, self._ranking = intent, ranking
        self._quoter = Quoter(session, question, audience, ranking)
        self._actions = Actions(session, question, self._quoter)
        self._coverage = Coverage(session, question, self._quoter, self._actions, budget)
        self._facts = OfferedFacts(engine, session, audience, self._quoter)
        self._topics = OfferedTopics(session, audience, self._quoter, engine.settings.fade_below)
        self._log, self._has_profile = session.tables.log, engine.settings.profile
        self._knowledge, self._now = session.indexes.knowledge, session.now.timestamp()
        self._question, self._audience, self._budget = question, audience, budget
        self._instructions = self._knowledge.instructions.at(self._now)
        owner = session.tables.owner
        self._origin = owner.name if owner.scope == SHARED else None
        self._is_project = owner.scope.startswith(PROJECT)
        self.used: dict[str, int] = {}
        """The id and number of each message that matched or has a needed fact, best first."""

    def gather(self, asker: Asker, nearer: "Nearer", *, share: int, is_opening: bool) -> Offerings:
        """Return the offerings. What loses a conflict with `nearer` is left out."""
        audience, intent, coverage = self._audience, self._intent, self._coverage
        ranking = self._ranking
        offers = ranking.offers(self._budget)
        best = sorted((offer for offer in offers if offer.matched), key=lambda offer: -offer.score)
        ids = self._log.ids({offer.number for offer in best})
        matches = {ids[offer.number]: offer.number for offer in best if offer.number in ids}
        self.used = matches
        count, requests = self._requests(asker, nearer)
        repairs = self._actions.repairs(offers, intent.error, self._budget)
        if intent.is_outline and (outline := coverage.outline(ranking, intent.form)):
            offerings = Offerings(count, requests, repairs, passages=outline)
            offerings.opening = list(self._topics.matching(best[:RETRIEVED]))
            return _labelled(offerings, self._origin) if self._origin else offerings
        passages = coverage.matches(ranking, offers, intent.form, taken=int(0.8 * share))
        if rivals := () if self._origin else nearer.facts:
            passages = self._not_outranked(passages, rivals)
        is_advice = audience.chance("profile") >= _SURELY_ADVICE and not audience.names_a_speaker
        if intent.form is Form.MATCHES and is_advice and share:
            passages = _for_advice(passages, {offer.number for offer in best}, audience.terms)
        leading = [passages[offer] for offer in best[:_LEADING] if offer in passages]
        if intent.form is Form.MATCHES and audience.chance("profile", "nothing") >= 0.5:
            leading += coverage.preferences(passages)
        leading += _near_the_best(passages, best[:_LEADING])
        resumed: list[Entry] = []
        # Within a conversation, a follow-up is about what was just said there.
        if intent.resumes or (intent.follows_up and len(self._question.before) < _UNDER_WAY):
            resumed = [*coverage.last_matter(), *self._topics.unasked(asked=True)]
        is_greeting = audience.terms <= SMALL_TALK
        may_lead = self._budget >= _ROOMY or audience.chance("profile") < 0.9
        may_lead = may_lead and not audience.asks_what_is_known
        offerings = Offerings(
            request_count=count,
            requests=requests,
            repairs=repairs,
            resumed=resumed,
            topics=list(self._topics.matching(best[:RETRIEVED])),
            statements=list(passages.values()) if intent.form is not Form.MATCHES else [],
            leading=leading if may_lead else [],
            profile=self._facts.profile(offers, rivals, share, self._budget)
            if self._has_profile
            else [],
            linked=self._facts.linked(self._question.text, set(islice(matches, RETRIEVED))),
            passages=list(passages.values()),
            opening=list(self._topics.unasked(asked=False))
            if is_opening and self._has_profile and is_greeting
            else [],
        )
        if not rivals:  # A whole message could hold a fact that loses to those.
            offerings.passages += coverage.in_full(self._facts.likeliest)
        self.used = self._facts.used | matches
        if self._is_project:
            nearer.facts += self._knowledge.current("fact", self._now)
        return _labelled(offerings, self._origin) if self._origin else offerings

    def _not_outranked(
        self, passages: dict[Offer, Entry], rivals: Sequence[Run]
    ) -> dict[Offer, Entry]:
        stated = {
            offer: [run for id in entry.item.sources for run in self._knowledge.runs_in(id)]
            for offer, entry in passages.items()
        }
        kept = set(without_rivals((run for runs in stated.values() for run in runs), rivals))
        return {offer: passages[offer] for offer, runs in stated.items() if kept.issuperset(runs)}

    def _requests(self, asker: Asker, nearer: "Nearer") -> tuple[int, list[Entry]]:
        count, wanted = self._instructions.by_need(
            asker.agent, asker.conversation, self._question.text
        )
        held = list(islice(wanted, self._budget // _LEAST_LINE + 1))
        if len(asker.readable) > 1:
            directives = self._instructions.directives_of(held)
            # A team's instruction is the operator's, which no user's words set aside.
            lost = set() if self._origin else overridden(directives, nearer.directives)
            held, count = [one for one in held if one.id not in lost], count - len(lost)
            nearer.directives += directives
        requests = list(map(entries.of_instruction, held))
        if self._is_project:  # So that the chat model can settle the conflicts that Athena misses.
            requests = [entry._replace(label=entry.label or _IN_PROJECT) for entry in requests]
        return count, requests


class Nearer:
    """What the memories that were read first, such as a project's, have already settled."""

    def __init__(self) -> None:
        self.directives: list[Directive] = []
        self.facts: list[Run] = []


def _near_the_best(passages: dict[Offer, Entry], best: Sequence[Offer]) -> list[Entry]:
    near = (offer for offer in passages if offer.score >= _NEAR_THE_BEST and offer not in best)
    ranked = (passages[offer] for offer in sorted(near, key=lambda offer: -offer.score))
    return [entry for entry in ranked if entry.label != "assistant"]


def _for_advice(
    passages: dict[Offer, Entry], matched: set[int], asked: Set[str]
) -> dict[Offer, Entry]:
    """Keep what matches and its replies: advice needs nothing merely to fill the budget."""
    asked -= SMALL_TALK

    def is_wanted(offer: Offer, entry: Entry) -> bool:
        is_close = offer.number in matched or offer.score >= _STRONG
        if entry.label == "assistant":  # Without its request, a reply must name the subject.
            is_named = is_close and not asked.isdisjoint(terms(entry.item.text))
            is_close = is_named or offer.number - 1 in matched
        return is_close and not entry.remark.startswith(entries.NO_LONGER)

    return {offer: entry for offer, entry in passages.items() if is_wanted(offer, entry)}


def _labelled(offerings: Offerings, origin: str) -> Offerings:
    """Return a shared memory's offerings, each marked as its own."""

    def label(entry: Entry) -> Entry:
        shared = f"shared by {name_label(origin).removeprefix('someone ')}"
        whose = shared if entry.label in ("", "fact") else f"{shared}, {entry.label}"
        part = (
            ContextPart.TALK if entry.part is ContextPart.PROFILE else entry.part
        )  # They are not the user's words.
        return entry._replace(
            item=replace(entry.item, origin=origin),
            label=whose,
            part=part,
            companions=tuple(map(label, entry.companions)),
        )

    def labelled(things: list[Any]) -> list[Any]:
        return [labelled(thing) if isinstance(thing, list) else label(thing) for thing in things]

    lists = {name: value for name, value in vars(offerings).items() if isinstance(value, list)}
    vars(offerings).update({name: labelled(value) for name, value in lists.items()})
    return offerings
