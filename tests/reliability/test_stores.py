"""Opening what is not quite right, and living with a disk or an embedder that fails."""

import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from athena_core import (
    Athena,
    EmbedderMismatchError,
    ModelError,
    OnnxEmbedder,
    Settings,
    StoreError,
    UnavailableError,
    reembed,
)
from tests.support.chats import texts
from tests.support.embedders import BagOfWords
from tests.support.processes import run

KAYAK = "My kayak is in the blue shed."


def best(athena, query="kayak"):
    return athena.memory("ines").search(query)[0].message.text


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


def a_text_file(path):
    path.write_text("Dear diary, " * 100)


def another_programs_database(path):
    execute(path, "CREATE TABLE invoices (total)")


def a_store_from_the_future(path):
    Athena(path).close()
    execute(path, "UPDATE athena_meta SET value = CAST('99' AS BLOB) WHERE name = 'format'")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (a_text_file, "not an Athena store"),
        (another_programs_database, "not an Athena store"),
        (a_store_from_the_future, "format 99.*Upgrade"),
    ],
)
def test_a_file_that_cannot_be_opened_is_left_unharmed(store, make, cause):
    make(store)
    before = store.read_bytes()

    with pytest.raises(StoreError, match=cause):
        Athena(store)

    assert store.read_bytes() == before
    assert list(store.parent.iterdir()) == [store]


@pytest.mark.parametrize("path", ["missing/athena.db", "."])
def test_an_unwritable_path_is_named(tmp_path, path):
    with pytest.raises(StoreError, match="folder that you can write to"):
        Athena(tmp_path / path)


def test_the_stores_files_are_readable_by_their_owner_only(memory, store):
    memory.add(KAYAK)

    assert {stat.S_IMODE(path.stat().st_mode) for path in store.parent.iterdir()} == {0o600}


def test_a_closed_store_says_so(athena, memory):
    athena.close()

    with pytest.raises(StoreError, match="closed"):
        memory.messages()


def test_a_full_disk_gives_an_error_and_loses_nothing(store):
    output = run(
        """
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        memory = Athena(store, embedder=BagOfWords()).memory("ines")
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, resource.RLIM_INFINITY))
        stored = 0
        try:
            while True:
                stored += len(memory.add(["kayak " * 200, "shed " * 200]))
        except StoreError as error:
            print(stored, error)
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        memory.add("There is room again.")
        """,
        store,
    )

    stored, error = output.split(maxsplit=1)
    assert "space" in error
    with Athena(store, embedder=BagOfWords()) as athena:
        assert len(athena.memory("ines").messages()) == int(stored) + 1 > 2


@pytest.mark.parametrize("dims", [128, 32])
def test_another_embedder_is_refused_until_the_store_is_converted(store, clock, dims):
    other = BagOfWords("other", dims)
    with Athena(store, embedder=BagOfWords(), clock=clock) as stale:
        stale.memory("ines").add([KAYAK, "The tax forms are in the top drawer."])
        clock.advance(hours=1)
        chains = stale.memory("ines").chains()
        with pytest.raises(EmbedderMismatchError, match=r"'bag-of-words', not 'other'.*reembed"):
            Athena(store, embedder=other)

        assert reembed(store, other) == 2

        for user in ("ines", "tomas"):
            with pytest.raises(EmbedderMismatchError):
                stale.memory(user).add("Written with the old vectors")
            with pytest.raises(EmbedderMismatchError):
                stale.memory(user).remember("Written with the old vectors")
    with Athena(store, embedder=other, clock=clock) as athena:
        assert best(athena) == KAYAK
        assert athena.memory("ines").chains() == chains
        assert len(athena.users()) == 1


