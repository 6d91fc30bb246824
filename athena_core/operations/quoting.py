"""Turns stored messages into entries. Whatever a context quotes goes through these guards."""

from collections.abc import Callable

from athena_core.engine.session import UserSession
from athena_core.knowledge.runs import Run
from athena_core.recall import entries
from athena_core.recall.excerpts import without_code
from athena_core.recall.layout import Entry
from athena_core.recall.question import Question
from athena_core.recall.ranking import Offer
from athena_core.recall.selection import Audience
from athena_core.storage.log import Logged
from athena_core.text.terms import terms


class Quoter:
    """Quotes one memory's messages for one request."""

    def __init__(self, session: UserSession, question: Question, audience: Audience) -> None:
        self._knowledge, self._closed = session.indexes.knowledge, session.indexes.chains
        self._question, self._audience = question, audience
        self._now, self._zone = session.now.timestamp(), session.now.tzinfo
        self._instructions = self._knowledge.instructions.at(self._now)

    def passage(
        self,
        logged: Logged,
        offer: Offer,
        shorten: Callable[[str], str] | None = None,
        *,
        request: int | None = None,
    ) -> Entry | None:
        """Return a passage with its remarks, less private matters that the request cannot need.

        `shorten` makes an excerpt of its prose. `request` is the number of the message that it
        answers, if that is known.
        """
        message, hidden = logged.message, self.hidden_in(logged.number)
        if not self.may_quote(logged, message.safe_text, request):
            return None
        text = without_code(message.safe_text) if shorten else message.safe_text
        text = text[offer.start : offer.end]
        for run in hidden:
            text = text.replace(run.clause.text, "…")
        if shorten and not (text := shorten(text)):
            return None
        shown = set(terms(text)) if hidden else set()
        if hidden and (
            shown.isdisjoint(self._audience.terms) or any(r.value_terms & shown for r in hidden)
        ):
            return None
        remarks = self.remarks(message.id, text if shorten else None)
        if not remarks and offer.is_dated and offer.score == 1:
            remarks = [entries.days_meant(message, offer)]
        return entries.of_passage(message, offer, text, self.heat(offer.number), "; ".join(remarks))

    def may_quote(self, logged: Logged, text: str, request: int | None = None) -> bool:
        """Refuse a withheld message, one seen anyway, and `text` that repeats a private matter."""
        number, message, question = logged.number, logged.message, self._question
        if message.id in self._knowledge.withheld or number in question.seen_numbers:
            return False
        if message.safe_text and message.safe_text in question.seen_texts:
            return False
        if message.role == "user":
            return True
        hidden = self.hidden_in(number - 1) + ([] if request is None else self.hidden_in(request))
        said = set(terms(text[:6000])) if hidden else set()
        return all(run.value_terms.isdisjoint(said) for run in hidden)

    def hidden_in(self, number: int) -> list[Run]:
        """Return a message's private statements that this request may not find."""
        sources = {note.source for note in self._knowledge.learned_from([number])}
        runs = (run for source in sources for run in self._knowledge.runs_in(source))
        return [run for run in runs if not self._audience.may_find(run)]

    def remarks(self, id: str, excerpt: str | None = None) -> list[str]:
        """Return what has changed, ended or been retracted in a message, or in an excerpt of it."""
        runs = self._knowledge.runs_in(id)
        if runs and excerpt is not None:
            shown = set(terms(excerpt))
            runs = [run for run in runs if not shown.isdisjoint(run.value_terms or run.terms)]
        corrections = self._knowledge.fold.timeline.corrections.get(id, ())
        remarks = entries.what_changed(runs, corrections, self._now, self._audience.may_find)
        if (successors := self._instructions.retired(id)) is not None:
            remarks += entries.what_replaced(successors, self._zone)
        wrong = (one.text for one in self._knowledge.wrong.get(id, ()) if one.origin == "caller")
        return [*remarks, *(f"retracted as wrong: {text}" for text in wrong)]

    def heat(self, number: int) -> float | None:
        """Return the heat of a message's chain, if that is closed."""
        chain = self._closed.holding(number) if number >= 0 else None
        return chain and self._closed.heat_of(chain, self._now)
