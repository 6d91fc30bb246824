"""What holds wherever a store lives."""

import json
import threading
from datetime import UTC, datetime

import pytest

from athena_core import EmbedderMismatchError, InputError, Reply, Settings, reembed
from tests.support.chats import assistant, bytes_in, call, result, texts, user
from tests.support.embedders import BagOfWords

ARGUMENTS = {"postgres": "store", "neo4j": "graph", "redis": "cache"}


@pytest.fixture(params=["embedded", *ARGUMENTS, "postgres+neo4j+redis"])
def servers(request):
    return {name: request.getfixturevalue(name) for name in ARGUMENTS if name in request.param}


@pytest.fixture
def backend(store, servers):
    return {"store": store} | {ARGUMENTS[name]: server.fresh() for name, server in servers.items()}


@pytest.fixture
def traces(servers, backend, tmp_path):
    """Gives the words that are anywhere in the store's files or on its servers."""

    def find(*words):
        held = [bytes_in(tmp_path)]
        for name, server in servers.items():
            held.append(server.contents(*[backend["store"]] * (name == "postgres")))
        everything = b" ".join(held).lower()
        return [word for word in words if word.lower().encode() in everything]

    return find


@pytest.fixture
def settle(athena, clock):
    def settle():
        clock.advance(hours=1)
        assert athena.consolidate().failed == 0

    return settle


def everything_in(memory, question):
    """Read through every tier, which also fills the caches."""
    reads = [memory.messages(), memory.window(), memory.search(question), memory.chains()]
    reads += [memory.facts(), memory.profile(), memory.patterns(), memory.instructions()]
    return repr([*reads, memory.graph(), memory.recall(question)])


def links(memory):
    return {(relation.subject, relation.object) for relation in memory.graph().relations}


class HeldLLM:
    """Answers only when it is let go."""

    def __init__(self, summary):
        self.asked, self.let_go, self._summary = threading.Event(), threading.Event(), summary

    def reply(self, instructions, text, schema):
        self.asked.set()
        assert self.let_go.wait(60)
        return Reply(json.dumps({"summary": self._summary}))


def test_what_was_said_reaches_every_tier_and_outlives_the_process(athena, open_athena, settle):
    monday = athena.memory("ines", conversation="monday")
    said = monday.add([user("I moved to Porto."), assistant("Nice!")])
    monday.add("From now on, always answer in one sentence.")
    monday.remember("Mira works at Fennel.")
    settle()
    before = monday.window(), monday.profile(), monday.graph(), monday.chains()
    athena.close()

    reopened = open_athena()
    monday = reopened.memory("ines", conversation="monday")
    assert (monday.window(), monday.profile(), monday.graph(), monday.chains()) == before
    assert monday.window()[:2] == said
    assert [fact.value for fact in monday.profile()] == ["Porto", "Fennel"]
    assert links(monday) == {("user", "Porto"), ("Mira", "Fennel")}
    context = reopened.memory("ines", conversation="friday").recall("Where do I live?")
    assert "Porto" in context.text
    assert "one sentence" in context.text


def test_a_recall_follows_the_graph_for_two_hops(athena, memory):
    memory.remember("Mira works at Fennel.")
    memory.remember("Fennel uses Rust.")
    athena.consolidate()

    assert "Fennel uses Rust." in texts(memory.recall("Tell me about Mira.").items)


def test_a_correction_replaces_a_fact_in_the_profile_and_the_graph(memory, settle):
    for sentence, town in [("I live in Ghent.", "Ghent"), ("I moved to Porto.", "Porto")]:
        memory.add(sentence)
        settle()
        assert [fact.value for fact in memory.profile()] == [town]
        assert links(memory) == {("user", town)}


def test_any_message_is_read_back_as_it_was_given(memory, settle):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    odd = [
        "",
        "I live in Gh\0ent, and\0 I like it.",
        "lone \ud83d",
        "two\nlines\r\n",
        "豆包 ?$1 %s",
    ]
    chat = [*map(user, odd), user([image]), call("c1"), result("c1", "x" * 300_000)]
    memory.window()
    memory.add([message | {"metadata": {"nul": "\0"}} for message in chat])
    settle()

    for messages in (memory.messages(), memory.window(10**6), memory.window(10**6)):
        assert [message.to_dict() for message in messages] == chat
        assert all(message.metadata == {"nul": "\0"} for message in messages)


