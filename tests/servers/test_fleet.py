"""Several processes on all three servers."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import processes
from tests.support.chats import texts
from tests.support.embedders import BagOfWords
from tests.support.servers import eventually

USERS = ("ann", "bo", "cy")
WRITER = f"""
    import itertools, logging, pathlib, time
    from datetime import timedelta
    logging.disable()
    graph, cache, name, folder = sys.argv[2:]
    folder, settings = pathlib.Path(folder), Settings(idle_gap=timedelta(seconds=1))
    options = dict(graph=graph, cache=cache, embedder=BagOfWords(), settings=settings)
    options |= dict(extractor=Patterns())
    with Athena(store, **options) as athena, open(folder / name, "w", buffering=1) as receipts:
        for turn in itertools.count():
            if (folder / "stop").exists():
                break
            memory = athena.memory({USERS}[turn % 3], conversation=f"c{{turn // 12}}")
            person, town = "Mir" + "aeiou"[turn % 5], "Town" + "abcdefg"[turn % 7]
            try:
                [said] = memory.add(f"{{person}} moved to {{town}}. {{name}}-{{turn}}")
                print(memory.user, said.text, file=receipts)
                assert said in memory.window(10**5)
                memory.recall(f"Who lives in {{town}}?")
            except StoreError:
                pass
            time.sleep(0.2)
        athena.consolidate()
"""


@pytest.fixture
def backend(postgres, neo4j, redis):
    servers = {"store": postgres.fresh(), "graph": neo4j.fresh(), "cache": redis.fresh()}
    return servers | {"embedder": BagOfWords()}


def test_four_writers_lose_and_double_nothing_as_each_server_restarts(
    backend, athena, open_athena, postgres, neo4j, redis, clock, tmp_path
):
    urls, names = [backend[key] for key in ("store", "graph", "cache")], ["w0", "w1", "w2", "w3"]

    def receipts(name):
        return (tmp_path / name).read_text().splitlines() if (tmp_path / name).exists() else []

    def let_each_write():
        targets = {name: len(receipts(name)) + 10 for name in names}
        eventually(lambda: all(len(receipts(name)) >= targets[name] for name in names), within=120)

    writers = [processes.start(WRITER, *urls, name, tmp_path) for name in names]
    try:
        for server in (postgres, redis, neo4j):
            let_each_write()
            server.restart()
        let_each_write()
    finally:
        (tmp_path / "stop").touch()
        for writer in writers:
            processes.finish(writer)

    clock.now = datetime.now(UTC) + timedelta(minutes=10)  # Past the claims that a restart cut off.
    plain = open_athena(graph=None, cache=None)
    stored = Counter(f"{who} {m.text}" for who in USERS for m in plain.memory(who).messages())
    assert set(stored.values()) == {1}
    assert {line for name in names for line in receipts(name)} <= stored.keys()

    athena.consolidate()
    assert athena.stats().pending == ()
    for who in USERS:
        graph = plain.memory(who).graph()
        assert len(graph.relations) >= 5
        nodes = "MATCH (e:AthenaEntity {user: $who}) RETURN e.id"
        assert sorted(neo4j.query(nodes, who=who)) == sorted([e.id] for e in graph.entities)
        edges = "MATCH (a {user: $who})-[r]->(b) RETURN r.id, a.name, b.name, r.sources"
        assert sorted(neo4j.query(edges, who=who)) == sorted(
            [r.id, r.subject, r.object, list(r.sources)] for r in graph.relations
        )
        assert athena.memory(who).graph() == graph


def test_a_process_may_fork_after_opening_and_exit_without_closing(backend, open_athena):
    program = """
        import os
        models = dict(embedder=BagOfWords(), extractor=Patterns())
        athena = Athena(store, graph=sys.argv[2], cache=sys.argv[3], **models)
        def work(name):
            memory = athena.memory(name)
            for turn in range(5):
                memory.add(f"Turn {turn}.")
                assert len(memory.window()) == turn + 1
            memory.remember(f"{name} works at Fennel.")
            assert athena.consolidate().failed == 0
            assert [relation.subject for relation in memory.graph().relations] == [name]
        work("Ada")
        children = []
        for name in ("Bo", "Cy"):
            if not (child := os.fork()):
                work(name)
                sys.exit()
            children.append(child)
        work("Dee")
        assert [os.waitpid(child, 0)[1] for child in children] == [0, 0]
        work("Eve")
    """
    processes.run(program, backend["store"], backend["graph"], backend["cache"])

    athena = open_athena()
    assert [one.name for one in athena.users()] == ["Ada", "Bo", "Cy", "Dee", "Eve"]
    assert texts(athena.memory("Bo").window()) == [f"Turn {turn}." for turn in range(5)]
