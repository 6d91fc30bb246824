"""What is still open: an opening stands until a later resolution fits it."""

from bisect import insort
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import attrgetter

from athena_core.ids import stable_id
from athena_core.knowledge.notes import Opening, Resolution, Task
from athena_core.records import OpenItem

SHARED = 2 / 3  # How much of the shorter matter two mentions of one task have in common.
_WHEN = attrgetter("at", "turn")


@dataclass(slots=True)
class _Item:
    """The openings of one task, and how many resolutions of each term were checked against it."""

    openings: list[Opening] = field(default_factory=list)
    checked: dict[str, int] = field(default_factory=dict)
    resolution: Resolution | None = None


class Agenda:
    """Open items. An item meets each resolution at most once, and only when it is asked for."""

    def __init__(self) -> None:
        self._items: dict[tuple[str, str], _Item] = {}
        self._by_chain: dict[str, list[Opening]] = {}
        self._standing: list[Opening] = []
        self._resolutions: dict[str, list[Resolution]] = {}

    def open(self, note: Opening) -> None:
        """Take an opening."""
        self._items.setdefault((note.action, note.matter), _Item()).openings.append(note)
        self._by_chain.setdefault(note.chain, []).append(note)
        insort(self._standing, note, key=_WHEN)

    def resolve(self, note: Resolution) -> None:
        """Take a resolution."""
        for term in note.matter.split():
            self._resolutions.setdefault(term, []).append(note)

    def of_chain(self, chain: str) -> list[OpenItem]:
        """Return what a chain opened and nothing has resolved."""
        notes = self._by_chain.get(chain, ())
        return list(dict.fromkeys(item for note in notes if (item := self._record(note))))

    def newest(self, limit: int) -> list[OpenItem]:
        """Return the open items that were mentioned last."""
        found: dict[OpenItem, None] = {}
        for position in reversed(range(len(self._standing))):
            if len(found) >= limit:
                break
            item = self._record(self._standing[position])
            if item is None or item in found:
                del self._standing[position]  # Resolved for good, or a later mention stands for it.
            else:
                found[item] = None
        return list(found)

    def _record(self, note: Opening) -> OpenItem | None:
        item = self._items[note.action, note.matter]
        for term in note.matter.split():
            resolutions = self._resolutions.get(term, [])
            for resolution in resolutions[item.checked.get(term, 0) :]:
                if fits(resolution, note) and not _settled(resolution, item):
                    item.resolution = resolution
            item.checked[term] = len(resolutions)
        if _settled(note, item):
            return None
        standing = sorted((o for o in item.openings if not _settled(o, item)), key=_WHEN)
        return OpenItem(
            id=stable_id("open", note.action, note.matter),
            text=standing[-1].text,
            sources=tuple(dict.fromkeys(opening.source for opening in standing)),
            at=datetime.fromtimestamp(standing[-1].at, UTC),
        )


def _settled(note: Task, item: _Item) -> bool:
    """Tell whether the item's latest resolution came after the note."""
    done = item.resolution
    if done is None or done.source == note.source:
        return False
    if done.at == note.at and done.chain == note.chain:
        return done.turn > note.turn
    return done.at >= note.at


def fits(resolution: Resolution, opening: Opening) -> bool:
    """Tell whether what was done is what was open."""
    if resolution.action not in ("", opening.action):
        return False
    done, wanted = set(resolution.matter.split()), set(opening.matter.split())
    numbers = [{term for term in side if not term.isalpha()} for side in (done, wanted)]
    if all(numbers) and numbers[0].isdisjoint(numbers[1]):
        return False
    return len(done & wanted) >= SHARED * min(len(done), len(wanted)) > 0
