"""`AthenaMemory` in the chains of langchain-classic."""

import asyncio

import pytest
from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_classic.base_memory import BaseMemory
from langchain_classic.chains import ConversationChain
from langchain_core.messages import HumanMessage
from langchain_core.prompts import ChatPromptTemplate

from athena_core import InputError
from athena_langchain import AthenaMemory
from tests.langchain.agents import tide
from tests.support.adapters import FACT, QUESTION, said, strength
from tests.support.scripted import Call, ScriptedChatModel

pytestmark = pytest.mark.filterwarnings("ignore:The class `ConversationChain`")


async def _drain(stream):
    return [chunk async for chunk in stream]


WAYS = {
    "invoke": lambda chain, text: chain.invoke({"input": text}),
    "ainvoke": lambda chain, text: asyncio.run(chain.ainvoke({"input": text})),
    "stream": lambda chain, text: list(chain.stream({"input": text})),
    "astream": lambda chain, text: asyncio.run(_drain(chain.astream({"input": text}))),
}


def executor(athena, *replies, **options):
    model = ScriptedChatModel(replies=list(replies))
    prompt = ChatPromptTemplate(
        [
            ("system", "Be brief."),
            ("placeholder", "{chat_history}"),
            ("human", "{input}"),
            ("placeholder", "{agent_scratchpad}"),
        ]
    )
    memory = AthenaMemory(athena, user="ines", memory_key="chat_history", return_messages=True)
    agent = create_tool_calling_agent(model, [tide], prompt)
    return AgentExecutor(agent=agent, tools=[tide], memory=memory, **options), model


@pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)
def test_a_conversation_chain_gets_the_context_and_the_recent_turns_as_text(athena, known, run):
    model, memory = ScriptedChatModel(), AthenaMemory(athena, user="ines")
    chain = ConversationChain(llm=model, memory=memory)

    run(chain, "Hello {there}.")
    run(chain, QUESTION)

    assert isinstance(memory, BaseMemory)
    assert model.prompts[-1].count(FACT) == 1
    assert model.prompts[-1].endswith(
        f"Human: Hello {{there}}.\nAI: Noted.\nHuman: {QUESTION}\nAI:"
    )
    assert [text for _, text in said(athena)[1:]] == [
        "Hello {there}.",
        "Noted.",
        QUESTION,
        "Noted.",
    ]


@pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)
def test_an_agent_executor_gets_messages_whose_roles_alternate(athena, known, run, off_the_loop):
    agent, model = executor(athena, Call("tide"), "At noon.", return_intermediate_steps=True)

    run(agent, QUESTION)

    assert [message.type for message in model.sent[0]] == ["system", "human", "ai", "human"]
    assert [prompt.count(FACT) for prompt in model.prompts] == [1, 1]
    assert strength(athena) == 2
    assert said(athena)[1:] == [("user", QUESTION), ("assistant", "At noon.")]
    if run is WAYS["astream"]:
        off_the_loop.clear()  # AgentExecutor.astream calls a memory's synchronous methods.


def test_an_executors_notice_that_it_gave_up_is_not_stored(athena):
    agent, _ = executor(athena, Call("tide"), max_iterations=1)

    assert "stopped" in agent.invoke({"input": QUESTION})["output"]
    assert said(athena) == [("user", QUESTION)]


def test_clear_empties_the_window_only(athena):
    memory = AthenaMemory(athena, user="ines")
    memory.save_context({"input": FACT}, {"output": "Good."})

    memory.clear()

    history = memory.load_memory_variables({"input": QUESTION})["history"]
    assert FACT in history
    assert "Human:" not in history


def test_loading_with_no_input_gives_the_window_and_warms_nothing(athena, known):
    memory = AthenaMemory(athena, user="ines", human_prefix="Ines")
    memory.save_context({"text": "Hello."}, {"text": "Hi."})

    assert memory.load_memory_variables({})["history"].endswith("Ines: Hello.\nAI: Hi.")
    assert strength(athena) == 1


def test_inputs_that_are_ambiguous_must_be_named(athena):
    inputs, outputs = {"tone": "dry", "ask": [HumanMessage("Hello.")]}, {"a": 1, "b": "Hi."}

    with pytest.raises(InputError, match="input_key"):
        AthenaMemory(athena, user="ines").save_context(inputs, outputs)
    AthenaMemory(athena, "ines", input_key="ask", output_key="b").save_context(inputs, outputs)

    assert said(athena) == [("user", "Hello."), ("assistant", "Hi.")]
