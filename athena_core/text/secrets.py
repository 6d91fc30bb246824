"""Masking of credentials.

A secret is known by its shape (an issuer's prefix, a JWT, a PEM block, a URL's password) or by
being named ("my password is ...", `api_key=...`). A bare random string is left alone, because
it cannot be told from an id or a hash; so is a password that is an everyday word such as
"correct", and all but the first word of an unquoted one.
"""

import re
import string
from functools import cache

MASK = "[secret]"

# Every repeat below is possessive or bounded, which keeps the time linear in the text.
_ISSUED = (
    r"(?:sk|rk|gsk|xai|pplx|csk|nvapi|tvly|pcsk|lsv2|r8|hf|npm|whsec|sbp|ntn)[-_]",
    r"gh[pousr]_|github_pat_|gl(?:pat|rt|dt|sa)[-_]|pypi-|dckr_pat_|lin_api_|do[por]_v1_",
    r"xox[a-z]-|xapp-|shp(?:at|ss|ca)_|sq0(?:atp|csp)-|dapi|ATATT|hvs\.|AGE-SECRET-KEY-",
    r"AIza|ya29\.|GOCSPX-|SG\.[\w-]{16,40}\.|\d{8,10}:AA",
)
_TOKEN = (
    rf"(?<![\w-])(?:(?:{'|'.join(_ISSUED)})(?P<body>[\w-]{{14,}}+)"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|eyJ[\w-]{8,}+(?:\.[\w-]++){2,4})"
)
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[nr])*+[\w+/=]{16,}+)*+)"  # A key that was cut off ends with its base64.
)
_IN_URL = (
    r"(?P<lead>://[^\s:/@]{0,100}+:(?!\d{1,5}[?#,]))[^\s/]{1,200}(?=@)"
    r"|(?P<hook>hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]{20,}+"
)

_OTHER_PASSWORD_NAMES = ("contraseña", "senha", "пароль", "密码", "パスワード")
_PASSWORD_NAMES = (
    *("password", "passwd", "passphrase", "passcode", "pwd", "_pass"),
    *("passwort", "mot de passe", *_OTHER_PASSWORD_NAMES),
)
_KEY_NAMES = ("key", "token", "secret", "credential", "bearer", "authorization")
_HINTS = ("pass", "pwd", "pin ", "pin:", "pin=", *_OTHER_PASSWORD_NAMES, *_KEY_NAMES)
_NAMED = rf"""(?ix)
    (?: (?P<password> {"|".join(map(re.escape, _PASSWORD_NAMES))} )
      | (?P<pin> \bpin (?:\ code|\ number)? )
      | (?: api | access | secret | private | account | licen[sc]e | auth | signing | encryption
          | master | subscription | openai | aws | [?&] ) [ _-]? key (?:_base)?
      | (?<!page) (?<!page_) (?<!next_) token | secret | credentials? | bearer
      | authorization:\ (?:basic|token) )
    (?: (?P<assigned> \\?["'*\]]{{0,2}} [ \t]{{0,8}} (?:=>|:=|[:=：是]) \*{{0,2}} \s{{0,8}} )
      | (?P<said> (?: \ (?:for|to|on|of) (?:\ [\w.@'-]{{1,30}}){{1,4}}? )?
          (?: \ (?:is|was|to|ist|est|es|é) | ['’]s ) (?:\ now|\ still)? :? \s{{1,8}} )
      | \ )
    (?= (?P<quote> \\?["'`“‘] ) (?P<quoted> [^\n]{{1,300}}? ) (?: (?P=quote) | [”’] )
      | (?P<bare> [!#-&(-_a-~]{{1,512}}+ ) )
"""
# Placeholders, paths and code.
_STAND_IN = (
    r"(?i)[$<%][a-z_]+$|\$[{(]|<.*>$|[\[{/]|[*.x]+$|your|[a-z_.]+[(\[]"
    r"|(?:\$|self|os|process|settings|config)\w*(?:\.|->)"
)
_OWNED = r"(?i)\b(?:my|our|the|his|her|their|new|wi-?fi|admin|root) (?:[\w'-]+ ){0,2}$"
_CHANGED = r"(?i)\b(?:chang|set|reset|updat|switch)"
# What follows "the password is" or "password:" when it is not the password.
_REMARKS = frozenset(
    """a an the my your our his her their its this that it i you we they not no too very so also
    in on at of for to from with by about over under as and or but if when what where which how
    be get make use log access keep see protect something anything nothing one same still now just
    always never often already quite more less only there here all both either
    wrong right correct incorrect valid invalid weak strong short long old new good bad ok okay
    fine safe secure insecure easy hard simple empty blank different unique due lost gone known
    unknown forgotten stolen written hidden kept sent set reset shown visible private important
    necessary optional mandatory ready case-sensitive
    str string text none null nil true false undefined varchar password""".split()  # noqa: SIM905
)

