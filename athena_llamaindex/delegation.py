"""Tells a subagent's run, whose input another agent wrote, from a run that a user began."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from llama_index.core.chat_engine.types import BaseChatEngine
from llama_index.core.instrumentation.span_handlers import NullSpanHandler
from llama_index_instrumentation import get_dispatcher


@dataclass(eq=False)
class ToolStep:
    """One call of a tool by an agent."""

    span: str
    outer: "ToolStep | None"
    delegates: bool = False
    """The tool has started an agent or a chat engine."""


TOOL_STEP: ContextVar[ToolStep | None] = ContextVar("athena_tool_step", default=None)
"""The tool call that the current code runs in. Tasks and threads that a tool starts inherit it."""


class _ToolSteps(NullSpanHandler):
    """LlamaIndex tells a memory nothing of its caller; spans are its hook for following a run."""

    def span_enter(self, id_: str, *args: Any, **kwargs: Any) -> None:
        if ".call_tool-" in id_:
            TOOL_STEP.set(ToolStep(id_, TOOL_STEP.get()))
        elif step := TOOL_STEP.get():
            is_engine = isinstance(kwargs.get("instance"), BaseChatEngine)
            step.delegates |= is_engine or ".init_run-" in id_

    def span_exit(self, id_: str, *args: Any, **kwargs: Any) -> None:
        if (step := TOOL_STEP.get()) and step.span == id_:
            TOOL_STEP.set(step.outer)

    span_drop = span_exit


get_dispatcher().add_span_handler(_ToolSteps())