def test_others_write_while_a_conversion_waits_for_its_embedder(store):
    with Athena(store, embedder=BagOfWords()) as athena:
        athena.memory("ines").add(KAYAK)

        class Slow(BagOfWords):
            def embed(self, texts):
                if KAYAK in texts:
                    athena.memory("tomas").add("The tax forms are in the top drawer.")
                return super().embed(texts)

        assert reembed(store, Slow("other")) == 2

    with Athena(store, embedder=BagOfWords("other")) as athena:
        assert best(athena) == KAYAK
        assert athena.memory("tomas").search("tax forms")


def test_a_failed_conversion_changes_nothing(store):
    with Athena(store, embedder=BagOfWords()) as athena:
        athena.memory("ines").add(KAYAK)
    broken = BagOfWords("other")
    broken.is_down = True

    with pytest.raises(UnavailableError, match="nothing was changed"):
        reembed(store, broken)

    with Athena(store, embedder=BagOfWords()) as athena:
        assert best(athena) == KAYAK


def test_an_embedder_that_changes_size_under_one_name_is_refused(store):
    with Athena(store, embedder=BagOfWords()) as athena:
        athena.memory("ines").add(KAYAK)

    with (
        Athena(store, embedder=BagOfWords(dims=32)) as athena,
        pytest.raises(ModelError, match="32"),
    ):
        athena.memory("ines").add("More")


def test_a_model_that_cannot_be_loaded_is_named_and_nothing_is_stored(store, tmp_path):
    with Athena(store, embedder=OnnxEmbedder(tmp_path)) as athena:
        with pytest.raises(ModelError, match=r"could not be loaded.*OnnxEmbedder\(folder\)"):
            athena.memory("ines").add(KAYAK)
        assert athena.users() == []


def test_a_model_in_a_folder_opens_a_store_made_with_the_hubs(athena, store, tmp_path):
    from huggingface_hub import scan_cache_dir

    athena.memory("ines").add(KAYAK)
    name, folder = OnnxEmbedder().name, tmp_path / "model"
    (folder / "onnx").mkdir(parents=True)
    cached = next(repo.repo_path for repo in scan_cache_dir().repos if repo.repo_id == name)
    for file in ("tokenizer.json", "onnx/model_quantized.onnx"):
        shutil.copy(next(cached.glob(f"snapshots/*/{file}")), folder / file)

    with Athena(store, embedder=OnnxEmbedder(folder, name=name)) as offline:
        assert best(offline, "boat") == KAYAK


def test_a_vector_does_not_depend_on_its_batch():
    embedder = OnnxEmbedder()

    assert (embedder.embed([KAYAK])[0] == embedder.embed(["Tax " * 90, KAYAK] * 3)[1]).all()


def test_a_message_that_meets_an_embedder_outage_is_found_by_keyword_and_embedded_later(
    store, clock, caplog
):
    class Flaky(OnnxEmbedder):
        is_down = True

        def embed(self, texts):
            if self.is_down:
                raise ConnectionError(f"cannot embed {texts}")
            return super().embed(texts)

    with Athena(store, embedder=Flaky(), clock=clock) as athena:
        athena.memory("ines").add(["The tax forms are in the top drawer.", KAYAK])
        assert KAYAK in texts(athena.memory("ines").recall("Where is the kayak?").items)
        clock.advance(hours=1)
        assert athena.consolidate().finished == 0
        assert [(work.kind, work.error) for work in athena.stats().pending] != []
        assert "without the embedder" in caplog.text
        assert "kayak" not in caplog.text

    with Athena(store, clock=clock) as athena:
        athena.consolidate()
        assert athena.stats().pending == ()
        assert best(athena, "canoe") == KAYAK


def test_indexes_stay_under_their_cap_while_many_users_take_turns(store):
    settings = Settings(max_cached_bytes=300_000)
    with Athena(store, embedder=BagOfWords(), settings=settings) as athena:
        for n in range(100):
            athena.memory(f"user {n}").add(f"My locker is number{n}.")
        for n in range(100):
            assert f"number{n}." in athena.memory(f"user {n}").recall("Which is my locker?").text
            assert 0 < athena.stats().cached_bytes <= 300_000
