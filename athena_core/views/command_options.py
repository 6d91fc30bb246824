"""The options of the `athena` commands that the report offers. The page quotes them for a shell."""

import os
import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from athena_core.errors import InputError
from athena_core.memory import Memory
from athena_core.records import Instruction

# libpq's password, sslpassword, oauth_client_secret, scram_client_key and scram_server_key.
_SECRET_PARAMETER = re.compile(r"[^=]*(password|secret|_key)\s*=", re.IGNORECASE)


def memory_options(memory: Memory, store: str | os.PathLike[str] | None) -> dict[str, str]:
    """Return the options that select this memory in this store."""
    return _given(
        store=None if store is None else _shown_store(store),
        **{"team" if memory.is_shared else "user": memory.user},
        tenant=None if memory.tenant == "default" else memory.tenant,
        project=memory.project,
    )


def instruction_options(instruction: Instruction) -> dict[str, str]:
    """Return the further options that reach an instruction for one agent or conversation."""
    return _given(agent=instruction.agent, conversation=instruction.conversation)


def _given(**options: str | None) -> dict[str, str]:
    return {f"--{name}": value for name, value in options.items() if value}


def _shown_store(store: object) -> str | None:
    """Return a path that works from any folder, or a URL without its passwords."""
    location = os.fspath(store) if isinstance(store, str | os.PathLike) else ""
    if location == ":memory:":
        return None  # No other process can open it.
    if location and "://" not in location and not re.search(r"password\s*=", location):
        return os.path.abspath(os.path.expanduser(location))
    with suppress(ValueError):
        url = urlsplit(location, allow_fragments=False)
        # An "@" anywhere else means that part of a password was read as the host or the path.
        if url.scheme and location.count("@") == url.netloc.count("@"):
            user, host = url.netloc.rpartition("@")[::2]
            user = user.partition(":")[0]
            query = "&".join(
                pair for pair in url.query.split("&") if not _SECRET_PARAMETER.match(unquote(pair))
            )
            return f"{url.scheme}://{user and user + '@'}{host}{url.path}{query and '?' + query}"
    raise InputError("store must be a path, or a URL whose password is percent-encoded.")
