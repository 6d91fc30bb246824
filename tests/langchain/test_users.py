"""One agent that serves many users."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from langchain.agents.middleware import before_agent
from langgraph.checkpoint.memory import InMemorySaver

from athena_core import InputError
from tests.langchain.agents import ask, build, by_context, thread
from tests.support.adapters import FACT, QUESTION, said

USERS = [f"user{n}@example.com" for n in range(12)]


@dataclass
class Caller:
    user: str
    tenant: str


def in_threads(agent):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda user: ask(agent, QUESTION, context={"user": user}), USERS))


def on_one_loop(agent):
    async def together():
        runs = (agent.ainvoke({"messages": QUESTION}, thread(), context={"user": u}) for u in USERS)
        await asyncio.gather(*runs)

    asyncio.run(together())


@pytest.mark.parametrize("run", [in_threads, on_one_loop])
def test_users_who_ask_the_same_at_once_on_one_thread_id_see_only_their_own(athena, run):
    for user in USERS:
        athena.memory(user, conversation="earlier").add(f"My kayak is marked {user}.")
    agent, model = build(athena, user=by_context)

    run(agent)

    seen = [[user for user in USERS if user in prompt] for prompt in model.prompts]
    assert sorted(seen) == sorted([user] for user in USERS)
    assert all(said(athena, u)[1:] == [("user", QUESTION), ("assistant", "Noted.")] for u in USERS)


def test_runs_at_once_in_one_conversation_lose_nothing(athena):
    agent, _ = build(athena)
    questions = [f"Question {n}?" for n in range(12)]

    agent.batch([{"messages": question} for question in questions])

    assert sorted(text for _, text in said(athena)) == sorted([*questions, *["Noted."] * 12])


def test_tenants_are_a_wall(athena):
    agent, model = build(
        athena,
        user=lambda runtime: runtime.context.user,
        memory={"tenant": lambda runtime: runtime.context.tenant},
        context_schema=Caller,
    )

    ask(agent, FACT, context=Caller("ines", "north"))
    ask(agent, QUESTION, context=Caller("ines", "south"))

    assert model.prompts[-1] == QUESTION
    assert said(athena, tenant="north")[0] == ("user", FACT)


@pytest.mark.parametrize("context", [None, {}, {"user": None}, {"user": ""}])
def test_an_unknown_user_is_an_error_and_never_the_last_one(athena, context):
    agent, model = build(athena, user=by_context, checkpointer=InMemorySaver())
    ask(agent, FACT, context={"user": "ines"})

    with pytest.raises(InputError, match="user"):
        ask(agent, QUESTION, context=context)

    assert len(model.sent) == 1
    assert len(said(athena)) == 2


def test_users_who_share_a_checkpointed_thread_each_store_only_their_own_turns(athena):
    agent, _ = build(athena, "Yes.", RuntimeError(), user=by_context, checkpointer=InMemorySaver())

    ask(agent, "Ines, first.", context={"user": "ines"})
    with pytest.raises(RuntimeError):
        ask(agent, "Ines, second.", context={"user": "ines"})
    ask(agent, "Tomas here.", context={"user": "tomas"})
    ask(agent, "Ines, third.", context={"user": "ines"})

    assert said(athena, "tomas") == [("user", "Tomas here."), ("assistant", "Noted.")]
    texts = [text for _, text in said(athena)]
    assert texts == ["Ines, first.", "Yes.", "Ines, second.", "Ines, third.", "Noted."]


@pytest.mark.parametrize("target", ["end", "model"])
def test_a_turn_whose_start_is_skipped_does_not_pass_for_the_last_users(athena, known, target):
    @before_agent(can_jump_to=[target])
    def shortcut(state, runtime):
        return {"jump_to": target} if runtime.context["user"] == "tomas" else None

    agent, model = build(athena, before=[shortcut], user=by_context, checkpointer=InMemorySaver())
    ask(agent, "Hello.", context={"user": "ines"})

    ask(agent, QUESTION, context={"user": "tomas"})

    assert not any(FACT in prompt for prompt in model.prompts[1:])
    assert said(athena)[1:] == [("user", "Hello."), ("assistant", "Noted.")]
    turn = [("user", QUESTION), ("assistant", "Noted.")]
    assert said(athena, "tomas") == (turn if target == "model" else [])


def test_a_checkpoint_does_not_bring_an_erased_user_back(athena):
    agent, _ = build(athena, checkpointer=InMemorySaver())
    ask(agent, FACT)

    athena.erase("ines")
    ask(agent, "Hello.")

    assert said(athena) == [("user", "Hello."), ("assistant", "Noted.")]


def test_an_instruction_given_to_one_agent_binds_no_other(athena):
    writer, to_writer = build(athena, memory={"agent": "writer"})
    planner, to_planner = build(athena, memory={"agent": "planner"})
    ask(writer, "From now on, always answer in French.")

    ask(writer, "Hello.", on="t2")
    ask(planner, "Hello.", on="t3")

    assert "standing requests" in to_writer.prompts[-1]
    assert "standing requests" not in to_planner.prompts[-1]
