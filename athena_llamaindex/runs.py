"""What an agent's run was asked to use, which LlamaIndex tells no memory."""

import inspect


def memory_given_to_run() -> object:
    """Return the `memory=` of the run whose first step is calling, or None.

    A reused `Context` keeps its first memory and ignores this one, so one user's message would go
    to another. There is no hook by which to notice, so the start event is read from the stack.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "init_run":
        frame = frame.f_back
    is_step = frame and frame.f_globals["__name__"].startswith("llama_index.")
    start = frame.f_locals.get("ev") if frame and is_step else None
    return None if start is None else start.get("memory")
