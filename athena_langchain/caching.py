"""Finds out whether a model call uses Anthropic's prompt cache."""

from typing import Any

from langchain.agents.middleware import ModelRequest

from athena_core.adapters import MOST_BREAKPOINTS, Payload, breakpoints_in


def free_breakpoint(request: ModelRequest[Any]) -> Payload | None:
    """Return the call's own `cache_control`, if it has one and room for another breakpoint."""
    settings = {**(getattr(request.model, "model_kwargs", None) or {}), **request.model_settings}
    control = settings.get("cache_control")
    if not isinstance(control, dict):
        return None
    messages = filter(None, [request.system_message, *request.messages])
    tools = (tool if isinstance(tool, dict) else tool.extras or {} for tool in request.tools)
    used = 1 + sum(len(breakpoints_in({"content": message.content})) for message in messages)
    used += sum("cache_control" in tool for tool in tools)
    return control if used < MOST_BREAKPOINTS else None
