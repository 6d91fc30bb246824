from datetime import UTC, datetime, timedelta, timezone

import pytest

from athena_core import Athena, AthenaError, InputError, Settings
from tests.support.chats import assistant, call, result, texts, user


def nested(depth):
    return {"in": nested(depth - 1)} if depth else 1


def test_a_message_is_read_back_as_it_was_given(athena):
    given = user(
        "Olá", name="Inês", id="m1", at="2022-03-01T00:30+09:00", metadata={"a": [1, None]}
    )
    [added] = athena.memory("ines", conversation="monday").add(given)

    [message] = athena.memory("ines").messages()
    assert message == added
    assert (message.id, message.name, message.conversation) == ("m1", "Inês", "monday")
    assert message.at.isoformat() == "2022-03-01T00:30:00+09:00"
    assert message.metadata == {"a": [1, None]}
    assert message.to_dict() == {"role": "user", "content": "Olá", "name": "Inês"}


def test_a_time_without_an_offset_is_local(memory):
    [message] = memory.add(user("Hello", at=datetime(2024, 7, 1, 12)))

    assert message.at == datetime(2024, 7, 1, 12).astimezone()


@pytest.mark.parametrize(
    "given",
    [
        user(""),
        user("nul \0 inside"),
        user("lone \ud83d surrogate"),
        user(
            [
                {"type": "text", "text": "See"},
                {"type": "image_url", "image_url": {"url": "data:,x"}},
            ]
        ),
        call("a", "b"),
        result("a", '{"rows": []}'),
    ],
    ids=range(6),
)
def test_odd_content_is_stored_and_read_back(store, clock, given):
    with Athena(store, clock=clock) as athena:
        athena.memory("ines").add(given)
    clock.advance(hours=30)

    with Athena(store, clock=clock) as athena:
        memory = athena.memory("ines")
        assert [message.to_dict() for message in memory.messages()] == [given]
        assert memory.recall("inside surrogate").text.encode() is not None
        assert [chain.state != "open" for chain in memory.chains()] == [True]


def test_a_fact_at_the_end_of_five_megabytes_is_found_and_shown_alone(memory):
    memory.add("The survey went on as planned. " * 170_000 + "The vault code word is marzipan.")

    context = memory.recall("What is the vault code word?", budget=300)

    assert "marzipan" in context.text
    assert len(memory.messages()[0].text) > 5_000_000


def test_the_same_id_and_content_again_changes_nothing(memory, clock):
    first = memory.add([user("Hello", id="a"), user("Hello", id="a")])
    clock.advance(days=1)

    assert memory.add(user("Hello", id="a")) == first[:1] == memory.messages()


def test_changing_what_was_given_or_returned_changes_nothing_stored(memory):
    given = user([{"type": "text", "text": "Hello"}], metadata={"tags": ["a"]})
    [message] = memory.add(given)
    given["metadata"]["tags"].append("b")
    message.to_dict()["content"].clear()

    assert memory.messages() == [message]
    assert message.metadata == {"tags": ["a"]}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"role": "robot", "content": "Hi"}, "'robot'.*use one of user, assistant"),
        ({"role": ["user"], "content": "Hi"}, "role"),
        ({"content": "Hi"}, "role"),
        ({"role": "user", "text": "Hi"}, "no 'content'"),
        (user(7), "'content' must be"),
        (user([7]), "'content' must be"),
        (42, "it is a int"),
        (None, "give a string or a dict"),
        (b"Hi", "bytes"),
        (user("Hi", at="next week"), "'at' must be a datetime"),
        (user("Hi", at=datetime.min.replace(tzinfo=timezone(timedelta(hours=5)))), "'at' must be"),
        (user("Hi", id=""), "'id' must be"),
        (user("Hi", id="taken"), "other content"),
        (user("Hi", name=3), "'name' must be"),
        (user("Hi", metadata=[1]), "must be a dict"),
        (user("Hi", metadata={1: 2}), "key that is not a string"),
        (user("Hi", metadata={"on": datetime.now(UTC)}), "holds a datetime"),
        (user("Hi", metadata=nested(40)), "more than 32 deep"),
        (user("Hi", metadata={"blob": "x" * 33 * 2**20}), "over 32 MB"),
        (user("x" * (8 * 2**20 + 1)), "8,388,608 characters"),
        (assistant(None, tool_calls="look"), "'tool_calls' must be"),
        (user("Hi", at="0001-01-01T00:00:00Z"), "year 1, which stands for an unknown time"),
        (user("Hi", at=datetime(9999, 12, 31, tzinfo=UTC)), "year 9999"),
        (user("Hi", at=10**5000), "'at' must be a datetime"),
        (user("Hi", id=10**5000), "'id' must be"),
        (user("Hi", metadata={"blob": "漢" * 12 * 2**20}), "over 32 MB"),
        (user("Hi", metadata={"n": [-(10**5000)]}), "over 4,300 digits"),
        ({"type": "text", "text": "Hi"}, "role"),
    ],
    ids=range(28),
)
def test_a_refused_batch_names_the_cause_and_stores_nothing(memory, bad, cause):
    memory.add(user("Hello", id="taken"))

    with pytest.raises(InputError, match=cause):
        memory.add([user("A good message"), bad])

    assert texts(memory.messages()) == ["Hello"]


