"""`AthenaMemory` in agents and workflows."""

import asyncio
import json
import pickle

import pytest
from llama_index.core.agent.workflow import (
    AgentWorkflow,
    BaseWorkflowAgent,
    FunctionAgent,
    ReActAgent,
)
from llama_index.core.llms import ChatMessage
from llama_index.core.tools import FunctionTool
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent

from athena_core import Athena, AthenaError, InputError
from tests.llamaindex.engines import ENGINES, alternates, memory_of, shape, tide
from tests.support.adapters import FACT, QUESTION, roles, said, strength
from tests.support.scripted import Call, ScriptedLLM

TOOL_TURN = ["user", "assistant", "tool", "assistant"]


def build(*replies, tools=(tide,), **options):
    llm = ScriptedLLM(replies=list(replies))
    return FunctionAgent(llm=llm, tools=list(tools), **options), llm


@pytest.mark.parametrize("streaming", [False, True])
async def test_a_function_agent_recalls_once_and_stores_each_message_once(athena, known, streaming):
    calls = [Call("tide", {"port": "Faro"}), Call("tide")]
    agent, llm = build(calls, Call("tide"), system_prompt="Be brief.", streaming=streaming)

    await agent.run(QUESTION, memory=memory_of(athena))

    assert [prompt.count(FACT) for prompt in llm.prompts] == [1, 1, 1]
    assert strength(athena) == 2

    await agent.run("Thanks.", memory=memory_of(athena))

    turn = ["user", "assistant", "tool", "tool", "assistant", "tool", "assistant"]
    assert roles(athena)[1:] == [*turn, "user", "assistant"]
    assert all(map(alternates, llm.sent))
    assert [(m.blocks, m.additional_kwargs) for m in llm.sent[-1][2:7]] == [
        (m.blocks, m.additional_kwargs) for m in llm.sent[-2][2:7]
    ]


@pytest.mark.parametrize("system_prompt", [None, "Be brief."])
async def test_a_react_agent_gets_the_context_with_or_without_a_prompt(
    athena, known, system_prompt
):
    action = "Thought: I need a tool.\nAction: tide\nAction Input: {}"
    llm = ScriptedLLM(replies=[action, "Thought: I can answer.\nAnswer: At noon."])
    agent = ReActAgent(llm=llm, tools=[tide], system_prompt=system_prompt)

    await agent.run(QUESTION, memory=memory_of(athena))

    assert [prompt.count(FACT) for prompt in llm.prompts] == [1, 1]
    assert all(map(alternates, llm.sent))
    assert strength(athena) == 2
    assert roles(athena)[1:] == ["user", "assistant"]


async def test_both_agents_of_a_hand_off_get_the_context(athena, known):
    handoff = Call("handoff", {"to_agent": "pilot", "reason": "Tides."})
    desk, to_desk = build(handoff, name="desk", description="Greets.")
    pilot, to_pilot = build(Call("tide"), name="pilot", description="Knows tides.")

    await AgentWorkflow([desk, pilot], root_agent="desk").run(QUESTION, memory=memory_of(athena))

    assert [prompt.count(FACT) for prompt in to_desk.prompts + to_pilot.prompts] == [1, 1, 1]
    assert shape(to_pilot.sent[-1]) == ["user", *["assistant", "tool"] * 2]
    assert strength(athena) == 2
    assert roles(athena)[1:] == ["user", *["assistant", "tool"] * 2, "assistant"]


async def test_a_direct_tool_result_leaves_a_valid_window(athena):
    agent, llm = build(Call("tide"), tools=[FunctionTool.from_defaults(tide, return_direct=True)])

    for text in (QUESTION, "Thanks."):
        await agent.run(text, memory=memory_of(athena))

    assert shape(llm.sent[-1]) == [*TOOL_TURN, "user"]
    assert "tool_call_id" not in athena.memory("ines").messages()[3].to_dict()


async def test_a_question_that_a_tool_forgets_is_still_the_one_being_answered(athena):
    def undo() -> str:
        """Forget the newest message."""
        athena.memory("ines").forget(athena.memory("ines").messages()[-1].id)
        return "Done."

    agent, llm = build("Hi.", Call("undo"), tools=[undo])

    for text in ("Hello.", "Forget this."):
        await agent.run(text, memory=memory_of(athena))

    assert shape(llm.sent[-1]) == ["user", "assistant", "user", "assistant", "tool"]
    assert llm.sent[-1][2].content.endswith("Forget this.")


