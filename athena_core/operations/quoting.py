"""Turns stored messages into entries. Whatever a context quotes goes through these guards."""

from collections.abc import Callable, Iterable
from itertools import filterfalse

from athena_core.engine.session import UserSession
from athena_core.knowledge.runs import LIKELY, Run
from athena_core.recall import entries
from athena_core.recall.audience import Audience
from athena_core.recall.discretion import ANSWERING_SCORE, Discretion, visible_changes
from athena_core.recall.excerpts import without_code
from athena_core.recall.layout import Entry
from athena_core.recall.question import Question
from athena_core.recall.ranking import Offer, Ranking
from athena_core.storage.log import Logged
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.terms import terms

_ONE_MATTER = 200  # Characters. What is left of so short a message would give its secret away.
_EXCHANGE = 2  # Messages.
_MAY_CHANGE = "it may change a message that is shown"


class Quoter:
    """Quotes one memory's messages for one request."""

    def __init__(
        self, session: UserSession, question: Question, audience: Audience, ranking: Ranking
    ) -> None:
        self._knowledge, self._closed = session.indexes.knowledge, session.indexes.chains
        self._index = session.indexes.messages
        self._question, self._audience, self._ranking = question, audience, ranking
        self._corrections = self._knowledge.fold.timeline.corrections
        self._now, self._zone = session.now.timestamp(), session.now.tzinfo
        self._instructions = self._knowledge.instructions.at(self._now)
        self._hidden: dict[int, list[Run]] = {}
        self.discretion = Discretion(audience, self._knowledge.fold.profile, ranking)

    def passage(
        self,
        logged: Logged,
        offer: Offer,
        shorten: Callable[[str], str] | None = None,
        *,
        request: Iterable[int] = (),
        doubts: bool = True,
    ) -> Entry | None:
        """Return a passage with its remarks, less private matters that the request cannot need.

        `shorten` makes an excerpt of its prose. `request` has the number of the message that it
        answers, if that is known. Without `doubts`, only its likely changes come with it.
        """
        message, text = logged.message, logged.message.safe_text
        if not self.is_news(logged):
            return None
        text = (without_code(text) if shorten else text)[offer.start : offer.end]
        near, requests = self._around(logged, request)
        is_guarded = any(map(self.hidden_in, (*near, *requests)))
        if is_guarded:
            if self.repeats_a_private_matter(message.safe_text, requests):
                return None
            for run in self.hidden_in(logged.number):
                text = text.replace(run.clause.text, "…")
        if shorten and not (text := shorten(text)):
            return None
        if is_guarded and self._hints_at_a_private_matter(logged, offer, text, near, requests):
            return None
        excerpt = text if shorten else None
        remarks = self.remarks(message.id, excerpt)
        if not remarks and offer.is_dated and offer.score == 1:
            remarks = [entries.days_meant(message, offer)]
        companions: tuple[Entry, ...] = ()
        if changes := self.amendments(message.id, excerpt):
            # A question about the past finds the less likely changes by their own words.
            least = LIKELY if self._audience.asks_about_the_past or not doubts else 0
            changes = {run: chance for run, chance in changes.items() if chance >= least}
            if (later := visible_changes(changes, self.discretion.allows)) is None:
                if not self._audience.asks_about_the_past:
                    return None
                later = list(filter(self.discretion.allows, changes))
                remarks.append(entries.PRIVATE_CHANGE)
            companions = tuple(entries.of_fact(run, _MAY_CHANGE, None) for run in later)
        entry = entries.of_passage(
            message, offer, text, self.heat(offer.number), "; ".join(remarks)
        )
        return entry._replace(companions=companions) if companions else entry

    def amendments(self, id: str, excerpt: str | None = None) -> dict[Run, float]:
        """Return the later statements that may change a message's, where that is not sure."""
        if not (runs := self._runs_in(id, excerpt)):
            return {}
        corrections = self._corrections.get(id, ())
        return {
            new: chance
            for run in runs
            if not run.successor
            for new, chance in run.later(self._now).items()
            if new not in runs and new not in corrections
        }

    def is_left_out(self, logged: Logged) -> bool:
        """Tell whether a message is withheld, or is one that the model sees anyway."""
        is_withheld = logged.message.id in self._knowledge.withheld
        return is_withheld or logged.number in self._question.seen_numbers

    def is_news(self, logged: Logged) -> bool:
        """Tell whether it is neither left out nor in the very words of one that the model sees."""
        is_seen = logged.message.safe_text in self._question.seen_texts
        return not is_seen and not self.is_left_out(logged)

    def repeats_a_private_matter(self, text: str, requests: Iterable[int]) -> bool:
        """Tell whether a reply's or a tool's text repeats what is hidden in some messages."""
        hidden = [run for number in requests for run in self.hidden_in(number)]
        said = set(terms(text[:6000])) if hidden else set()
        return any(not run.value_terms.isdisjoint(said) for run in hidden)

    def hidden_in(self, number: int) -> list[Run]:
        """Return a message's private statements that this request may not find."""
        if not self._knowledge.was_read(number):
            return []
        if number not in self._hidden:
            sources = {note.source for note in self._knowledge.learned_from([number])}
            runs = (run for source in sources for run in self._knowledge.runs_in(source))
            self._hidden[number] = list(filterfalse(self.discretion.allows, runs))
        return self._hidden[number]

    def remarks(self, id: str, excerpt: str | None = None) -> list[str]:
        """Return what has changed, ended or been retracted in a message, or in an excerpt of it."""
        runs = self._runs_in(id, excerpt)
        corrections, remarks = self._corrections.get(id, ()), []
        if runs or corrections:
            remarks = entries.what_changed(runs, corrections, self._now, self.discretion.allows)
        if (successors := self._instructions.retired(id)) is not None:
            remarks += entries.what_replaced(successors, self._zone)
        for override in self._knowledge.wrong.get(id, ()):
            if override.origin == "caller":
                remarks.append(f"retracted as wrong: {override.text}")
        return remarks

    def heat(self, number: int) -> float | None:
        """Return the heat of a message's chain, if that is closed."""
        chain = self._closed.holding(number) if number >= 0 else None
        return chain and self._closed.heat_of(chain, self._now)

    def _around(self, logged: Logged, request: Iterable[int]) -> tuple[list[int], list[int]]:
        """Return the numbers of a message and its neighbours, and of those that it answers."""
        if not self._knowledge.fold.timeline.runs:
            return [], []
        before, after = self._index.beside(logged.number, logged.message.conversation, _EXCHANGE)
        requests = [*before[-1:], *request] if logged.message.role != "user" else []
        return [*before, logged.number, *after], requests

    def _hints_at_a_private_matter(
        self, logged: Logged, offer: Offer, text: str, near: list[int], requests: list[int]
    ) -> bool:
        """What was said beside something hidden, or in reply to it, must be wanted for itself."""
        hidden = self.hidden_in(logged.number)
        if len(logged.message.safe_text) <= _ONE_MATTER and any(run.is_secret for run in hidden):
            return True
        if any(run.is_secret for number in requests for run in self.hidden_in(number)):
            return True  # Whatever its words, a reply tells what it replies to.
        if self._audience.asks_about_the_past:
            is_asked_for = offer.matched or self._ranking.match(logged.number) >= ANSWERING_SCORE
        else:
            is_asked_for = offer.matched and logged.message.role == "user"
        if not is_asked_for and any(run.is_secret for n in near for run in self.hidden_in(n)):
            return True
        if not hidden and not any(map(self.hidden_in, requests)):
            return False
        shown = set(terms(text)) - SMALL_TALK
        return shown.isdisjoint(self._audience.terms) or any(r.value_terms & shown for r in hidden)

    def _runs_in(self, id: str, excerpt: str | None) -> list[Run]:
        runs = self._knowledge.runs_in(id)
        if not runs or excerpt is None:
            return runs
        shown = set(terms(excerpt))
        return [run for run in runs if not shown.isdisjoint(run.value_terms or run.terms)]
