"""Each provider's own message shapes, through `add`, `sync`, `prompt` and the window."""

import re

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from llama_index.core.base.llms.types import ChatMessage, TextBlock, ThinkingBlock

from athena_llamaindex import AthenaMemory
from tests.langchain.agents import ask, build
from tests.providers.clients import LangChainApp, LlamaIndexApp, PlainApp
from tests.providers.servers import ANSWER, ChatCompletions, Claude, Gemini, Responses
from tests.support.adapters import FACT, QUESTION, strength
from tests.support.chats import assistant, call, user

USE = {"type": "tool_use", "id": "t1", "name": "tide", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "Noon."}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "tide", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c1", "output": "Noon."}
REPLY = {
    "type": "message",
    "id": "msg_1",
    "role": "assistant",
    "content": [{"type": "output_text", "text": "At noon.", "annotations": []}],
}
LONG = "hmm " * 2000


def test_the_context_is_an_input_text_among_input_blocks(memory, known):
    [asked] = memory.prompt(user([{"type": "input_text", "text": QUESTION}]))

    assert [block["type"] for block in asked["content"]] == ["input_text"] * 2
    assert FACT in asked["content"][0]["text"]


@pytest.mark.parametrize("after", [[], [{"type": "text", "text": "Be quick."}]])
def test_the_context_goes_on_the_question_and_never_before_a_tool_result(
    athena, memory, known, after
):
    steps = [assistant([USE]), user([RESULT, *after])]
    first = memory.prompt(QUESTION)

    assert memory.prompt([user(QUESTION), *steps]) == [*first, *steps]
    assert FACT in first[0]["content"]
    assert strength(athena) == 2


def test_responses_items_are_stored_once_found_and_sent_as_they_came(memory):
    items = [user("When?"), REASONING, CALL, OUTPUT, {**REASONING, "id": "rs_2"}, REPLY]

    for length in (1, 4, 6, 6):
        memory.sync(items[:length])

    assert memory.prompt(memory.window())[1:] == items[1:]
    assert [m.text for m in memory.messages()] == ["When?", "", "", "Noon.", "", "At noon."]


def test_responses_items_survive_an_export(athena, memory, tmp_path):
    items = [user("When?"), REASONING, CALL, OUTPUT, REPLY]
    memory.add(items)
    memory.export(tmp_path / "ines.jsonl")

    (copy := athena.memory("copy")).load(tmp_path / "ines.jsonl")

    assert [m.payload for m in copy.messages()] == [m.payload for m in memory.messages()]


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        ([call("a")], []),
        ([assistant([USE])], []),
        ([user([RESULT])], []),
        ([REASONING, CALL], []),
        ([REASONING], []),
        ([REPLY], [{key: value for key, value in REPLY.items() if key != "id"}]),
    ],
)
def test_an_earlier_turn_that_broke_off_is_mended(memory, broken, mended):
    assert memory.prompt([user("a"), *broken, user("b")]) == [user("a"), *mended, user("b")]


def test_outputs_for_a_response_that_the_provider_holds_are_left_alone(memory):
    assert memory.prompt([OUTPUT]) == [OUTPUT]
    assert memory.prompt([OUTPUT, user("Thanks")]) == [OUTPUT, user("Thanks")]


@pytest.mark.parametrize("budget", [60, 200, 4000])
@pytest.mark.parametrize("provider", [Claude, Responses])
async def test_a_window_over_long_reasoning_and_results_is_valid_and_within_its_budget(
    athena, provider, budget
):
    with provider() as server:
        app = PlainApp(athena, server, window=budget)
        server.thought, app.result = LONG, "tide " * 100
        for n in range(4):
            await app.ask(f"Boat {n}? (steps: 1)")

    sizes = [
        len(re.findall("hmm |tide ", str(request))) - len(re.findall("hmm |tide ", context))
        for request, context in zip(server.requests, server.questions, strict=True)
    ]
    assert len(sizes) == 8
    assert max(sizes) <= budget


@pytest.mark.parametrize(
    "reply",
    [
        assistant([{"type": "thinking", "thinking": LONG}, {"type": "text", "text": "Yes."}]),
        assistant([{"type": "reasoning", "reasoning": LONG}, {"type": "text", "text": "Yes."}]),
        assistant("Yes.", reasoning_content=LONG),
        assistant([{"type": "web_search_tool_result", "content": [{"title": LONG}]}, "Yes."]),
    ],
)
@pytest.mark.parametrize("budget", [100, 9000])
def test_whatever_a_reply_holds_counts_against_the_window(memory, reply, budget):
    memory.add([user("Ready?"), reply] * 40)

    window = memory.window(budget)

    assert str([message.to_dict() for message in window]).count("hmm") <= budget
    assert window[-1].text == "Yes."