def test_a_batch_is_stored_once_and_whole_or_not_at_all(memory):
    memory.add(user("One.", id="1"))
    memory.add([user("One.", id="1"), user("Two.", id="2")])
    with pytest.raises(InputError):
        memory.add([user("Three.", id="3"), user("Not one.", id="1")])

    assert texts(memory.messages()) == texts(memory.window()) == ["One.", "Two."]


def test_a_worker_sees_at_once_what_another_wrote_set_or_forgot(memory, open_athena):
    other = open_athena().memory("ines")
    assert other.window() == other.search("kayak") == []

    [kayak] = memory.add("My kayak is in the blue shed.")
    assert other.window() == [kayak]
    assert [hit.message for hit in other.search("kayak")] == [kayak]

    memory.set_window([user("A summary so far.")])
    memory.add(assistant("Go on."))
    assert texts(other.window()) == ["A summary so far.", "Go on."]

    memory.forget(kayak.id)
    assert "kayak" not in everything_in(other, "Where is my boat?")


def test_the_storage_cap_reaches_the_window(open_athena, clock):
    memory = open_athena(settings=Settings(max_stored_tokens=60)).memory("ines")
    for number in range(12):
        memory.add(f"Parcel {number} was left at the door.")
        assert memory.window() == memory.messages()
        clock.advance(hours=1)
    assert len(memory.window()) < 12


def test_users_with_lookalike_names_see_only_their_own(athena, settle):
    names = ["ann", "ann2", "Ann", "*", "%", "_", "a:b", "a%3Ab", "a@b.org", "a/b", "ann ", "' --"]
    people = [("default", name) for name in names]
    people += [("a:b", "c"), ("a", "b:c"), ("a/b", "c"), ("a", "b/c"), ("ab", "c"), ("*", "ann")]
    people += [("default", "ann:conversation:default"), ("界" * 256, "𝄞" * 256)]
    memories = {
        f"Town{chr(ord('a') + number)}x": athena.memory(name, tenant=tenant)
        for number, (tenant, name) in enumerate(people)
    }
    for town, memory in memories.items():
        memory.add(f"I live in {town}.")
    settle()

    def check():
        for town, memory in memories.items():
            seen = everything_in(memory, "Where do I live?")
            assert [other for other in memories if other in seen] == [town]
            assert links(memory) == {("user", town)}

    check()
    for town in ["Townax", "Towndx", "Townex", "Townmx", "Townox", "Towntx"]:
        gone = memories.pop(town)
        athena.erase(gone.user, tenant=gone.tenant)
    check()
    assert len(athena.users()) == len(memories)


@pytest.mark.parametrize("nobody", ["", None])
def test_an_empty_or_missing_user_is_refused(athena, nobody):
    for method in (athena.memory, athena.erase):
        with pytest.raises(InputError, match="user"):
            method(nobody)
        with pytest.raises(InputError, match="tenant"):
            method("ann", tenant=nobody)


def test_two_users_who_know_one_person_keep_their_own_claims(athena, settle):
    ann, bo = athena.memory("ann"), athena.memory("bo")
    ann.add("Dr Vale works at Fennel.")
    bo.add("Dr Vale works at Quince.")
    ann.remember("Dr Vale lives in Tartu.")
    bo.remember("Dr Vale lives in Ghent.")
    settle()

    for memory, own, foreign in [
        (ann, {"Fennel", "Tartu"}, {"Quince", "Ghent"}),
        (bo, {"Quince", "Ghent"}, {"Fennel", "Tartu"}),
    ]:
        assert {fact.value for fact in memory.facts()} == own
        assert {place for _, place in links(memory)} == own
        for question in ("Where does Dr Vale work?", "What do you know about dr vale?"):
            seen = everything_in(memory, question)
            assert {word for word in own | foreign if word in seen} == own


