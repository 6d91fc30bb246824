"""Writes a small store in the current format: python -m tests.formats.make"""

from pathlib import Path

from athena_core import Athena
from athena_core.storage.schema import FORMAT
from tests.support.chats import assistant, call, result, user
from tests.support.clock import Clock
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns

MODELS = {"embedder": BagOfWords(), "extractor": Patterns()}


class Unreachable:
    def reply(self, instructions, text, schema):
        raise ConnectionError


def main():
    path, clock = Path(__file__).with_name(f"format-{FORMAT}.sqlite"), Clock()
    path.unlink(missing_ok=True)
    with Athena(path, **MODELS, clock=clock) as athena:
        spring = athena.memory("ines", conversation="spring")
        spring.add({"role": "system", "content": "Be brief.", "id": "system"})
        for id, text in {
            "ghent": "I live in Ghent.",
            "french": "From now on, answer in French.",
            "passport": "I still need to renew my passport.",
            "tartu": "My sister Ada lives in Tartu.",
            "porto": "I moved to Porto.",
        }.items():
            spring.add([user(text, id=id), assistant("Noted.", id=f"{id} reply")])
            clock.advance(days=10)
        spring.forget("tartu")
        spring.recall("Do I need to renew my passport?")
        spring.remember("Noor leads Kestrel.")
        spring.set_window([user("Set by hand")])
        athena.memory("ines", agent="scribe").instruct("Sign every letter.")
        athena.memory("tomas", tenant="acme").add(
            user(
                "豆包 \0 \ud83d",
                id="odd",
                name="Tomas",
                at="2022-03-01T00:30+09:00",
                metadata={"n": 1},
            )
        )
    with Athena(path, **MODELS, llm=Unreachable(), clock=clock) as athena:
        athena.memory("ines", conversation="summer").add(
            user("My kayak is in the shed.", id="kayak")
        )
        clock.advance(hours=1)
        athena.consolidate()
        athena.memory("ines", conversation="open").add(
            [
                user("Find the tides.", id="tides"),
                {**call("a"), "id": "call"},
                {**result("a", "Low"), "id": "low"},
            ]
        )


if __name__ == "__main__":
    main()