_UNSTORABLE = "[\0\ud800-\udfff]"
_TOKEN_BYTES = (string.ascii_letters + string.digits + "_-").encode()
_RUNS = bytes.maketrans(_TOKEN_BYTES, b"x" * len(_TOKEN_BYTES))
_compiled = cache(re.compile)  # On first use: most processes never meet a secret.


def mask(text: str) -> str:
    """Return the text with "[secret]" for each credential, and fit to be stored as UTF-8."""
    if "\0" in text or not text.isascii():
        text = _compiled(_UNSTORABLE).sub("\ufffd", text)
    if "PRIVATE KEY" in text:
        text = _compiled(_PRIVATE_KEY).sub(MASK, text)
    if b"x" * 16 in text.encode().translate(_RUNS):
        text = _compiled(_TOKEN, re.ASCII).sub(_mask_token, text)
    if "://" in text:
        text = _compiled(_IN_URL).sub(rf"\g<lead>\g<hook>{MASK}", text)
    return _mask_named(text) if any(map(text.lower().__contains__, _HINTS)) else text


def _mask_token(match: re.Match[str]) -> str:
    return MASK if match["body"] is None or _looks_random(match["body"]) else match[0]


def _mask_named(text: str) -> str:
    kept, done = [], 0
    for match in _compiled(_NAMED).finditer(text):
        start = match.start("quoted" if match["quote"] else "bare")
        if start >= done and (value := _value(match)) and _is_secret(value, match):
            kept += [text[done:start], MASK]
            done = start + len(value)
    return "".join([*kept, text[done:]])


def _value(match: re.Match[str]) -> str:
    """The named value, less the sentence's punctuation and any further parameters."""
    return match["quoted"] or re.split(r"[&;][\w ]{1,30}=", match["bare"])[0].rstrip(".,;:?)}\\")


def _is_secret(value: str, match: re.Match[str]) -> bool:
    if _compiled(_STAND_IN).match(value):
        return False
    if match["pin"]:
        return value.isdigit() and len(value) >= 4
    if not match["password"]:
        return len(value) >= 8 and " " not in value and "://" not in value and _looks_random(value)
    before = match.string[max(match.start() - 60, 0) : match.start()]
    word = value.rstrip("!").replace("-", "")
    is_word = word.isalpha() and word[1:] == word[1:].lower()
    if not (match["assigned"] or match["said"] or before.endswith("--")):
        return len(value) >= 6 and not value.isdigit() and _has_digit(value)
    if match["quote"]:
        return value == value.strip()
    if not is_word:
        return len(value) >= 4
    return value.lower().rstrip("!") not in _REMARKS and _is_given(word, match, before)


def _is_given(word: str, match: re.Match[str], before: str) -> bool:
    """Whether a plain word is given as the password, rather than said about it."""
    if said := match["said"]:
        if said.strip() == "to" and not _compiled(_CHANGED).search(before):
            return False
        return not word.endswith(("ed", "ing", "ly")) and bool(_compiled(_OWNED).search(before))
    # After a heading such as "Password:", a capital may just start a sentence.
    return not (word.istitle() and match.string.startswith(" ", match.end() + len(word)))


def _looks_random(value: str) -> bool:
    """Whether it is unlike the words of a name such as `sk-learn-model-selection`."""
    longest = max(map(len, re.split(r"[-_./]", value)))
    return longest >= 16 or (_has_digit(value) and any(map(str.isalpha, value)))


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))
