"""The short-term window: a view of the log's tail that callers can replace."""

from collections.abc import Iterator, Sequence

from athena_core.engine.engine import Engine
from athena_core.operations.forget import forgotten_among, without_turns
from athena_core.recall.trimming import MESSAGE_OVERHEAD, trim
from athena_core.records import Message
from athena_core.storage.conversations import WindowBase, WindowSource
from athena_core.storage.log import Log
from athena_core.storage.owners import Who


def read_window(engine: Engine, who: Who, conversation: str, budget: int) -> list[Message]:
    """Return the conversation's newest whole turns."""
    with (
        engine.reading(who) as (tables, _, _),
        engine.replicas.window_source(tables, conversation) as source,
    ):
        newest_first = _backwards(tables.log, conversation, source, budget // MESSAGE_OVERHEAD)
        return trim(newest_first, budget, engine.settings.count_tokens)


def set_window(engine: Engine, who: Who, conversation: str, messages: Sequence[Message]) -> None:
    """Make the window these messages, and whatever is added later. Forgotten ones stay out."""
    with engine.writing(who, create=bool(messages)) as (tables, _, _):
        if tables.owner.id:
            head = without_turns(messages, forgotten_among(tables.log, messages))
            base = WindowBase(tables.owner.messages, head)
            tables.conversations.set_window_base(conversation, base)


def _backwards(
    log: Log, conversation: str, source: WindowSource, longest_turn: int
) -> Iterator[Message]:
    (base, tail), replies = source, 0
    for number, message, _ in tail:
        if number < base.start:
            break
        replies = 0 if message.role == "user" else replies + 1
        if replies > longest_turn:  # No more of this turn can fit, so skip to its question.
            question = log.last_question(conversation, base.start, number)
            yield from [question.message] if question else ()
            return
        yield message
    yield from reversed(base.head)
