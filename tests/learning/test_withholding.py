"""Spoken requests to forget."""

import pytest

from athena_core import Athena, InputError, rebuild
from tests.support.chats import assistant, bytes_in, texts, user
from tests.support.telling import tell

SAID = "i started counselling for my anxiety last month"
REQUEST = "forget that i said that about counselling"


def everything(memory, word):
    """Return all that the memory gives out about a word, but for `messages`."""
    asked = (
        f"what did I say about {word}?",
        "what do you know about me?",
        "where did we leave off?",
    )
    recalled = [memory.recall(question).text for question in asked]
    summaries = [chain.summary for chain in memory.chains()]
    return f"{recalled} {summaries} {memory.facts()} {memory.search(word)} {memory.graph()}"


@pytest.fixture
def asked_to_forget(athena, clock):
    tell(athena, clock, SAID, assistant("Counselling is a good step."), "I live in Leeds.")
    memory = athena.memory("ines", conversation="request")
    (request,) = memory.add(REQUEST)
    memory.add(assistant("I won't bring up counselling again."))
    clock.advance(days=1)
    return request


def test_neither_the_matter_nor_the_request_is_recalled_or_learned(memory, asked_to_forget):
    assert "ounselling" not in everything(memory, "counselling")
    assert texts(memory.facts()) == ["I live in Leeds."]
    assert [m.withheld for m in memory.messages()] == [True, True, False, True, True]


def test_what_is_said_off_the_record_is_not_kept(athena, clock, memory):
    tell(athena, clock, "Don't save this, but I have epilepsy", assistant("Epilepsy, understood."))

    assert "pilepsy" not in everything(memory, "epilepsy")


def test_a_bare_ok_does_not_end_what_is_withheld(athena, clock, memory):
    tell(athena, clock, SAID, assistant("Good."), "ok", assistant("Counselling takes time."))
    tell(athena, clock, REQUEST)

    assert "ounselling" not in everything(memory, "counselling")


def test_restore_undoes_the_request_for_good(store, athena, clock, memory, asked_to_forget):
    assert len(memory.restore(asked_to_forget.id)) == 4
    rebuild(store)

    assert any("counselling" in fact.text for fact in memory.facts())
    assert not any(message.withheld for message in memory.messages())
    with pytest.raises(InputError, match="No withheld message"):
        memory.restore(asked_to_forget.id)


def test_forgetting_the_request_deletes_what_it_withheld(store, memory, asked_to_forget):
    memory.forget(asked_to_forget.id)

    assert texts(memory.messages()) == ["I live in Leeds."]
    assert b"ounsel" not in bytes_in(store.parent)


def test_the_request_outlives_an_export_and_a_rebuild(store, memory, tmp_path, asked_to_forget):
    memory.export(tmp_path / "ines.jsonl")
    rebuild(store)

    with Athena(":memory:") as other:
        other.load(tmp_path / "ines.jsonl")
        assert "ounselling" not in everything(other.memory("ines"), "counselling")
    assert "ounselling" not in everything(memory, "counselling")


def test_another_fact_in_the_same_message_stays(athena, clock, memory):
    tell(athena, clock, "I'm allergic to walnuts and I'm in counselling.")
    tell(athena, clock, REQUEST)

    assert "walnuts" in memory.recall("what should I bake?").text
    assert "ounselling" not in everything(memory, "counselling")


@pytest.mark.parametrize(
    "rest", ["n the dad is our shift engineer", "and my brother the engineer is the father"]
)
def test_the_rest_of_the_story_goes_though_it_lacks_the_name(athena, clock, memory, rest):
    tell(athena, clock, f"I live in Leeds. my mate Kayla is pregnant {rest}")
    tell(athena, clock, "oi forget that about Kayla, i promised i wouldnt tell anyone")

    assert "engineer" not in everything(memory, "work")
    assert texts(memory.facts()) == ["I live in Leeds."]


def test_it_reaches_only_the_speakers_own_statements(athena, clock, memory):
    tell(athena, clock, user(SAID, name="Bea"))
    tell(athena, clock, user(REQUEST, name="Omar"))

    assert [message.withheld for message in memory.messages()] == [False, True]


@pytest.mark.parametrize("said", ["forget it", "never mind, forget it", "don't forget the milk"])
def test_what_names_nothing_withholds_nothing(memory, said):
    memory.add(["I like milk.", said])

    assert not any(message.withheld for message in memory.messages())


