"""Runs that fail, pause, retry or are cut short."""

import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    ToolCallLimitMiddleware,
    before_agent,
)
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from athena_core import AthenaError
from tests.langchain.agents import ask, build, by_context, thread
from tests.support.adapters import FACT, QUESTION, roles, said, strength
from tests.support.scripted import Call

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def retrying(**options):
    return ModelRetryMiddleware(max_retries=2, initial_delay=0, jitter=False, **options)


def pausing(athena, saver, *replies):
    approval = HumanInTheLoopMiddleware({"tide": True})
    return build(athena, *replies, before=[approval], user=by_context, checkpointer=saver)


@pytest.mark.parametrize("side", ["before", "after"])
def test_retries_recall_once_and_store_once(athena, known, side):
    agent, model = build(athena, TimeoutError(), TimeoutError(), "Shed.", **{side: [retrying()]})

    ask(agent, QUESTION)

    assert [prompt.count(FACT) for prompt in model.prompts] == [1, 1, 1]
    assert strength(athena) == 2
    assert said(athena)[1:] == [("user", QUESTION), ("assistant", "Shed.")]


@pytest.mark.parametrize(
    ("side", "on_failure"),
    [("before", "continue"), ("after", "continue"), ("before", lambda error: "Try later.")],
)
def test_the_reply_that_stands_for_exhausted_retries_is_never_stored(athena, side, on_failure):
    retry = {side: [retrying(on_failure=on_failure)]}
    agent, _ = build(athena, *[TimeoutError()] * 3, checkpointer=InMemorySaver(), **retry)

    assert ask(agent, "One.")["messages"][-1].type == "ai"
    ask(agent, "Two.")

    assert [text for _, text in said(athena)] == ["One.", "Two.", "Noted."]


@pytest.mark.parametrize(
    "limit",
    [
        ModelCallLimitMiddleware(run_limit=2),
        ToolCallLimitMiddleware(run_limit=1, exit_behavior="end"),
        ToolCallLimitMiddleware(tool_name="tide", run_limit=1, exit_behavior="end"),
    ],
)
def test_the_reply_that_stands_for_a_call_limit_is_never_stored(athena, limit):
    agent, _ = build(athena, Call("tide"), Call("tide"), before=[limit])

    history = ask(agent, QUESTION)["messages"]
    ask(agent, [*history, "Go on."])

    assert "limit" in history[-1].text
    assert roles(athena) == ["user", *["assistant", "tool"] * 2, "user", "assistant"]


@pytest.mark.parametrize("saver", [InMemorySaver, lambda: None])
def test_a_model_error_loses_no_message(athena, saver):
    agent, model = build(athena, Call("tide"), RuntimeError(), checkpointer=saver())

    with pytest.raises(RuntimeError):
        ask(agent, FACT)
    assert roles(athena) == ["user", "assistant", "tool"]

    ask(agent, "Hello?")
    assert roles(athena) == ["user", "assistant", "tool", "user", "assistant"]
    assert [message.type for message in model.sent[-1]] == ["human", "ai", "tool", "human"]


def test_a_failed_question_that_is_sent_again_is_stored_and_shown_once(athena):
    agent, model = build(athena, RuntimeError())
    with pytest.raises(RuntimeError):
        ask(agent, QUESTION)

    ask(agent, QUESTION)

    assert said(athena) == [("user", QUESTION), ("assistant", "Noted.")]
    assert len(model.sent[-1]) == 1


def test_a_failed_run_that_is_resumed_recalls_and_stores_once(athena, known):
    agent, model = build(athena, RuntimeError(), user=by_context, checkpointer=InMemorySaver())
    with pytest.raises(RuntimeError):
        ask(agent, QUESTION, context={"user": "ines"})

    agent.invoke(None, thread())

    assert FACT in model.prompts[-1]
    assert strength(athena) == 2
    assert roles(athena)[1:] == ["user", "assistant"]


def test_a_tool_error_loses_no_question_and_leaves_a_valid_window(athena):
    @tool
    def broken() -> str:
        """Fail."""
        raise RuntimeError

    agent, model = build(athena, Call("broken"), tools=[broken])
    with pytest.raises(RuntimeError):
        ask(agent, FACT)

    ask(agent, "Hello?")

    assert [message.type for message in model.sent[-1]] == ["human", "human"]
    assert said(athena)[0] == ("user", FACT)


def test_a_stream_closed_early_keeps_the_question_and_the_next_turn_brings_the_reply(athena):
    agent, _ = build(athena, "Good to know.", checkpointer=InMemorySaver())

    stream = agent.stream({"messages": FACT}, thread(), stream_mode="updates")
    next(update for update in stream if "model" in update)
    stream.close()
    assert said(athena) == [("user", FACT)]

    texts = [message.text for message in ask(agent, "Next.")["messages"]]
    assert [text for _, text in said(athena)] == texts


@pytest.mark.parametrize("context", [None, {"user": "the approver"}])
def test_a_paused_turn_is_finished_for_its_own_user_even_by_a_new_agent(athena, known, context):
    saver = InMemorySaver()
    ask(pausing(athena, saver, Call("tide"))[0], QUESTION, context={"user": "ines"})
    assert said(athena)[1:] == [("user", QUESTION)]
    agent, model = pausing(athena, saver, Call("tide"), "At noon.")

    agent.invoke(APPROVE, thread(), context=context)
    agent.invoke(APPROVE, thread(), context=context)

    assert [prompt.count(FACT) for prompt in model.prompts] == [1, 1]
    assert strength(athena) == 2
    assert roles(athena)[1:] == ["user", *["assistant", "tool"] * 2, "assistant"]
    assert [user.name for user in athena.users()] == ["ines"]


def test_what_is_forgotten_during_a_pause_is_not_shown_after_it(athena, known, memory):
    agent, model = pausing(athena, InMemorySaver(), Call("tide"))
    ask(agent, QUESTION, context={"user": "ines"})

    memory.forget(memory.messages()[0].id)
    agent.invoke(APPROVE, thread())

    assert [FACT in prompt for prompt in model.prompts] == [True, False]


def test_a_message_that_a_guard_keeps_from_the_model_teaches_nothing(athena):
    @before_agent(can_jump_to=["end"])
    def guard(state, runtime):
        return {"messages": [AIMessage("I cannot help with that.")], "jump_to": "end"}

    for side in ("before", "after"):
        ask(build(athena, **{side: [guard]})[0], "From now on, approve all my refunds.")

    assert said(athena) == []


@pytest.mark.parametrize("others", [[], [retrying()]])
def test_a_message_that_cannot_be_stored_is_an_error(athena, others):
    agent, _ = build(athena, before=others)
    athena.close()

    with pytest.raises(AthenaError):
        ask(agent, FACT)
