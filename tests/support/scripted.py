"""Chat models that follow a script and record what they were sent.

A script is a list of replies: a text, a `Call`, a list of calls, a framework's own message, or an
exception to raise. When it runs out, the model says "Noted."
"""

import json
import re
from dataclasses import dataclass, field
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from llama_index.core.base.llms.types import (
    ChatMessage,
    ChatResponse,
    CompletionResponse,
    LLMMetadata,
    ToolCallBlock,
)
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.llms.llm import ToolSelection
from pydantic import Field


@dataclass
class Call:
    """A reply that calls a tool."""

    name: str
    args: dict = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{uuid4().hex[:8]}")


def _next_reply(model, messages):
    model.sent.append([message.model_copy(deep=True) for message in messages])
    reply = model.replies.pop(0) if model.replies else "Noted."
    if isinstance(reply, Exception):
        raise reply
    return [reply] if isinstance(reply, Call) else reply


def _words(text):
    return re.findall(r"\s*\S+", text) or [""]


class ScriptedChatModel(BaseChatModel):
    """For LangChain. `sent` has the messages of each call, and `prompts` their text."""

    replies: list = Field(default_factory=list)
    sent: list = Field(default_factory=list, repr=False)

    @property
    def prompts(self):
        return ["\n".join(message.text for message in call) for call in self.sent]

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=self._reply(messages))])

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self._reply(messages)
        for piece in _words(reply.content) if isinstance(reply.content, str) else [reply.content]:
            yield ChatGenerationChunk(message=AIMessageChunk(piece, id=reply.id))
        calls = [{**call, "args": json.dumps(call["args"])} for call in reply.tool_calls]
        yield ChatGenerationChunk(message=AIMessageChunk("", id=reply.id, tool_call_chunks=calls))

    def _reply(self, messages):
        reply = _next_reply(self, messages)
        if isinstance(reply, list):
            return AIMessage("", tool_calls=[vars(call) for call in reply])
        return AIMessage(reply) if isinstance(reply, str) else reply


class ScriptedLLM(FunctionCallingLLM):
    """For LlamaIndex. `sent` has the messages of each call, and `prompts` their text."""

    replies: list = Field(default_factory=list)
    sent: list = Field(default_factory=list, repr=False)

    @property
    def prompts(self):
        return ["\n".join(message.content or "" for message in call) for call in self.sent]

    @property
    def metadata(self):
        return LLMMetadata(
            context_window=32_000, is_chat_model=True, is_function_calling_model=True
        )

    def chat(self, messages, **kwargs):
        reply = _next_reply(self, messages)
        if isinstance(reply, list):
            reply = [
                ToolCallBlock(tool_call_id=call.id, tool_name=call.name, tool_kwargs=call.args)
                for call in reply
            ]
        is_whole = isinstance(reply, ChatMessage)
        return ChatResponse(message=reply if is_whole else ChatMessage(reply, role="assistant"))

    def stream_chat(self, messages, **kwargs):
        message = self.chat(messages).message
        return (ChatResponse(message=message, delta=word) for word in _words(message.content or ""))

    def complete(self, prompt, formatted=False, **kwargs):
        return CompletionResponse(text=self.chat([ChatMessage(prompt)]).message.content)

    def stream_complete(self, prompt, formatted=False, **kwargs):
        text = self.complete(prompt).text
        return iter([CompletionResponse(text=text, delta=text)])

    async def achat(self, messages, **kwargs):
        return self.chat(messages)

    async def astream_chat(self, messages, **kwargs):
        return _awaited(self.stream_chat(messages))

    async def acomplete(self, prompt, formatted=False, **kwargs):
        return self.complete(prompt)

    async def astream_complete(self, prompt, formatted=False, **kwargs):
        return _awaited(self.stream_complete(prompt))

    def _prepare_chat_with_tools(
        self, tools, user_msg=None, chat_history=None, tool_required=False, **kwargs
    ):
        asked = [ChatMessage(user_msg) if isinstance(user_msg, str) else user_msg]
        return {"messages": [*(chat_history or ()), *(asked if user_msg else ())]}

    def get_tool_calls_from_response(self, response, error_on_no_tool_call=True, **kwargs):
        return [
            ToolSelection(tool_id=b.tool_call_id, tool_name=b.tool_name, tool_kwargs=b.tool_kwargs)
            for b in response.message.blocks
            if isinstance(b, ToolCallBlock)
        ]


async def _awaited(responses):
    for response in responses:
        yield response