def test_llamaindexs_thinking_counts_against_its_window(athena):
    memory = AthenaMemory.from_defaults(athena, "ines", window=9000)
    reply = ChatMessage([ThinkingBlock(content=LONG), TextBlock(text="Yes.")], role="assistant")

    memory.put_messages([ChatMessage("Ready?"), reply] * 40)

    assert 0 < str(memory.get_all()).count("hmm") <= 9000


@pytest.mark.parametrize(
    ("provider", "version"),
    [
        *((provider, None) for provider in (Claude, ChatCompletions, Responses, Gemini)),
        *((provider, "v1") for provider in (Claude, ChatCompletions, Responses, Gemini)),
    ],
)
async def test_langchains_window_sends_a_turn_as_its_own_state_would(athena, provider, version):
    field = {Responses: "input", Gemini: "contents"}.get(provider, "messages")
    with provider() as server:
        app = LangChainApp(athena, server, output_version=version)
        state = app.agent.invoke({"messages": "When? (steps: 2, 1)"})

        app.agent.invoke({"messages": "Thanks."})
        app.agent.invoke({"messages": [*state["messages"], "Thanks."]})

    from_window, from_state = (request[field] for request in server.requests[-2:])
    assert from_window[:-1] == from_state[:-1]
    assert provider is not Gemini or len(server.signatures[-2]) == 3
    assert provider is not Responses or str(from_window).count("'rs_") == 3


def test_standard_blocks_citations_and_a_tools_error_come_back_as_they_went_in(athena):
    citation = {"type": "citation", "url": "https://example.com/tides", "cited_text": "Noon"}
    use = {
        "type": "tool_call",
        "id": "1",
        "name": "tide",
        "args": {},
        "extras": {"item_id": "fc_1"},
    }
    origin = {"model_provider": "openai", "output_version": "v1"}
    turn = [
        HumanMessage(
            [
                {"type": "image", "base64": "AAAA", "mime_type": "image/png"},
                {"type": "file", "base64": "BBBB", "mime_type": "application/pdf", "filename": "a"},
                {"type": "image", "url": "https://example.com/boat.png"},
            ]
        ),
        AIMessage(
            [use, {"type": "text", "text": "Wait."}],
            tool_calls=[{"id": "1", "name": "tide", "args": {}}],
            response_metadata=origin,
        ),
        ToolMessage("No tables.", tool_call_id="1", status="error"),
        AIMessage(
            [{"type": "text", "text": "Noon.", "annotations": [citation]}], response_metadata=origin
        ),
    ]
    agent, model = build(athena)
    ask(agent, [*turn, "Good."])

    ask(agent, "Thanks.")

    fields = {"content", "tool_calls", "status", "response_metadata"}
    assert [m.model_dump(include=fields) for m in model.sent[-1][:4]] == [
        message.model_dump(include=fields) for message in turn
    ]


@pytest.mark.parametrize("provider", [Claude, Responses])
@pytest.mark.parametrize("framework", [LangChainApp, LlamaIndexApp])
async def test_a_framework_goes_on_from_a_plain_clients_tool_calls(athena, provider, framework):
    with provider() as server:
        await PlainApp(athena, server, window=4000).ask("When? (steps: 2, 1)")

    with ChatCompletions() as server:
        await framework(athena, server).ask("Again, please.")

    _, *history, _ = server.requests[0]["messages"]
    roles = ["user", "assistant", "tool", "tool", "assistant", "tool", "assistant"]
    assert [message["role"] for message in history] == roles
    assert ANSWER in str(history[-1])


def test_a_window_gives_responses_items_back_as_they_came(memory):
    items = [user("When?"), REASONING, CALL, OUTPUT, {**REASONING, "id": "rs_2"}, REPLY]
    memory.add(items)

    assert [message.to_dict() for message in memory.window()] == items


def test_forgetting_a_question_takes_the_replies_after_anthropics_tool_results(memory):
    turn = [user(FACT), assistant([USE]), user([RESULT]), assistant("Noted.")]
    asked, *_ = memory.add([*turn, user("Next.")])
    assert [m.role for m in memory.messages()[:4]] == ["user", "assistant", "tool", "assistant"]

    memory.forget(asked.id)

    assert [message.text for message in memory.messages()] == ["Next."]
