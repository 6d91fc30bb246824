import logging
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from athena_core import UnavailableError
from tests.support.chats import bytes_in, texts
from tests.support.embedders import BagOfWords
from tests.support.servers import eventually


@pytest.fixture
def backend(store, neo4j):
    return {"store": store, "graph": neo4j.fresh(), "embedder": BagOfWords()}


def teach(athena, *statements, who="ines"):
    facts = [athena.memory(who).remember(statement) for statement in statements]
    athena.consolidate()
    return facts


def held(neo4j):
    return sorted(text for [text] in neo4j.query("MATCH ()-[r:ATHENA_RELATION]->() RETURN r.text"))


def test_the_model_has_labels_readable_properties_and_indexes(athena, neo4j):
    [fact, _] = teach(athena, "Noor leads the Kestrel project.", "Kestrel runs on ClickHouse.")

    assert neo4j.query(
        "MATCH (a:Person {tenant: 'default', user: 'ines'})-[r]->(b:Project)-->(c:Tool) "
        "RETURN a.name, r.predicate, b.name, c.name, r.sources, r.since"
    ) == [["Noor", "leads", "Kestrel", "ClickHouse", [*fact.sources], "2025-03-03T09:00:00+00:00"]]
    indexes = {name for [name] in neo4j.query("SHOW INDEXES YIELD name")}
    assert {"athena_graph", "athena_entity", "athena_entity_scope", "athena_relation"} <= indexes


def test_workers_that_open_an_empty_neo4j_together_do_not_collide(open_athena, neo4j, caplog):
    for kind in ("CONSTRAINT", "INDEX"):
        for [name] in neo4j.query(f"SHOW {kind} YIELD name WHERE name STARTS WITH 'athena'"):
            neo4j.query(f"DROP {kind} {name}")

    def work(name):
        teach(open_athena(), "Mira works at Fennel.", who=name)

    with ThreadPoolExecutor() as threads:
        list(threads.map(work, "abcd"))

    assert "failed" not in caplog.text
    eventually(lambda: len(held(neo4j)) == 4)


def test_neo4j_serves_the_graph_and_a_recall_in_one_round_trip(athena, memory, neo4j, caplog):
    teach(athena, "Mira works at Fennel.", "Fennel uses Rust.")
    neo4j.query("MATCH ()-[r {predicate: 'uses'}]->() SET r.text = 'Only Neo4j says this.'")

    assert "Only Neo4j says this." in texts(memory.graph().relations)
    memory.recall("Tell me about Mira.")
    with caplog.at_level(logging.DEBUG, "neo4j"):
        memory.recall("Tell me about Mira.")
    sent = [line.split("C: ")[1].split()[0] for line in caplog.messages if " C: " in line]
    assert sent == ["RUN", "PULL"]  # The driver sends these two together.


def test_the_copy_and_its_walks_equal_the_stores_as_a_graph_grows(open_athena, clock, caplog):
    pick, athena, plain = random.Random(1), open_athena(), open_athena(graph=None)
    memory, reference = athena.memory("ines"), plain.memory("ines")
    people = [f"Mir{a}{b}" for a in "aeiou" for b in "klmnprstvz"]
    firms, towns = ["Fennel", "Quince", "Sorrel"], ["Porto", "Ghent", "Tartu"]
    teach(athena, *(f"{person} uses Rust." for person in people), "I use Rust.")

    def walks_agree():
        caplog.clear()
        for name in ["Rust", "Fennel and Porto", *people[:5]]:
            ask = {"query": f"What about {name}?", "budget": 3000, "reinforce": False}
            assert memory.recall(**ask) == reference.recall(**ask)
        # A slow Neo4j is left out, and then the store would only agree with itself.
        return "UNWIND $starts" in caplog.text and "Going on without" not in caplog.text

    for round in range(8):
        for person in pick.sample(people[:12], 5):
            wordings = [f"works at {pick.choice(firms)}", f"moved to {pick.choice(towns)}"]
            wordings += [f"knows {pick.choice(people)}", "no longer uses Rust"]
            wordings += [f"is also known as {pick.choice(people[:12])}"]
            fact = memory.remember(f"{person} {pick.choice(wordings)}.")
            clock.advance(minutes=pick.choice([0, 1]))
        if round % 4 == 3:
            memory.forget(fact.id)
        athena.consolidate()

        assert memory.graph() == reference.graph()
        with caplog.at_level(logging.DEBUG, "neo4j"):
            eventually(walks_agree)
        assert athena.stats().pending == ()


