"""Makes the request for one model call. `Memory.prompt` and every adapter end here."""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain
from typing import NotRequired, TypedDict

from athena_core.chat.breakpoints import with_breakpoint
from athena_core.chat.placing import with_context
from athena_core.chat.shapes import ChatEntry, Payload, Source, call_ids_in, is_question, results_in
from athena_core.chat.turns import unsigned, valid_steps
from athena_core.text.content import texts_in


class Receipt(TypedDict):
    """What the next call of a turn must know of this one. It holds no text."""

    length: int
    """The number of messages that were sent."""
    hash: str
    """Their hash."""
    unsigned: int
    """How many of the messages after the question were sent without Claude's thinking."""
    start: NotRequired[str | None]
    """Where the window began, if the request was trimmed."""


def build_request(
    messages: Sequence[ChatEntry[Source]],
    context: str,
    last: Receipt | None = None,
    cache_control: Payload | None = None,
) -> tuple[list[ChatEntry[Source]], Receipt | None]:
    """Return a valid request with the context on its newest question, and a receipt for it.

    Earlier turns were answered with contexts that are no longer there, so Claude would refuse
    their thinking, and it is left out. This turn's thinking stays if `last`, the receipt of the
    call before, shows that all that preceded it is unchanged.
    """
    questions = [i for i, entry in enumerate(messages) if is_question(entry.payload)]
    if not questions:
        return list(messages), None
    first, asking = questions[0], questions[-1]
    # What precedes the first question may answer a call that the provider holds in its own state.
    history = unsigned([*messages[:first], *chain(*valid_steps(messages[first:asking]))])
    source, asked = messages[asking]
    question, steps = ChatEntry(source, with_context(asked, context)), messages[asking + 1 :]

    def turn(count: int) -> list[ChatEntry[Source]]:
        return [question, *unsigned(steps[:count]), *steps[count:]]

    is_unchanged = last and steps and _continues([*history, *turn(last["unsigned"])], last)
    count = last["unsigned"] if last and is_unchanged else len(steps)
    sent = [*history, *turn(count)]
    receipt = Receipt(length=len(sent), hash=_hash(sent), unsigned=count)
    return with_breakpoint(history, turn(count), cache_control), receipt


def _continues(messages: Sequence[ChatEntry[Source]], last: Receipt) -> bool:
    """Tell whether the messages are the last request, with at most the reply to it and results."""
    replies = sum(entry.payload["role"] == "assistant" for entry in messages[last["length"] :])
    return replies <= 1 and _hash(messages[: last["length"]]) == last["hash"]


def _hash(messages: Sequence[ChatEntry[Source]]) -> str:
    """Hash what trimming and recall can change. Callers may move their cache breakpoints."""
    parts = [(texts_in(m.get("content")), call_ids_in(m), results_in(m)) for _, m in messages]
    return blake2b(ascii(parts).encode(), digest_size=8).hexdigest()
