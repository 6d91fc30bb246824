"""Small exports in other products' shapes, and a way to compare two memories."""

import json

MARCH_2024 = 1_709_280_000  # 08:00 UTC on the first.


def write(path, value, **options):
    path.write_text(json.dumps(value, **options), encoding="utf-8")
    return path


def write_lines(path, values):
    path.write_text("".join(json.dumps(value) + "\n" for value in values), encoding="utf-8")
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def node(role, text, at=None, **fields):
    content = text if isinstance(text, dict) else {"content_type": "text", "parts": [text]}
    return {"author": {"role": role}, "content": content, "create_time": at, **fields}


def chatgpt(id, *turns, at=MARCH_2024):
    """A conversation with one branch. A text is the user's and the assistant's by turns."""
    mapping, parent = {"root": {"message": None, "parent": None}}, "root"
    for position, turn in enumerate(turns):
        role = "assistant" if position % 2 else "user"
        message = turn if isinstance(turn, dict) else node(role, turn, at + 10 * position)
        mapping[f"n{position}"] = {"message": message, "parent": parent}
        parent = f"n{position}"
    return {
        "id": id,
        "title": f"About {id}",
        "create_time": at,
        "mapping": mapping,
        "current_node": parent,
    }


def openai(*texts, **fields):
    roles = ("user", "assistant")
    messages = [{"role": roles[i % 2], "content": text} for i, text in enumerate(texts)]
    return {"messages": messages, **fields}


def snapshot(athena, user="ines", tenant="default"):
    """All that can be seen of a memory without a question."""
    memory = athena.memory(user, tenant=tenant)
    names = sorted({message.conversation for message in memory.messages()} | {"scratch"})
    return {
        "messages": memory.messages(),
        "chains": memory.chains(),
        "facts": memory.facts(),
        "patterns": memory.patterns(),
        "profile": memory.profile(),
        "graph": memory.graph(),
        "instructions": [
            athena.memory(user, tenant=tenant, agent=agent).instructions()
            for agent in (None, "planner")
        ],
        "windows": [athena.memory(user, tenant=tenant, conversation=n).window() for n in names],
    }
