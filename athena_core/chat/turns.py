"""Groups messages into turns, and turns into steps that must be sent whole or not at all."""

from collections import Counter
from collections.abc import Iterable, Iterator

from athena_core.chat.reasoning import without_signed_thinking
from athena_core.chat.shapes import (
    ITEM,
    ChatEntry,
    Payload,
    Source,
    blocks_in,
    call_ids_in,
    is_item,
    is_question,
    is_result,
    results_in,
)

Step = list[ChatEntry[Source]]
"""A question, or one reply of the model with the results of its tool calls."""


def turns(newest_first: Iterable[ChatEntry[Source]]) -> Iterator[list[ChatEntry[Source]]]:
    """Yield each question with what follows it, newest turn first, less system messages."""
    turn: list[ChatEntry[Source]] = []
    for entry in newest_first:
        if entry.payload["role"] in ("user", "assistant", "tool"):
            turn.append(entry)
        if is_question(entry.payload):
            yield turn[::-1]
            turn = []


def valid_steps(entries: Iterable[ChatEntry[Source]]) -> list[Step[Source]]:
    """Return the steps, less empty replies, unanswered calls and results that lack a call."""
    steps: list[Step[Source]] = []
    for entry in entries:
        is_same_reply = steps and is_item(entry.payload) and is_item(steps[-1][-1].payload)
        if steps and (is_same_reply or is_result(entry.payload)):
            steps[-1].append(entry)
        else:
            steps.append([entry])
    return [valid for step in steps if (valid := _valid(step))]


def unsigned(entries: Iterable[ChatEntry[Source]]) -> list[ChatEntry[Source]]:
    """Return the messages less Claude's thinking, and less those that held nothing else."""
    kept = []
    for source, payload in entries:
        plain = without_signed_thinking(payload)
        if plain is payload or plain.get("content") or plain.get("tool_calls"):
            kept.append(ChatEntry(source, plain))
    return kept


def _valid(step: Step[Source]) -> Step[Source]:
    first = step[0].payload
    if len(step) == 1 and len(first) == 2 and isinstance(first.get("content"), str):
        return [] if first["role"] == "tool" else step  # Most steps are one plain text.
    reply = _paired([e for e in step if not is_result(e.payload) and not _is_empty(e.payload)])
    awaited: Counter[str | None] = Counter()
    for entry in reply:
        awaited.update(call_ids_in(entry.payload))
    # LangChain keeps the calls of OpenAI's built-in tools, such as computer use, as blocks.
    built_in = [block.get("call_id") for entry in reply for block in blocks_in(entry.payload)]
    results = []
    for entry in reversed(step):  # Of two results for one call, the later one is sent.
        ids = results_in(entry.payload)
        if ids and all(awaited[id] > 0 or (id and id in built_in) for id in ids):
            awaited.subtract(ids)
            results.append(entry)
    return [] if +awaited else [*reply, *reversed(results)]


def _paired(reply: Step[Source]) -> Step[Source]:
    """Responses refuses a reasoning item that ends a reply, and an id whose reasoning is gone."""
    while reply and _item_type(reply[-1].payload) == "reasoning":
        reply.pop()
    if any(_item_type(entry.payload) == "reasoning" for entry in reply):
        return reply
    return [
        ChatEntry(source, {**payload, ITEM: {}} if _item_type(payload) == "message" else payload)
        for source, payload in reply
    ]


def _item_type(payload: Payload) -> object:
    return payload[ITEM].get("type", "message") if ITEM in payload else None


def _is_empty(payload: Payload) -> bool:
    others = (payload.get(key) for key in ("tool_calls", "audio", ITEM))
    return (
        payload["role"] == "assistant" and payload.get("content") in (None, []) and not any(others)
    )
