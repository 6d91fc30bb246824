"""Each kind of memory as an entry on a page."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from athena_core.recall.layout import Entry
from athena_core.recall.ranking import Offer
from athena_core.records import Fact, Instruction, Item, ItemKind, Message, OpenItem, Relation
from athena_core.storage.chains import ClosedChain
from athena_core.text.dates import spell, sure_periods


def of_instruction(instruction: Instruction) -> Entry:
    item = Item("instruction", instruction.text, instruction.sources, 1.0, "a standing request")
    return Entry(item, "", None, (instruction.at.timestamp(),))


def of_passage(message: Message, offer: Offer, heat: float | None, remark: str) -> Entry:
    whole = message.safe_text
    text = whole[offer.start : offer.end]
    if offer.start > len(whole) - len(whole.lstrip()):
        text = f"…{text}"
    if offer.end < len(whole.rstrip()):
        text = f"{text}…"
    kind: ItemKind = "fact" if message.role == "note" else "message"
    item = Item(kind, text, (message.id,), offer.score, offer.why, heat)
    order = (message.at.timestamp(), offer.number, offer.start)
    return Entry(item, _speaker(message), message.at.date(), order, remark)


def of_fact(fact: Fact | Relation, why: str, zone: tzinfo | None) -> Entry:
    return _dated(Item("fact", fact.text, fact.sources, 0.0, why), "fact", fact.since, zone)


def of_open_item(open_item: OpenItem, why: str, heat: float | None, zone: tzinfo | None) -> Entry:
    item = Item("open_item", open_item.text, open_item.sources, 0.0, why, heat)
    return _dated(item, "still open", open_item.at, zone)


def of_summary(
    chain: ClosedChain, sources: Sequence[str], why: str, heat: float, zone: tzinfo | None
) -> Entry:
    item = Item("summary", chain.summary, tuple(sources), 0.0, why, heat)
    return _dated(item, "summary", datetime.fromtimestamp(chain.ended, UTC), zone)


def outdated(
    changes: Sequence[tuple[Fact, Fact]],
    successors: Sequence[Instruction] | None,
    zone: tzinfo | None,
    *,
    in_part: bool,
) -> str:
    """Return the remark on a message that no longer holds, with what took its place."""
    news = [(new.since, new.text) for _, new in changes]
    news += [(new.at, new.text) for new in successors or ()]
    if not news:
        return "" if successors is None else "no longer current: withdrawn"
    since = (f"since {spell(at.astimezone(zone))}: {text}" for at, text in dict.fromkeys(news))
    return "; ".join((f"{'in part ' if in_part else ''}no longer current", *since))


def days_meant(message: Message, offer: Offer) -> str:
    """Return the remark that pins a passage's "yesterday" or "last week" to the calendar."""
    # A tool's or an assistant's "yesterday" may be from a web page or a draft, of any date.
    named = sure_periods(message.safe_text, message.at) if message.role in ("user", "note") else []
    return next(
        (f"{p.phrase}: {p.label}" for p in named if offer.start <= p.offset < offer.end), ""
    )


def _dated(item: Item, label: str, at: datetime, zone: tzinfo | None) -> Entry:
    return Entry(item, label, at.astimezone(zone).date(), (at.timestamp(), float("inf")))


def _speaker(message: Message) -> str:
    """Name who spoke, so that a tool or an assistant cannot pass for a person."""
    if message.role == "note":
        return "fact"
    if message.name and message.role != "user":
        return f"{message.role} {message.name}"
    return message.name or message.role
