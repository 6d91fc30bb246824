"""One store under LangChain, LlamaIndex and the plain `openai` client."""

import asyncio
import subprocess
import sys
import threading

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.chat_engine import SimpleChatEngine
from openai import OpenAI

import athena_langchain
import athena_llamaindex
from athena_core import Athena
from tests.support import processes
from tests.support.adapters import FACT, QUESTION
from tests.support.embedders import BagOfWords
from tests.support.openai_server import OpenAIServer, completion
from tests.support.scripted import Call, ScriptedChatModel, ScriptedLLM

INSTRUCTION = "From now on, always answer in French."


def tide(port: str) -> str:
    """Give the time of high tide."""
    return "High tide is at noon."


async def with_langchain(athena, conversation, text, *replies):
    model = ScriptedChatModel(replies=list(replies))
    memory = athena_langchain.AthenaMiddleware(athena, user="ines", conversation=conversation)
    await create_agent(model, [tide], middleware=[memory]).ainvoke({"messages": text})
    return model.prompts[-1]


async def with_llamaindex(athena, conversation, text, *replies):
    llm = ScriptedLLM(replies=list(replies))
    memory = athena_llamaindex.AthenaMemory.from_defaults(
        athena, user="ines", conversation=conversation
    )
    await FunctionAgent(llm=llm, tools=[tide]).run(text, memory=memory)
    return llm.prompts[-1]


async def with_openai(athena, conversation, text):
    memory = athena.memory("ines", conversation=conversation)
    memory.add(text)
    with OpenAIServer() as server, OpenAI(api_key="none", base_url=server.url) as client:
        server.usual = completion("Noted.")
        reply = client.chat.completions.create(model="m", messages=memory.prompt(memory.window()))
    memory.add(reply.choices[0].message)
    return "\n".join(message["content"] for message in server.requests[0]["messages"])


CLIENTS = [with_langchain, with_llamaindex, with_openai]


@pytest.mark.parametrize("teacher", CLIENTS)
async def test_what_one_client_learns_the_others_recall(athena, teacher):
    await teacher(athena, "first", FACT)

    for pupil in CLIENTS:
        assert FACT in await pupil(athena, pupil.__name__, QUESTION)


@pytest.mark.parametrize("starter", CLIENTS[:2])
async def test_a_conversation_with_tool_calls_goes_on_in_any_client(athena, starter):
    await starter(athena, "one", "When is high tide?", Call("tide", {"port": "Faro"}, id="c1"))

    for follower in CLIENTS:
        assert "High tide is at noon." in await follower(athena, "one", "Again, please.")

    _, call, result, *_ = athena.memory("ines", conversation="one").window()
    function = {"name": "tide", "arguments": '{"port": "Faro"}'}
    assert call.to_dict()["tool_calls"] == [{"id": "c1", "type": "function", "function": function}]
    assert result.to_dict()["tool_call_id"] == "c1"


async def test_another_clients_odd_messages_do_not_break_a_window(athena):
    call = {"id": "c1", "type": "function", "function": {"name": "tide", "arguments": '{"port": '}}
    sound = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
    athena.memory("ines", conversation="one").add(
        [
            {"role": "user", "content": ["Listen.", sound]},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "content": "Bad arguments.", "tool_call_id": "c1"},
        ]
    )

    for client in CLIENTS[:2]:
        assert "Bad arguments." in await client(athena, "one", "Try again.")


def test_a_langchain_image_is_an_image_in_llamaindex(athena):
    picture = {"type": "image", "url": "https://example.com/boat.png"}
    middleware = athena_langchain.AthenaMiddleware(athena, user="ines")
    agent = create_agent(ScriptedChatModel(), middleware=[middleware])

    agent.invoke({"messages": [HumanMessage([picture])]})

    memory = athena_llamaindex.AthenaMemory.from_defaults(athena, user="ines")
    assert str(memory.get_all()[0].blocks[0].url) == picture["url"]