def test_a_small_user_beside_a_large_one_gets_all_of_their_hits(open_athena):
    athena = open_athena(embedder=BagOfWords())
    small = athena.memory("small")
    own = small.add([user(f"On day {day} the kayak needed new straps.") for day in range(10)])
    athena.memory("large").add([user(f"Kayak {number}.") for number in range(2000)])

    assert {hit.message for hit in small.search("kayak", k=10)} == set(own)
    cited = {id for item in small.recall("kayak straps").items for id in item.sources}
    assert cited
    assert cited <= {message.id for message in own}


def test_an_erased_user_leaves_no_trace(athena, open_athena, settle, traces):
    words = (
        "Quillfeather",
        "Tartu",
        "walnuts",
        "Fennel",
        "limerick",
        "Zanzibar",
        "dentist",
        "Onyx",
    )
    gone = athena.memory("Quillfeather", conversation="dentist")
    gone.add(
        [user("My sister Ada lives in Tartu.", metadata={"tier": "Onyx"}), assistant("Tartu!")]
    )
    gone.add("I am allergic to walnuts.")
    gone.remember("Mira works at Fennel.")
    gone.instruct("End each answer with a limerick.")
    athena.memory("Quillfeather").set_window([user("We spoke of Zanzibar.")])
    kept = athena.memory("tomas")
    kept.add("I live in Porto.")
    settle()
    elsewhere = open_athena().memory("Quillfeather", conversation="dentist")
    assert "Tartu" in everything_in(elsewhere, "Where does Ada live?")
    before = kept.window(), kept.profile(), kept.graph()
    assert traces(*words) == list(words)

    athena.erase("Quillfeather")

    for memory in (gone, elsewhere):
        seen = everything_in(memory, "Where does Ada live?")
        assert [word for word in words if word in seen] == []
    assert traces(*words) == []
    assert (kept.window(), kept.profile(), kept.graph()) == before
    assert [one.name for one in athena.users()] == ["tomas"]


def test_a_user_who_returns_after_an_erasure_starts_afresh(athena, memory, open_athena):
    elsewhere = open_athena().memory("ines")
    for town in ("Tartu", "Porto"):
        athena.erase("ines")
        memory.add(f"Greetings from {town}.")
        memory.remember(f"I live in {town}.")
        athena.consolidate()
        seen = everything_in(elsewhere, "Where do I live?")
        assert [word for word in ("Tartu", "Porto") if word in seen] == [town]


@pytest.mark.parametrize("deletion", ["erase", "forget"])
def test_a_job_in_flight_does_not_bring_back_what_was_deleted(open_athena, clock, traces, deletion):
    llm = HeldLLM("Their sister Ada lives in Tartu.")
    worker, other = open_athena(llm=llm), open_athena()
    memory = worker.memory("ines")
    said = memory.add([user("My sister Ada lives in Tartu."), assistant("Tartu is lovely.")])
    clock.advance(hours=1)
    memory.chains()
    assert llm.asked.wait(60)

    other.erase("ines") if deletion == "erase" else other.memory("ines").forget(said[0].id)
    llm.let_go.set()
    worker.consolidate()

    assert "Tartu" not in everything_in(memory, "Where does Ada live?")
    assert traces("Tartu") == []


@pytest.mark.parametrize(
    ("statement", "echo", "word", "target"),
    [
        ("My sister Ada lives in Tartu", "Tartu is a fine town for Ada.", "Tartu", "message"),
        ("I work at Fennel.", "How long have you been at Fennel?", "Fennel", "fact"),
        ("By the way, I'm allergic to pecans!", "No pecans, then.", "pecan", "message"),
    ],
)
def test_what_is_forgotten_stays_forgotten_when_the_history_is_resent(
    memory, settle, traces, tmp_path, statement, echo, word, target
):
    history = [user("I live in Porto."), assistant("Noted."), user(statement), assistant(echo)]
    history += [user("Thanks, that is all."), assistant("Goodbye.")]
    said = memory.sync(history)
    settle()
    question = "What do you know of Ada, my work and my allergies?"
    assert word in everything_in(memory, question)
    [fact] = [fact for fact in memory.facts() if word in fact.text]

    memory.forget(said[2].id if target == "message" else fact.id)
    assert traces(word) == []
    memory.sync([*history, user("One more thing.")])
    memory.set_window(history)
    settle()

    assert word not in everything_in(memory, question)
    memory.export(tmp_path / "export.jsonl")
    assert traces(word) == []
    assert links(memory) == {("user", "Porto")}


