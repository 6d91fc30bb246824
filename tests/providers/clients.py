"""The real clients of each provider, and applications that hold a conversation through them.

An application's `ask` runs a turn. With `pause`, it stops at the first tool call, and returns what
`resume` needs to finish the turn, even in another application over a store that was opened anew.
"""

import json
from functools import partial

import anthropic
import openai
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.tools import tool
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from langgraph.types import Command, interrupt
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent
from llama_index.llms.anthropic import Anthropic
from llama_index.llms.google_genai import GoogleGenAI
from llama_index.llms.openai import OpenAI, OpenAIResponses

from athena_langchain import AthenaMiddleware
from athena_llamaindex import AthenaMemory
from tests.providers.servers import ChatCompletions, Claude, Gemini, Responses

CLAUDE, GPT, GEMINI = "claude-opus-4-6", "gpt-5", "gemini-3-pro-preview"
EPHEMERAL = {"type": "ephemeral"}
RESULT = "High tide is at noon."
SYSTEM = "You are a harbour pilot."
OPTIONS = {"api_key": "none", "max_retries": 0}


def langchain_model(server, **options):
    kind, model = {
        Claude: (partial(ChatAnthropic, thinking={"type": "adaptive"}), CLAUDE),
        ChatCompletions: (partial(ChatOpenAI, use_responses_api=False), GPT),
        Responses: (partial(ChatOpenAI, use_responses_api=True), GPT),
        Gemini: (partial(ChatGoogleGenerativeAI, vertexai=False), GEMINI),
    }[type(server)]
    return kind(model=model, base_url=server.url, **OPTIONS, **options)


def llamaindex_llm(server, **options):
    if isinstance(server, Claude):
        return Anthropic(model=CLAUDE, base_url=server.url, **OPTIONS, **options)
    if isinstance(server, Gemini):
        limits = {"max_tokens": 1000, "context_window": 100_000}  # Or the client asks for them.
        return GoogleGenAI(GEMINI, http_options={"base_url": server.url}, **limits, **OPTIONS)
    kind = OpenAIResponses if isinstance(server, Responses) else OpenAI
    return kind(model=GPT, api_base=server.url, **OPTIONS)


class LangChainApp:
    def __init__(self, athena, server, window=None, *, saver=None, before=(), **options):
        @tool
        def tide(port: str) -> str:
            """Give the time of high tide."""
            if self.is_pausing:
                interrupt("Sure?")
            return self.result

        self.is_pausing, self.result, self.can_pause = False, RESULT, saver is not None
        self.thread = {"configurable": {"thread_id": "default"}}
        self.agent = create_agent(
            langchain_model(server, **options),
            [tide],
            system_prompt=SYSTEM,
            middleware=[*before, AthenaMiddleware(athena, user="ines", window=window)],
            checkpointer=saver,
        )

    async def ask(self, text, pause=False):
        self.is_pausing = pause and self.can_pause
        return self.agent.invoke({"messages": text}, self.thread).get("__interrupt__")

    async def resume(self, paused):
        self.is_pausing = False
        if paused:
            self.agent.invoke(Command(resume="Yes."), self.thread)


class LlamaIndexApp:
    def __init__(self, athena, server, window=4000, *, streaming=False, cache_control=None):
        async def tide(ctx: Context, port: str) -> str:
            """Give the time of high tide."""
            if self.is_pausing:
                asking = InputRequiredEvent(prefix="Sure?")
                await ctx.wait_for_event(HumanResponseEvent, waiter_id="sure", waiter_event=asking)
            return self.result

        self.athena, self.is_pausing, self.result = athena, False, RESULT
        self.options = {"window": window, "cache_control": cache_control}
        self.agent = FunctionAgent(
            llm=llamaindex_llm(server),
            tools=[FunctionTool.from_defaults(tide)],
            system_prompt=SYSTEM,
            streaming=streaming,
        )

    async def ask(self, text, pause=False):
        self.is_pausing = pause
        memory = AthenaMemory.from_defaults(self.athena, "ines", **self.options)
        run = self.agent.run(text, memory=memory)
        async for event in run.stream_events():
            if isinstance(event, InputRequiredEvent):
                saved = json.dumps(run.ctx.to_dict())
                await run.cancel_run()
                return saved.replace(memory.store_key, "another process")
        await run
        return None

    async def resume(self, paused):
        self.is_pausing = False
        context = Context.from_dict(self.agent, json.loads(paused))
        (await context.store.get("memory")).attach(self.athena)
        run = self.agent.run(ctx=context)
        run.ctx.send_event(HumanResponseEvent(response="Yes."))
        await run


class PlainApp:
    """Keeps its own `history` and syncs it or, given a window, keeps nothing and adds."""

    def __init__(self, athena, server, window=None, *, history=None, cache_control=None):
        self.memory, self.window, self.history = athena.memory("ines"), window, history
        self.cache_control, self.result = cache_control, RESULT
        self.step = {Claude: self._claude, ChatCompletions: self._chat, Responses: self._responses}[
            type(server)
        ]
        kind = anthropic.Anthropic if isinstance(server, Claude) else openai.OpenAI
        self.client = kind(base_url=server.url, **OPTIONS)

    async def ask(self, text, pause=False):
        kind = "input_text" if self.step == self._responses else "text"
        self._keep([{"role": "user", "content": [{"type": kind, "text": text}]}])
        results = self._call()
        return results if pause else await self.resume(results)

    async def resume(self, results):
        while results:
            self._keep(results)
            results = self._call()

    def _call(self):
        messages = self.memory.window(self.window) if self.window else self.history
        reply, results = self.step(self.memory.prompt(messages, cache_control=self.cache_control))
        self._keep(reply)
        return results

    def _keep(self, messages):
        if self.window:
            self.memory.add(messages)
        else:
            self.history += messages
            self.memory.sync(self.history)

    def _claude(self, messages):
        reply = self.client.messages.create(
            model=CLAUDE,
            max_tokens=1000,
            system=SYSTEM,
            messages=messages,
            cache_control=self.cache_control or anthropic.omit,
        )
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": self.result}
            for block in reply.content
            if block.type == "tool_use"
        ]
        said = reply if self.window else {"role": "assistant", "content": reply.content}
        return [said], [{"role": "user", "content": results}] if results else []

    def _chat(self, messages):
        reply = self.client.chat.completions.create(model=GPT, messages=messages).choices[0].message
        calls = reply.tool_calls or ()
        return [reply], [{"role": "tool", "tool_call_id": c.id, "content": RESULT} for c in calls]

    def _responses(self, messages):
        output = self.client.responses.create(model=GPT, input=messages).output
        return output, [
            {"type": "function_call_output", "call_id": item.call_id, "output": self.result}
            for item in output
            if item.type == "function_call"
        ]