class WaitsForTheLoop(BagOfWords):
    """Answers only once the event loop has run a callback, which a blocked loop never does."""

    def __init__(self, loop):
        super().__init__()
        self.loop, self.was_free = loop, []

    def embed(self, texts):
        ran = threading.Event()
        self.loop.call_soon_threadsafe(ran.set)
        self.was_free.append(ran.wait(timeout=5))
        return super().embed(texts)


async def test_the_event_loop_runs_on_while_an_adapter_waits_for_the_embedder():
    embedder = WaitsForTheLoop(asyncio.get_running_loop())
    async with await asyncio.to_thread(Athena, ":memory:", embedder=embedder) as athena:
        classic = athena_langchain.AthenaMemory(athena, user="ines")
        chat = athena_llamaindex.AthenaMemory.from_defaults(athena, user="ines")
        steps = [
            with_langchain(athena, "a", FACT),
            with_llamaindex(athena, "b", "My paddle is red."),
            SimpleChatEngine.from_defaults(llm=ScriptedLLM(), memory=chat).achat("Any news?"),
            classic.aload_memory_variables({"input": "Which shed?"}),
            classic.asave_context({"input": "Which boat?"}, {"output": "The green one."}),
            athena_langchain.AthenaRetriever(athena, user="ines").ainvoke("kayak"),
            athena_llamaindex.AthenaRetriever(athena, user="ines").aretrieve("paddle"),
            athena_langchain.memory_tools(athena, user="ines")[0].ainvoke("shed"),
            athena_llamaindex.memory_tools(athena, user="ines")[0].acall(query="boat"),
        ]
        for step in steps:
            embedder.was_free.clear()
            await step
            assert set(embedder.was_free) == {True}


def test_a_fact_and_an_instruction_outlive_their_process_by_a_year(store, clock):
    processes.run(
        f"""
        from langchain.agents import create_agent
        from llama_index.core.chat_engine import SimpleChatEngine
        from athena_langchain import AthenaMiddleware
        from athena_llamaindex import AthenaMemory
        from tests.support.clock import Clock
        from tests.support.scripted import ScriptedChatModel, ScriptedLLM

        athena = Athena(store, clock=Clock())
        middleware = AthenaMiddleware(athena, user="ines")
        agent = create_agent(ScriptedChatModel(), middleware=[middleware])
        memory = AthenaMemory.from_defaults(athena, user="tomas")
        engine = SimpleChatEngine.from_defaults(llm=ScriptedLLM(), memory=memory)
        for text in {[FACT, INSTRUCTION]!r}:
            agent.invoke({{"messages": text}})
            engine.chat(text)
        """,
        store,
    )
    clock.advance(days=365)
    model, llm = ScriptedChatModel(), ScriptedLLM()

    with Athena(store, clock=clock) as athena:
        middleware = athena_langchain.AthenaMiddleware(athena, user="ines", conversation="new")
        create_agent(model, middleware=[middleware]).invoke({"messages": QUESTION})
        memory = athena_llamaindex.AthenaMemory.from_defaults(athena, "tomas", conversation="new")
        SimpleChatEngine.from_defaults(llm=llm, memory=memory).chat(QUESTION)

    for prompt in (*model.prompts, *llm.prompts):
        assert "blue shed" in prompt
        assert "answer in French" in prompt.partition("standing requests")[2]


@pytest.mark.parametrize("extra", ["langchain", "llamaindex"])
def test_an_adapter_without_its_framework_gives_the_install_line(extra):
    frameworks = ["langchain", "langchain_classic", "langchain_core", "langgraph", "llama_index"]
    program = f"import sys; sys.modules.update(dict.fromkeys({frameworks})); import athena_{extra}"

    result = subprocess.run(
        [sys.executable, "-c", program], cwd=processes.ROOT, capture_output=True, text=True
    )

    assert "MissingExtraError" in result.stderr
    assert f"[{extra}]" in result.stderr


def test_the_benchmark_measures_every_adapter():
    from benchmarks import adapters

    rows = adapters.measure(lengths=(2,), turns=1)

    assert [row.adapter for row in rows] == list(adapters.SETUPS)
    assert all(row.core_ms > 0 and row.adapter_ms > 0 for row in rows)