def test_a_fact_with_another_source_survives_forgetting(athena, settle):
    memory = athena.memory("ines")
    [first] = athena.memory("ines", conversation="a").add("I work at Fennel.")
    [second] = athena.memory("ines", conversation="b").add("I work at Fennel.")
    settle()
    assert [relation.weight for relation in memory.graph().relations] == [2]

    memory.forget(first.id)

    assert [relation.sources for relation in memory.graph().relations] == [(second.id,)]
    assert [fact.sources for fact in memory.profile()] == [(second.id,)]


def test_syntax_of_any_language_is_plain_text(athena, settle):
    memory = athena.memory("ines", conversation="a:*:{b}")
    statements = ["Ada co-owns Fennel.", "Fennel gehört zu Quince.", "Mira uses C++."]
    statements += ["Bo wrote `a`]->(b) RETURN $scope //", "Robert'); -- is 100% ? here"]
    for statement in statements:
        memory.remember(statement)
    said = ["Fill in {context_str} and {0} or %(name)s.", 'I like tea/coffee (decaf?) AND C++ "']
    memory.add([user(text) for text in said])
    settle()

    assert texts(memory.window()) == said
    assert set(statements) <= set(texts(memory.facts()))
    assert set(statements[:3]) <= set(texts(memory.graph().relations))
    assert memory.search('tea/coffee (decaf?) AND C++ "')[0].message.text == said[1]
    assert said[0] in memory.recall("What fills {context_str}?").text
    assert "Ada co-owns Fennel." in memory.recall("Who co-owns Fennel?").text
    assert "Fennel gehört zu Quince." in memory.recall("Was gehört zu Quince?").text


def test_times_keep_their_offsets(memory, settle):
    memory.add(user("I work at Fennel.", at="2022-03-01T00:30:00.123456+09:00"))
    settle()

    for _ in range(2):
        times = memory.window()[0].at, memory.profile()[0].since, memory.graph().relations[0].since
        assert set(times) == {datetime(2022, 2, 28, 15, 30, 0, 123456, UTC)}
        assert {time.isoformat()[-6:] for time in times} == {"+09:00"}


def test_a_store_is_converted_to_another_embedder(open_athena, backend, clock):
    old, new = BagOfWords("old", 64), BagOfWords("new", 96)
    stale = open_athena(embedder=old).memory("ines")
    [kayak, _] = stale.add([user("My kayak is in the shed."), user("I work at Fennel.")])
    clock.advance(hours=1)
    graph = stale.graph()
    with pytest.raises(EmbedderMismatchError):
        open_athena(embedder=new)

    assert reembed(backend["store"], new) == 2

    with pytest.raises(EmbedderMismatchError):
        stale.add("Too late.")
    memory = open_athena(embedder=new).memory("ines")
    assert memory.search("kayak shed")[0].message == kayak
    assert (len(memory.window()), memory.graph()) == (2, graph)


def test_a_file_moves_here_by_export_and_load(athena, open_athena, clock, tmp_path):
    laptop = open_athena(store=tmp_path / "laptop.db", graph=None, cache=None)
    people = [("ines", "default", "Porto"), ("ines", "acme", "Ghent"), ("tomas", "acme", "Oslo")]
    for name, tenant, town in people:
        memory = laptop.memory(name, tenant=tenant)
        memory.add([user(f"I live in {town}."), assistant("Noted.")])
        memory.forget(memory.add("My sister Ada lives in Tartu.")[0].id)
        memory.instruct("Answer briefly.")
        memory.remember("Mira works at Fennel.")
        clock.advance(hours=1)
        memory.recall("Where do I live?")
    laptop.export(tmp_path / "everyone.jsonl")

    athena.load(tmp_path / "everyone.jsonl")
    athena.consolidate()

    assert athena.users() == laptop.users()
    for name, tenant, _ in people:
        here, there = (side.memory(name, tenant=tenant) for side in (athena, laptop))
        assert everything_in(here, "Where do I live?") == everything_in(there, "Where do I live?")
