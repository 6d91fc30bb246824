"""Tools with which an agent searches and edits its memory."""

from collections.abc import Callable

from langchain.tools import ToolRuntime
from langchain_core.tools import BaseTool, StructuredTool

from athena_core import Athena, Memory, adapters
from athena_langchain.bookmark import current
from athena_langchain.identity import Identity, Name, Project, Shared


def memory_tools(
    athena: Athena,
    user: Name,
    *,
    conversation: Name | None = None,
    agent: str | None = None,
    tenant: Name = "default",
    project: Project = None,
    shared: Shared = (),
    budget: int = 1000,
    forget: bool = False,
) -> list[BaseTool]:
    """Return `search_memory`, `remember`, `revise` and, with `forget=True`, `forget`.

    The names are as in `AthenaMiddleware`; `budget` caps the tokens that a search recalls.
    """
    identity = Identity(
        athena,
        user=user,
        conversation=conversation,
        agent=agent,
        tenant=tenant,
        project=project,
        shared=shared,
    )

    def memory_of(runtime: ToolRuntime | None) -> Memory:
        state = runtime.state if runtime and isinstance(runtime.state, dict) else {}
        resumed = None if "athena_run" in state else current(state)
        return athena.memory(**identity.of(runtime, resumed["who"] if resumed else None))

    tools = adapters.tools(budget=adapters.positive("budget", budget), forget=forget)
    return [_translated(tool, memory_of) for tool in tools]


def _translated(tool: adapters.Tool, memory_of: Callable[[ToolRuntime | None], Memory]) -> BaseTool:
    # LangChain fills in `runtime` by its exact annotation, and leaves it out beyond a graph.
    def run(*text: str, runtime: ToolRuntime = None, **named: str) -> str:  # type: ignore[assignment]
        return tool.run(memory_of(runtime), text, named)

    return StructuredTool(
        name=tool.name, description=tool.description, args_schema=tool.schema(), func=run
    )
