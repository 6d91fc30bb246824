"""Finds keys and tokens by the shape that their issuer gives them.

Most of the prefixes are those that the gitleaks scanner knows.
"""

import re
import string
from collections.abc import Iterator

from athena_core.text.secrets.values import WORD_START, Span, looks_random

# A random body of 14 characters or more follows each of these.
_PREFIXES = (
    r"(?:sk|rk|gsk|xai|pplx|csk|nvapi|tvly|pcsk|lsv2|r8|hf|npm|whsec|sbp|ntn|pul|pnu|rubygems)[-_]",
    r"gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt|sa|cbt|oas|agent|c)[-_]|pypi-|dckr_pat_|lin_api_",
    r"do[por]_v1_|xox[a-z][-.]|xapp-|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-|ATATT|hv[sb]\.|CLOJARS_",
    r"AGE-SECRET-KEY-|AIza|ya29\.|GOCSPX-|SG\.[\w-]{16,40}\.|\d{8,10}:AA|PMAK-|NR(?:AK|II)-|p8e-",
    r"pscale_(?:tkn|pw|oauth)_|dp\.(?:pt|st|ct)\.|sntry[su]_|xkeysib-|shippo_(?:live|test)_|fo1_",
    r"sb_secret_|sha256~|HRKU-|nfp_|figd_|api_org_",
)
_WHOLE_TOKENS = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|LTAI\w{12,20}\b",  # AWS, Alibaba.
    r"(?:ABSK|ops_eyJ|bedrock-api-key-)[\w+/]{40,}+=*+|AKCp\w{60,}+",  # Bedrock, 1Password, JFrog.
    r"eyJ[\w-]{8,}+(?:\.[\w-]++){2,4}",  # A JSON Web Token.
    r"(?:SK|key-|dapi)[0-9a-f]{32}\b",  # Twilio, Mailgun, Databricks.
    r"[0-9a-f]{32}-us\d\d?\b",  # Mailchimp.
    r"pat\w{14}\.[0-9a-f]{64}|[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Airtable, Microsoft Entra.
    r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,38}\b",  # Discord.
)
_TOKEN = (
    rf"(?a)(?=[\w~.:+/-]{{16}}){WORD_START}(?<![\w-][_-])"
    rf"(?:(?:{'|'.join(_PREFIXES)})(?P<body>[\w-]{{14,}}+)|{'|'.join(_WHOLE_TOKENS)})"
)
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[nr])*+[\w+/=]{16,}+)*+)"  # A key that was cut off ends with its base64.
)
_TOKEN_BYTES = (string.ascii_letters + string.digits + "_-").encode()
_RUNS = bytes.maketrans(_TOKEN_BYTES, b"x" * len(_TOKEN_BYTES))


def issued_tokens(text: str, lowered: str) -> Iterator[Span]:
    """Yield the private keys and the tokens of known issuers."""
    if "private key" in lowered:
        yield from (match.span() for match in re.finditer(_PRIVATE_KEY, text))
    if b"x" * 16 in text.encode().translate(_RUNS):
        for match in re.finditer(_TOKEN, text):
            if match["body"] is None or looks_random(match["body"]):
                yield match.span()
