"""Small exports in other products' shapes, a full memory, and a way to compare two."""

import json

from tests.support.chats import assistant, call, result, user

TOPICS = [
    "I live in Ghent, near the canal.",
    "My sister Ada lives in Tartu.",
    "The kayak is in the blue shed behind the house.",
    "I need to renew my passport before June.",
    "I am allergic to walnuts.",
    "From now on, answer in short sentences.",
    "We decided to use Postgres for the billing project.",
    "I moved to Porto.",
]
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


def live(athena, clock, name="ines", tenant="default"):
    """Give a user one of everything."""

    def handle(conversation, **more):
        return athena.memory(name, tenant=tenant, conversation=conversation, **more)

    for day, topic in enumerate(TOPICS):
        handle(f"day{day % 3}").add([user(topic, metadata={"day": day}), assistant("Noted.")])
        clock.advance(days=1)
    memory = handle("now")
    memory.recall("Where is the kayak?")
    memory.remember("My bicycle is a green Brompton.")
    memory.instruct("Use metric units.")
    memory.forget(memory.instruct("Sign every answer.").id)
    memory.forget(next(m.id for m in memory.messages() if "Tartu" in m.text))
    handle("plans", agent="planner").add("Always give me three options.")
    handle("day1").set_window([user("A summary of what was said.")])
    handle("scratch").set_window([user("Only in the window.")])
    memory.add(
        [
            {"role": "system", "content": "Be kind."},
            user("NUL \0, half \ud83d and \u2028 stay", name="Ines", at="2025-03-11T17:59+09:00"),
            call("a"),
            result("a", "password = hunter2hunter2"),
        ]
    )
    memory.recall("What did the look-up say about the half?")


def snapshot(athena, name="ines", tenant="default"):
    """All that can be seen of a memory without a question."""
    memory = athena.memory(name, tenant=tenant)
    names = sorted({message.conversation for message in memory.messages()} | {"scratch"})
    return {
        "messages": memory.messages(),
        "chains": memory.chains(),
        "facts": memory.facts(),
        "patterns": memory.patterns(),
        "profile": memory.profile(),
        "graph": memory.graph(),
        "instructions": [
            athena.memory(name, tenant=tenant, agent=agent).instructions()
            for agent in (None, "planner")
        ],
        "windows": [athena.memory(name, tenant=tenant, conversation=n).window() for n in names],
    }
