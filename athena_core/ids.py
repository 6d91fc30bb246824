"""Names derived from content, equal in every process and every store."""

from hashlib import blake2b


def fingerprint(*parts: str) -> int:
    """Return a 64-bit hash of the parts, in the range of a SQL BIGINT."""
    data = "\x1f".join(parts).encode("utf-8", "surrogatepass")
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def stable_id(kind: str, *parts: str) -> str:
    """Return an id such as `fact-03b1…`, which survives an export and a load."""
    return f"{kind}-{fingerprint(*parts) % 2**64:016x}"
