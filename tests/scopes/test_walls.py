"""Generated sequences of operations, after which no handle shows a word from another memory."""

import json
import random
from itertools import product
from typing import NamedTuple

import pytest

from athena_core import Athena, InputError, rebuild
from tests.scopes.reading import FirstWordExtractor
from tests.support.chats import assistant, bytes_in, call, result, user
from tests.support.embedders import BagOfWords

STEPS = 90
TEAMS = ("ines", "policies")  # Some names are alike, so that any key that mixes them up fails.


class Owner(NamedTuple):
    tenant: str
    name: str
    project: str | None = None
    is_team: bool = False

    @property
    def person(self):
        return self._replace(project=None)


OWNERS = [
    *(Owner(*key) for key in product(("a", "a:ines"), ["ines"], (None, "shared", "policies"))),
    *(Owner("a", "ines:shared", project) for project in (None, "shared")),
    *(Owner(tenant, name, None, True) for tenant, name in product(("a", "a:ines"), TEAMS)),
]
WORDS = {owner: f"zq{letter}wood" for owner, letter in zip(OWNERS, "abcdefghijkl", strict=True)}
"""Every text that is given to a memory holds its word."""
SAYINGS = [
    "I keep a kayak called {}.",
    "I live in {}.",
    "Always sign with {}.",
    "Why does sourdough rise near {}?",
    "Forget the kayak called {}.",
]
QUESTION = " ".join(["Where is the kayak?", *WORDS.values()])


def handle(athena, owner, teams=(), conversation="one"):
    place = {"tenant": owner.tenant, "conversation": conversation}
    if owner.is_team:
        return athena.shared(owner.name, **place)
    return athena.memory(owner.name, project=owner.project, shared=teams, **place)


def owners_in(shown):
    text = shown if isinstance(shown, str) else repr(shown)
    return {owner for owner, word in WORDS.items() if word in text}


def contents(memory):
    return memory.messages(), memory.facts(), memory.instructions(everywhere=True)


