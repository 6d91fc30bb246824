import pytest

from tests.support.chats import assistant, call, result, texts, user


def chat(script):
    """Lower-case words are the user's, and upper-case ones the assistant's."""
    return [(assistant if word.isupper() else user)(word) for word in script.split()]


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        pytest.param(["a", "a A b", "a A b B c"], "a A b B c", id="growing"),
        pytest.param(["a A b", "a A b"], "a A b", id="retried"),
        pytest.param(["a A b B", "b B c C", "c C d"], "a A b B c C d", id="trimmed"),
        pytest.param(["yes OK", "yes OK yes", "yes OK yes OK"], "yes OK yes OK", id="second yes"),
        pytest.param(["a A yes OK", "yes"], "a A yes OK yes", id="second yes alone"),
        pytest.param(["yes A b B", "b B yes"], "yes A b B yes", id="second yes, trimmed"),
        pytest.param(["a A b B", "a A b", "a A b C", "a A b C c"], "a A b B C c", id="regenerated"),
        pytest.param(["a A", "a B"], "a A B", id="first reply regenerated"),
        pytest.param(["a A b B", "a A c", "a A c C d"], "a A b B c C d", id="edited"),
        pytest.param(["a A b B", "a X b B c", "a X b B c C"], "a A b B X c C", id="edited midway"),
        pytest.param(["yes A b B c C", "gist c C yes"], "yes A b B c C gist yes", id="summarised"),
    ],
)
def test_a_resent_history_is_stored_once(memory, sent, stored):
    for history in sent:
        memory.sync(chat(history))

    assert texts(memory.messages()) == stored.split()


def test_a_system_prompt_at_the_head_of_a_trimmed_history_is_stored_once(memory):
    system = {"role": "system", "content": "rules"}
    for history in ("a A b", "b B c", "c C d"):
        memory.sync([system, *chat(history)])

    assert " ".join(texts(memory.messages())) == "rules a A b B c C d"


def test_only_new_messages_are_returned(memory):
    memory.add([user("a"), call("1"), result("1", "r")])
    resent = [user("a"), {**call("1", arguments="{ }"), "content": ""}, result("1", "r")]

    assert texts(memory.sync([*resent, assistant("A")])) == ["A"]


def test_a_known_id_keeps_its_first_version(memory):
    memory.sync([user("first", id="1")])
    memory.sync([user("edited", id="1"), assistant("A", id="2")])

    assert texts(memory.messages()) == ["first", "A"]


def test_a_history_that_holds_a_context_is_known_again_and_teaches_nothing(athena, memory):
    athena.memory("ines", conversation="old").add("My kayak is in the blue shed.")
    asked = [user("Where is my kayak?")]
    memory.sync(memory.prompt(asked))

    assert memory.sync(asked) == []
    assert sum("shed" in hit.message.safe_text for hit in memory.search("blue shed")) == 1


def test_a_forgotten_message_does_not_return_as_history_but_may_be_said_anew(athena, memory):
    history = [user("Ada lives in Tartu."), assistant("Tartu, noted."), user("Thanks")]
    memory.forget(memory.sync(history)[0].id)

    athena.memory("ines", conversation="other").sync(history)
    assert texts(memory.messages()) == ["Thanks", "Thanks"]

    memory.sync([*history, assistant("Welcome"), user("Ada lives in Tartu.")])
    assert texts(memory.messages())[-1] == "Ada lives in Tartu."


def test_forgetting_one_short_reply_does_not_swallow_others_like_it(athena, memory):
    memory.forget(memory.add("ok")[0].id)

    other = athena.memory("ines", conversation="other")
    other.sync(chat("ok A b"))

    assert texts(memory.messages()) == ["ok", "A", "b"]
