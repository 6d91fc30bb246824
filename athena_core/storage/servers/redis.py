"""Redis as a cache. A user's entries hold for one stamp, which every write to the store moves on.

The hash `…:core` has that stamp, and a field for each entry that is valid under it, with the size
to which the entry may grow. An entry without a field is never served, and expires.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from urllib.parse import quote

from athena_core.errors import InputError, UnavailableError, needs_extra
from athena_core.storage.owners import Who
from athena_core.storage.servers import urls
from athena_core.storage.servers.watchdog import Watchdog

with needs_extra("redis"):
    import redis
    from redis.backoff import NoBackoff
    from redis.client import NEVER_DECODE
    from redis.retry import Retry

T = TypeVar("T")
TIMEOUT = 1  # Seconds.
LIFETIME = 3600  # Seconds for which an entry outlives its last change.
LARGEST_ENTRY = 4 * 2**20
_LEAST_ROOM = 2**16

_GET = f"""
if redis.call('HGET', KEYS[1], 'stamp') ~= ARGV[1] then
    redis.call('DEL', KEYS[1])
    redis.call('HSET', KEYS[1], 'stamp', ARGV[1])
    redis.call('EXPIRE', KEYS[1], {LIFETIME})
elseif redis.call('HEXISTS', KEYS[1], KEYS[2]) == 1 then
    return redis.call('GET', KEYS[2])
end
"""
_PUT = f"""
if redis.call('HGET', KEYS[1], 'stamp') ~= ARGV[1] then return end
redis.call('SET', KEYS[2], ARGV[2], 'EX', {LIFETIME})
redis.call('HSET', KEYS[1], KEYS[2], ARGV[3])
"""
_ADVANCE = f"""
if redis.call('HGET', KEYS[1], 'stamp') ~= ARGV[1] then return end
redis.call('HDEL', KEYS[1], 'stamp') -- A script that fails is not rolled back.
for i = 2, #KEYS do
    local more, room = ARGV[i + 1], redis.call('HGET', KEYS[1], KEYS[i])
    local size = redis.call('STRLEN', KEYS[i])
    if room and size > 0 and #more > 0 and size + #more <= tonumber(room) then
        redis.call('APPEND', KEYS[i], more)
        redis.call('EXPIRE', KEYS[i], {LIFETIME})
    else
        redis.call('HDEL', KEYS[1], KEYS[i])
        redis.call('DEL', KEYS[i])
    end
end
redis.call('HSET', KEYS[1], 'stamp', ARGV[2])
redis.call('EXPIRE', KEYS[1], {LIFETIME})
"""


class Keys:
    """One user's keys. Names are percent-encoded, so none holds a colon or a wildcard."""

    def __init__(self, who: Who) -> None:
        scope = f":scope:{_escaped(who.scope)}" if who.scope else ""
        self._prefix = f"tenant:{_escaped(who.tenant)}{scope}:user:{_escaped(who.name)}"
        self.core = f"{self._prefix}:core"
        self.buffers = f"{self._prefix}:conversation:*:buffer"

    def buffer(self, conversation: str) -> str:
        return self.buffers.replace("*", _escaped(conversation))


class Redis:
    """Failures are `UnavailableError`s."""

    def __init__(self, given: object) -> None:
        self._watchdog: Watchdog | None = None
        if isinstance(given, str):
            parts = urls.split("cache", given, ("redis", "rediss", "unix"))
            self._client, self._where = _client_for(given), f"Redis at {urls.address(parts)}"
        elif isinstance(given, redis.Redis):
            self._client, self._where = given, "Redis"
            self._watchdog = Watchdog()  # The client may have no time-outs.
        else:
            raise InputError(
                f"cache must be a redis:// URL or a redis.Redis, not a {type(given).__name__}."
            )

    def check(self) -> None:
        """Refuse a wrong password, which no waiting mends. A server that is down may come back."""
        try:
            self._within_time(self._client.ping)
        except redis.AuthenticationError:
            raise InputError(f"{self._where} refused the user or password; check them.") from None
        except (redis.RedisError, OSError):
            pass

    def get(self, keys: Keys, key: str, stamp: str) -> bytes | None:
        """Return an entry that holds for the stamp. Another stamp's entries become void."""
        entry: bytes | None = self._script(_GET, [keys.core, key], stamp)
        return entry

    def put(self, keys: Keys, key: str, stamp: str, entry: bytes) -> None:
        """Store an entry, unless the stamp has moved or the user was purged since `get`."""
        if len(entry) <= LARGEST_ENTRY:
            self._script(_PUT, [keys.core, key], stamp, entry, max(_LEAST_ROOM, 2 * len(entry)))

    def advance(self, keys: Keys, old: str, new: str, additions: Mapping[str, bytes]) -> None:
        """Carry entries over to the next stamp, with additions. An empty one drops its entry."""
        sent = (more if len(more) <= LARGEST_ENTRY else b"" for more in additions.values())
        self._script(_ADVANCE, [keys.core, *additions], old, new, *sent)

    def purge(self, keys: Keys) -> None:
        """Delete all of a user's keys, also those that eviction has orphaned."""
        self._call(partial(self._client.delete, keys.core))
        cursor: Any = 0
        while True:
            page: Any = self._call(partial(self._client.scan, cursor, keys.buffers, 5000))
            cursor, found = page
            if found:
                self._call(partial(self._client.delete, *found))
            if not cursor:
                return

    def close(self) -> None:
        if not self._watchdog:  # A client that was given is not ours to close.
            self._client.close()

    def _script(self, script: str, keys: list[str], *values: object) -> Any:
        command = ("EVAL", script, len(keys), *keys, *values)
        return self._call(partial(self._client.execute_command, *command, **{NEVER_DECODE: True}))

    def _call(self, call: Callable[[], T]) -> T:
        try:
            return self._within_time(call)
        except (redis.RedisError, OSError) as error:  # Its message may quote a command.
            raise UnavailableError(f"{self._where} failed ({type(error).__name__}).") from None

    def _within_time(self, call: Callable[[], T]) -> T:
        return self._watchdog.run(call, TIMEOUT) if self._watchdog else call()


def _client_for(url: str) -> redis.Redis:
    with suppress(ValueError, TypeError):
        client = redis.Redis.from_url(
            url, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT, retry=Retry(NoBackoff(), 0)
        )
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)  # Finds an unknown option now.
        return client
    raise urls.malformed("cache", "redis")


def _escaped(name: str) -> str:
    return quote(name, safe="")
