"""Finds the memory that an agent's run was given, which LlamaIndex tells no memory."""

import inspect
from types import CodeType

from llama_index.core.agent.workflow import AgentWorkflow, BaseWorkflowAgent

from athena_core import AthenaError


def memory_given_to_run() -> object:
    """Return the `memory=` of the run whose first step is calling, or None.

    A reused `Context` keeps its first memory and ignores this one, so one user's message would go
    to another. There is no hook by which to notice, so the start event is read from the stack.
    """
    first_steps = [_first_step(BaseWorkflowAgent), _first_step(AgentWorkflow)]
    frame = inspect.currentframe()
    while frame and frame.f_code not in first_steps:
        frame = frame.f_back
    return frame.f_locals["ev"].get("memory") if frame else None


def _first_step(kind: type) -> CodeType:
    """Return the code that starts a run, which must take the event and call the memory itself."""
    method = getattr(kind, "init_run", None)
    code: CodeType | None = inspect.unwrap(method).__code__ if method else None
    if code is None or "ev" not in code.co_varnames or not {"aput", "aset"} <= {*code.co_names}:
        raise AthenaError(
            f"This llama-index-core has changed how {kind.__name__} starts a run, so Athena cannot "
            "check that a reused Context keeps users apart. Upgrade athena-memory, or install "
            "llama-index-core 0.14."
        )
    return code
