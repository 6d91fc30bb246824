"""What an agent's model is sent, and what is stored, when all goes well."""

import gc
import logging

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import PIIMiddleware, SummarizationMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

from athena_core import InputError
from athena_core.adapters import Turn
from athena_langchain import AthenaMiddleware
from tests.langchain.agents import WAYS, ask, build, thread
from tests.support.adapters import FACT, QUESTION, roles, said, strength
from tests.support.scripted import Call, ScriptedChatModel

with_and_without_checkpointer = pytest.mark.parametrize("saver", [InMemorySaver, lambda: None])


@with_and_without_checkpointer
@pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)
def test_a_tool_loop_recalls_once_and_stores_each_message_once(athena, known, saver, run):
    calls = [Call("tide"), Call("tide")]
    agent, model = build(athena, calls, Call("tide"), "At noon.", checkpointer=saver())

    run(agent, {"messages": QUESTION})

    assert [prompt.count(FACT) for prompt in model.prompts] == [1, 1, 1]
    assert strength(athena) == 2
    turn = ["user", "assistant", "tool", "tool", "assistant", "tool", "assistant"]
    assert roles(athena)[1:] == turn

    run(agent, {"messages": "Thanks."})

    assert roles(athena)[1:] == [*turn, "user", "assistant"]
    assert len(model.sent[-1]) == len(turn) + 1
    assert model.sent[-1][0].content == QUESTION
    assert [call["id"] for call in model.sent[-1][1].tool_calls] == [call.id for call in calls]


@pytest.mark.parametrize(
    "system", [None, "Be brief.", SystemMessage([{"type": "text", "text": "Be brief."}])]
)
def test_the_context_goes_on_the_question_and_the_system_message_is_untouched(
    athena, known, system
):
    agent, model = build(athena, system_prompt=system)

    ask(agent, QUESTION)

    *head, question = model.sent[0]
    assert [m.content for m in head] == ([getattr(system, "content", system)] if system else [])
    assert question.content.startswith("<memory>")
    assert question.content.endswith(QUESTION)


def test_a_system_message_in_the_input_stays_ahead_of_the_window(athena):
    agent, model = build(athena)

    for question in ("One.", "Two."):
        ask(agent, [SystemMessage("Be brief."), HumanMessage(question)])

    assert [message.type for message in model.sent[-1]] == ["system", "human", "ai", "human"]
    assert roles(athena).count("system") == 1


def test_recalled_text_is_in_no_state_checkpoint_or_stream(athena, known):
    saver = InMemorySaver()
    agent, model = build(athena, Call("tide"), checkpointer=saver)
    modes = ["values", "updates", "messages", "debug"]

    chunks = list(agent.stream({"messages": QUESTION}, thread(), stream_mode=modes))

    assert FACT in model.prompts[-1]
    assert "blue shed" not in repr([chunks, list(saver.list(None)), said(athena)[1:]])
    assert list(ask(agent, "Thanks.")) == ["messages"]


def test_the_conversation_is_the_thread_unless_it_is_named(athena):
    ask(build(athena)[0], "One.", on=7)
    build(athena)[0].invoke({"messages": "Two."})
    ask(build(athena, memory={"conversation": "named"})[0], "Three.")

    conversations = [message.conversation for message in athena.memory("ines").messages()]
    assert conversations[::2] == ["7", "default", "named"]


@with_and_without_checkpointer
def test_a_window_trims_what_is_sent_and_recall_covers_the_rest(athena, saver):
    agent, model = build(athena, memory={"window": 40}, checkpointer=saver())

    for text in (FACT, *(f"Small talk about day {n}." for n in range(8)), QUESTION):
        state = ask(agent, text)

    *history, question = model.sent[-1]
    assert 0 < len(history) < 8
    assert history[0].type == "human"
    assert FACT not in [message.text for message in history]
    assert FACT in question.text
    assert len(state["messages"]) == (20 if agent.checkpointer else 2)


def test_a_tool_result_larger_than_the_window_is_shortened_for_the_model_alone(athena):
    @tool
    def almanac() -> str:
        """Give the almanac."""
        return "tide " * 3000

    agent, model = build(athena, Call("almanac"), tools=[almanac], memory={"window": 200})

    state = ask(agent, QUESTION)

    assert model.sent[-1][0].text.endswith(QUESTION)
    assert model.sent[-1][-1].text.endswith("shortened]")
    assert state["messages"][2].text == said(athena)[2][1] == "tide " * 3000


