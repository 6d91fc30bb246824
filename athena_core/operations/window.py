"""The short-term window: a view of the log's tail that callers can replace."""

from collections.abc import Iterable, Iterator, Sequence

from athena_core.engine.session import UserSession
from athena_core.operations.forget import forgotten_among, without_turns
from athena_core.recall.trimming import MESSAGE_OVERHEAD, trim
from athena_core.records import Message
from athena_core.storage.conversations import WindowBase
from athena_core.storage.log import Logged


def read(session: UserSession, conversation: str, budget: int) -> list[Message]:
    """Return the conversation's newest whole turns."""
    base = session.conversations.window_base(conversation)
    tail = session.log.backwards(conversation, session.owner.messages)
    return fit(session, conversation, budget, base, tail)


def fit(
    session: UserSession, conversation: str, budget: int, base: WindowBase, tail: Iterable[Logged]
) -> list[Message]:
    """Return the window that a base and the log's tail, newest first, make."""
    newest_first = _backwards(session, conversation, base, tail, budget // MESSAGE_OVERHEAD)
    return trim(newest_first, budget, session.settings.count_tokens)


def replace(session: UserSession, conversation: str, messages: Sequence[Message]) -> None:
    """Make the window these messages, and whatever is added later. Forgotten ones stay out."""
    head = without_turns(messages, forgotten_among(session, messages))
    session.conversations.set_window_base(conversation, WindowBase(session.owner.messages, head))


def _backwards(
    session: UserSession,
    conversation: str,
    base: WindowBase,
    tail: Iterable[Logged],
    longest_turn: int,
) -> Iterator[Message]:
    replies = 0
    for number, message, _ in tail:
        if number < base.start:
            break
        replies = 0 if message.role == "user" else replies + 1
        if replies > longest_turn:  # No more of this turn can fit, so skip to its question.
            question = session.log.last_question(conversation, base.start, number)
            yield from [question.message] if question else ()
            return
        yield message
    yield from reversed(base.head)
