"""The `BaseMemory` contract, and the round trip of messages."""

import base64

from llama_index.core.base.llms.types import (
    AudioBlock,
    ChatMessage,
    DocumentBlock,
    ImageBlock,
    TextBlock,
    ThinkingBlock,
    ToolCallBlock,
)
from llama_index.core.memory import BaseMemory
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall

from tests.llamaindex.engines import memory_of
from tests.support.adapters import FACT, QUESTION, said, strength

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def test_an_empty_memory_is_a_base_memory_and_is_not_mistaken_for_none(athena):
    memory = memory_of(athena)

    assert isinstance(memory, BaseMemory)
    assert memory
    assert memory.get() == memory.get_all() == []


def test_every_kind_of_block_survives_the_round_trip(athena):
    asked = [
        TextBlock(text="Look."),
        ImageBlock(image=PNG, detail="low"),
        ImageBlock(url="https://example.com/boat.png"),
        AudioBlock(audio=b"\x00\xff\x01", format="wav"),
        DocumentBlock(data=b"%PDF-1.7 \xff", title="Manual"),
    ]
    answered = [
        ThinkingBlock(content="Hmm.", additional_information={"signature": "abc"}),
        TextBlock(text="Let me see."),
        ToolCallBlock(tool_call_id="1", tool_name="tide", tool_kwargs={"port": "Faro"}),
        ToolCallBlock(tool_call_id="2", tool_name="tide", tool_kwargs='{"port": '),
    ]
    messages = [
        ChatMessage(blocks=asked, additional_kwargs={"name": "Ines"}),
        ChatMessage(blocks=answered, role="assistant", additional_kwargs={"tokens": 9}),
        ChatMessage("Noon.", role="tool", additional_kwargs={"tool_call_id": "1"}),
        ChatMessage("Error.", role="tool", additional_kwargs={"tool_call_id": "2"}),
    ]

    memory_of(athena).put_messages(messages)

    assert memory_of(athena).get_all() == messages
    question = athena.memory("ines").window()[0].to_dict()
    assert [block["type"] for block in question["content"]] == ["text", "image_url", "image_url"]


def test_an_attachment_whose_file_is_gone_does_not_break_the_window(athena, tmp_path):
    (upload := tmp_path / "upload.pdf").write_bytes(b"%PDF-1.7")
    memory = memory_of(athena)
    memory.put(ChatMessage(blocks=[TextBlock(text="Read this."), DocumentBlock(path=upload)]))

    upload.unlink()

    assert memory.get_all() == [ChatMessage("Read this.")]


def test_a_call_with_no_id_stays_with_its_result(athena):
    call = ChatMessage(blocks=[ToolCallBlock(tool_name="tide")], role="assistant")
    result = ChatMessage("Noon.", role="tool", additional_kwargs={"tool_call_id": "tide"})

    memory_of(athena).put_messages([ChatMessage("When?"), call, result])

    assert len(memory_of(athena).get_all()) == 3


def test_a_providers_own_tool_call_objects_are_stored_as_json(athena):
    call = {"id": "1", "type": "function", "function": {"name": "tide", "arguments": "{}"}}
    streamed = {"tool_calls": [ChoiceDeltaToolCall(index=0, **call)]}

    memory_of(athena).put(ChatMessage(role="assistant", additional_kwargs=streamed))

    assert athena.memory("ines").messages()[0].to_dict()["tool_calls"] == [call]


def test_messages_are_copied_on_the_way_in_and_out(athena):
    memory, message = memory_of(athena), ChatMessage("Hello.")

    memory.put(message)
    message.blocks[0].text = memory.get()[0].blocks[0].text = "Edited."

    assert memory.get()[0].content == "Hello."


def test_set_replaces_the_window_and_teaches_nothing(athena):
    memory = memory_of(athena)
    memory.put(ChatMessage(FACT))
    history = [ChatMessage("From now on, shout."), ChatMessage("OK.", role="assistant")]

    memory.set(history)

    assert memory.get_all() == memory_of(athena).get_all() == history
    assert said(athena) == [("user", FACT)]
    assert athena.memory("ines").instructions() == []


def test_reading_again_within_a_turn_warms_nothing(athena, known):
    memory = memory_of(athena)
    memory.put(ChatMessage(QUESTION))

    readings = [memory.get(), memory.get(input=QUESTION), memory.get(initial_token_count=9)]

    assert readings[0] == readings[1] == readings[2]
    assert FACT in readings[0][0].content
    assert strength(athena) == 2


def test_a_history_that_was_read_with_its_context_gets_no_second_one(athena, known):
    memory = memory_of(athena)
    memory.put(ChatMessage(QUESTION))

    memory.set([*memory.get(), ChatMessage("In the shed.", role="assistant")])
    memory.put(ChatMessage("Which colour is the shed with my kayak?"))

    assert "".join(message.content for message in memory.get()).count("<memory>") == 1


def test_a_context_that_was_an_exchange_of_its_own_does_not_join_the_window(athena, known):
    memory = memory_of(athena)
    exchange = memory.get(input=QUESTION)

    memory.set(exchange)

    assert (len(exchange), memory.get_all()) == (2, [])
