"""Turns messages into the rows of the log. It calls the embedder, so hold no lock around it."""

from collections.abc import Sequence

from athena_core.engine.engine import Engine
from athena_core.recall.passages import prepare
from athena_core.records import Message
from athena_core.storage.log import Prepared
from athena_core.validation import SYSTEM_ROLES


def prepared(engine: Engine, messages: Sequence[Message]) -> list[Prepared]:
    """Return the messages ready for the log, without vectors if the embedder is down."""
    entries = [None if message.role in SYSTEM_ROLES else prepare(message) for message in messages]
    texts = [entry.texts if entry else () for entry in entries]
    embeddings, count = engine.embeddings, engine.settings.count_tokens
    codes: Sequence[bytes | None] | None = embeddings.breaker.attempt(
        lambda: embeddings.encode(texts)
    )
    return [
        Prepared(message, count(message.safe_text), entry.packed if entry else None, code)
        for message, entry, code in zip(
            messages, entries, codes or [None] * len(texts), strict=True
        )
    ]
