"""Answers the events of Claude Code's hooks, and gives the settings that send them."""

from itertools import takewhile
from typing import TYPE_CHECKING, Any

from athena_core.serve.hook_events import COMPACTED, EVENT_NAMES, PROMPT, HookEvent

if TYPE_CHECKING:
    from athena_core import Memory

DEADLINE = 10  # Seconds, after which the agent goes on without memory.
_LONGEST_CONTEXT = 10_000  # Characters. Claude Code passes on only a preview of a longer one.
_VISIBLE = 500  # The most messages of a session that the agent is taken to see.
_QUERY_END = 50_000  # Characters at each end of a long prompt that are used to recall.


def handle_event(memory: "Memory", event: HookEvent, *, budget: int) -> dict[str, Any] | None:
    """Store an event, and return what the hook should print, if anything."""
    context = "" if event.prompt is None else _context(memory, event.prompt, budget)
    memory.add(event.messages)
    if not context:
        return None
    return {"hookSpecificOutput": {"hookEventName": PROMPT, "additionalContext": context}}


def settings_for(command: str) -> dict[str, Any]:
    """Return the part of Claude Code's settings that runs a shell command for each event."""
    handler = {"type": "command", "command": command, "timeout": 2 * DEADLINE}

    def rule(name: str) -> dict[str, Any]:
        if name.startswith("PostToolUse"):
            return {"matcher": "*", "hooks": [handler | {"async": True}]}
        return ({"matcher": "compact"} if name == "SessionStart" else {}) | {"hooks": [handler]}

    return {"hooks": {name: [rule(name)] for name in EVENT_NAMES}}


def _context(memory: "Memory", prompt: str, budget: int) -> str:
    if len(prompt) > 2 * _QUERY_END:
        prompt = f"{prompt[:_QUERY_END]}\n{prompt[-_QUERY_END:]}"
    recent = reversed(memory.messages(conversation=memory.conversation, last=_VISIBLE))
    visible = [m.id for m in takewhile(lambda m: (m.role, m.text) != ("system", COMPACTED), recent)]
    context = memory.recall(prompt, budget=budget, exclude=visible)
    while (length := len(context.text.encode("utf-16-le", "replace")) // 2) > _LONGEST_CONTEXT:
        budget = context.tokens * _LONGEST_CONTEXT // length
        context = memory.recall(prompt, budget=budget, exclude=visible, reinforce=False)
    return context.text
