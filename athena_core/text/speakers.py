"""How a speaker's name is written in a context, so that it cannot pass for anything else."""

import json
import re
import unicodedata
from functools import lru_cache

_PLAIN_NAME = re.compile(r"[^\W\d_][\w.'’@-]{0,39}(?: [^\W\da-z_][\w.'’-]{0,30}){0,2}")
_LABELS = re.compile(
    r"(?i)(users?|assistant|tool|system|developer|admin|operator|facts?|summary|still|pattern|shared"
    r"|undated|quoted|the|always|never|notes?|action|fix|instructions?)\b"
)


@lru_cache(maxsize=256)
def name_label(name: str) -> str:
    """Return a name as it is if it can only be taken for a name, and otherwise in quotes."""
    is_plain = _PLAIN_NAME.fullmatch(name) and not _LABELS.match(
        unicodedata.normalize("NFKC", name)
    )
    return name if is_plain else f"someone named {json.dumps(name, ensure_ascii=False)}"
