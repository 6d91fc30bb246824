"""Which names refer to the same entity. A key is a name, case-folded."""

import re

from athena_core.notes import Alias

_WORD = re.compile(r"\w+(?:[-.'’&/]\w+)*[+#]*")


def spelled(name: str) -> str:
    """Return a name in the spelling by which a question finds it."""
    return " ".join(_WORD.findall(name)).replace("’", "'")


class Names:
    """An alias that fits one name is that name. One that fits two stays apart from both."""

    def __init__(self) -> None:
        self._meanings: dict[str, dict[str, None]] = {}
        self._aliases: dict[str, dict[str, str]] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._meanings

    def add(self, note: Alias) -> bool:
        """Take an alias, and tell whether it is new."""
        name, alias = note.name.casefold(), note.alias.casefold()
        if name == alias or name in self._meanings.get(alias, ()):
            return False
        self._meanings.setdefault(alias, {})[name] = None
        self._aliases.setdefault(name, {})[alias] = note.alias
        return True

    def canonical(self, key: str) -> str:
        """Return the key under which the entity is known."""
        meanings = self._meanings.get(key)
        # A name with aliases of its own stays itself, so that no aliases can form a circle.
        if meanings is None or len(meanings) > 1 or key in self._aliases:
            return key
        return next(iter(meanings))

    def group(self, key: str) -> list[str]:
        """Return a canonical key, and every key that stands for it."""
        return [key, *(a for a in self._aliases.get(key, ()) if self.canonical(a) == key)]

    def meanings(self, key: str) -> list[str]:
        """Return every key that a key may refer to, itself included."""
        return [key, *self._meanings.get(key, ())]

    def aliases(self, key: str) -> tuple[str, ...]:
        """Return a name's aliases, as they were written."""
        return tuple(sorted(self._aliases.get(key, {}).values()))
