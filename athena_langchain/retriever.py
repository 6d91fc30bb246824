"""A user's messages as documents."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import PrivateAttr

from athena_core import Athena, Memory
from athena_core.adapters import labels, positive, read_athena


class AthenaRetriever(BaseRetriever):
    """Searches a user's messages, in every conversation, and warms nothing.

    `invoke` also takes `k`, and the filters of `Memory.search`: `since`, `until` and `where`.
    """

    k: int = 4
    _memory: Memory = PrivateAttr()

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
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.k = positive("k", k)
        self._memory = read_athena(athena).memory(
            user, conversation=conversation, tenant=tenant, project=project, shared=shared
        )

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return self._search(query, options)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._search, query, options)

    def _search(self, query: str, options: Mapping[str, Any]) -> list[Document]:
        filters = {name: options.get(name) for name in ("since", "until", "where")}
        return [
            Document(
                hit.text,
                id=hit.message.id,
                metadata={**labels(hit), "score": hit.score},
            )
            for hit in self._memory.search(query, k=options.get("k", self.k), **filters)
        ]