def test_an_endless_batch_is_refused(memory):
    with pytest.raises(InputError, match="at most 200,000"):
        memory.add(iter(lambda: "again", None))


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda athena: athena.memory(""), "user must be"),
        (lambda athena: athena.memory(None), "user must be"),
        (lambda athena: athena.memory("a\0b"), "NUL"),
        (lambda athena: athena.memory("ines", tenant=" "), "tenant must be"),
        (lambda athena: athena.memory("ines", conversation=3), "conversation must be"),
        (lambda athena: athena.erase(""), "user must be"),
        (lambda athena: athena.memory("ines").recall("Hi", budget=0), "budget must be"),
        (lambda athena: athena.memory("ines").recall(None), "query must be"),
        (lambda athena: athena.memory("ines").recall("x" * 2**21), "shorten it"),
        (lambda athena: athena.memory("ines").recall("Hi", exclude="m1"), "list of message ids"),
        (lambda athena: athena.memory("ines").window(budget=-1), "budget must be"),
        (lambda athena: athena.memory("ines").search("Hi", k=0), "k must be"),
        (lambda athena: athena.memory("ines").search("Hi", since="soon"), "since must be"),
        (lambda athena: athena.memory("ines").search("Hi", where="a=1"), "where must be"),
        (lambda athena: athena.memory("ines").remember(" "), "empty"),
        (lambda athena: athena.memory("ines").instruct(""), "empty"),
        (lambda athena: athena.memory("ines").forget("nothing"), "no message, fact"),
        (lambda athena: Settings(tau=24), "timedelta"),
        (lambda athena: Settings(fade_below=2), "from 0 to 1"),
        (lambda athena: Athena(":memory:", embedder=len), "no embedder"),
        (lambda athena: Athena(":memory:", llm="gpt"), "no LLM"),
        (lambda athena: Athena("mysql://db"), "mysql"),
        (lambda athena: Athena("host=db password=x"), "postgresql://"),
        (lambda athena: Athena(":memory:", clock=datetime.now).memory("a").add("Hi"), "aware"),
    ],
    ids=range(24),
)
def test_a_bad_argument_is_named(athena, misuse, cause):
    with pytest.raises(AthenaError, match=cause):
        misuse(athena)

    assert athena.users() == []


def test_users_and_stats_count_what_is_stored(athena, clock):
    athena.memory("ines").add([user("I live in Porto."), assistant("Lovely.")])
    athena.memory("tomas", tenant="acme").add("Hello")
    athena.memory("nobody").recall("Anything?")
    clock.advance(hours=1)

    assert athena.consolidate().closed == 2
    assert [(u.tenant, u.name, u.messages) for u in athena.users()] == [
        ("acme", "tomas", 1),
        ("default", "ines", 2),
    ]
    stats = athena.stats()
    assert (stats.users, stats.messages, stats.chains, stats.promoted) == (2, 3, 2, 1)
