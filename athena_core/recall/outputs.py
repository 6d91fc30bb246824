"""Reads a tool's output: whether the call failed, and which few lines matter."""

import json
import re
from collections import Counter
from collections.abc import Set
from itertools import pairwise
from typing import Any

from athena_core.extract.summary import clipped
from athena_core.records import Message
from athena_core.text.terms import terms

_END = 3000  # Characters that are read for an error at each end of a long output.
_SEARCHED = 100_000  # Characters that are read for a question's terms.
_LEAST_LOG = 6  # Lines.

_ERROR = re.compile(
    r"""(?x)
        (?<![\w/.-])(?:
            errors? | err! | fatal | panic(?:ked)? | exception | traceback | fail(?:s|ed|ure|ing)?
          | denied | refused | rejected | declined | forbidden | unauthori[sz]ed | aborted
          | invalid | illegal | unsupported | unavailable | unreachable | unable\ to | cannot
          | can't | could(?:n't|\ not) | not\ (?:found|permitted|allowed|recognized) | no\ such
          | does\ not\ exist | no\ space\ left | out\ of\ memory | timed\ out | exceeded
          | segmentation\ fault | is\ (?:locked|suspended|blocked) | has\ expired
          | exit(?:ed)?\ (?:with\ )?(?:code|status):?\ [1-9]\d*
          | (?:http(?:/[\d.]+)?|status(?:\ code)?):?\ [45]\d\d
        )(?![\w/-]|\.\w)
      | [a-z](?:error|exception):
      | ^[45]\d\d\ [a-z] | ^killed$
    """
)
# A document may well say "cannot" or "error". A long output must report one as programs do.
_REPORT = re.compile(
    r"(?i:(?:error|exception|fatal|failed|panic)(?:[:\[!]| \w*\d)|traceback \(|exit code [1-9])"
    r"|\b(?:ERR(?:OR)?|FAIL(?:ED|URE)?|FATAL)\b|\d failed"
)
_NO_ERROR = re.compile(
    r"\b(?:0|no|without|zero) (?:\w+ )?(?:errors?|fail\w+)|\b(?:errors?|fail\w+)\W{1,3}(?:0|none)\b"
    r"|^\W*(?:npm )?warn.*|.*\bpassed$"
)
_SAYS_LITTLE = re.compile(r"(?i)\W*(?:error: )?(?:exit code \d+|traceback \(.*)\W*$")
_PROSE = 300  # Characters from which a line or an output may be a document.


def error_lines(result: Message) -> list[str]:
    """Return the lines that say why a call failed, or none if it seems to have worked."""
    text = result.safe_text
    is_flagged = _is_flagged(result)
    if text.lstrip().startswith("{") and (verdict := _json_failure(text)) is not None:
        return [text.strip()] if verdict or is_flagged else []
    lines = _lines(text if len(text) <= 2 * _END else f"{text[:_END]}\n{text[-_END:]}")
    places = [n for n, line in enumerate(lines) if _is_error(line)]
    if len(text) > _PROSE and not is_flagged and not any(_REPORT.search(lines[n]) for n in places):
        places = [n for n in places if n >= len(lines) - 2] if is_log(text[-_END:]) else []
    if not places:
        return (lines[-2:] or ["failed"]) if is_flagged else []
    # The line after one such as "Build failed" or "Exit code 1" often has the cause.
    places += [n + 1 for n in places[-1:] if n + 1 < len(lines)]
    told = [lines[n] for n in places if not _SAYS_LITTLE.match(lines[n])]
    return list(dict.fromkeys(told))[:3] or [lines[places[0]]]


def is_log(text: str) -> bool:
    """Tell whether most lines open as the line before does, as in a progress log."""
    shapes = list(map(_shape, _lines(text[:_SEARCHED])))
    alike = sum(first == second for first, second in pairwise(shapes))
    return len(shapes) >= _LEAST_LOG and alike >= len(shapes) / 2


def key_lines(result: Message, wanted: Set[str], length: int) -> str:
    """Return an output's errors, the lines with rare `wanted` terms, and its end, on one line."""
    text = result.safe_text
    if len(text) <= length:
        return " ".join(text.split())
    lines = _lines(text if len(text) <= _SEARCHED else f"{text[:_SEARCHED]}\n{text[-_END:]}")
    held = [wanted & set(terms(line)) if wanted else wanted for line in lines]
    counts = Counter(term for found in held for term in found)
    rare = [sum(counts[term] <= 3 for term in found) for found in held]
    matching = [lines[n] for n in sorted(range(len(lines)), key=lambda n: -rare[n])[:3] if rare[n]]
    errors = error_lines(result)
    chosen: dict[str, str] = {}
    for line in dict.fromkeys(
        [*errors[:1], *matching, *errors[1:], *([] if errors else lines[-1:])]
    ):
        if not chosen or len(line) <= length:
            chosen[line] = clipped(" ".join(line.split()), length)
            length -= len(chosen[line])
    return " … ".join(chosen[line] for line in sorted(chosen, key=text.find))


def _lines(text: str) -> list[str]:
    return [bare for line in text.splitlines() if (bare := line.strip())]


def _shape(line: str) -> str:
    word = re.search(r"[^\W\d_]+", line)
    return word[0] if word else ""


def _is_flagged(result: Message) -> bool:
    """Tell whether the caller, or an adapter under its own key, marked the result as an error."""
    nested = (value for value in result.metadata.values() if isinstance(value, dict))
    marks = (result.payload, result.metadata, *nested)
    return any(one.get("is_error") is True or one.get("status") == "error" for one in marks)


def _is_error(line: str) -> bool:
    lower = line[: _PROSE if len(line) <= _PROSE else 60].lower()
    return bool(_ERROR.search(lower) and _ERROR.search(_NO_ERROR.sub("", lower)))


def _json_failure(text: str) -> bool | None:
    """Tell whether a JSON object reports a failure, or return None if the text is no such thing."""
    try:
        fields: dict[str, Any] = json.loads(text)
    except (ValueError, RecursionError):
        return None
    status = str(fields.get("status", fields.get("status_code", ""))).lower()
    return (
        any(fields.get(key) for key in ("error", "errors", "isError", "exit_code", "returncode"))
        or any(fields.get(key) is False for key in ("ok", "success"))
        or bool(re.fullmatch(r"error|fail\w*|[45]\d\d", status))
    )
