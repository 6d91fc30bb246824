"""Recalls what an agent did: a call with its outcome, or a failure with what ended it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

from athena_core.engine.session import UserSession
from athena_core.operations.quoting import Quoter
from athena_core.recall import entries
from athena_core.recall.failures import failures_like, has_failure_near, has_failures, is_quoted
from athena_core.recall.layout import Entry
from athena_core.recall.outputs import error_lines, is_log, key_lines
from athena_core.recall.passages import call_at
from athena_core.recall.question import Question
from athena_core.recall.ranking import Offer
from athena_core.recall.repairs import Action, Repair, actions_in, repairs_in
from athena_core.storage.log import Logged
from athena_core.text.terms import terms
from athena_core.text.tokens import count_tokens

_BEFORE, _AFTER = 30, 60  # Messages that are read around a match, for the repair that it is in.
_MOST_REPAIRS = 3
_MOST_MATCHES = 4
_CLOSE = 0.6  # The least score of an offer that brings its repair.
_SHORT_OUTPUT = 400  # Characters.
_PARALLEL = 30  # The most results that may lie between a call and its own.


class Actions:
    """One memory's tool calls, for one request. Each is told once."""

    def __init__(self, session: UserSession, question: Question, quoter: Quoter) -> None:
        self._log, self._index = session.tables.log, session.indexes.messages
        self._question, self._quoter = question, quoter
        self._wanted = frozenset(terms(question.text))
        self._told: set[tuple[int, str | None]] = set()
        self._is_log: dict[int, bool] = {}
        self._stretches: list[tuple[dict[int, Logged], list[Repair]]] = []

    def repairs(self, offers: Sequence[Offer], error: str, budget: int) -> list[Entry]:
        """Return the repairs of an `error` at hand or one in the question, then of the matches."""
        found: list[Entry] = []
        for repair, said, why in self._candidates(offers, error):
            if self._key(repair.failure) in self._told:
                continue
            text = repair.line()
            if count_tokens(text) > budget / 2:
                text = repair.line(with_attempts=False)
            label = "fix" if repair.success else "action"
            if entry := self._entry(repair.actions, said, label, text, 1.0, why):
                found.append(entry)
                self._told.update(map(self._key, repair.told))
                if len(found) == _MOST_REPAIRS:
                    break
        return found

    def covers(self, logged: Logged, offer: Offer) -> bool:
        """Tell whether a passage is told as an action. A document that a tool fetched is not."""
        message = logged.message
        if message.role != "tool":
            return call_at(message, offer.start) is not None
        if logged.number not in self._is_log:
            self._is_log[logged.number] = is_log(message.safe_text)
        passage = message.safe_text[offer.start : offer.end]
        return (
            self._is_log[logged.number]
            or len(message.safe_text) <= _SHORT_OUTPUT
            or any(line in passage for line in error_lines(message))
        )

    def line(self, logged: Logged, offer: Offer) -> Entry | None:
        """Return the call that a passage is part of, or is the result of, with its outcome."""
        message = logged.message
        earlier = islice(self._log.backwards(message.conversation, logged.number), _PARALLEL)
        before = list(_through_request(earlier))[::-1]
        if message.role == "tool":
            made = [a for a in actions_in([*before, logged]) if a.result is logged]
        else:
            later = islice(self._log.onwards(message.conversation, logged.number + 1), _PARALLEL)
            results = takewhile(lambda one: one.message.role == "tool", later)
            made = actions_in([logged, *results])[call_at(message, offer.start) :]
        if (key := self._key(made[0]) if made else (logged.number, None)) in self._told:
            return None
        self._told.add(key)
        if not made:  # Its call was not stored.
            whole = offer._replace(start=0, end=len(message.safe_text))
            return self._quoter.passage(
                logged, whole, lambda _: key_lines(message, self._wanted, _SHORT_OUTPUT)
            )
        text = made[0].line(self._wanted, outcome=_SHORT_OUTPUT)
        return self._entry(made[:1], before, "action", text, offer.score, offer.why)

    def _candidates(
        self, offers: Sequence[Offer], error: str
    ) -> Iterator[tuple[Repair, list[Logged], str]]:
        if not has_failures(self._index):
            return
        for text in filter(None, (error, self._question.text)):
            said = frozenset(terms(text))
            numbers = failures_like(self._index, said, self._question.seen_numbers)
            for result in self._in_order(numbers):
                if is_quoted(error_lines(result.message), said):
                    yield from self._around(result, "the same error came up before")
        best = sorted(offers, key=lambda offer: -offer.score)[:_MOST_MATCHES]
        close = [o.number for o in best if o.score >= _CLOSE and (o.matched or o.score == 1)]
        for match in self._in_order([n for n in close if has_failure_near(self._index, n)]):
            yield from self._around(match, "its task matches the question")

    def _in_order(self, numbers: Sequence[int]) -> list[Logged]:
        logged = self._log.numbered(numbers) if numbers else {}
        return [logged[number] for number in numbers if number in logged]

    def _around(self, match: Logged, why: str) -> Iterator[tuple[Repair, list[Logged], str]]:
        """Yield the repairs that a message is part of or, failing that, those of its turn."""
        number, conversation = match.number, match.message.conversation
        read = next((one for one in self._stretches if number in one[0]), None)
        if not read:
            earlier = list(islice(self._log.backwards(conversation, number), _BEFORE))
            stretch = [*earlier[::-1], *islice(self._log.onwards(conversation, number), _AFTER)]
            read = {one.number: one for one in stretch}, repairs_in(actions_in(stretch))
            self._stretches.append(read)
        messages, repairs = read
        requests = [n for n, one in messages.items() if one.message.role == "user"]
        start = max((n for n in requests if n <= number), default=-1)
        end = min((n for n in requests if n > number), default=max(messages, default=0))
        within = [
            repair
            for repair in repairs
            if repair.failure.asked.number <= number <= repair.actions[-1].messages[-1].number
        ]
        of_turn = [r for r in repairs if start < r.failure.asked.number < end]
        for repair in sorted(within or of_turn, key=lambda repair: not repair.success):
            last = repair.actions[-1].asked.number
            yield repair, [messages[n] for n in requests if n < last], why

    def _entry(
        self,
        actions: Sequence[Action],
        before: Iterable[Logged],
        label: str,
        text: str,
        score: float,
        why: str,
    ) -> Entry | None:
        """Return the entry, unless any of its messages may not be shown."""
        messages = {one.number: one for action in actions for one in action.messages}
        requests = [one.number for one in before if one.message.role == "user"]
        if any(map(self._quoter.is_left_out, messages.values())):
            return None
        if self._quoter.repeats_a_private_matter(text, requests):
            return None
        first, ids = actions[0].asked, [one.message.id for one in messages.values()]
        heat = self._quoter.heat(first.number)
        return entries.of_action(first, ids, label, text, score, why, heat)

    @staticmethod
    def _key(action: Action) -> tuple[int, str | None]:
        return action.asked.number, action.call.id


def _through_request(backwards: Iterable[Logged]) -> Iterator[Logged]:
    for one in backwards:
        yield one
        if one.message.role == "user":
            return
