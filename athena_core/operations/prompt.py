"""Prepares a caller's messages for a model call, keeping one context for a whole turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from athena_core.chat.placing import question_in
from athena_core.chat.recent import Recent
from athena_core.chat.request import Receipt, build_request
from athena_core.chat.shapes import ChatEntry, Payload, is_result
from athena_core.engine.engine import Engine
from athena_core.ids import fingerprint
from athena_core.operations.asker import Asker
from athena_core.operations.inspection import list_instructions
from athena_core.operations.retrieval import recall_for
from athena_core.records import Context, Message, to_native
from athena_core.storage.owners import Who


@dataclass
class _OpenTurn:
    """The context of a conversation's newest question, and when it was recalled."""

    context: Context | None = None
    question: int = 0
    stamp: tuple[tuple[int, ...], ...] = ()
    """Each readable memory's id, epoch and edits, one of which changes with every deletion."""
    receipt: Receipt | None = None


_TURNS = Recent(_OpenTurn)


def context_for(
    engine: Engine, asker: Asker, messages: Sequence[Message], *, budget: int, reinforce: bool
) -> Context:
    """Return the context for the newest question.

    After a tool result it is the one that the turn began with, unless something was forgotten
    since: a changed context would cost the turn its prompt cache and Claude its thinking.
    """
    turn, asked = _TURNS.get(engine, asker), question_in(messages)
    question = fingerprint(asked.text if asked else "", str(budget))
    stamp = tuple(_stamp(engine, who) for who in asker.readable)
    is_going_on = messages and is_result(messages[-1].payload)
    kept = turn.context if is_going_on and turn.question == question else None
    if kept and (not kept.text or (turn.stamp == stamp and _still_binds(engine, asker, kept))):
        return kept
    context = recall_for(engine, asker, messages, budget=budget, reinforce=reinforce)
    turn.context, turn.question, turn.stamp = context, question, stamp
    return context


def request(
    engine: Engine,
    asker: Asker,
    messages: Sequence[Message],
    context: Context,
    cache_control: Payload | None,
) -> list[Payload]:
    """Return the messages as a valid request in their own shape, with the context."""
    turn = _TURNS.get(engine, asker)
    entries = [ChatEntry(None, dict(message.payload)) for message in messages]
    sent, turn.receipt = build_request(entries, context.text, turn.receipt, cache_control)
    return [to_native(entry.payload) for entry in sent]


def _stamp(engine: Engine, who: Who) -> tuple[int, ...]:
    with engine.reading(who) as (tables, _, _):
        return tables.owner.id, tables.owner.epoch, tables.owner.edits


def _still_binds(engine: Engine, asker: Asker, context: Context) -> bool:
    """Tell whether the context's instructions hold, since unpinning one deletes nothing."""
    shown = [item.text for item in context.items if item.kind == "instruction"]
    binding = list_instructions(engine, asker, everywhere=False) if shown else []
    return all(any(one.text in text for one in binding) for text in shown)