class Walk:
    """Does random things to one store, and knows which memories hold a plain message."""

    def __init__(self, athena, store, clock, folder, seed):
        self.athena, self.store, self.clock = athena, store, clock
        self.file, self.random = folder / "export.jsonl", random.Random(seed)
        self.findable = set()

    def step(self):
        owner = self.random.choice(OWNERS)
        teams = () if owner.is_team else self.random.sample(TEAMS, self.random.randrange(3))
        memory = handle(self.athena, owner, teams, self.random.choice(["one", "two"]))
        weights = {self.say: 8, self.pin: 4, self.edit: 4, self.trespass: 3, self.wait: 2}
        weights |= {self.reload: 2, self.erase: 1, self.rebuild: 0.5}
        [action] = self.random.choices(list(weights), list(weights.values()))
        others = [Owner(owner.tenant, team, None, True) for team in teams]
        before = [contents(handle(self.athena, team)) for team in others]

        action(owner, memory)
        self.check(self.athena, owner, teams)

        assert [contents(handle(self.athena, team)) for team in others] == before

    def say(self, owner, memory):
        for saying in self.random.sample(SAYINGS, 2):
            text = saying.format(WORDS[owner])
            memory.add([user(text), assistant(f"So: {text}")])
        for id, outcome in (("first", "Error: no such kayak"), ("retry", "Found the kayak")):
            arguments = json.dumps({"kayak": WORDS[owner], "attempt": id})
            memory.add([call(id, arguments=arguments), result(id, f"{outcome} {WORDS[owner]}")])
        memory.add(user(f"Where does {WORDS[owner]} grow?", metadata={"plain": True}))
        self.findable.add(owner)

    def pin(self, owner, memory):
        memory.remember(f"The boat is {WORDS[owner]} {self.random.randrange(9)}.")
        memory.instruct(f"Never mention {WORDS[owner]}.")

    def edit(self, owner, memory):
        if not (records := [*memory.facts(), *memory.instructions()]):
            return
        record = self.random.choice(records)
        [holder] = owners_in(record.text)
        match self.random.choice(["revise", "forget", "retract"]):
            case "revise":
                memory.revise(record.id, f"Paint it {WORDS[holder]} {self.random.randrange(9)}.")
            case "retract" if record in memory.facts():
                memory.retract(record.id)
            case _:
                memory.forget(record.id)

    def trespass(self, owner, memory):
        """An id from another memory, even a team that the handle reads, changes nothing."""
        other = self.random.choice([one for one in OWNERS if one not in (owner, owner.person)])
        held = contents(handle(self.athena, other))
        own = {record.id for records in contents(memory) for record in records}
        for records in held:
            for id in [r.id for r in records if owners_in(r.text) == {other}][-1:]:
                for change in () if id in own else (memory.forget, memory.retract, memory.restore):
                    with pytest.raises(InputError):
                        change(id)
                with pytest.raises(InputError):
                    memory.revise(id, "Mine now.")
        assert contents(handle(self.athena, other)) == held

    def wait(self, owner, memory):
        self.clock.advance(hours=self.random.choice([1, 30]))
        assert self.athena.consolidate().failed == 0

    def reload(self, owner, memory):
        whole = self.covered_by(owner.person)
        memory.export(self.file)
        assert owners_in(self.file.read_text()) <= ({owner} if owner.project else whole)

        before = contents(memory)
        self.athena.export(self.file)
        self.athena.erase(owner.name, tenant=owner.tenant, shared=owner.is_team)
        (memory if any(before) and not owner.project else self.athena).load(self.file)
        self.athena.load(self.file)
        assert contents(memory) == before

    def erase(self, owner, memory):
        self.athena.erase(owner.name, tenant=owner.tenant, shared=owner.is_team)
        self.findable -= self.covered_by(owner.person)
        self.athena.export(self.file)
        assert owners_in(self.file.read_text()).isdisjoint(self.covered_by(owner.person))

    def rebuild(self, owner, memory):
        before = contents(memory)
        rebuild(self.store, extractor=FirstWordExtractor())
        assert contents(memory) == before

    def covered_by(self, person):
        return {owner for owner in OWNERS if owner.person == person}

    def check(self, athena, owner, teams):
        memory = handle(athena, owner, teams)
        own = {owner, owner.person}
        readable = own | {Owner(owner.tenant, team, None, True) for team in teams}
        here = [memory.messages(), memory.window(), memory.chains(), memory.graph()]
        context = memory.recall(QUESTION, budget=3000)
        hits = memory.search(QUESTION, k=500, where={"plain": True})

        assert owners_in([*here, memory.patterns()]) <= {owner}
        assert owners_in([*contents(memory), memory.profile()]) <= own
        assert owners_in([context.text, memory.search(QUESTION, k=500)]) <= readable
        assert owners_in(hits) == readable & self.findable
        for item in context.items:
            for source in owners_in(item.text) - own:
                assert item.origin == source.name


@pytest.mark.parametrize("seed", range(2))
def test_no_sequence_of_operations_crosses_a_wall(athena, backend, servers, clock, tmp_path, seed):
    (files := tmp_path / "files").mkdir()
    walk = Walk(athena, backend["store"], clock, files, f"{seed} {list(servers)}")

    for _ in range(STEPS):
        walk.step()

    athena.export(walk.file)
    with Athena(":memory:", embedder=BagOfWords(), extractor=False, clock=clock) as copy:
        copy.load(walk.file)
        for each, owner in product((athena, copy), OWNERS):
            walk.check(each, owner, () if owner.is_team else TEAMS)
    for owner in {owner.person for owner in OWNERS}:
        athena.erase(owner.name, tenant=owner.tenant, shared=owner.is_team)
    left = [bytes_in(tmp_path)]
    left += (s.contents(*[backend["store"]] * (n == "postgres")) for n, s in servers.items())
    assert owners_in(left) == set()
