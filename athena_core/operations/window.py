"""The short-term window: a view of the log's tail that callers can replace."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from athena_core.chat.costs import MESSAGE_OVERHEAD
from athena_core.chat.recent import Recent
from athena_core.chat.shapes import ChatEntry, is_question, payload_of
from athena_core.chat.trimming import Trimmer
from athena_core.engine.engine import Engine
from athena_core.operations.forget import forgotten_among, without_turns
from athena_core.records import Message
from athena_core.storage.conversations import WindowBase, WindowSource
from athena_core.storage.log import Log
from athena_core.storage.owners import Who
from athena_core.text.content import safe, text_of

_TRIMMERS = Recent(Trimmer)


def read_window(engine: Engine, who: Who, conversation: str, budget: int) -> list[Message]:
    """Return the conversation's newest whole turns."""
    tables = engine.tables(who)
    with engine.replicas.window_source(tables, conversation) as source:
        newest_first = _backwards(tables.log, conversation, source, budget // MESSAGE_OVERHEAD)
        entries = (ChatEntry(message, payload_of(message)) for message in newest_first)
        trimmer = _TRIMMERS.get(engine, who, conversation, budget)
        return list(map(_as_trimmed, trimmer.trim(entries, budget, engine.settings.count_tokens)))


def set_window(engine: Engine, who: Who, conversation: str, messages: Sequence[Message]) -> None:
    """Make the window these messages, and whatever is added later. Forgotten ones stay out."""
    with engine.writing(who, create=bool(messages)) as (tables, _, _):
        if tables.owner.id:
            head = without_turns(messages, forgotten_among(tables.log, messages))
            base = WindowBase(tables.owner.messages, head)
            tables.conversations.set_window_base(conversation, base)


def _as_trimmed(entry: ChatEntry[Message]) -> Message:
    message, payload = entry.source, dict(entry.payload)
    metadata = payload.pop("metadata", {})
    if (payload, metadata) == (message.payload, message.metadata):
        return message
    text = text_of(payload.get("content"))
    safe_text = message.safe_text if text == message.text else safe(text)
    return replace(message, text=text, safe_text=safe_text, payload=payload, metadata=metadata)


def _backwards(
    log: Log, conversation: str, source: WindowSource, longest_turn: int
) -> Iterator[Message]:
    (base, tail), replies = source, 0
    for number, message, _ in tail:
        if number < base.start:
            break
        replies = 0 if is_question(message.payload) else replies + 1
        if replies > longest_turn:  # No more of this turn can fit, so skip to its question.
            question = log.last_question(conversation, base.start, number)
            yield from [question.message] if question else ()
            return
        yield message
    yield from reversed(base.head)