def test_the_databases_own_nodes_are_left_alone(open_athena, neo4j):
    neo4j.query("CREATE CONSTRAINT own FOR (p:Person) REQUIRE p.name IS UNIQUE")
    try:
        neo4j.query(
            "CREATE (:Person {name: 'Mira', tenant: 'default', user: 'ines'})"
            "-[:USES {text: 'Their own'}]->(:Tool {name: 'Rust'})"
        )
        before, athena = neo4j.contents(), open_athena()

        for who in ("ines", "tomas"):
            teach(athena, "Mira works at Fennel.", "Fennel uses Rust.", who=who)
        assert len(held(neo4j)) == 4
        assert len(athena.memory("ines").graph().entities) == 3
        for who in ("ines", "tomas"):
            athena.erase(who)

        assert neo4j.contents() == before
    finally:
        neo4j.query("DROP CONSTRAINT own")


def test_an_existing_store_fills_an_empty_neo4j(open_athena, neo4j):
    with open_athena(graph=None) as athena:
        teach(athena, "Mira works at Fennel.")
        teach(athena, "Noor lives in Cairo.", who="tomas")

    open_athena()

    eventually(lambda: held(neo4j) == ["Mira works at Fennel.", "Noor lives in Cairo."])


def test_a_graph_that_was_wiped_is_served_by_the_store_and_filled_again(athena, memory, neo4j):
    teach(athena, "Mira works at Fennel.")
    neo4j.fresh()

    assert texts(memory.graph().relations) == ["Mira works at Fennel."]
    eventually(lambda: held(neo4j) == ["Mira works at Fennel."])


def test_two_stores_share_one_neo4j(open_athena, neo4j, tmp_path):
    first = open_athena()
    teach(first, "Mira works at Fennel.")
    second = open_athena(store=tmp_path / "second.db")
    teach(second, "Mira works at Quince.")
    assert held(neo4j) == ["Mira works at Fennel.", "Mira works at Quince."]

    second.erase("ines")

    assert held(neo4j) == texts(first.memory("ines").graph().relations) == ["Mira works at Fennel."]


@pytest.mark.parametrize("lived_on", [0, 1, 3])
def test_neo4j_follows_a_store_that_was_restored(open_athena, neo4j, store, tmp_path, lived_on):
    with open_athena() as athena:
        teach(athena, "Mira works at Fennel.")
    shutil.copy(store, tmp_path / "backup")
    with open_athena() as athena:
        teach(athena, "Ada lives in Tartu.")
        teach(athena, "Noor lives in Cairo.", who="tomas")
    shutil.copy(tmp_path / "backup", store)
    since = ["Ada lives in Ghent.", "Bo lives in Oslo.", "Cy lives in Rome."][:lived_on]
    with open_athena(graph=None) as athena:
        teach(athena, *since)

    athena = open_athena()

    expected = [*since, "Mira works at Fennel."]
    assert sorted(texts(athena.memory("ines").graph().relations)) == expected
    athena.consolidate()
    assert held(neo4j) == expected
    assert b"tomas" not in neo4j.contents()


def test_a_worker_without_the_graph_leaves_its_work_to_one_with_it(athena, open_athena, neo4j):
    [ada] = teach(athena, "Ada lives in Tartu.")
    teach(athena, "Noor lives in Cairo.", who="tomas")
    without = open_athena(graph=None)

    teach(without, "Mira works at Fennel.")
    with pytest.raises(UnavailableError, match=r"unfinished.*open it with graph="):
        without.memory("ines").forget(ada.id)
    with pytest.raises(UnavailableError, match="unfinished"):
        without.erase("tomas")
    athena.consolidate()

    assert held(neo4j) == ["Mira works at Fennel."]
    assert athena.stats().pending == ()


