"""Picks one branch of a conversation that edits and regenerated replies have made into a tree."""

from itertools import pairwise
from typing import Any

from athena_core.operations.transfer.chats.timestamps import parse_timestamp


def path_to(leaf: Any, parents: dict[str, Any]) -> list[str]:
    """Return the ids from a tree's root to a leaf."""
    path: dict[str, None] = {}
    while leaf in parents and leaf not in path:
        path[leaf] = None
        leaf = parents[leaf]
    return list(reversed(path))


def newest_leaf(parents: dict[str, Any], times: dict[str, object]) -> str:
    """Return the id of the newest message with no reply. Of equals, it is the last one listed."""

    def seconds(id: str) -> float:
        at = parse_timestamp(times[id])
        return at.timestamp() if at else 0

    answered = set(parents.values())
    return max((id for id in reversed(parents) if id not in answered), key=seconds, default="")


def last_branch(
    messages: list[dict[str, Any]], *, id_key: str, parent_key: str, time_key: str, leaf: Any = None
) -> list[dict[str, Any]]:
    """Return the branch that ends at `leaf`, or else the newest. A list that is no tree stays."""
    by_id = {message.get(id_key, ""): message for message in messages}
    parents = {id: message.get(parent_key) for id, message in by_id.items()}
    if by_id.keys().isdisjoint(parents.values()):
        return messages
    root = messages[0].get(parent_key)
    for previous, id in pairwise(by_id):
        # An edit of the first message is a second root. Any other unknown parent is a lost link.
        is_root = parents[id] == root and (root or leaf in by_id)
        if not is_root and parents[id] not in by_id:
            parents[id] = previous
    if leaf not in by_id:
        leaf = newest_leaf(parents, {id: message.get(time_key) for id, message in by_id.items()})
    return [by_id[id] for id in path_to(leaf, parents)]
