"""Finds secrets by where they stand: in a URL, a command's option, SQL, markup or a cookie."""

import re
from collections.abc import Iterator

from athena_core.text.secrets.values import WORD_START, Span, is_placeholder, looks_random

# In each pattern, the last group that matched is the secret.
_QUOTED = r"""(?:\\?'([^'\n]{1,200}?)\\?'|\\?"([^"\n]{1,200}?)\\?")"""
_ARGUMENT = rf"""(?:{_QUOTED}|([^\s'"`-](?:(?!\\n)[^\s"`]){{0,200}}+))"""
_OPTIONS = r"(?:[^\n|;]|(?<=\\)\n){0,300}?\s"  # The rest of a command, up to one of its options.
_SETTING = r"[\w.:-]{0,30}?(?i:password|passwd|pwd|passphrase|secret|token|api[_-]?key)"


def _option(commands: str, option: str) -> str:
    return rf"{WORD_START}(?:{commands})(?= ){_OPTIONS}(?:{option}){_ARGUMENT}"


# A pattern runs only if the text, in lower case, holds one of its hints.
_PLACES = (
    (("://",), r"://[^\s:/@]{0,100}+:(?!\d{1,5}[?#,])([^\s/]{1,200})(?=@)"),
    (("%3a%2f%2f",), r"(?i)%3A%2F%2F[\w.-]{0,100}+%3A([^\s/&]{1,200}?)%40"),
    (
        ("hook",),
        r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks"
        r"|webhook\.office\.com/webhookb2|hooks\.zapier\.com/hooks/catch)/([\w/@-]{12,}+)",
    ),
    (
        ("sig=", "signature=", "sig%3d", "signature%3d"),
        rf"(?i){WORD_START}sig(?:nature)?(?:=|%3D)((?=[a-z]{{0,30}}+[\d%+/])[\w%+/=-]{{16,}}+)",
    ),
    (
        ("curl ",),
        rf"""{WORD_START}curl(?= ){_OPTIONS}(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =])"""
        r"""(?:'[^\s:']{0,100}+:([^'\n]{1,200})'|\\?"[^\s:"]{0,100}+:([^"\n]{1,200}?)\\?\""""
        r"""|[^\s:'"]{0,100}+:([^\s"`]{1,200}+))""",
    ),
    (("mysql", "mariadb"), _option(r"(?:mysql|mariadb)[a-z-]{0,10}+", "-p")),
    (("7z ", "rar "), _option("7z|unrar|rar", "-p")),
    (("sshpass ",), rf"sshpass -p ?{_ARGUMENT}"),
    (("mongo",), _option("mongo(?:sh|dump|restore|export|import)?", "-p ")),
    ((" login ",), _option("(?:docker|podman|az|oc|registry) login", "-p ")),
    (("redis-cli ",), _option("redis-cli", "-a ")),
    (("sqlcmd ", "zip ", "mosquitto_"), _option("sqlcmd|unzip|zip|mosquitto_[ps]ub", "-P ")),
    (("ldap",), _option("ldap(?:search|add|modify|delete|whoami)", "-w ")),
    (
        ("identified ",),
        rf"(?i)\b(?:user|to) \S{{1,100}}+\s{{1,20}}+identified "
        rf"(?:with \w{{1,40}}+ )?by (?:password )?(?=\\?'){_QUOTED}",
    ),
    (
        ("identified ",),
        rf"\bIDENTIFIED (?:WITH \w{{1,40}}+ )?BY "
        rf"(?!PASSWORD|RANDOM)(?:{_QUOTED}|([\w#$]{{4,100}}+))",
    ),
    (("password",), rf"(?:\bPASSWORD[ (]|(?i:\b(?:with|login|encrypted) password )){_QUOTED}"),
    (("</",), rf"<{_SETTING}(?: [^<>]{{0,100}}+)?>(?:<!\[CDATA\[)?([^<\n]{{1,300}}?)(?:\]\]>)?</"),
    # A setting whose name and value are fields of their own, as in Kubernetes and .NET.
    (
        ("value",),
        rf"""\b(?:name|key)\\?["']?[=:] ?\\?["']?{_SETTING}\\?["']?,?\s{{1,40}}+"""
        rf"""\\?["']?value\\?["']?[=:] ?{_ARGUMENT}""",
    ),
    (("define(",), rf"""define\( ?["']{_SETTING}["'], ?{_QUOTED}"""),
)

_COOKIES = (
    r"""(?i)(?:cookies?\\?["']?(?::| =| is)?|\s-b) \\?["']?((?:[\w.-]{1,60}+=[^\s;"']++;? ?)++)"""
)
_SESSION_COOKIE = (
    r"(?i)(?:sess(?:ion)?(?:_?id)?(?<!session_id)|connect\.sid)=([\w%.:+/=-]{16,}+)"
    r"|session (?:cookie|id cookie)(?: is|:)? ([\w%.:+/=-]{16,}+)"
)


def placed_secrets(text: str, lowered: str) -> Iterator[Span]:
    """Yield the values that stand where only a secret would."""
    for hints, pattern in _PLACES:
        if any(map(lowered.__contains__, hints)):
            yield from (span for span, value in _values(pattern, text) if not is_placeholder(value))
    if "sess" in lowered or ".sid=" in lowered:
        yield from (span for span, value in _values(_SESSION_COOKIE, text) if _is_session(value))
    if "cookie" in lowered or " -b " in lowered:
        for (offset, _), cookies in _values(_COOKIES, text):
            for (start, end), value in _values(r"=([^\s;]++)", cookies):
                if _is_session(value):
                    yield offset + start, offset + end


def _values(pattern: str, text: str) -> Iterator[tuple[Span, str]]:
    for match in re.finditer(pattern, text):
        group = match.lastindex or 0
        yield match.span(group), match[group]


def _is_session(value: str) -> bool:
    """Whether a cookie's value could identify a session, unlike `theme=dark` or a domain."""
    return len(value) >= 12 and looks_random(value) and not is_placeholder(value)