def test_closing_during_background_work_raises_nothing(open_athena):
    for n in range(20):
        athena = open_athena()
        athena.memory("ines").remember(f"Mira leads Project{n}.")
        athena.close()

    assert len(open_athena().memory("ines").facts()) == 20


def test_a_store_can_retire_its_graph(open_athena):
    open_athena().close()
    teach(open_athena(graph=None), "Mira works at Fennel.")

    retired = open_athena(graph=False)
    open_athena(graph=None).erase("ines")

    assert (retired.users(), retired.stats().pending) == ([], ())


@pytest.mark.parametrize("deletion", ["erase", "forget"])
@pytest.mark.parametrize("held_before", ["MERGE (g", "CREATE (subject)"])
def test_a_write_in_flight_cannot_undo_a_deletion(open_athena, neo4j, deletion, held_before):
    reached, let_go, arrived = threading.Event(), threading.Event(), []

    def hold(record):  # The driver logs each query just before it is sent.
        if held_before in record.getMessage() and not reached.is_set():
            reached.set()
            assert let_go.wait(60)
            arrived.append(b"Tartu" in neo4j.contents())
        return False

    slow, other, log = open_athena(), open_athena(), logging.getLogger("neo4j.io")
    teach(slow, "Mira works at Fennel.", who="tomas")
    other.consolidate()
    log.setLevel(logging.DEBUG)
    log.addFilter(hold)
    try:
        fact = slow.memory("ines").remember("Ada lives in Tartu.")
        assert reached.wait(60)
        other.erase("ines") if deletion == "erase" else other.memory("ines").forget(fact.id)
        other.close()
        let_go.set()
        assert slow.consolidate().failed == 0
    finally:
        log.removeFilter(hold)
        log.setLevel(logging.NOTSET)

    assert arrived == [False]
    assert b"Tartu" not in neo4j.contents()
    assert (b"ines" in neo4j.contents()) == (deletion == "forget")


def test_turns_go_on_while_it_is_down_and_it_catches_up(athena, open_athena, neo4j, clock, store):
    teach(athena, "Mira works at Fennel.")
    teach(athena, "Ada lives in Tartu.", who="Quillfeather")

    with neo4j.down():
        memory = open_athena().memory("ines")
        memory.remember("Fennel uses Rust.")
        assert "Fennel uses Rust." in memory.recall("Tell me about Mira.").text
        assert len(memory.graph().relations) == 2
        with pytest.raises(UnavailableError, match=r"unfinished.*Neo4j at neo4j://127"):
            athena.erase("Quillfeather")
        assert athena.memory("Quillfeather").graph().relations == []
        assert athena.consolidate().failed
        assert any("Neo4j" in (work.error or "") for work in athena.stats().pending)

    eventually(lambda: clock.advance(seconds=1) or not athena.stats().pending)
    assert held(neo4j) == ["Fennel uses Rust.", "Mira works at Fennel."]
    assert b"Quillfeather" not in neo4j.contents()
    eventually(lambda: b"Quillfeather" not in bytes_in(store.parent))


def test_turns_go_on_while_it_hangs_even_with_a_given_driver(open_athena, neo4j, caplog):
    with neo4j.driver() as driver:
        athena = open_athena(graph=driver)
        teach(athena, "Mira works at Fennel.")
        memory = athena.memory("ines")

        with neo4j.frozen():
            assert "Fennel" in memory.recall("Tell me about Mira.").text
            memory.remember("Fennel uses Rust.")
            for _ in range(20):
                assert "Rust" in memory.recall("Tell me about Mira.").text
            assert sum("Going on without Neo4j" in line for line in caplog.messages) < 3

        athena.consolidate()
        assert len(held(neo4j)) == 2
        athena.close()
        assert driver.execute_query("RETURN 1").records[0][0] == 1  # It was not Athena's to close.