async def test_a_run_that_fails_keeps_its_question(athena):
    agent, llm = build(Call("tide"), RuntimeError("down"))
    memory = memory_of(athena)
    with pytest.raises(Exception, match="down"):
        await agent.run(FACT, memory=memory)

    await agent.run("Hello?", memory=memory)

    assert said(athena) == [("user", FACT), ("user", "Hello?"), ("assistant", "Noted.")]
    assert shape(llm.sent[-1]) == ["user"]


async def test_a_question_that_ends_a_chat_history_is_stored_once_it_is_answered(athena, known):
    agent, llm = build(Call("tide"))
    history = [ChatMessage("Be brief.", role="system"), ChatMessage(QUESTION)]

    await agent.run(chat_history=history, memory=memory_of(athena))

    assert shape(llm.sent[-1]) == ["system", "user", "assistant", "tool"]
    assert llm.prompts[-1].count(FACT) == 1
    assert roles(athena)[1:] == shape(await memory_of(athena).aget_all()) == TOOL_TURN

    await agent.run(chat_history=history, memory=memory_of(athena))

    assert roles(athena)[1:] == [*TOOL_TURN, "assistant"]


async def test_the_state_that_an_agent_writes_into_the_question_is_not_stored(athena, known):
    agent, llm = build(Call("tide"), initial_state={"mood": "calm"})
    question = ChatMessage(QUESTION)

    await agent.run(question, memory=memory_of(athena))

    assert "calm" in llm.prompts[0]
    assert "calm" not in repr([question, said(athena), llm.prompts[1]])


async def test_a_tool_that_edits_the_workflows_state_costs_no_message_or_recall(athena, known):
    async def count(ctx: Context) -> str:
        """Count."""
        async with ctx.store.edit_state() as state:
            state["count"] = 1
        return "Counted."

    agent, llm = build(Call("count"), tools=[count])

    await agent.run(QUESTION, memory=memory_of(athena))

    assert llm.sent[-1][-1].content == "Counted."
    assert roles(athena)[1:] == TOOL_TURN
    assert strength(athena) == 2


async def test_users_who_share_an_agent_at_once_see_only_their_own(athena):
    users = [f"user{n}@example.com" for n in range(8)]
    for user in users:
        await athena.memory(user, conversation="earlier").aadd(f"My kayak is marked {user}.")
    agent, llm = build()

    await asyncio.gather(*(agent.run(QUESTION, memory=memory_of(athena, user)) for user in users))

    seen = [[user for user in users if user in prompt] for prompt in llm.prompts]
    assert sorted(seen) == [[user] for user in users]
    assert all(roles(athena, user) == ["user", "user", "assistant"] for user in users)


@pytest.mark.parametrize("wrap", [lambda agent: agent, lambda agent: AgentWorkflow([agent])])
@pytest.mark.parametrize("history", [None, [ChatMessage("Tomas was here.")]])
async def test_a_context_that_is_reused_for_another_user_is_refused(athena, wrap, history):
    agent, llm = build()
    workflow = wrap(agent)
    context = Context(workflow)
    await workflow.run(FACT, ctx=context, memory=memory_of(athena))
    tomas = memory_of(athena, "tomas")

    with pytest.raises(Exception, match="new Context for each conversation"):
        await workflow.run(QUESTION, chat_history=history, ctx=context, memory=tomas)

    assert len(llm.sent) == 1
    assert [m.content for m in await memory_of(athena).aget_all()] == [FACT, "Noted."]


async def test_a_context_may_be_reused_for_its_own_conversation(athena):
    agent, _ = build()
    context = Context(agent)

    for memory in (memory_of(athena), memory_of(athena), None):
        await agent.run("Hello.", ctx=context, memory=memory)

    assert roles(athena) == ["user", "assistant"] * 3


async def saved_context(agent, athena):
    context = Context(agent)
    await agent.run("Hello.", ctx=context, memory=memory_of(athena))
    return json.dumps(context.to_dict())


async def test_a_serialised_context_finds_its_store_again(athena, known):
    agent, llm = build()
    saved = await saved_context(agent, athena)

    await agent.run(QUESTION, ctx=Context.from_dict(agent, json.loads(saved)))

    assert FACT in llm.prompts[-1]
    assert roles(athena)[1:] == ["user", "assistant"] * 2