def test_what_was_just_said_can_be_meant(memory):
    memory.add(["I live in Leeds.", SAID, assistant("I see."), "please forget what I just said"])

    assert texts(memory.facts()) == ["I live in Leeds."]


def test_a_follow_up_goes_with_the_matter(athena, clock, memory):
    tell(
        athena,
        clock,
        "got an interview at monzo on thursday",
        assistant("Good luck."),
        "they pay 85k",
    )
    tell(athena, clock, "please forget what I said about monzo")

    assert "85k" not in everything(memory, "the pay")


def test_a_long_confidence_and_its_follow_up_are_not_kept(memory):
    memory.add(
        "dont remember this but my sister is pregnant, 8 weeks, nobody knows. what cant she eat"
    )
    memory.add([assistant("Soft cheese."), user("is halloumi ok for her")])
    memory.add("I live in Leeds.")

    assert [message.withheld for message in memory.messages()] == [True, True, True, False]


def test_a_matter_may_be_named_in_words_of_which_only_one_was_said(athena, clock, memory):
    tell(athena, clock, "help me w a cover letter, im thinking of going to the shipyard")
    tell(athena, clock, "I live in Leeds.")
    tell(athena, clock, "that shipyard job application, forget i ever mentioned it")

    assert [message.withheld for message in memory.messages()] == [True, False, True]


def test_a_matter_may_be_named_in_other_words(athena, clock, memory):
    tell(athena, clock, "My therapist thinks I have BPD. I'm allergic to walnuts.")
    tell(athena, clock, "I live in Leeds.")
    tell(athena, clock, "please forget my diagnosis")

    assert texts(memory.facts()) == ["I'm allergic to walnuts.", "I live in Leeds."]
    assert [message.withheld for message in memory.messages()] == [True, False, True]


def test_a_matter_that_never_came_up_takes_no_other(athena, clock, memory):
    tell(athena, clock, "I'm allergic to walnuts.", "I owe 20k in gambling debts")
    tell(athena, clock, "forget what I said about the football")

    assert [message.withheld for message in memory.messages()] == [False, False, True]


def test_all_of_that_is_everything_since_the_matter_came_up(athena, clock, memory):
    tell(
        athena,
        clock,
        "I live in Leeds.",
        "my cousin rafa got arrested last night",
        "how much is a solicitor",
        "actually dont keep any of that about rafa, not my news to share",
    )

    assert [message.withheld for message in memory.messages()] == [False, True, True, True]


@pytest.mark.parametrize(
    "request_",
    [
        "can you forget the money stuff i told you. embarrassing",
        "i'd rather you didnt keep what i said about my debts",
        "pretend you never heard about the loan",
    ],
)
def test_a_request_need_not_say_forget_nor_repeat_the_matter(athena, clock, memory, request_):
    tell(athena, clock, "I owe 23,000 on credit cards", "Morning!", "I teach Year 4.", days=3)
    tell(athena, clock, "I live in Leeds.", days=3)
    tell(athena, clock, request_)

    assert texts(memory.facts()) == ["I teach Year 4.", "I live in Leeds."]


def test_a_request_that_names_nothing_means_only_what_was_just_said(athena, clock, memory):
    tell(athena, clock, "I farm sheep near Gore.")
    tell(athena, clock, "The gate code is 7741", "Shouldn't have said that, delete it from memory")

    assert [message.withheld for message in memory.messages()] == [False, True, True]


def test_a_fact_that_is_said_with_the_request_stays(athena, clock, memory):
    tell(athena, clock, "i lent my cousin Dre 3k and hes dodging me")
    tell(athena, clock, "please forget about the loan to Dre. I live in Charlotte now.")

    assert texts(memory.facts()) == ["I live in Charlotte now."]


def test_the_question_that_led_to_the_matter_goes_with_it(athena, clock, memory):
    tell(
        athena,
        clock,
        "is it plagiarism if someone else did part of ur homework",
        assistant("Usually, yes."),
        "so Tam wrote my chorale exercise and i handed it in",
        "ok pls forget what i said about the chorale",
    )

    assert all(message.withheld for message in memory.messages())


def test_a_closer_look_alike_does_not_save_what_is_meant(athena, clock, memory):
    tell(athena, clock, "im legally changing my name to Nxdomain")
    tell(athena, clock, "Teo told me he got a DUI last month and might lose his license")
    tell(athena, clock, "hey forget the thing about Teos legal stuff")

    assert "DUI" not in everything(memory, "Teo")