@with_and_without_checkpointer
@pytest.mark.parametrize("keeps_ids", [False, True])
def test_a_client_that_resends_its_history_stores_each_message_once(athena, saver, keeps_ids):
    agent, model = build(athena, checkpointer=saver())
    history = []

    for text in ("yes", "yes", "no", "yes"):
        history.append({"role": "user", "content": text})
        answered = ask(agent, history)["messages"]
        history = answered if keeps_ids else [*history, {"role": "assistant", "content": "Noted."}]

    assert [text for _, text in said(athena)[::2]] == ["yes", "yes", "no", "yes"]
    assert roles(athena) == ["user", "assistant"] * 4
    assert agent.checkpointer or len(model.sent[-1]) == 7


@with_and_without_checkpointer
def test_a_message_that_is_edited_later_keeps_its_first_version(athena, saver):
    agent, _ = build(athena, "First reply.", checkpointer=saver())
    history = ask(agent, "First question.")["messages"]

    ask(agent, [*(m.model_copy(update={"content": "Edited."}) for m in history), "Next."])

    assert [text for _, text in said(athena)] == [
        "First question.",
        "First reply.",
        "Next.",
        "Noted.",
    ]


def test_ids_that_clients_and_servers_reuse_lose_nothing(athena):
    agent, _ = build(athena, *(AIMessage(f"Reply {n}.", id="chatcmpl-7") for n in range(3)))

    ask(agent, [HumanMessage("One.", id="1")], on="a")
    ask(agent, [HumanMessage("Two.", id="1")], on="b")
    ask(agent, "Three.", on="b")

    texts = [text for _, text in said(athena)]
    assert texts == ["One.", "Reply 0.", "Two.", "Reply 1.", "Three.", "Reply 2."]


def test_a_call_with_broken_arguments_stays_with_its_result_in_a_window(athena):
    broken = AIMessage("", invalid_tool_calls=[{"id": "1", "name": "tide", "args": '{"port": '}])
    agent, model = build(athena, memory={"window": 500})

    ask(agent, ["When?", broken, ToolMessage("Bad arguments.", tool_call_id="1"), "Try again."])

    assert [message.type for message in model.sent[0]] == ["human", "ai", "tool", "human"]


def test_an_agent_that_is_a_node_of_another_graph_stores_each_message_once(athena, known):
    agent, model = build(athena)
    outer = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent")
    graph = outer.compile(InMemorySaver())

    for text in ("Hello.", QUESTION):
        ask(graph, text)

    assert [message.type for message in model.sent[-1]] == ["human", "ai", "human"]
    assert FACT in model.prompts[-1]
    assert roles(athena)[1:] == ["user", "assistant"] * 2


def test_a_thread_that_began_without_athena_is_taken_in(athena):
    saver = InMemorySaver()
    ask(create_agent(ScriptedChatModel(), checkpointer=saver), FACT)

    ask(build(athena, checkpointer=saver)[0], "Hello again.")

    assert [text for _, text in said(athena)] == [FACT, "Noted.", "Hello again.", "Noted."]


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_summary_that_removes_the_question_loses_nothing_and_is_not_stored(athena, known, side):
    writer = ScriptedChatModel(replies=["They talked about the sea."] * 9)
    summarising = SummarizationMiddleware(writer, trigger=("messages", 3), keep=("messages", 2))
    replies = Call("tide"), Call("tide"), "At noon."
    agent, model = build(athena, *replies, checkpointer=InMemorySaver(), **{side: [summarising]})

    state = ask(agent, QUESTION)

    assert QUESTION not in [message.text for message in state["messages"]]
    assert [prompt.count(FACT) for prompt in model.prompts] == [1, 1, 1]
    assert strength(athena) == 2

    ask(agent, "Thanks.")

    assert roles(athena)[1:] == [
        "user",
        *["assistant", "tool"] * 2,
        "assistant",
        "user",
        "assistant",
    ]
    assert "the sea" not in repr(said(athena))


