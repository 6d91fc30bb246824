"""Tools with which an agent searches and edits its memory."""

from collections.abc import Iterable

from llama_index.core.tools import FunctionTool

from athena_core import Athena, Memory, adapters


def memory_tools(
    athena: Athena,
    user: str,
    *,
    conversation: str = "default",
    agent: str | None = None,
    tenant: str = "default",
    project: str | None = None,
    shared: Iterable[str] = (),
    budget: int = 1000,
    forget: bool = False,
) -> list[FunctionTool]:
    """Return `search_memory`, `remember`, `revise` and, with `forget=True`, `forget`.

    They serve one user. `budget` caps the tokens that a search recalls.
    """
    memory = adapters.read_athena(athena).memory(
        user, conversation=conversation, agent=agent, tenant=tenant, project=project, shared=shared
    )
    tools = adapters.tools(budget=adapters.positive("budget", budget), forget=forget)
    return [_translated(tool, memory) for tool in tools]


def _translated(tool: adapters.Tool, memory: Memory) -> FunctionTool:
    def run(*text: str, **named: str) -> str:
        return tool.run(memory, text, named)

    return FunctionTool.from_defaults(run, tool.name, tool.description, fn_schema=tool.schema())
