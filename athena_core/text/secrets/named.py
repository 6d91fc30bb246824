"""Finds secrets that are introduced by name: "my password is ...", `api_key=...`.

A password that is an everyday word such as "correct" is missed, and so is all but the first word
of an unquoted one.
"""

import re
from collections.abc import Iterator

from athena_core.text.secrets.values import (
    WORD_START,
    Span,
    has_digit,
    is_code,
    is_placeholder,
    looks_random,
)

_OTHER_PASSWORD_NAMES = ("contraseña", "senha", "пароль", "密码", "パスワード")
_PASSWORD_NAMES = (
    *("password", "passwd", "passphrase", "passcode", "pwd", "pswd", "_pass", "requirepass"),
    *("passwort", "mot de passe", *_OTHER_PASSWORD_NAMES),
)
_HINTS = (
    *("pass", "pw", "pswd", "psk", "pin ", "pin:", "pin=", 'pin"', *_OTHER_PASSWORD_NAMES),
    *("key", "token", "secret", "credential", "bearer", "_auth", '"auth', "authorization"),
    *("recovery code", "backup code"),
)
_NAME_REACH = 16  # How far before its hint a name may start, as "subscription key" does.
_COLOUR = r"(?:(?:\x1b|\\(?:u001b|x1b|033|e))\[[\d;]{0,20}+m){0,3}+"
_NAMED = rf"""(?ix)
    (?: (?P<password> {"|".join(map(re.escape, _PASSWORD_NAMES))}
          | (?=p) {WORD_START} (?: pw | psk ) )
      | (?P<weak> (?=p) {WORD_START} pass )
      | (?P<pin> \bpin (?:\ code|\ number)? )
      | (?: api | access | secret | private | account | licen[sc]e | auth | signing | encryption
          | master | subscription | openai | aws | client | app | [?&] ) [ _-]? key (?:_base|-data)?
      | (?-i: _KEY ) (?<!public_key) (?<!cache_key) (?<!idempotency_key) (?<!partition_key)
      | (?<!page) (?<!page_) (?<!next_) token | secret | credentials? | bearer
      | (?<=[_"]) auth | (?:recovery|backup)\ code
      | authorization \\?["']?: \ \\?["']? (?:basic|token) )
    {_COLOUR}
    (?: (?P<assigned> (?:\\?["'*\]]|%22){{0,2}} [ \t]{{0,8}} (?:=>|:=|[:=：是]|%3[AD]|\\u003d)
          (?:\*{{1,2}}(?=\s))? {_COLOUR} \s{{0,8}} )
      | (?P<said> (?: \ (?:for|to|on|of) (?:\ [\w.@'-]{{1,30}}){{1,4}}? )?
          (?: \ (?:is|was|to|ist|est|es|é) | ['’]s ) (?:\ now|\ still)? :? \s{{1,8}} )
      | \ )
    {_COLOUR}
    (?= (?P<quote> \\?["'`“‘] ) (?P<quoted> [^\n]{{1,300}}? ) (?: (?P=quote) | [”’] )
      | (?P<bare> [!#-&(-_a-~¡-ɏЀ-ӿ] (?: [!#-&(-_a-~¡-ɏЀ-ӿ]{{1,512}}+ | ["'](?=\w) ){{0,3}}+ ) )
"""
# Where an unquoted value gives way to an escaped line, a colour code or a closing tag.
_VALUE_END = r"\\[nr](?=$|\\|[\w ]{1,40}[=:])|\\(?:u001b|x1b|033)|</"
_NEXT_PARAMETER = r"(?i);[\w ]{1,30}=|&[a-z_-]{1,30}=|%26\w{1,30}%3D"
# A variable that holds a password, such as `hashed_password`.
_VARIABLE = r"(?i)[a-z_]*(?:pass(?:word|wd)?|pwd?|hash(?:ed)?)(?:_[a-z_]+|(?-i:[A-Z][a-z]+))?$"
_AMOUNT = r"\W?\d[\d.,]*[/-]?[A-Za-z]*$"  # "Monthly pass: $100/month".
_SEED_PHRASE = (
    r"""(?i)(?:(?:seed|recovery) phrase|mnemonic)["']?(?: is|:| ?=):?\s{1,4}["']?"""
    r"((?:[a-z]{3,8}+ ){11,23}[a-z]{3,8}+)"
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


def named_secrets(text: str, lowered: str) -> Iterator[Span]:
    """Yield the values that are given as a password, a PIN, a key, a token or a seed phrase."""
    done = 0
    for match in _names(text, lowered):
        start = match.start("quoted" if match["quote"] else "bare")
        if start >= done and (value := _value(match)) and _is_secret(value, match):
            done = start + len(value)
            yield start, done
    if "phrase" in lowered or "mnemonic" in lowered:
        for match in re.finditer(_SEED_PHRASE, text):
            if not {"the", "and"} & set(match[1].split()):  # Neither is a seed word.
                yield match.span(1)


def _names(text: str, lowered: str) -> Iterator[re.Match[str]]:
    """Match `_NAMED` only just before each hint, which is far cheaper than at every character."""
    hints = sorted(
        match.start()
        for hint in filter(lowered.__contains__, _HINTS)
        for match in re.finditer(hint, lowered)
    )
    position = 0
    for hint in hints:
        named, position = re.compile(_NAMED), max(position, hint - _NAME_REACH)
        while position <= hint + 1:
            if match := named.match(text, position):
                yield match
            position = match.end() if match else position + 1


def _value(match: re.Match[str]) -> str:
    """The named value, less the sentence's punctuation; "" for code and placeholders."""
    whole: str = match["quoted"] or re.split(_VALUE_END, match["bare"], maxsplit=1)[0]
    if not match["quote"] and "=" in match[0].upper().replace("%3D", "="):
        whole = re.split(_NEXT_PARAMETER, whole, maxsplit=1)[0]
    is_next_key = "\n" in match[0] and whole.endswith(":")  # In YAML.
    if is_next_key or is_placeholder(whole):
        return ""
    if match["quote"]:
        return whole
    # Neither a sentence nor `NAME=ab(9x)` in an environment file holds code.
    is_literal = match["said"] or (re.fullmatch("[A-Z_]+=", match[0]) and has_digit(whole))
    return whole.rstrip(".,;:?)}\\") if is_literal or not is_code(whole) else ""


def _is_secret(value: str, match: re.Match[str]) -> bool:
    if match["pin"]:
        return value.isdigit() and len(value) >= 4
    if match["weak"]:  # "Pass" has many other senses.
        is_given = match["assigned"] or match["said"] == " is "
        is_mixed = len(value) >= 6 and " " not in value and looks_random(value)
        return bool(is_given) and is_mixed and not re.match(_AMOUNT, value)
    if not match["password"]:
        return len(value) >= 8 and " " not in value and "://" not in value and looks_random(value)
    before = match.string[max(match.start() - 60, 0) : match.start()]
    word = value.rstrip("!").replace("-", "")
    is_word = word.isalpha() and word[1:] == word[1:].lower()
    if not (match["assigned"] or match["said"] or before.endswith("--")):
        return len(value) >= 6 and not value.isdigit() and has_digit(value)
    if match["quote"]:
        return value == value.strip()
    if not is_word:
        is_variable = match["assigned"] and not match[0].isupper() and re.match(_VARIABLE, value)
        return len(value) >= 4 and not is_variable
    return value.lower().rstrip("!") not in _REMARKS and _is_given(word, match, before)


def _is_given(word: str, match: re.Match[str], before: str) -> bool:
    """Whether a plain word is given as the password, rather than said about it."""
    if said := match["said"]:
        if said.strip() == "to" and not re.search(_CHANGED, before):
            return False
        return not word.endswith(("ed", "ing", "ly")) and bool(re.search(_OWNED, before))
    # After a heading such as "Password:", a capital may just start a sentence.
    return not (word.istitle() and match.string.startswith(" ", match.end() + len(word)))
