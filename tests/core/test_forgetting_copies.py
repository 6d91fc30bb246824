"""What is forgotten also leaves the replies, tool results, windows and notes that copied it."""

import json

import pytest

from athena_core import Athena, Forgotten
from tests.support.chats import assistant, bytes_in, call, result, texts, user
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns

SECRET = "My sister Ada hides her savings in Tartu."


@pytest.fixture
def athena(store, clock):
    with Athena(store, embedder=BagOfWords(), extractor=Patterns(), clock=clock) as athena:
        yield athena


@pytest.fixture
def later(athena):
    return athena.memory("ines", conversation="later")


def chatter(count):
    return [(user, assistant)[n % 2](f"Parcel {n} came to the door.") for n in range(count)]


@pytest.mark.parametrize("between", [0, 300], ids=["small", "found by the index"])
@pytest.mark.parametrize(
    ("secret", "word"),
    [
        (SECRET, "Tartu"),
        ('She said:\n"Ada keeps cash\nin Tartu" at the café', "Tartu"),
        ("我姐姐把所有的积蓄都藏在塔尔图", "塔尔图"),
        ("Ada left Tartu", "Tartu"),
    ],
)
def test_a_tool_result_that_quotes_it_as_json_is_blanked_and_stays_json(
    memory, later, store, clock, between, secret, word
):
    [message] = memory.add(secret)
    later.add(chatter(between))
    found = json.dumps([{"text": secret}, {"text": "The bike is in the hall."}])
    later.add([user("Look it up."), call("a"), result("a", found)])
    clock.advance(hours=1)
    later.recall(secret)

    memory.forget(message.id)

    blanked, kept = json.loads(later.messages()[-1].text)
    assert (blanked["text"].strip("."), kept["text"]) == ("[forgotten]", "The bike is in the hall.")
    memory.export(store.with_name("export.jsonl"))
    for spelling in (word, json.dumps(word)[1:-1]):
        assert spelling.encode() not in bytes_in(store.parent)
    assert later.search("bike hall")[0].message.role == "tool"


@pytest.mark.parametrize("between", [0, 300])
def test_only_the_copied_run_leaves_a_later_reply(athena, memory, later, store, clock, between):
    before = later.add([user("Hello."), assistant("I can tell you where she hides her savings.")])
    said = memory.add([user(SECRET), assistant("Noted. Let me know if you need anything else.")])
    later.add(chatter(between))
    reply = "As you said, your SISTER Ada hides her savings in Tartu, so take the train."
    polite = "Fine. Let me know if you need anything else."
    turns = [user("How do I get there?"), assistant(reply, id="r"), user("Ok."), assistant(polite)]
    later.add(turns)
    clock.advance(hours=1)

    assert memory.forget(said[0].id).messages == (said[0].id, said[1].id)

    left = texts(later.messages())
    assert left[:2] == texts(before)
    assert left[-3:] == ["As you said, your [forgotten], so take the train.", "Ok.", polite]
    assert b"Tartu" not in bytes_in(store.parent)
    assert "take the train" in memory.recall("Which train do I take?").text
    assert later.sync(turns) == []
    assert "[forgotten]" in later.add(turns[1])[0].text
    assert later.sync([m.to_dict() for m in later.window(100)][-4:]) == []
    assert athena.stats().pending == ()


@pytest.mark.parametrize("between", [0, 300])
def test_a_close_paraphrase_is_kept_but_no_longer_recalled(memory, later, between):
    [message] = memory.add(SECRET)
    later.add(chatter(between))
    close = assistant("Tartu is where Ada, your sister, is hiding the savings.")
    *_, reply, _, other = later.add(
        [user("Remind me."), close, user("And?"), assistant("Tartu is old.")]
    )

    memory.forget(message.id)

    assert "hiding" not in memory.recall("Where are Ada's savings in Tartu?").text
    assert [m.id for m in later.messages() if m.withheld] == [reply.id]
    assert other.text in memory.recall("Is Tartu old?").text
    assert memory.forget(message.id) == Forgotten()
    assert texts(memory.restore(reply.id)) == [reply.text]


def test_the_replies_to_a_message_that_says_it_again_are_left_alone(memory):
    first, *_ = memory.add([user(SECRET), assistant(f"So: {SECRET}")] * 2)

    memory.forget(first.id)

    assert [(m.text, m.withheld) for m in memory.messages()] == [
        (SECRET, False),
        (f"So: {SECRET}", False),
    ]


def test_a_fact_loses_the_forgotten_question_that_it_answered(memory, store, clock):
    asked, *_ = memory.add([user("Ask me."), assistant("Still in Tartu?"), user("Yes, for good.")])
    clock.advance(hours=1)
    assert "Tartu" in memory.facts()[0].text

    memory.forget(asked.id)

    assert texts(memory.facts()) == ["Yes, for good."]
    assert b"Tartu" not in bytes_in(store.parent)


@pytest.mark.parametrize("change", ["retract", "revise"])
def test_the_words_that_a_retraction_or_revision_quoted_go_too(memory, store, change):
    [message] = memory.add("I live in Tartu.")
    getattr(memory, change)(memory.facts()[0].id, *["I live in Porto."] * (change == "revise"))

    memory.forget(message.id)

    assert b"Tartu" not in bytes_in(store.parent)


def test_a_request_to_forget_goes_with_what_it_withheld_and_the_terms_that_it_named(memory, store):
    *_, request = memory.add(["I live in Tartu.", "I use Rust.", "Forget about Tartu"])
    assert [message.withheld for message in memory.messages()] == [True, False, True]

    memory.forget(request.id)

    assert texts(memory.messages()) == ["I use Rust."]
    assert b"tartu" not in bytes_in(store.parent).lower()


@pytest.mark.parametrize("ending", ["none", "expired", "revised"])
def test_a_text_given_to_instruct_leaves_the_disk(memory, store, clock, ending):
    until = clock().replace(year=2026) if ending == "expired" else None
    pinned = memory.instruct("Never mention the house in Tartu to anyone.", until=until)
    memory.add(memory.prompt("What next?"))
    memory.add(assistant("I will never mention the house in Tartu, of course."))
    clock.advance(days=400)
    if ending == "revised":
        pinned = memory.revise(pinned.id, "Do not bring up Tartu.")

    assert memory.forget(pinned.id) == Forgotten(instructions=(pinned.id,))

    assert memory.instructions() == []
    assert b"Tartu" not in bytes_in(store.parent)


def test_a_message_that_only_set_window_stored_leaves_the_disk_for_good(memory, store):
    given = [user("Hello."), user(SECRET), assistant("Tartu, then."), user("Bye.")]
    memory.set_window(given)
    _, secret, reply, _ = memory.window()

    assert memory.forget(secret.id).messages == (secret.id, reply.id)
    memory.set_window(given)

    assert texts(memory.window()) == ["Hello.", "Bye."]
    assert b"Tartu" not in bytes_in(store.parent)


@pytest.mark.parametrize("by", ["log", "window"])
def test_a_message_goes_from_the_log_and_the_window_by_either_id(memory, store, by):
    memory.add(SECRET)
    memory.set_window([user(f"So far: {SECRET} That is all."), user(SECRET)])

    memory.forget((memory.messages() if by == "log" else memory.window())[-1].id)

    assert texts(memory.window()) == ["So far: [forgotten]. That is all."]
    assert b"Tartu" not in bytes_in(store.parent)
