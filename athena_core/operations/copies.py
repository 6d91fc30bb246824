"""What is left of forgotten messages elsewhere: in later replies, tool results and windows."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from athena_core.engine.session import UserSession
from athena_core.recall.term_search import LaterReplies
from athena_core.records import Message
from athena_core.storage.log import Logged
from athena_core.text.blanking import LEAST_WORDS, Originals, count_words, excerpts, spellings
from athena_core.text.content import OPENING, safe, text_of, without_contexts
from athena_core.text.lexicon import SMALL_TALK
from athena_core.text.sentences import sentences
from athena_core.text.terms import terms, words

_LEAST_QUOTED = 3  # Words of a short message that a tool result quotes whole.
_LONG_RUN = 12  # Words. A shorter run that very many replies may hold is a stock phrase.
_MANY = 100
_CHARACTERS_A_READ = 50  # Looking these up in the index costs as much as reading one reply.
_NEXT = 32  # Messages just after the original, which are read whatever the index says.
_CLOSE = 0.66  # The share of a statement's terms that a paraphrase of it has.
_PAGE = 500
_REPLIES = ("assistant", "tool")
_ADDRESSING = frozenset(("you", "your", "yours"))
_FRAMING = SMALL_TALK.union(terms("say tell mention remember recall earlier know note since"))
_CLAUSE_END = re.compile(r"[,;:()–—]| (?:and|but|so|because) ")
_STRUCTURE = ("role", "type", "id", "tool_call_id")


class Copies:
    """Knows the texts that are being forgotten, and the replies that are deleted with them."""

    def __init__(self, texts: Sequence[str], replies: Sequence[str] = ()) -> None:
        self._originals, self._texts = Originals(), [*texts, *replies]
        self._said = texts
        self._terms = {term for text in self._texts for term in terms(text)}
        about = {term for text in texts for one in spellings(text) for term in terms(one)}
        about -= SMALL_TALK
        for text in texts:
            if (length := count_words(text)) >= _LEAST_QUOTED:
                self._originals.add(text, min(length, LEAST_WORDS), about)
        for text in replies:  # Their stock phrases say nothing of what is forgotten.
            self._originals.add(text, min(max(count_words(text), LEAST_WORDS), _LONG_RUN), about)
        stated = (one for text in texts for one in sentences(text) if not one.endswith(("?", "？")))
        self._statements = {frozenset(terms(one)) - _FRAMING for one in islice(stated, _MANY)}
        self._statements.discard(frozenset())

    def candidates(self, session: UserSession, first: Logged | None) -> Iterator[Logged]:
        """Yield the stored messages after the first original that may hold a copy."""
        log, start = session.tables.log, first.number + 1 if first else 0
        later = LaterReplies(session.indexes.unedited_messages, start)
        found = set(self._found_in(later))
        found |= {number - 1 for number in found if number > start}  # The call before a result.
        found.update(log.holding_contexts(start))
        if first:
            following = log.onwards(first.message.conversation, start)
            found.update(one.number for one in islice(following, _NEXT))
        numbers = sorted(found)
        for place in range(0, len(numbers), _PAGE):
            yield from log.numbered(numbers[place : place + _PAGE]).values()

    def cleared(self, message: Message, *, any_role: bool = False) -> Message:
        """Return a message without the contexts that bear on the texts and, if a reply, copies."""
        least = _LEAST_QUOTED if message.role == "tool" else LEAST_WORDS
        is_blanked = any_role or message.role in _REPLIES

        def clear(text: str) -> str:
            if OPENING in text:
                text = without_contexts(text, lambda one: not self._terms.isdisjoint(terms(one)))
            return self._originals.blanked(text, least) if is_blanked else text

        payload, metadata = (_mapped(part, clear) for part in (message.payload, message.metadata))
        if (payload, metadata) == (message.payload, message.metadata):
            return message
        text = text_of(payload.get("content"))
        return replace(message, text=text, safe_text=safe(text), payload=payload, metadata=metadata)

    def is_restated_by(self, question: Message) -> bool:
        """Tell whether a message says it all again, so that the replies to it copy that one."""
        return all(text in without_contexts(question.text) for text in self._said)

    def is_quoted_by(self, text: str) -> bool:
        """Tell whether a note's text is a part of one of the texts, or has a copy in it."""
        return any(text in one for one in self._texts) or self._originals.blanked(text) != text

    def is_paraphrased_by(self, message: Message) -> bool:
        """Tell whether a sentence or clause of a reply says much the same as a statement."""
        said = sentences(message.safe_text) if message.role in _REPLIES else ()
        parts = (
            part
            for sentence in said
            if not self._terms.isdisjoint(terms(sentence))
            for part in {sentence, *_CLAUSE_END.split(sentence)}
        )
        return any(map(self._is_close, parts))

    def _is_close(self, text: str) -> bool:
        held = frozenset(terms(text)) - _FRAMING
        least = 3 if _ADDRESSING.isdisjoint(words(text)) else 1
        return any(
            len(held & stated) >= max(least, _CLOSE * len(stated), len(held) / 2)
            for stated in self._statements
        )

    def _found_in(self, later: LaterReplies) -> Iterable[int]:
        if len(later) <= _MANY + sum(map(len, self._texts)) // _CHARACTERS_A_READ:
            yield from later.numbers()
            return
        for text in {spelled for one in self._texts for spelled in spellings(safe(one))}:
            for wanted in _terms_of_runs(text, min(count_words(text), _LONG_RUN)):
                yield from later.holding(wanted)
        for text in {spelled for one in self._said for spelled in spellings(safe(one))}:
            for wanted in _terms_of_runs(text, LEAST_WORDS):
                yield from _unless_many(later.holding(wanted))
        for stated in self._statements:
            yield from _unless_many(later.holding(stated, _CLOSE))


def _terms_of_runs(text: str, length: int) -> set[frozenset[str]]:
    runs = excerpts(text, length) if length >= _LEAST_QUOTED else ()
    return {frozenset(terms(text[start:end])) for _, start, end in runs} - {frozenset()}


def _unless_many(numbers: Collection[int]) -> Collection[int]:
    return numbers if len(numbers) <= _MANY else ()


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    """Return a JSON value with each of its texts changed."""
    if isinstance(value, dict):
        return {k: v if k in _STRUCTURE else _mapped(v, change) for k, v in value.items()}
    if isinstance(value, list):
        return list(map(partial(_mapped, change=change), value))
    return change(value) if isinstance(value, str) else value
