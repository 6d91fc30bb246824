"""One user's memory, as one conversation and one agent see it."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import partial
from os import PathLike
from typing import Any

from athena_core import validation
from athena_core.aio import in_thread
from athena_core.engine.engine import Engine
from athena_core.extract.instructions import directive
from athena_core.operations import add, forget, inspection, retrieval, sync, window
from athena_core.recall.placing import request
from athena_core.records import (
    Chain,
    Context,
    Displayed,
    Fact,
    Forgotten,
    Graph,
    Hit,
    Instruction,
    Loaded,
    Message,
    Pattern,
    Progress,
    Records,
)
from athena_core.settings import positive
from athena_core.text.content import safe
from athena_core.validation import Messages


class Memory(Displayed):
    """A cheap handle, made by `Athena.memory` and safe to share between threads.

    Every method has an async twin with an `a` before its name.
    """

    def __init__(
        self, engine: Engine, user: str, *, conversation: str, agent: str | None, tenant: str
    ) -> None:
        self.user = validation.read_name("user", user)
        self.tenant = validation.read_name("tenant", tenant)
        self.conversation = validation.read_name("conversation", conversation)
        self.agent = None if agent is None else validation.read_name("agent", agent)
        self._engine, self._who = engine, (tenant, user)
        self._asker = retrieval.Asker(self._who, conversation, agent)

    def __repr__(self) -> str:
        return (
            f"Memory({self.user!r}, conversation={self.conversation!r}, agent={self.agent!r}, "
            f"tenant={self.tenant!r})"
        )

    def add(self, messages: Messages) -> Records[Message]:
        """Append a user's text, an OpenAI-shaped dict or a list of them, atomically and durably.

        A dict may also have `name`, `id`, `at` and `metadata`. The same id and content again
        changes nothing, and a forgotten id stays forgotten.
        """
        return Records(add.add(self._engine, self._who, self._read(messages)))

    def sync(self, history: Messages) -> Records[Message]:
        """Append, and return, the part of a resent history that is not stored yet."""
        choose = partial(sync.unstored, conversation=self.conversation, history=self._read(history))
        return Records(add.append_chosen(self._engine, self._who, choose))

    def recall(
        self, query: str, *, budget: int = 1000, reinforce: bool = True, exclude: Iterable[str] = ()
    ) -> Context:
        """Return what a model should know to answer, in at most `budget` tokens.

        `exclude` has the ids of messages that the model sees anyway. With `reinforce`, the chains
        of the best matches are warmed.
        """
        return retrieval.recall(
            self._engine,
            self._asker,
            validation.read_query(query),
            budget=positive("budget", budget),
            reinforce=reinforce,
            exclude=validation.read_ids("exclude", exclude),
        )

    def prompt(
        self, messages: Messages, *, budget: int = 1000, reinforce: bool = True
    ) -> list[dict[str, Any]]:
        """Return the messages for a chat request, with a context on the newest user message.

        The context omits what the messages hold. Nothing is stored.
        """
        visible = self._read(messages)
        context = retrieval.recall_for(
            self._engine,
            self._asker,
            visible,
            budget=positive("budget", budget),
            reinforce=reinforce,
        )
        return request(visible, context)

    def context_for(
        self, messages: Messages, *, budget: int = 1000, reinforce: bool = True
    ) -> Context:
        """Return the context that `prompt` would place, for a caller who must reuse it."""
        return retrieval.recall_for(
            self._engine,
            self._asker,
            self._read(messages),
            budget=positive("budget", budget),
            reinforce=reinforce,
        )

    def search(
        self,
        query: str,
        *,
        k: int = 10,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        where: Mapping[str, Any] | None = None,
    ) -> Records[Hit]:
        """Return the `k` best messages, warming nothing. `where` is equality on metadata."""
        hits = retrieval.search(
            self._engine,
            self._who,
            validation.read_query(query),
            k=positive("k", k),
            since=None if since is None else validation.read_time("since", since),
            until=None if until is None else validation.read_time("until", until),
            where=validation.read_labels("where", where),
        )
        return Records(hits)

    def window(self, budget: int = 4000) -> Records[Message]:
        """Return this conversation's newest whole turns, valid as a chat request."""
        positive("budget", budget)
        with self._engine.reading(self._who) as session:
            return Records(self._engine.replicas.window(session, self.conversation, budget))

    def set_window(self, messages: Messages) -> None:
        """Replace the window, or empty it with `[]`. The log is left alone."""
        head = self._read(messages)
        with self._engine.writing(self._who, create=bool(head)) as session:
            if session.owner.id:
                window.replace(session, self.conversation, head)

    def messages(self, *, conversation: str | None = None) -> Records[Message]:
        """Return the user's messages, or one conversation's, in the order of their arrival."""
        with self._engine.reading(self._who) as session:
            if conversation is None:
                logged = session.log.between()
            else:
                logged = session.log.onwards(validation.read_name("conversation", conversation))
            return Records(message for _, message, _ in logged if message.role != "note")

    def chains(self) -> Records[Chain]:
        """Return the user's topics, oldest first, with their heat now."""
        with self._engine.reading(self._who) as session:
            return Records(inspection.chains(session))

    def instructions(self) -> Records[Instruction]:
        """Return the standing requests that bind this agent in this conversation."""
        with self._engine.reading(self._who) as session:
            return Records(session.instructions.binding(self.agent, self.conversation))

    def facts(self, as_of: datetime | str | None = None) -> Records[Fact]:
        """Return the facts that hold now, or that held at another time."""
        time = None if as_of is None else validation.read_time("as_of", as_of)
        with self._engine.reading(self._who) as session:
            return Records(session.knowledge.facts(time))

    def patterns(self) -> Records[Pattern]:
        """Return what recurs, the most frequent first."""
        with self._engine.reading(self._who) as session:
            return Records(inspection.patterns(session))

    def profile(self) -> Records[Fact]:
        """Return the few current facts that say most about the user."""
        with self._engine.reading(self._who) as session:
            return Records(self._engine.replicas.profile(session))

    def graph(self) -> Graph:
        """Return the long-term graph: what promoted chains and `remember` put there."""
        with self._engine.reading(self._who) as session:
            return self._engine.replicas.graph(session)

    def instruct(self, text: str) -> Instruction:
        """Pin a standing request."""
        wording = safe(validation.read_statement(text))
        with self._engine.writing(self._who, create=True) as session:
            # It is the latest word even where a message is dated ahead of this clock.
            at = max(session.now.timestamp(), session.instructions.latest)
            session.notes.append([directive(wording, source="", at=at, agent=self.agent)])
            return session.instructions.binding(self.agent, self.conversation)[-1]

    def remember(self, text: str) -> Fact:
        """Store a fact straight into the graph."""
        note = validation.read_note(text, agent=self.agent, now=self._engine.now())
        add.add(self._engine, self._who, [note])
        with self._engine.reading(self._who) as session:
            return session.knowledge.stated_in(note.id)[0]

    def forget(self, id: str) -> Forgotten:
        """Delete a message with its replies, or a fact or chain with its turns, from every tier.

        All that rests on them alone goes too. An instruction is only unpinned.
        """
        validation.read_name("id", id)
        with self._engine.writing(self._who) as session:
            binding = session.instructions.binding(self.agent, self.conversation)
            forgotten = forget.forget(session, id, binding)
            if forgotten.instructions != (id,):
                self._engine.replicas.purging(session.sql, session.owner)
        if forgotten.instructions != (id,):
            self._engine.purge(session.owner)
        return forgotten

    def export(self, path: str | PathLike[str]) -> int:
        """Write the user's whole memory as JSON Lines, and return the number of messages."""
        from athena_core.operations import transfer

        return transfer.export(self._engine, path, self._who)

    def load(self, path: str | PathLike[str], *, progress: Progress | None = None) -> Loaded:
        """Take in an export of Athena, ChatGPT or Claude, or OpenAI-style or ShareGPT chats.

        What is already stored is left alone, so an interrupted load is resumed by repeating it.
        """
        from athena_core.operations import transfer

        return transfer.load(self._engine, path, self._who, agent=self.agent, progress=progress)

    def _read(self, messages: Messages) -> list[Message]:
        return validation.read_messages(
            messages, conversation=self.conversation, agent=self.agent, now=self._engine.now()
        )

    aadd = in_thread(add)
    async_ = in_thread(sync)
    arecall = in_thread(recall)
    aprompt = in_thread(prompt)
    acontext_for = in_thread(context_for)
    asearch = in_thread(search)
    awindow = in_thread(window)
    aset_window = in_thread(set_window)
    amessages = in_thread(messages)
    achains = in_thread(chains)
    ainstructions = in_thread(instructions)
    afacts = in_thread(facts)
    apatterns = in_thread(patterns)
    aprofile = in_thread(profile)
    agraph = in_thread(graph)
    ainstruct = in_thread(instruct)
    aremember = in_thread(remember)
    aforget = in_thread(forget)
    aexport = in_thread(export)
    aload = in_thread(load)