async def test_a_context_from_another_process_fails_loudly_until_it_is_given_a_memory(athena):
    agent, _ = build()
    saved = (await saved_context(agent, athena)).replace(memory_of(athena).store_key, "elsewhere")

    with pytest.raises(Exception, match="restored from another process"):
        await agent.run("Lost?", ctx=Context.from_dict(agent, json.loads(saved)))
    await agent.run(
        "Found.", ctx=Context.from_dict(agent, json.loads(saved)), memory=memory_of(athena)
    )

    assert [text for _, text in said(athena)[::2]] == ["Hello.", "Found."]


@pytest.mark.parametrize("is_elsewhere", [False, True])
async def test_a_run_that_is_serialised_while_it_waits_goes_on(athena, known, is_elsewhere):
    async def confirm(ctx: Context) -> str:
        """Ask a person."""
        answer = await ctx.wait_for_event(
            HumanResponseEvent, waiter_id="sure", waiter_event=InputRequiredEvent(prefix="Sure?")
        )
        return answer.response

    agent, llm = build(Call("confirm"), tools=[confirm])
    run = agent.run(QUESTION, memory=memory_of(athena))
    async for event in run.stream_events():
        if isinstance(event, InputRequiredEvent):
            break
    saved = json.dumps(run.ctx.to_dict())
    await run.cancel_run()

    if is_elsewhere:
        saved = saved.replace(memory_of(athena).store_key, "elsewhere")
    context = Context.from_dict(agent, json.loads(saved))
    if is_elsewhere:
        (await context.store.get("memory")).attach(athena)
    resumed = agent.run(ctx=context)
    resumed.ctx.send_event(HumanResponseEvent(response="Yes."))
    await resumed

    assert shape(llm.sent[-1]) == ["user", "assistant", "tool"]
    assert llm.prompts[-1].count(FACT) == 1
    assert strength(athena) == 2
    assert roles(athena)[1:] == TOOL_TURN


def test_pickling_harms_neither_the_memory_nor_its_copy(athena, embedder):
    memory = memory_of(athena)

    with Athena(":memory:", embedder=embedder) as other:
        memory_of(other)
        copy = pickle.loads(pickle.dumps(memory))
    memory.put(ChatMessage("One."))
    copy.put(ChatMessage("Two."))

    assert said(athena) == [("user", "One."), ("user", "Two.")]


@pytest.mark.parametrize(
    "bad", [{"user": ""}, {"user": None}, {"budget": 0}, {"window": 0}, {"athena": "athena.db"}]
)
def test_bad_arguments_are_refused_at_once(athena, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        memory_of(**{"athena": athena, **bad})


async def test_a_subagent_that_is_given_its_parents_memory_leaves_the_turn_alone(athena, known):
    memory, (helper, to_helper) = memory_of(athena), build()

    async def delegate() -> str:
        """Ask the helper."""
        return str(await helper.run(QUESTION, memory=memory))

    agent, llm = build(Call("delegate"), tools=[delegate])
    await agent.run("Go on.", memory=memory)

    assert FACT in to_helper.prompts[0]
    assert llm.sent[1][0] == llm.sent[0][0]
    assert roles(athena)[1:] == TOOL_TURN


@pytest.mark.parametrize("kind", [BaseWorkflowAgent, AgentWorkflow])
async def test_a_llamaindex_that_starts_runs_another_way_is_refused(athena, monkeypatch, kind):
    async def init_run(self, ctx, event): ...

    monkeypatch.setattr(kind, "init_run", init_run)

    with pytest.raises(AthenaError, match="keeps users apart"):
        await memory_of(athena).aput(ChatMessage(FACT))
    assert said(athena) == []


async def test_a_tools_own_writes_are_stored_and_its_chat_engines_are_not(athena):
    def note() -> str:
        """Keep a note, and ask a chat engine."""
        notes = memory_of(athena, conversation="notes")
        notes.put(ChatMessage("A note.", role="assistant"))
        return str(ENGINES["simple"](llm=ScriptedLLM(), memory=notes).chat("Delegated."))

    await build(Call("note"), tools=[note])[0].run("Go on.", memory=memory_of(athena))

    notes = athena.memory("ines").messages(conversation="notes")
    assert [message.text for message in notes] == ["A note."]
