"""Tells a value that may be a secret from a placeholder or a piece of code."""

import re

MASK = "[secret]"

Span = tuple[int, int]
"""The start and end of a secret in its text."""

WORD_START = (
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\x\w\w)|(?<=\\u\w{4})"
    r"|(?<=\[[mK])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=;\d{3}m))"
)
"""Like `\\b`, but it also holds after an escape or a colour code that ends in a letter or digit."""

_PLACEHOLDER = r"""(?x)
    (?: \$ (?:[A-Z_][A-Z_\d]*|[a-z_][a-zA-Z_]*|\d) | [%@] [A-Za-z_]+ [%@]? | %\(\w+\)s
      | \$\{.* | \$\([a-z]+(?:[ )].*)? | \{\{.* | \{[\w.()]*\} | <[\w .-]+> | <[A-Za-z]+
      | \[[A-Za-z_ -]*\] | [*.xX•…]+ | (?i:your.*) | ~?(?:/[a-z_.-]+)+/[\w.-]* ) [.,;)]* $
"""
_CODE = r"""(?x)
    [\[{(]+ (?:$|["'])                                           # A literal's opening.
  | [rbfu]["']                                                   # A prefixed string.
  | [$\w.:>-]+ [(\[] (?: $ | ["'{] | [\w.$=(\[]*[,=(\[]$ | [\w.$=,()\[\]]*[)\]] [,;:.]? $
                       | [\w.$=,]*[(\[=,]["'] | \w*[)\]][.\[][a-z'"] )   # A call or a lookup.
  | \$?[A-Za-z_]+ (?:(?:\??\.|->)[A-Za-z_]+)+ [,;)}]* $          # An attribute.
  | [a-z]+ [._] [a-z_.]+ [(\[]
  | (?:self|os|process|settings|config)\.
"""


def is_placeholder(value: str) -> bool:
    """Whether it stands in for a secret, as `$TOKEN`, `<password>`, `****` and a path do."""
    return bool(re.match(_PLACEHOLDER, value))


def is_code(value: str) -> bool:
    """Whether an unquoted value is an expression, such as `os.environ["KEY"]`."""
    return bool(re.match(_CODE, value))


def looks_random(value: str) -> bool:
    """Whether it is unlike the words of a name such as `sk-learn-model-selection`."""
    longest = max(map(len, re.split(r"[-_./]", value)))
    is_camel_case = re.fullmatch(r"[A-Za-z][a-z]++(?:[A-Z][a-z]{2,}+)++", value)
    return (longest >= 16 and not is_camel_case) or (
        has_digit(value) and any(map(str.isalpha, value))
    )


def has_digit(value: str) -> bool:
    """Whether any character is a digit."""
    return any(map(str.isdigit, value))
