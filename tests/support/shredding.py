"""A fuzz of deletions. For a long one: python -m tests.support.shredding STEPS"""

import random
import re
import sys
import tempfile
from collections import defaultdict
from itertools import count
from pathlib import Path

from athena_core import Athena
from tests.support.chats import assistant, user
from tests.support.clock import Clock
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns

MARKER = re.compile(rb"Zq\d+z")


class Life:
    """Changes a store at random. Every text and name has a marker of its own."""

    def __init__(self, athena, embedder, clock, seed):
        self.athena, self.embedder, self.clock = athena, embedder, clock
        self.pick, self.numbers = random.Random(seed), count()
        self.users = [self.marker() for _ in range(6)]
        self.conversations = defaultdict(list)
        self.owned = defaultdict(set)
        self.forgettable = defaultdict(list)
        self.deleted = set()

    def marker(self, owner=None):
        marker = f"Zq{next(self.numbers)}z"
        if owner:
            self.owned[owner].add(marker)
        return marker

    def text(self, marker):
        padding = " .." * self.pick.choice([0, 3, 20, 90, 400, 2000])
        return self.pick.choice([f"Ada lives in {marker}.{padding}", f"{padding} {marker}"])

    def step(self):
        name = self.pick.choice(self.users)
        known = self.conversations[name]
        if not known or self.pick.random() < 0.1:
            known.append(self.marker(name))
        memory = self.athena.memory(name, conversation=self.pick.choice(known))
        changes = [self.add, self.forget, self.recall, self.set_window, self.remember, self.erase]
        self.pick.choices(changes, [40, 35, 10, 6, 8, 1])[0](memory, name)

    def add(self, memory, name):
        self.embedder.is_down = self.pick.random() < 0.1  # Those rows are replaced later.
        turns = [[self.marker(name) for _ in range(3)] for _ in range(self.pick.randint(1, 4))]
        for said, label, reply in turns:
            id = self.marker(name)
            asked = user(self.text(said), id=id, metadata={"label": label})
            memory.add([asked, assistant(self.text(reply))])
            self.forgettable[name].append((id, {said, label, reply}))
        self.embedder.is_down = False
        self.athena.consolidate()

    def forget(self, memory, name):
        if things := self.forgettable[name]:
            id, markers = things.pop(self.pick.randrange(len(things)))
            memory.forget(id)
            self.deleted |= markers

    def recall(self, memory, _):
        self.clock.advance(minutes=40)
        memory.recall("Where does Ada live?")

    def set_window(self, memory, name):
        memory.set_window([user(self.text(self.marker(name)))])

    def remember(self, memory, name):
        fact = memory.remember(f"{(marker := self.marker(name))} leads Kestrel.")
        self.forgettable[name].append((fact.id, {marker}))

    def erase(self, _, name):
        self.athena.erase(name)
        self.deleted |= {name, *self.owned[name]}
        self.users[self.users.index(name)] = self.marker()


def fuzz(path, *, steps, seed):
    """Return the markers that were deleted, and those of them that are still in the files."""
    embedder, clock = BagOfWords(dims=32), Clock()
    with Athena(path, embedder=embedder, extractor=Patterns(), clock=clock) as athena:
        life, left = Life(athena, embedder, clock, seed), set()
        for step in range(1, steps + 1):
            life.step()
            if step == steps // 3:
                athena.compact()
            if step % 50 == 0:
                data = b"".join(Path(f"{path}{end}").read_bytes() for end in ("", "-wal"))
                left |= life.deleted.intersection(map(bytes.decode, MARKER.findall(data)))
    return life.deleted, left


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        deleted, left = fuzz(Path(folder, "athena.db"), steps=int(sys.argv[1]), seed=2)
    print(f"{len(left)} of {len(deleted):,} deleted texts and names were found in the files.")
