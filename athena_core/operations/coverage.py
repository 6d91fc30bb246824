"""Chooses which messages a context quotes, and how much of each: whole, or as an excerpt."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from athena_core.engine.session import UserSession
from athena_core.operations.actions import Actions
from athena_core.operations.quoting import Quoter
from athena_core.operations.withholding import replies_to
from athena_core.recall.allotment import allot
from athena_core.recall.entries import NO_LONGER
from athena_core.recall.excerpts import gist, key_sentences, preference_in, without_requests
from athena_core.recall.intents import Form
from athena_core.recall.layout import Entry
from athena_core.recall.outline import (
    Step,
    between_people,
    favour_news,
    from_people,
    rare_terms,
    spread,
    steps_in_period,
    steps_on_subject,
    with_trait,
)
from athena_core.recall.question import Question
from athena_core.recall.ranking import FRAMING_TOKENS, Offer, Ranking
from athena_core.storage.log import Logged
from athena_core.text.dates import periods
from athena_core.text.spans import WHOLE
from athena_core.text.terms import terms
from athena_core.text.tokens import count_tokens

# Shares of the budget.
MATCHES_SHARE = 0.85  # What matches are fitted to. Requests and headings take about the rest.
MATCHES_SHARE_OF_METHOD = 0.15
GISTS_SHARE = 0.8  # A summary's best steps have the gist of their replies up to here.
METHOD_SHARES = (0.12, 0.09, 0.06, 0.05, 0.04, 0.04)  # For the replies to the best matches.

# Tokens.
SHORT = 60  # A passage up to this size loses at most a closing request.
STEP, GIST = 36, 30  # What a step and its reply get at least.
EXCERPT = 36
LONGEST_EXCERPT = 150

_WIDER = 8  # Budgets' worth of passages to make excerpts of.
_MOST_OF = 0.8  # The share of a budget that one passage may take.
# What the odds are multiplied by, where the user's statements of a value may be asked for.
_WITH_A_NUMBER, _OF_A_REPLY = 3, 0.3
_SPARE = 6  # Offers beyond those that seem to fit.
_PREFERENCES = 3
_LAST_EXCHANGES = 3
_LOOKED_BACK = 60  # Messages.


class Coverage:
    """Each method returns entries, most wanted first."""

    def __init__(
        self,
        session: UserSession,
        question: Question,
        quoter: Quoter,
        actions: Actions,
        budget: int,
    ) -> None:
        self._log, self._index = session.tables.log, session.indexes.messages
        self._question, self._quoter, self._budget = question, quoter, budget
        self._actions = actions
        self._wider: Sequence[Offer] = ()
        self._wanted = frozenset(terms(question.text))

    def matches(
        self, ranking: Ranking, offers: Sequence[Offer], form: Form, *, taken: int
    ) -> dict[Offer, Entry]:
        """Return the offers whole if all fit, or else the likeliest whole and more as excerpts.

        So a question about a value gets all of its statements, however long each message is.
        `taken` is how many tokens the profile is likely to take.
        """
        budget = self._budget
        if sum(offer.tokens + FRAMING_TOKENS for offer in offers) <= budget:
            logged = self._log.numbered({offer.number for offer in offers})
            stored = (offer for offer in offers if offer.number in logged)
            return {o: e for o in stored if (e := self._quote(logged[o.number], o))}
        found: dict[Offer, Entry] = {}
        room = budget
        self._wider = ranking.offers(_WIDER * budget)
        share = MATCHES_SHARE_OF_METHOD if form is Form.METHOD else MATCHES_SHARE
        for offer, entry in self._fitted(self._wider, form, share * (budget - taken)):
            found[offer] = entry
            if (room := room - _cost(entry)) <= 0:
                break
        return found

    def preferences(self, matches: Mapping[Offer, Entry]) -> list[Entry]:
        """Return the likes and dislikes that are closest to a request, if `matches` left some out.

        They bear on advice more than their words show, so the ranking often puts them low.
        """
        tastes = with_trait(self._index, [offer.number for offer in self._wider], "taste")
        offers = [offer for offer in self._wider if offer.number in tastes]
        offers = sorted(offers, key=lambda offer: -offer.score)[: 8 * _PREFERENCES]
        logged = self._log.numbered({offer.number for offer in offers}) if offers else {}
        found = (
            matches.get(offer, entry)
            for offer in offers
            if offer.number in logged
            and preference_in(logged[offer.number].message.safe_text[offer.start : offer.end])
            and (entry := self._quoter.passage(logged[offer.number], offer, preference_in))
        )
        return list(islice(found, _PREFERENCES))

    def in_full(self, numbers: Sequence[int]) -> list[Entry]:
        """Return those of some messages that are short. The reader may have clipped a fact."""
        logged = self._log.numbered(numbers) if numbers else {}
        said = (logged[n] for n in numbers if n in logged and logged[n].message.role == "user")
        offers = ((one, _all_of(one, 1, "a fact in it bears on the request")) for one in said)
        found = (self._quoter.passage(one, offer) for one, offer in offers if offer.tokens <= SHORT)
        return list(filter(None, found))

    def outline(self, ranking: Ranking, form: Form) -> list[Entry]:
        """Return the steps on the question's subject or in its period, over the whole span."""
        budget, index = self._budget, self._index
        named = periods(self._question.text, self._question.now)
        days = [(period.start.toordinal(), period.end.toordinal()) for period in named]
        most = budget // (STEP // 2) + 1
        if self._wanted - set(terms(" ".join(period.phrase for period in named))):
            offers = ranking.offers(_WIDER * budget, fill=True)
            steps = favour_news(index, steps_on_subject(index, offers, self._wanted))
        else:
            steps = steps_in_period(index, days, most)
        return self._told(list(islice(spread(steps), most)), budget, form is Form.SUMMARY)

    def last_matter(self) -> list[Entry]:
        """Return the last exchanges of the newest conversation, which a follow-up refers to."""
        recent = islice(self._log.backwards(None), _LOOKED_BACK)
        said = [
            one
            for one in recent
            if one.message.role == "user"
            and self._quoter.is_news(one)
            and one.message.safe_text != self._question.text
            and key_sentences(one.message.safe_text, self._wanted, STEP)
        ]
        last = [one for one in said if one.message.conversation == said[0].message.conversation]
        steps = [Step(one.number, 0, 0, "the last matter") for one in last[:_LAST_EXCHANGES]]
        return self._told(steps, self._budget // 2, with_replies=True)

    def _quote(
        self, logged: Logged, offer: Offer, shorten: Callable[[str], str] | None = None
    ) -> Entry | None:
        if self._actions.covers(logged, offer):
            return self._actions.line(logged, offer)
        return self._quoter.passage(logged, offer, shorten)

    def _fitted(
        self, offers: Sequence[Offer], form: Form, room: float
    ) -> Iterator[tuple[Offer, Entry]]:
        """Yield what is worth most in `room` tokens, and then excerpts of the next best."""
        numbers = [offer.number for offer in offers]
        people, kept = from_people(self._index, numbers), self._best_whole(offers)
        odds = {offer: offer.score**4 for offer in offers}
        if form is Form.STATEMENTS:
            factors = dict.fromkeys(people, 1.0)
            factors |= dict.fromkeys(with_trait(self._index, numbers, "number"), _WITH_A_NUMBER)
            odds = {o: chance * factors.get(o.number, _OF_A_REPLY) for o, chance in odds.items()}
        least = {
            offer: offer.tokens if offer in kept else min(offer.tokens, EXCERPT)
            for offer in offers
            if offer.number in people or offer.matched
        }
        best = max(offers, key=lambda offer: offer.score)
        first = [best] if best.tokens <= _MOST_OF * self._budget else []
        is_whole, rest = allot(odds, least, room, first)
        rest = rest[: max(_SPARE, self._budget // STEP - len(is_whole))]
        logged = self._log.numbered({offer.number for offer in (*is_whole, *rest)})
        trim = partial(without_requests, wanted=self._wanted)
        shorten = partial(key_sentences, wanted=self._wanted, tokens=EXCERPT)

        def quoted(some: Iterable[Offer]) -> Iterator[tuple[Offer, Entry]]:
            for offer in (offer for offer in some if offer.number in logged):
                is_cut = not (is_whole.get(offer) or offer in kept)
                how = None if not is_cut else trim if offer.tokens <= SHORT else shorten
                entry = self._quote(logged[offer.number], offer, how)
                if entry and (not is_cut or offer.number in people or self._is_wanted(entry)):
                    yield offer, entry

        yield from quoted(is_whole)
        if form is Form.METHOD:
            exchanges = dict(self._exchanges(offers, {offer.number for offer in is_whole}))
            yield from exchanges.items()
            told = {offer.number for offer in exchanges if offer.number in people}
            rest = [offer for offer in rest if offer.number not in told]
        yield from quoted(rest)

    def _exchanges(self, offers: Sequence[Offer], shown: set[int]) -> Iterator[tuple[Offer, Entry]]:
        """Yield the requests that match best with their replies, the best at greatest length."""
        steps = steps_on_subject(self._index, offers, self._wanted)
        steps = sorted(steps, key=lambda step: -step.score)[: len(METHOD_SHARES)]
        logged = self._log.numbered([step.number for step in steps])
        shorten = partial(key_sentences, wanted=self._wanted, tokens=EXCERPT)
        for step, share in zip(steps, METHOD_SHARES, strict=False):
            if one := logged.get(step.number):
                offer = _all_of(one, step.score / steps[0].score, step.why)
                if step.number not in shown and (
                    entry := self._quoter.passage(one, offer, shorten)
                ):
                    yield offer, entry
                yield from self._gist_of_reply(one, offer.score, share * self._budget)

    def _told(self, steps: Sequence[Step], budget: int, with_replies: bool) -> list[Entry]:
        """Return each step's key sentences, which are longer where the steps are few."""
        logged = self._log.numbered([step.number for step in steps])
        each = min(budget / max(len(steps), 1) / (1 + with_replies), LONGEST_EXCERPT)
        # What most steps say is their subject, and tells nothing of any one of them.
        telling = rare_terms(self._index, list(logged), self._wanted)
        shorten = partial(key_sentences, wanted=telling, tokens=max(STEP, each))
        told: list[Entry] = []
        texts: set[tuple[object, ...]] = set()
        used = 0
        for step in (step for step in steps if step.number in logged):
            one, score = logged[step.number], step.score / (steps[0].score or 1)
            offer = _all_of(one, min(score, 1), step.why)
            entry = self._quoter.passage(one, offer, shorten, doubts=False)
            if entry and one.message.name and self._best_whole([offer]):
                entry = self._quoter.passage(one, offer, doubts=False)
            if not entry or (text := (entry.day, entry.label, entry.item.text)) in texts:
                continue
            texts.add(text)
            new = [entry]
            # The reply to a statement that has changed since would only repeat what is outdated.
            if with_replies and NO_LONGER not in entry.remark and used < GISTS_SHARE * budget:
                replies = self._gist_of_reply(one, entry.item.score, max(GIST, each))
                new += (reply for _, reply in replies)
            told += new
            if (used := used + sum(map(_cost, new))) > budget:
                break
        return told

    def _gist_of_reply(
        self, request: Logged, score: float, tokens: float
    ) -> Iterator[tuple[Offer, Entry]]:
        """Yield the gist of the assistant's last word on a request, if it may be shown."""
        replies: Iterable[Logged] = islice(replies_to(self._log, request), _LOOKED_BACK)
        spoken = [r for r in replies if r.message.role == "assistant" and r.message.safe_text]
        for reply in spoken[-1:]:
            offer = _all_of(reply, score, "the gist of a reply")
            shorten = partial(gist, asked=request.message.safe_text, tokens=tokens)
            if entry := self._quoter.passage(reply, offer, shorten, request=[request.number]):
                yield offer, entry

    def _best_whole(self, offers: Sequence[Offer]) -> set[Offer]:
        """What people tell each other is not padded with requests, so little can be spared."""
        between = between_people(self._index, [offer.number for offer in offers])
        return {o for o in offers if o.tokens <= 2 * SHORT and o.number in between}

    def _is_wanted(self, entry: Entry) -> bool:
        return not self._wanted.isdisjoint(terms(entry.item.text))


def _all_of(logged: Logged, score: float, why: str) -> Offer:
    text = logged.message.safe_text
    tokens = count_tokens(text) if len(text) <= WHOLE else len(text) // 4  # Then it is shortened.
    return Offer(logged.number, 0, len(text), tokens, score, False, why, False)


def _cost(entry: Entry) -> int:
    return (entry.tokens or 0) + FRAMING_TOKENS
