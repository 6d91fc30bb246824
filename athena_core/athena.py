"""The store of everyone's memories."""

from datetime import datetime
from functools import partial
from os import PathLike
from typing import Any, Self

from athena_core import validation
from athena_core.aio import in_thread
from athena_core.engine.embeddings import name_of
from athena_core.engine.engine import Clock, Engine
from athena_core.engine.replicas.router import Replicas
from athena_core.errors import InputError
from athena_core.memory import Memory
from athena_core.models.embedder import Embedder
from athena_core.models.llm import LLM
from athena_core.models.onnx import OnnxEmbedder
from athena_core.operations import background
from athena_core.records import Consolidation, Loaded, Progress, Records, Stats, User
from athena_core.settings import Settings
from athena_core.storage import owners, totals
from athena_core.storage.database import Store, connect

LLM_CALLS_AT_ONCE = 4


class Athena:
    """Opens a store, creating it if need be. One serves every user and thread of a process.

    Args:
        store: A path, ":memory:" or a PostgreSQL URL.
        embedder: Turns text into vectors; by default a small local model.
        llm: Reads each closed chain in the background, for richer summaries and facts.
        graph: A Neo4j URL or driver, to serve the long-term graph. False retires one.
        cache: A Redis URL or client, to serve windows and profiles. False retires one.
        settings: How memories cool, and what they may spend.
        clock: Gives the time, as an aware datetime.
    """

    def __init__(
        self,
        store: Store = "athena.db",
        *,
        embedder: Embedder | None = None,
        llm: LLM | None = None,
        graph: Any = None,
        cache: Any = None,
        settings: Settings | None = None,
        clock: Clock | None = None,
    ) -> None:
        embedder = OnnxEmbedder() if embedder is None else embedder
        name_of(embedder)
        if not isinstance(settings, Settings | None):
            raise InputError(f"settings must be a Settings, not a {type(settings).__name__}.")
        if llm is not None and not callable(getattr(llm, "reply", None)):
            raise InputError(
                f"A {type(llm).__name__} is no LLM. Use OpenAILLM(model), or wrap a framework's "
                "model in LangChainLLM or LlamaIndexLLM."
            )
        if clock is not None and not callable(clock):
            raise InputError("clock must be a function that gives an aware datetime.")
        self.settings = settings or Settings()
        replicas, database = Replicas(graph, cache), connect(store)
        try:
            self._engine = engine = Engine(
                database, embedder, self.settings, clock or _now, replicas
            )
            replicas.start(engine)
            engine.employ("embed", partial(background.embed, engine))
            if llm is not None:
                distill = partial(background.distill, engine, llm)
                engine.employ("distill", distill, threads=LLM_CALLS_AT_ONCE, longest_wait=86_400)
        except BaseException:
            database.close()
            replicas.close()
            raise

    def memory(
        self,
        user: str,
        *,
        conversation: str = "default",
        agent: str | None = None,
        tenant: str = "default",
    ) -> Memory:
        """Return a handle on one user's memory. Nothing is read or stored until it is used."""
        return Memory(self._engine, user, conversation=conversation, agent=agent, tenant=tenant)

    def erase(self, user: str, *, tenant: str = "default") -> None:
        """Delete a user from every tier, and from the store's files."""
        self._engine.erase(
            (validation.read_name("tenant", tenant), validation.read_name("user", user))
        )

    def consolidate(self) -> Consolidation:
        """Finish all work that is due, whoever began it, trying failed work once more."""
        return self._engine.consolidate()

    def users(self) -> Records[User]:
        """Return everyone who has a memory here."""
        return Records(owners.census(self._engine.database))

    def stats(self) -> Stats:
        """Return sizes, pending work, and the LLM's usage and failures."""
        return totals.stats(self._engine.database, self._engine.cache.nbytes)

    def export(self, path: str | PathLike[str]) -> int:
        """Write every user's memory as JSON Lines, and return the number of messages."""
        from athena_core.operations import transfer

        return transfer.export(self._engine, path)

    def load(self, path: str | PathLike[str], *, progress: Progress | None = None) -> Loaded:
        """Take in an export of Athena, each user under the name that they had."""
        from athena_core.operations import transfer

        return transfer.load(self._engine, path, progress=progress)

    def close(self) -> None:
        """Release the store at once. Remote work that is left resumes at the next opening."""
        self._engine.close()

    aerase = in_thread(erase)
    aconsolidate = in_thread(consolidate)
    ausers = in_thread(users)
    astats = in_thread(stats)
    aexport = in_thread(export)
    aload = in_thread(load)
    aclose = in_thread(close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _now() -> datetime:
    return datetime.now().astimezone()
