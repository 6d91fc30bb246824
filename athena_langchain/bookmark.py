"""What a thread's checkpoint keeps for Athena: whose turn it is, and how far it is stored."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Annotated, Any, NotRequired, TypedDict

from langchain.agents.middleware import AgentState
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import BaseMessage
from langgraph.channels import UntrackedValue

from athena_core.adapters import Scope
from athena_langchain.messages import chat_role, is_synthetic


class Bookmark(TypedDict):
    """Whose turn it is, the id of their input's last message, and that of the last one stored."""

    who: Scope
    asked: str | None
    stored: str | None


class AthenaState(AgentState[Any]):
    """The agent's state. It is checkpointed and streamed, so it holds nothing that was recalled."""

    athena: NotRequired[Annotated[Bookmark, PrivateStateAttr]]
    athena_run: NotRequired[Annotated[str, UntrackedValue, PrivateStateAttr]]


def current(state: Mapping[str, Any]) -> Bookmark | None:
    """Return the bookmark, if it is this turn's.

    `before_agent` is skipped by a run that resumes a turn, but also by a new turn in which earlier
    middleware jumps. That one must not pass for the last user's.
    """
    bookmark: Bookmark | None = state.get("athena")
    if bookmark is None or "athena_run" in state:
        return bookmark
    return None if any(map(_is_question, after(bookmark["asked"], state["messages"]))) else bookmark


def opened(who: Scope, state: Mapping[str, Any]) -> Bookmark:
    """Go on where the last turn stopped, but never take in what another user said in the thread."""
    messages, previous = state["messages"], state.get("athena")
    stored = previous["stored"] if previous else None
    is_gone = stored and not any(message.id == stored for message in reversed(messages))
    if previous and (_owner(previous["who"]) != _owner(who) or is_gone):
        since = after(previous["asked"], messages)
        replies = list(takewhile(lambda message: not _is_question(message), since))
        stored = replies[-1].id if replies else previous["asked"]
    return Bookmark(who=who, asked=messages[-1].id if messages else None, stored=stored)


def after(id: str | None, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Return the messages after the one with the id, or all of them if there is none such."""
    return list(takewhile(lambda message: not id or message.id != id, reversed(messages)))[::-1]


def _owner(who: Scope) -> tuple[str | None, ...]:
    """Return where a turn is stored, which the shared memories that it reads do not change."""
    return who["tenant"], who["user"], who.get("project"), who["conversation"], who["agent"]


def _is_question(message: BaseMessage) -> bool:
    return chat_role(message) == "user" and not is_synthetic(message)