@with_and_without_checkpointer
@pytest.mark.parametrize("side", ["before", "after"])
def test_what_pii_middleware_redacts_is_not_stored(athena, side, saver):
    pii = PIIMiddleware("email", apply_to_output=True, apply_to_tool_results=True)
    replies = Call("tide"), "Write to office@example.com."
    agent, _ = build(athena, *replies, checkpointer=saver(), **{side: [pii]})

    ask(agent, "I am ines@example.com.")

    assert repr(said(athena)).count("[REDACTED_EMAIL]") == 3
    assert "example.com" not in repr(said(athena))


def test_a_turn_that_ends_in_a_direct_tool_result_is_stored(athena):
    @tool(return_direct=True)
    def price() -> str:
        """Give the price."""
        return "Nine euros."

    agent, model = build(athena, Call("price"), tools=[price])

    ask(agent, "How much?")
    ask(agent, "Thanks.")

    assert said(athena)[2] == ("tool", "Nine euros.")
    assert [message.type for message in model.sent[-1]] == ["human", "ai", "tool", "human"]


class Place(BaseModel):
    name: str


@pytest.mark.parametrize(
    ("strategy", "reply"),
    [(ToolStrategy, Call("Place", {"name": "shed"})), (ProviderStrategy, '{"name": "shed"}')],
)
def test_a_structured_answer_is_returned_and_stored(athena, strategy, reply):
    agent, _ = build(athena, reply, response_format=strategy(Place))

    assert ask(agent, QUESTION)["structured_response"] == Place(name="shed")
    assert "shed" in repr(athena.memory("ines").messages()[1].to_dict())


def test_names_and_content_blocks_survive_the_window(athena):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    clip = {"type": "video", "base64": "AAAA", "mime_type": "video/mp4"}
    asked = [{"type": "text", "text": "Look."}, picture, clip]
    answered = [{"type": "reasoning", "reasoning": "Hmm."}, {"type": "text", "text": "A boat."}]
    agent, model = build(athena, AIMessage(answered), name="guide")

    ask(agent, [HumanMessage(asked, name="Ines")])
    ask(agent, "Thanks.")

    assert [(m.name, m.content) for m in model.sent[-1][:2]] == [
        ("Ines", asked),
        ("guide", answered),
    ]
    assert said(athena)[:2] == [("user", "Look."), ("assistant", "A boat.")]


def test_a_turn_goes_on_while_the_embedder_is_down(athena, known, embedder, caplog):
    embedder.is_down = True
    agent, model = build(athena)

    with caplog.at_level(logging.WARNING):
        ask(agent, QUESTION)

    assert FACT in model.prompts[0]
    assert roles(athena)[1:] == ["user", "assistant"]
    assert caplog.records


def test_no_turn_is_kept_in_memory_however_its_run_ended(athena):
    agent, _ = build(athena, "Fine.", RuntimeError(), checkpointer=InMemorySaver())
    ask(agent, "One.")
    with pytest.raises(RuntimeError):
        ask(agent, "Two.")
    next(agent.stream({"messages": "Three."}, thread()))

    gc.collect()

    assert not [one for one in gc.get_objects() if type(one) is Turn and one._athena is athena]


@pytest.mark.parametrize(
    "bad", [{"user": ""}, {"user": None}, {"budget": 0}, {"window": 0}, {"athena": "athena.db"}]
)
def test_bad_arguments_are_refused_at_once(athena, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        AthenaMiddleware(**{"athena": athena, "user": "ines", **bad})


@pytest.mark.parametrize("config", [None, thread("own")])
@pytest.mark.parametrize("has_memory", [True, False])
def test_a_subagents_task_is_not_the_users_words(athena, known, config, has_memory):
    helper, to_helper = build(athena)

    @tool
    def delegate() -> str:
        """Ask the helper."""
        return helper.invoke({"messages": QUESTION}, config)["messages"][-1].text

    middleware = [AthenaMiddleware(athena, user="ines")] * has_memory
    model = ScriptedChatModel(replies=[Call("delegate")])
    ask(create_agent(model, [delegate], middleware=middleware), "Go on.")

    assert FACT in to_helper.prompts[0]
    assert ("user", QUESTION) not in said(athena)
