"""The store of everyone's memories."""

from collections.abc import Iterable
from functools import partial
from os import PathLike
from typing import Any, Literal, Self

from athena_core import validation
from athena_core.aio import in_thread
from athena_core.engine.embeddings import embedder_name
from athena_core.engine.engine import Clock, Engine
from athena_core.engine.replicas.router import Replicas
from athena_core.errors import InputError
from athena_core.extract.extractor import Extractor, NoExtractor
from athena_core.extract.reader.onnx_extractor import OnnxExtractor
from athena_core.memory import Memory
from athena_core.models.embedder import Embedder
from athena_core.models.llm import LLM
from athena_core.models.onnx import DEFAULT_MODEL, OnnxEmbedder
from athena_core.operations import forget, maintenance
from athena_core.operations.asker import Asker
from athena_core.operations.llm_jobs import review_chain
from athena_core.operations.rebuild import read_waiting
from athena_core.records import Consolidation, Loaded, Progress, Records, Stats, User
from athena_core.settings import Settings
from athena_core.storage import owners, scrubbing, totals
from athena_core.storage.connecting import connect
from athena_core.storage.database import Store
from athena_core.storage.owners import PROJECT, SHARED, Who

LLM_CALLS_AT_ONCE = 4


class Athena:
    """Opens a store, creating it if need be. One serves every user and thread of a process.

    Args:
        store: A path, ":memory:" or a PostgreSQL URL.
        embedder: Turns text into vectors; by default a small local model.
        extractor: Finds what lasts in users' messages; by default a small local model. With False,
            only `remember` and `instruct` teach anything.
        llm: Reviews each closed chain in the background, and may overrule the extractor.
        graph: A Neo4j URL or driver, to serve the long-term graph. False retires one.
        cache: A Redis URL or client, to serve windows. False retires one.
        settings: How memories cool, and what they may spend. By default, they cool as the store
            was last told.
        clock: Gives the time, as an aware datetime.
    """

    def __init__(
        self,
        store: Store = "athena.db",
        *,
        embedder: Embedder | None = None,
        extractor: Extractor | Literal[False] | None = None,
        llm: LLM | None = None,
        graph: Any = None,
        cache: Any = None,
        settings: Settings | None = None,
        clock: Clock | None = None,
    ) -> None:
        embedder = OnnxEmbedder() if embedder is None else embedder
        embedder_name(embedder)
        extractor = _chosen_extractor(extractor, embedder)
        if not isinstance(settings, Settings | None):
            raise InputError(f"settings must be a Settings, not a {type(settings).__name__}.")
        if llm is not None and not callable(getattr(llm, "reply", None)):
            raise InputError(
                f"A {type(llm).__name__} is no LLM. Use OpenAILLM(model), or wrap a framework's "
                "model in LangChainLLM or LlamaIndexLLM."
            )
        if clock is not None and not callable(clock):
            raise InputError("clock must be a function that gives an aware datetime.")
        replicas, database = Replicas(graph, cache), connect(store)
        try:
            self._engine = engine = Engine(
                database,
                embedder=embedder,
                extractor=extractor,
                settings=settings,
                clock=clock,
                replicas=replicas,
                settle=maintenance.settle,
            )
            replicas.start(database, engine.workers, engine.reading)
            if llm is not None:
                review = partial(review_chain, engine, llm)
                engine.workers.start(
                    "distill", review, threads=LLM_CALLS_AT_ONCE, longest_wait=86_400
                )
            engine.workers.start(
                scrubbing.KIND, partial(forget.scrub_later, engine), longest_wait=5
            )
            engine.workers.start("embed", partial(maintenance.embed_waiting, engine))
            if engine.extraction.is_on:
                engine.workers.start("read", partial(read_waiting, engine))
        except BaseException:
            database.close()
            replicas.close()
            raise
        self.settings = engine.settings

    def memory(
        self,
        user: str,
        *,
        conversation: str = "default",
        agent: str | None = None,
        tenant: str = "default",
        project: str | None = None,
        shared: Iterable[str] = (),
    ) -> Memory:
        """Return a handle on one user's memory. Nothing is read or stored until it is used.

        What is said in a `project` is recalled only there. `shared` names teams' memories that are
        recalled from too, and never written to.
        """
        scope = "" if project is None else PROJECT + validation.read_name("project", project)
        who = _who(tenant, validation.read_name("user", user), scope)
        return self._handle(who, conversation, agent, validation.read_names("shared", shared))

    def shared(
        self, name: str, *, conversation: str = "default", tenant: str = "default"
    ) -> Memory:
        """Return a handle on a memory that belongs to a team. Only such a handle writes to it."""
        who = _who(tenant, validation.read_name("name", name), SHARED)
        return self._handle(who, conversation, None, ())

    def erase(self, user: str, *, tenant: str = "default", shared: bool = False) -> None:
        """Delete a user with all their projects, or a shared memory, from every tier and file."""
        who = _who(tenant, validation.read_name("user", user), SHARED if shared else "")
        forget.erase(self._engine, who)

    def consolidate(self) -> Consolidation:
        """Finish all work that is due, whoever began it, trying failed work once more."""
        return maintenance.consolidate(self._engine)

    def compact(self) -> None:
        """Give back the disk space that deletions left. It rewrites the store, and writers wait."""
        self._engine.database.compact()

    def users(self, *, shared: bool = False) -> Records[User]:
        """Return everyone who has a memory here, or the shared memories."""
        return Records(owners.census(self._engine.database, shared=shared))

    def stats(self) -> Stats:
        """Return sizes, pending work, and the LLM's usage and failures."""
        return totals.stats(self._engine.database, self._engine.cache.nbytes)

    def export(self, path: str | PathLike[str]) -> int:
        """Write every memory as JSON Lines, and return the number of messages."""
        from athena_core.operations import transfer

        return transfer.export(self._engine, path)

    def load(self, path: str | PathLike[str], *, progress: Progress | None = None) -> Loaded:
        """Take in an export of Athena, each user under the name that they had."""
        from athena_core.operations import transfer

        return transfer.load(self._engine, path, progress=progress)

    def close(self) -> None:
        """Release the store at once. Background work that is left resumes at the next opening."""
        self._engine.close()

    aerase = in_thread(erase)
    aconsolidate = in_thread(consolidate)
    acompact = in_thread(compact)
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

    def _handle(
        self, who: Who, conversation: str, agent: str | None, shared: tuple[str, ...]
    ) -> Memory:
        validation.read_name("conversation", conversation)
        agent = None if agent is None else validation.read_name("agent", agent)
        return Memory(self._engine, Asker(who, conversation, agent, shared))


def _who(tenant: str, name: str, scope: str) -> Who:
    return Who(validation.read_name("tenant", tenant), name, scope)


def _chosen_extractor(given: object, embedder: Embedder) -> Extractor:
    if given is None:
        # A folder that stands in for the default model does so for the reader too.
        is_copy = isinstance(embedder, OnnxEmbedder) and embedder.name == DEFAULT_MODEL
        return OnnxExtractor(embedder.model if is_copy else DEFAULT_MODEL)  # type: ignore[attr-defined]
    if given is False:
        return NoExtractor()
    if not isinstance(given, Extractor):
        raise InputError(
            f"A {type(given).__name__} is no extractor: that needs `read`, `need` and `distil`. "
            "Give False to learn nothing."
        )
    return given
