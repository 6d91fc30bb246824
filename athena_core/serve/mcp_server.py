"""An MCP server with the adapters' tools, and the user's profile as a resource."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from inspect import Parameter, Signature
from typing import Annotated, Any

from pydantic import Field

from athena_core import Athena, AthenaError, InputError, Memory, adapters
from athena_core.text.content import CLOSING, OPENING

with adapters.needs_extra("mcp"):
    from mcp.server import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.types import ToolAnnotations

PROFILE_URI = "athena://profile"
_INSTRUCTIONS = (
    f"This is the user's long-term memory. At the start of a conversation, read {PROFILE_URI}, "
    "which has their standing requests and what is known of them. Call search_memory when an "
    "earlier conversation may matter. Call remember when the user tells you something that will "
    "matter later, and revise when they correct a fact."
)


def memory_server(
    athena: Athena, caller: Callable[[], Memory], *, budget: int, forget: bool, **options: Any
) -> MCPServer:
    """Return a server. `caller()` gives the memory for the request that is being answered."""
    server: MCPServer = MCPServer(
        "athena",
        instructions=_INSTRUCTIONS,
        version=version("athena-memory"),
        log_level=None,
        **options,
    )
    for tool in adapters.tools(budget=budget, forget=forget, stores_turns=False):
        hints = ToolAnnotations(
            read_only_hint=tool.effect == "reads",
            destructive_hint=tool.effect == "changes",
            open_world_hint=False,
        )
        server.add_tool(
            _as_function(tool, caller),
            tool.name,
            description=tool.description,
            annotations=hints,
            structured_output=False,
        )

    @server.resource(PROFILE_URI, mime_type="text/plain")
    def profile() -> str:
        """The user's standing requests, and what is known of them, less private matters."""
        return _profile_text(athena, caller(), budget)

    return server


def _as_function(tool: adapters.Tool, caller: Callable[[], Memory]) -> Callable[..., str]:
    """Return a function whose signature gives the SDK the tool's schema."""

    def run(**arguments: str) -> str:
        with _errors_for_the_model():
            return tool.action(caller(), *(arguments[name] for name in tool.parameters))

    run.__name__ = tool.name
    run.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(
                name, Parameter.KEYWORD_ONLY, annotation=Annotated[str, Field(description=hint)]
            )
            for name, hint in tool.parameters.items()
        ]
    )
    return run


@contextmanager
def _errors_for_the_model() -> Iterator[None]:
    """Tell the model of its own mistakes. Other errors may name a path or a host, so log them."""
    try:
        yield
    except InputError as error:
        raise ToolError(str(error)) from None
    except AthenaError as error:
        logging.getLogger("athena").warning("%s", error)
        raise ToolError("The memory is unavailable; the server's log says why.") from None


def _profile_text(athena: Athena, memory: Memory, budget: int) -> str:
    """Return lines of JSON within a budget, between the tags that keep them from being stored."""
    rows: list[dict[str, str]] = [
        {"standing request": one.text, "shared by": name}
        for name in memory.shared
        for one in athena.shared(name, tenant=memory.tenant).instructions()
    ]
    rows += ({"standing request": one.text} for one in reversed(memory.instructions()))
    rows += (
        {"fact": one.text, "since": f"{one.since:%Y-%m-%d}", "id": one.id}
        for one in memory.profile()
        if not one.private
    )
    lines, room = [], budget
    for row in rows:
        line = json.dumps(row, ensure_ascii=False).replace("<", "\\u003c")
        if (cost := memory.settings.count_tokens(line) + 1) <= room:
            lines.append(line)
            room -= cost
    if left_out := len(rows) - len(lines):
        lines.append(f"({left_out} left out for lack of room; use search_memory)")
    return "\n".join([OPENING, *(lines or ["Nothing is known yet."]), CLOSING])
