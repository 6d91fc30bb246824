"""A user's messages as nodes."""

import asyncio
from collections.abc import Iterable

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from athena_core import Athena
from athena_core.adapters import labels, positive, read_athena


class AthenaRetriever(BaseRetriever):
    """Finds a user's `k` best messages, in every conversation, and warms nothing."""

    def __init__(
        self,
        athena: Athena,
        user: str,
        *,
        conversation: str = "default",
        tenant: str = "default",
        project: str | None = None,
        shared: Iterable[str] = (),
        k: int = 4,
    ) -> None:
        super().__init__()
        self._memory = read_athena(athena).memory(
            user, conversation=conversation, tenant=tenant, project=project, shared=shared
        )
        self._k = positive("k", k)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [
            NodeWithScore(
                node=TextNode(id_=hit.message.id, text=hit.text, metadata=labels(hit)),
                score=hit.score,
            )
            for hit in self._memory.search(query_bundle.query_str, k=self._k)
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
