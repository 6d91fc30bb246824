"""Random lives of a store, checked against a plain list of what each user said."""

import tempfile
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from athena_core import Athena
from tests.support.chats import assistant, user
from tests.support.clock import Clock
from tests.support.embedders import BagOfWords
from tests.support.patterns import Patterns

USERS = {("a", "b:c"): "alder", ("a:b", "c"): "birch"}  # Each marks all they say with a tree.
SAYINGS = [
    "I live in Porto, by the {}.",
    "I moved to Ghent, by the {}.",
    "How does sourdough bread rise in an oven of {}?",
    "Why does sourdough bread rise slowly near {}?",
    "Noor leads Kestrel from the {} room.",
    "From now on, sign every reply with {}.",
    "I still need to prune the {}.",
]
users = st.sampled_from(list(USERS))
conversations = st.sampled_from(["one", "two"])
sayings = st.sampled_from(SAYINGS)


class Lives(RuleBasedStateMachine):
    """Two stores live the same life, but only `tended` is ever consolidated or reopened."""

    def __init__(self):
        super().__init__()
        self.folder, self.clock, self.ids = tempfile.TemporaryDirectory(), Clock(), count()
        self.tended = self.open(Path(self.folder.name, "athena.db"))
        self.untended = self.open(":memory:")
        self.said = {who: [] for who in USERS}

    def open(self, store):
        return Athena(store, embedder=BagOfWords(), extractor=Patterns(), clock=self.clock)

    def both(self, who, conversation="default"):
        tenant, name = who
        stores = (self.tended, self.untended)
        return [store.memory(name, tenant=tenant, conversation=conversation) for store in stores]

    @rule(who=users, conversation=conversations, said=st.lists(sayings, min_size=1, max_size=4))
    def add(self, who, conversation, said):
        for saying in said:
            id, text = str(next(self.ids)), saying.format(USERS[who])
            turn = [user(text, id=id), assistant(f"So: {text}", id=f"{id}r")]
            self.said[who].append(turn)
            for memory in self.both(who, conversation):
                memory.add(turn)

    @rule(who=users, conversation=conversations, saying=sayings, budget=st.integers(1, 400))
    def recall(self, who, conversation, saying, budget):
        query = saying.format(" or ".join(USERS.values()))
        context, twin = (m.recall(query, budget=budget) for m in self.both(who, conversation))
        assert context.text == twin.text
        assert context.tokens <= budget
        assert not any(tree in context.text for other, tree in USERS.items() if other != who)
        alive = {message["id"] for turn in self.said[who] for message in turn}
        assert {source for item in context.items for source in item.sources} <= alive

    @rule(minutes=st.sampled_from([1, 20, 31, 600, 6000]))
    def wait(self, minutes):
        self.clock.advance(minutes=minutes)

    @precondition(lambda self: any(self.said.values()))
    @rule(data=st.data())
    def forget(self, data):
        who = data.draw(st.sampled_from([who for who in USERS if self.said[who]]))
        turn = self.said[who].pop(data.draw(st.integers(0, len(self.said[who]) - 1)))
        for memory in self.both(who):
            assert memory.forget(turn[0]["id"]).messages == (turn[0]["id"], turn[1]["id"])

    @rule(who=users)
    def erase(self, who):
        self.said[who] = []
        for store in (self.tended, self.untended):
            store.erase(who[1], tenant=who[0])

    @rule()
    def consolidate(self):
        self.tended.consolidate()

    @rule()
    def reopen(self):
        self.tended.close()
        self.tended = self.open(Path(self.folder.name, "athena.db"))

    # A rule and not an invariant: looking settles a user, which is maintenance too.
    @rule(who=users)
    def compare(self, who):
        memory, twin = self.both(who)
        said = [(m["id"], m["content"]) for turn in self.said[who] for m in turn]
        assert [(message.id, message.text) for message in memory.messages()] == said
        chained = [id for chain in memory.chains() for id in chain.message_ids]
        assert sorted(chained) == sorted(id for id, _ in said)
        for look in ("chains", "facts", "instructions", "patterns", "graph"):
            assert getattr(memory, look)() == getattr(twin, look)()

    def teardown(self):
        try:
            for who in USERS:
                self.compare(who)
        finally:
            self.tended.close()
            self.untended.close()
            self.folder.cleanup()


TestLives = Lives.TestCase
TestLives.settings = settings(
    max_examples=40,
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    database=None,
)
