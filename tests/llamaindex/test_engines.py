"""`AthenaMemory` in chat engines."""

import logging

import pytest
from llama_index.core.chat_engine import CondenseQuestionChatEngine, ContextChatEngine
from llama_index.core.llms import ChatMessage
from llama_index.core.query_engine import RetrieverQueryEngine

from athena_core import AthenaError
from tests.llamaindex.engines import ENGINES, WAYS, Handbook, alternates, memory_of, shape, stream
from tests.support.adapters import FACT, QUESTION, roles, said, strength
from tests.support.scripted import ScriptedLLM

every_engine = pytest.mark.parametrize("build", ENGINES.values(), ids=ENGINES)


@every_engine
@pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)
def test_an_engine_gets_the_context_once_and_stores_each_message_once(athena, known, build, run):
    llm = ScriptedLLM()
    engine = build(llm=llm, memory=memory_of(athena))

    run(engine, QUESTION)

    assert llm.prompts[-1].count(FACT) == llm.prompts[-1].count(QUESTION) == 1
    assert alternates(llm.sent[-1])
    assert strength(athena) == 2

    run(engine, "And the paddle?")

    assert llm.prompts[-1].count("<memory>") <= 1
    assert alternates(llm.sent[-1])
    assert llm.sent[-1][1].content == QUESTION
    texts = [QUESTION, "Noted.", "And the paddle?", "Noted."]
    assert [text for _, text in said(athena)[1:]] == texts
    assert [message.content for message in engine.chat_history] == texts


@every_engine
def test_with_nothing_to_recall_the_model_is_called_once_with_the_question_alone(athena, build):
    llm = ScriptedLLM()

    build(llm=llm, memory=memory_of(athena)).chat(QUESTION)

    assert [shape(call) for call in llm.sent] == [["system", "user"]]


@every_engine
def test_a_resent_history_is_not_stored_again(athena, build):
    llm, history = ScriptedLLM(), []
    engine = build(llm=llm, memory=memory_of(athena))

    for text in ("yes", "yes", "no"):
        engine.chat(text, chat_history=list(history))
        history += [ChatMessage(text), ChatMessage("Noted.", role="assistant")]

    assert [text for _, text in said(athena)] == [message.content for message in history]
    assert [message.content for message in llm.sent[-1][1:5]] == ["yes", "Noted."] * 2


@every_engine
def test_reset_and_an_empty_history_clear_the_window_only(athena, build):
    llm = ScriptedLLM()
    engine = build(llm=llm, memory=memory_of(athena))
    engine.chat(FACT)

    engine.reset()
    assert engine.chat_history == []
    engine.chat("Hello.")
    engine.chat(QUESTION, chat_history=[])

    assert FACT in llm.prompts[-1]
    assert len(engine.chat_history) == 2
    assert roles(athena) == ["user", "assistant"] * 3


@every_engine
def test_template_variables_in_memories_stay_text(athena, build):
    tricky = "My kayak is called {context_str} {query_str} {other}."
    athena.memory("ines", conversation="earlier").add(tricky)
    llm = ScriptedLLM()
    engine = build(llm=llm, memory=memory_of(athena))
    engine.chat("Remember {query_str}.")

    engine.chat(QUESTION)

    assert tricky in llm.prompts[-1]
    assert "Remember {query_str}." in llm.prompts[-1]


@every_engine
def test_roles_alternate_after_a_turn_that_failed(athena, known, build):
    failing = ENGINES["simple"](llm=ScriptedLLM(replies=[RuntimeError()]), memory=memory_of(athena))
    with pytest.raises(RuntimeError):
        failing.chat("I row on Sundays.")
    llm = ScriptedLLM()

    build(llm=llm, memory=memory_of(athena)).chat(QUESTION)

    assert alternates(llm.sent[-1])
    assert "I row on Sundays." in llm.prompts[-1]
    assert roles(athena)[1:] == ["user", "user", "assistant"]


def test_roles_alternate_after_a_turn_that_failed_when_nothing_is_recalled(athena):
    athena.memory("ines").add("Hello?")
    llm = ScriptedLLM()

    ENGINES["context"](llm=llm, memory=memory_of(athena)).chat(QUESTION)

    assert alternates(llm.sent[-1])
    assert "Hello?" in llm.prompts[-1]


def test_a_stream_that_nobody_reads_is_stored(athena):
    engine = ENGINES["simple"](llm=ScriptedLLM(), memory=memory_of(athena))

    stream(engine, FACT, is_read=False)

    assert said(athena) == [("user", FACT), ("assistant", "Noted.")]


def test_the_stand_in_for_an_answer_when_nothing_is_retrieved_is_not_stored(athena):
    engine = ContextChatEngine.from_defaults(
        Handbook([]), llm=ScriptedLLM(), memory=memory_of(athena)
    )

    assert engine.chat(FACT).response == "Empty Response"
    assert said(athena) == [("user", FACT)]


def test_a_condense_question_engine_shows_memory_to_the_call_that_condenses(athena, known):
    llm = ScriptedLLM()
    queries = RetrieverQueryEngine.from_args(Handbook(), llm=llm)
    engine = CondenseQuestionChatEngine.from_defaults(queries, llm=llm, memory=memory_of(athena))

    engine.chat(QUESTION)

    assert [FACT in prompt for prompt in llm.prompts] == [True, False]
    assert roles(athena)[1:] == ["user", "assistant"]


@pytest.mark.parametrize("window", [1, 100])
def test_a_question_longer_than_the_window_reaches_the_model_whole(athena, known, window):
    llm, question = ScriptedLLM(), "Read this. " * 200 + QUESTION

    ENGINES["simple"](llm=llm, memory=memory_of(athena, window=window)).chat(question)

    assert llm.prompts[0].endswith(question)
    assert FACT in llm.prompts[0]


def test_recall_covers_what_has_left_the_window(athena):
    llm = ScriptedLLM()
    engine = ENGINES["simple"](llm=llm, memory=memory_of(athena, window=40))

    for text in (FACT, *(f"Small talk about day {n}." for n in range(8)), QUESTION):
        engine.chat(text)

    assert [FACT in message.content for message in llm.sent[-1]][-2:] == [False, True]
    assert len(llm.sent[-1]) < 10


def test_a_turn_goes_on_while_the_embedder_is_down(athena, known, embedder, caplog):
    embedder.is_down = True
    llm = ScriptedLLM()

    with caplog.at_level(logging.WARNING):
        ENGINES["simple"](llm=llm, memory=memory_of(athena)).chat(QUESTION)

    assert FACT in llm.prompts[0]
    assert roles(athena)[1:] == ["user", "assistant"]
    assert caplog.records


@pytest.mark.parametrize("run", WAYS.values(), ids=WAYS)
def test_a_message_that_cannot_be_stored_is_an_error(athena, run):
    engine = ENGINES["simple"](llm=ScriptedLLM(), memory=memory_of(athena))
    athena.close()

    with pytest.raises(AthenaError):
        run(engine, FACT)
