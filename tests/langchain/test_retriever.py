import pytest
from langchain_tests.integration_tests import RetrieversIntegrationTests

from athena_langchain import AthenaRetriever
from tests.support.adapters import FACT, QUESTION, strength


class TestStandardSuite(RetrieversIntegrationTests):
    retriever_constructor = AthenaRetriever
    retriever_query_example = QUESTION

    @pytest.fixture(autouse=True)
    def _store(self, athena):
        athena.memory("ines").add([f"My kayak has {n} scratches." for n in range(6)])
        self.athena = athena

    @property
    def retriever_constructor_params(self):
        return {"athena": self.athena, "user": "ines"}


def test_documents_are_the_users_own_dated_messages_and_warm_nothing(athena, known):
    athena.memory("tomas").add("My kayak is on the roof.")

    [document] = AthenaRetriever(athena, user="ines").invoke(QUESTION)

    assert document.page_content == FACT
    assert document.id == athena.memory("ines").messages()[0].id
    assert document.metadata["at"].startswith("2025-03-03")
    assert strength(athena) == 1


async def test_an_async_search_takes_k_and_filters(athena):
    await athena.memory("ines").aadd(
        {"role": "user", "content": f"Kayak {n}.", "metadata": {"odd": n % 2}} for n in range(6)
    )

    found = await AthenaRetriever(athena, user="ines").ainvoke("kayak", k=2, where={"odd": 1})

    assert [int(document.page_content[-2]) % 2 for document in found] == [1, 1]


def test_secrets_are_masked(athena):
    athena.memory("ines").add("My key is sk-proj-" + "Ab3dE6gH9jK2" * 4)

    [document] = AthenaRetriever(athena, user="ines").invoke("my key")

    assert "Ab3dE6gH9jK2" not in repr(document)
