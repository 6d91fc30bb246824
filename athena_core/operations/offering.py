"""Gathers what one memory offers for a request, from each of its tiers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from athena_core.engine.engine import Engine
from athena_core.engine.session import UserSession
from athena_core.knowledge.runs import LIKELY, Run
from athena_core.knowledge.standing import overridden
from athena_core.knowledge.succession import without_rivals
from athena_core.lifecycle.recurrence import CHATTER_BELOW
from athena_core.notes import Directive
from athena_core.operations.actions import Actions
from athena_core.operations.asker import Asker
from athena_core.operations.coverage import Coverage
from athena_core.operations.inspection import recurring_topic
from athena_core.operations.quoting import Quoter
from athena_core.recall import entries
from athena_core.recall.audience import Audience, visible_changes
from athena_core.recall.intents import Form, Intent
from athena_core.recall.layout import ContextPart, Entry
from athena_core.recall.packing import Group, Offerings
from athena_core.recall.question import Question
from athena_core.recall.ranking import Offer, Ranking
from athena_core.recall.selection import Choice, choose_profile
from athena_core.records import Relation
from athena_core.storage.chains import ClosedChain
from athena_core.storage.owners import PROJECT, SHARED
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.speakers import name_label
from athena_core.text.terms import terms

RETRIEVED = 3  # The best matches, whose chains a recall warms.
_USED = 0.25  # From this chance that a fact was needed, its chain is warmed too.
_MAY_BE_USED = 0.05  # Below this a fact only fills the share, and brings no private change along.
_HOTTEST = 4
_LEADING = 3  # The best matches, which go before the profile.
_UNDER_WAY = 3  # Messages, after which a conversation is past its greetings.
_FEW_RELATIONS = 4
_TERSE = 4  # A correction of so few terms makes no sense without what it corrects.
_ROOMY = 400  # Tokens. In a smaller budget, a sure request for advice gets the profile first.
_FEW_FACTS = 8  # For a request that has no share for the profile.
_STRONG = 0.8  # The score from which a passage that did not match itself goes with advice.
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
        budget: int,
    ) -> None:
        self._intent, self._quoter = intent, Quoter(session, question, audience)
        self._actions = Actions(session, question, self._quoter)
        self._coverage = Coverage(session, question, self._quoter, self._actions, budget)
        self._tables, self._settings, self._replicas = (
            session.tables,
            engine.settings,
            engine.replicas,
        )
        self._knowledge, self._closed = session.indexes.knowledge, session.indexes.chains
        self._question, self._audience, self._budget = question, audience, budget
        self._now, self._zone = session.now.timestamp(), session.now.tzinfo
        self._instructions = self._knowledge.instructions.at(self._now)
        owner = session.tables.owner
        self._origin = owner.name if owner.scope == SHARED else None
        self._is_project = owner.scope.startswith(PROJECT)
        self.used: dict[str, int] = {}
        """The id and number of each message that matched or has a needed fact, best first."""

    def gather(
        self,
        asker: Asker,
        ranking: Ranking,
        nearer: "Nearer",
        *,
        share: int,
        is_opening: bool,
    ) -> Offerings:
        """Return the offerings. What loses a conflict with `nearer` is left out."""
        audience, intent, coverage = self._audience, self._intent, self._coverage
        offers = ranking.offers(self._budget)
        best = sorted((offer for offer in offers if offer.matched), key=lambda offer: -offer.score)
        ids = self._tables.log.ids({offer.number for offer in best})
        matches = {ids[offer.number]: offer.number for offer in best if offer.number in ids}
        self.used = matches
        if audience.asks_about_the_past:
            # Lesser matches may share only a name, unless it is a speaker's.
            self._quoter.answers = set(
                islice(matches.values(), None if audience.names_a_speaker else 1)
            )
        count, requests = self._requests(asker, nearer)
        repairs = self._actions.repairs(offers, intent.error, self._budget)
        if intent.is_outline and (outline := coverage.outline(ranking, intent.form)):
            offerings = Offerings(count, requests, repairs, passages=outline)
            offerings.opening = list(self._matching_topics(best[:RETRIEVED]))
            return _labelled(offerings, self._origin) if self._origin else offerings
        passages = coverage.matches(ranking, offers, intent.form, taken=int(0.8 * share))
        if nearer.facts and not self._origin:
            passages = self._not_outranked(passages, nearer)
        if intent.form is Form.MATCHES and audience.chance("profile") >= 0.5 and share:
            passages = _for_advice(passages, {offer.number for offer in best})
        leading = [passages[offer] for offer in best[:_LEADING] if offer in passages]
        if intent.form is Form.MATCHES and audience.chance("profile", "nothing") >= 0.5:
            leading += coverage.preferences(passages)
        resumed: list[Entry] = []
        # Within a conversation, a follow-up is about what was just said there.
        if intent.resumes or (intent.follows_up and len(self._question.before) < _UNDER_WAY):
            resumed = [*coverage.last_matter(), *self._unasked_topics(asked=True)]
        is_greeting = audience.terms <= SMALL_TALK
        may_lead = self._budget >= _ROOMY or audience.chance("profile") < 0.9
        offerings = Offerings(
            request_count=count,
            requests=requests,
            repairs=repairs,
            resumed=resumed,
            topics=list(self._matching_topics(best[:RETRIEVED])),
            statements=list(passages.values()) if intent.form is not Form.MATCHES else [],
            leading=leading if may_lead else [],
            profile=self._profile(offers, nearer, share) if self._settings.profile else [],
            linked=self._from_graph(set(islice(matches, RETRIEVED))),
            passages=list(passages.values()),
            opening=list(self._unasked_topics(asked=False))
            if is_opening and self._settings.profile and is_greeting
            else [],
        )
        if self._is_project:
            nearer.facts += self._knowledge.current("fact", self._now)
        return _labelled(offerings, self._origin) if self._origin else offerings

    def _not_outranked(self, passages: dict[Offer, Entry], nearer: "Nearer") -> dict[Offer, Entry]:
        stated = {
            offer: [run for id in entry.item.sources for run in self._knowledge.runs_in(id)]
            for offer, entry in passages.items()
        }
        kept = set(without_rivals((run for runs in stated.values() for run in runs), nearer.facts))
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

    def _profile(self, offers: Sequence[Offer], nearer: "Nearer", share: int) -> list[Group]:
        chosen = choose_profile(
            self._knowledge.fold,
            self._closed,
            self._audience,
            {offer.number: offer.score for offer in reversed(offers)},
            share=share,
            now=self._now,
            fade_below=self._settings.fade_below,
        )
        choices: dict[Run, Choice] = {}
        room = 5 * self._budget  # Characters: more than the budget can hold.
        for choice in chosen:
            choices[choice.run] = choice
            room -= len(choice.run.text)
            if room < 0 or (not share and len(choices) == _FEW_FACTS):
                break
        runs = without_rivals(choices, () if self._origin else nearer.facts)
        if not self._audience.asks_what_is_known:
            needed = (run for run in runs if choices[run].chance >= _USED)
            likeliest = sorted(needed, key=lambda run: -choices[run].chance)[: RETRIEVED - 1]
            said = (run.statements[-1] for run in likeliest)
            self.used = {one.source: one.number for one in said if one.number >= 0} | self.used
        groups = (
            self._with_changes(run, choices[run].why, is_needed=choices[run].chance >= _MAY_BE_USED)
            for run in runs
        )
        return list(filter(None, groups))

    def _with_changes(self, run: Run, why: str, *, is_needed: bool = True) -> Group:
        """Return a fact after all that may have changed it, or nothing if those are private."""
        changes = run.later(self._now)
        # "Dumped Bayfoam" ends a fact, and the clause beside it says what took its place.
        for new, chance in list(changes.items()):
            beside = self._knowledge.runs_in(new.sources[0]) if chance >= LIKELY else []
            for one in beside:
                if one.clause.kind == "fact" and one.holds(self._now):
                    changes.setdefault(one, 0)

        def may_show(new: Run) -> bool:
            return self._audience.may_see_change(run, new, changes[new] * is_needed)

        later = visible_changes(changes, may_show)
        if later is None:
            return []
        earlier = (
            run.amends
            if run.amends and len(run.terms) <= _TERSE and not run.clause.subject
            else None
        )
        leans = (
            earlier
            and run.statements[0].follows in earlier.sources
            and self._audience.may_see(earlier)
        )
        group = [(new, "it may change another fact") for new in later] + [(run, why)]
        group += [(earlier, "a later fact corrects it")] if earlier and leans else []
        return [
            entries.of_fact(one, reason, self._quoter.heat(one.statements[-1].number))
            for one, reason in group
        ]

    def _from_graph(self, matched: set[str]) -> list[Group]:
        """Return what the graph knows around the things that the question names."""
        named = self._knowledge.fold.graph.named_in(self._question.text)
        owner, limit = self._tables.owner, 6 * _FEW_RELATIONS
        relations = self._replicas.around(owner, self._knowledge, named, limit) if named else []
        if len(relations) > _FEW_RELATIONS:
            relations = _following(relations, matched)
        stated = ((r.text, run) for r in relations for run in self._knowledge.runs_in(r.sources[0]))
        return [
            self._with_changes(run, "linked in the graph to a name in the question")
            for run in dict.fromkeys(run for text, run in stated if run.text == text)
            if self._audience.may_see(run)
        ]

    def _matching_topics(self, best: Sequence[Offer]) -> Iterator[Entry]:
        """Yield the open items of the chains that match, and how often their topic has come up."""
        chains = [chain for offer in best if (chain := self._closed.holding(offer.number))]
        series = self._closed.on_topic(chains[0].topic) if chains else []
        # Chains can be alike in form alone, so each must also share a word with the question.
        asked = self._audience.terms - SMALL_TALK
        series = [one for one in series[-50:] if len(asked.intersection(terms(one.summary))) > 1]
        if pattern := recurring_topic(self._tables.log, series):
            yield entries.of_pattern(pattern, series[-1], self._zone)
        for chain in {chain.id: chain for chain in chains}.values():
            yield from self._of_chain(chain, "its topic matches the question", summary=False)

    def _unasked_topics(self, *, asked: bool) -> Iterator[Entry]:
        """Yield the hottest topics and the newest. One that has faded comes only if `asked`."""
        closed = self._closed
        chains = {closed.newest.id: (closed.newest, "the newest topic")} if closed.newest else {}
        for chain in closed.hottest(_HOTTEST, self._now) if chains else ():
            chains.setdefault(chain.id, (chain, "one of the hottest topics"))
        wanted = [
            (chain, why)
            for chain, why in chains.values()
            if asked or closed.heat_of(chain, self._now) >= self._settings.fade_below
        ]
        for chain, why in wanted:
            yield from self._of_chain(chain, why, summary=False)
        todos = self._knowledge.current("todo", self._now)[::-1] if asked else []
        for todo in filter(self._audience.may_find, todos[:_HOTTEST]):
            yield entries.of_open_item(todo, "still open", None, self._zone)
        for chain, why in wanted:
            if chain.importance >= CHATTER_BELOW:
                yield from self._of_chain(chain, why, summary=True)

    def _of_chain(self, chain: ClosedChain, why: str, *, summary: bool) -> Iterator[Entry]:
        heat = self._closed.heat_of(chain, self._now)
        for todo in filter(
            self._audience.may_find, self._knowledge.open_items(chain.members, self._now)
        ):
            yield entries.of_open_item(todo, why, heat, self._zone)
        if summary and chain.summary and not any(map(self._quoter.hidden_in, chain.members)):
            ids = list(self._tables.log.ids(chain.members).values())
            if not any(self._quoter.remarks(id) or self._quoter.amendments(id) for id in ids):
                yield entries.of_summary(chain, ids, why, heat, self._zone)


class Nearer:
    """What the memories that were read first, such as a project's, have already settled."""

    def __init__(self) -> None:
        self.directives: list[Directive] = []
        self.facts: list[Run] = []


def _for_advice(passages: dict[Offer, Entry], matched: set[int]) -> dict[Offer, Entry]:
    """Keep what matches and its replies: advice needs nothing merely to fill the budget."""

    def is_wanted(offer: Offer, entry: Entry) -> bool:
        is_reply = offer.number - 1 in matched and entry.label == "assistant"
        is_close = offer.number in matched or is_reply or offer.score >= _STRONG
        return is_close and not entry.remark.startswith(entries.NO_LONGER)

    return {offer: entry for offer, entry in passages.items() if is_wanted(offer, entry)}


def _following(relations: list[Relation], matched: set[str]) -> list[Relation]:
    """Keep the relations that the best matches state, and those that lead on from them."""
    stated = [relation for relation in relations if not matched.isdisjoint(relation.sources)]
    ends = {relation.object for relation in stated}
    return stated + [r for r in relations if r.subject in ends and r not in stated]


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
