"""Each kind of memory as an entry on a page."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, date, datetime, tzinfo

from athena_core.knowledge.runs import Run, said_at
from athena_core.recall.layout import ContextPart, Entry
from athena_core.recall.ranking import Offer
from athena_core.records import Instruction, Item, ItemKind, Message, Pattern
from athena_core.storage.chains import ClosedChain
from athena_core.storage.log import Logged
from athena_core.text.dates import spell, sure_periods
from athena_core.text.speakers import name_label
from athena_core.text.tokens import count_tokens

NO_LONGER = "no longer current"
PRIVATE_CHANGE = "may have changed since"


def of_instruction(instruction: Instruction) -> Entry:
    item = Item("instruction", instruction.text, instruction.sources, 1.0, "a standing request")
    label = name_label(instruction.speaker) if instruction.speaker else ""
    remark = f"said {spell(instruction.at)}" if instruction.until and instruction.sources else ""
    return Entry(item, ContextPart.REQUESTS, label, None, (instruction.at.timestamp(),), remark)


def of_passage(message: Message, offer: Offer, text: str, heat: float | None, remark: str) -> Entry:
    """Return a passage. `text` is all of it, or what is to be shown of it."""
    whole = message.safe_text
    tokens = offer.tokens if text == whole[offer.start : offer.end] else count_tokens(text)
    if offer.start > len(whole) - len(whole.lstrip()):
        text = f"…{text.removeprefix('…')}"
    if offer.end < len(whole.rstrip()):
        text = f"{text.removesuffix('…')}…"
    kind: ItemKind = "fact" if message.role == "note" else "message"
    item = Item(kind, text, (message.id,), offer.score, offer.why, heat)
    order = (message.at.timestamp(), offer.number, offer.start)
    return Entry(
        item,
        ContextPart.TALK,
        _speaker(message),
        _day(message),
        order,
        remark,
        tokens,
        text == whole,
    )


def of_action(
    first: Logged,
    sources: Sequence[str],
    label: str,
    text: str,
    score: float,
    why: str,
    heat: float | None,
) -> Entry:
    """Return one or more tool calls with their outcomes. `first` holds the first of them."""
    item = Item("message", text, tuple(sources), score, why, heat)
    order = (first.message.at.timestamp(), first.number, float("inf"))
    return Entry(
        item, ContextPart.TALK, label, _day(first.message), order, tokens=count_tokens(text)
    )


def of_fact(run: Run, why: str, heat: float | None) -> Entry:
    statement = run.worded
    item = Item("fact", run.text, run.sources, 0.0, why, heat)
    label = name_label(statement.speaker) if statement.speaker else ""
    at = said_at(run.statements[-1])
    is_dated = not statement.undated
    needs_day = is_dated and run.speaks_of_days
    if needs_day:
        at = said_at(statement)
    remark = f"said {len(run.sources)} times" if len(run.sources) > 2 else ""
    order = (at.timestamp(), run.position)
    return Entry(
        item,
        ContextPart.PROFILE,
        label,
        at.date() if is_dated else None,
        order,
        remark,
        needs_day=needs_day,
        joint=statement.joint if run.text == statement.clause.text else "",
    )


def of_open_item(todo: Run, why: str, heat: float | None, zone: tzinfo | None) -> Entry:
    item = Item("open_item", todo.text, todo.sources, 0.0, why, heat)
    speaker = todo.statements[0].speaker
    label = f"still open for {name_label(speaker)}" if speaker else "still open"
    return _dated(item, label, said_at(todo.worded), zone)


def of_summary(
    chain: ClosedChain, sources: Sequence[str], why: str, heat: float, zone: tzinfo | None
) -> Entry:
    item = Item("summary", chain.summary, tuple(sources), 0.0, why, heat)
    return _dated(item, "summary", datetime.fromtimestamp(chain.ended, UTC), zone)


def of_pattern(pattern: Pattern, last: ClosedChain, zone: tzinfo | None) -> Entry:
    text = f"this topic has come up {pattern.frequency} times"
    item = Item("pattern", text, pattern.sources, 0.0, "its topic matches the question")
    return _dated(item, "pattern", datetime.fromtimestamp(last.ended, UTC), zone)


def what_changed(
    runs: Sequence[Run], corrections: Iterable[Run], now: float, may_show: Callable[[Run], bool]
) -> list[str]:
    """Return the remarks on a message whose statements have surely ended, or that was corrected."""
    stated = [run for run in runs if run.clause.kind in ("fact", "unsure", "todo")]
    ended = [run for run in stated if not run.holds(now)]
    later = dict.fromkeys(
        [*(new for run in ended for new in run.later(now) if run.successor), *corrections]
    )
    remarks = [
        f"{'since' if ended else 'corrected'} {spell(new.since)}: "
        + (new.text if may_show(new) else "(a private matter)")
        for new in later
        if new not in runs
    ]
    in_part = "in part " if len(ended) < len(stated) else ""
    return [in_part + NO_LONGER, *remarks] if ended else remarks


def what_replaced(successors: Sequence[Instruction], zone: tzinfo | None) -> list[str]:
    """Return the remarks on a message whose instruction has ended."""
    since = [f"since {spell(new.at.astimezone(zone))}: {new.text}" for new in successors]
    return [NO_LONGER, *since] if since else [f"{NO_LONGER}: withdrawn"]


def days_meant(message: Message, offer: Offer) -> str:
    """Return the remark that pins a passage's "yesterday" or "last week" to the calendar."""
    # A tool's or an assistant's "yesterday" may be from a web page or a draft, of any date.
    if message.role not in ("user", "note") or message.metadata.get("undated") is True:
        return ""
    named = sure_periods(message.safe_text, message.at)
    return next(
        (f"{p.phrase}: {p.label}" for p in named if offer.start <= p.offset < offer.end), ""
    )


def _dated(item: Item, label: str, at: datetime, zone: tzinfo | None) -> Entry:
    return Entry(
        item, ContextPart.TALK, label, at.astimezone(zone).date(), (at.timestamp(), float("inf"))
    )


def _day(message: Message) -> date | None:
    return None if message.metadata.get("undated") is True else message.at.date()


def _speaker(message: Message) -> str:
    """Name who spoke, so that a tool or an assistant cannot pass for a person."""
    if message.role == "note":
        return "fact"
    if not message.name:
        return message.role
    name = name_label(message.name)
    return name if message.role == "user" else f"{message.role} {name.removeprefix('someone ')}"
