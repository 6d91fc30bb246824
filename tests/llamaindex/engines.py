"""Chat engines and agents, and ways to run them."""

import asyncio
import threading
from itertools import pairwise

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.chat_engine import (
    CondensePlusContextChatEngine,
    ContextChatEngine,
    SimpleChatEngine,
)
from llama_index.core.schema import NodeWithScore, TextNode

from athena_llamaindex import AthenaMemory


class Handbook(BaseRetriever):
    def __init__(self, pages=("Boats are stored upside down.",)):
        super().__init__()
        self.pages = pages

    def _retrieve(self, query_bundle):
        return [NodeWithScore(node=TextNode(text=page), score=1) for page in self.pages]


def tide(port: str = "Porto") -> str:
    """Give the time of high tide."""
    return "High tide is at noon."


def memory_of(athena, user="ines", **options):
    return AthenaMemory.from_defaults(athena, user=user, **options)


def shape(messages):
    return [message.role.value for message in messages]


def alternates(messages):
    """Tell whether a strict chat template would take the request."""
    roles = shape(messages)
    spoken = roles[1:] if roles[0] == "system" else roles
    is_doubled = any(a == b != "tool" for a, b in pairwise(spoken))
    return spoken[0] == "user" and "system" not in spoken and not is_doubled


ENGINES = {
    "simple": lambda **given: SimpleChatEngine.from_defaults(system_prompt="Be brief.", **given),
    "context": lambda **given: ContextChatEngine.from_defaults(Handbook(), **given),
    "condense": lambda **given: CondensePlusContextChatEngine.from_defaults(Handbook(), **given),
}


def stream(engine, text, *, is_read=True, **options):
    """Stream a reply, and wait for the thread from which the engine stores it."""
    before = set(threading.enumerate())
    response = engine.stream_chat(text, **options)
    if is_read:
        list(response.response_gen)
    for writer in set(threading.enumerate()) - before:
        writer.join(timeout=30)


async def _astream(engine, text, **options):
    response = await engine.astream_chat(text, **options)
    async for _ in response.async_response_gen():
        pass


WAYS = {
    "chat": lambda engine, text, **options: engine.chat(text, **options),
    "achat": lambda engine, text, **options: asyncio.run(engine.achat(text, **options)),
    "stream_chat": stream,
    "astream_chat": lambda engine, text, **options: asyncio.run(_astream(engine, text, **options)),
}
