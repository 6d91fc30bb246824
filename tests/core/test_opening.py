"""What a store remembers about how it is to be opened."""

import sqlite3
from datetime import timedelta

import pytest

from athena_core import Athena, EmbedderMismatchError, Settings, StoreError
from tests.support.embedders import BagOfWords
from tests.support.telling import tell


def test_a_program_that_gives_no_settings_follows_the_applications(store, clock):
    settings = Settings(promote_at=0.9, tau=timedelta(days=3))
    with Athena(store, settings=settings, clock=clock) as athena:
        tell(athena, clock, "I'm allergic to walnuts.")

    with Athena(store, clock=clock) as other:
        assert other.settings == settings
        assert not other.memory("ines").chains()[0].promoted

    Athena(store, settings=Settings()).close()
    with Athena(store) as reset:
        assert reset.settings == Settings()


def test_another_model_under_the_same_name_is_refused(store):
    class Reversed(BagOfWords):
        def embed(self, texts):
            return super().embed(texts)[:, ::-1]

    with Athena(store, embedder=BagOfWords()) as athena:
        athena.memory("ines").add("The kayak is in the shed.")

    with Athena(store, embedder=Reversed()) as athena:
        for use in (athena.memory("ines").add, athena.memory("ines").recall):
            with pytest.raises(EmbedderMismatchError, match="another model named"):
                use("Where is the kayak?")
        assert len(athena.memory("ines").messages()) == 1


def test_an_old_sqlite_is_refused_by_name(store, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))

    with pytest.raises(StoreError, match=r"needs 3\.35 or later"):
        Athena(store)
