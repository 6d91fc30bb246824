"""Measures masking: misses on generated secrets of each shape, and what it masks in other text.

Run it as `python -m benchmarks.secrets`. The secrets are drawn at run time, so no file holds one.
"""

import argparse
import random
import re
import string
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from athena_core.text.secrets import MASK, mask
from benchmarks import datasets

Draw = Callable[[random.Random], str]
ALPHANUMERIC = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def drawn(alphabet: str, length: int, prefix: str = "") -> Draw:
    return lambda rng: prefix + "".join(rng.choices(alphabet, k=length))


def issued(rng: random.Random) -> str:
    prefixes = ("sk-proj-", "sk-ant-api03-", "sk_live_", "ghp_", "glpat-", "xoxb-", "AIza", "hf_")
    return drawn(ALPHANUMERIC, 36, rng.choice((*prefixes, "npm_", "PMAK-", "dp.pt.")))(rng)


def password(rng: random.Random) -> str:
    """Twelve characters with a digit, and punctuation at any place but the last."""
    body = [*rng.choices(ALPHANUMERIC + "!#$%&()*+-.<=?@[]^_{}~", k=10), rng.choice(string.digits)]
    rng.shuffle(body)
    return "".join(body) + rng.choice(ALPHANUMERIC)


def card(rng: random.Random) -> str:
    digits = drawn(string.digits, 14, rng.choice("45"))(rng)
    total = sum(sum(divmod(int(d) * (2 - n % 2), 10)) for n, d in enumerate(digits))
    return digits + str(-total % 10)


def grouped_card(rng: random.Random) -> str:
    return rng.choice(" -").join(re.findall("....", card(rng)))


def ssn(rng: random.Random) -> str:
    return f"{rng.randint(100, 665)}-{rng.randint(10, 99)}-{rng.randint(1000, 9999)}"


def jwt(rng: random.Random) -> str:
    return ".".join(drawn(ALPHANUMERIC, 30, prefix)(rng) for prefix in ("eyJ", "eyJ", ""))


TOKEN = drawn(ALPHANUMERIC, 32)

# Each kind of secret, with the texts in which one takes the place of `@@`.
SHAPES: dict[str, tuple[Draw, tuple[str, ...]]] = {
    "Issued key": (issued, ("Use @@ for now.", '{"k": "@@"}', "密钥@@。")),
    "Issued key after an escape": (
        issued,
        (r"keys:\n@@\n", r"a\t@@", "k%3D@@", "x%20@@", r"k\u003d@@", "\x1b[32m@@", r"\e[1;31m@@"),
    ),
    "AWS key id": (drawn(string.ascii_uppercase + "234567", 16, "AKIA"), ("id @@", r"\n@@")),
    "JSON Web Token": (jwt, ("it sends @@ back", "t%3D@@")),
    "Named key": (
        drawn(ALPHANUMERIC + "+/", 40),
        (
            *("aws_secret_access_key = @@", "MAPS_KEY=@@", "X-Api-Key: @@", "my api key is @@"),
            *('{"Authorization": "Basic @@"}', '{"auth": "@@"}', "AccountKey=@@;Suffix=core"),
            *("?api_key%3D@@%26page%3D2", "Authorization: Bearer @@"),
        ),
    ),
    "Assigned password": (
        password,
        (
            *("DB_PASSWORD=@@", "export PGPASSWORD='@@'", "password: @@", r"{\"pwd\": \"@@\"}"),
            *(r"USER=app\nDB_PW=@@\nPORT=1", "\x1b[1mpassword\x1b[0m: \x1b[32m@@\x1b[0m"),
            *("Server=db;Password=@@;Pooling=true", "user: sam pass: @@"),
        ),
    ),
    "Password in a sentence": (
        password,
        ("my pw is @@", "The wifi password is @@.", "pw: @@", "I set my passcode to @@ today"),
    ),
    "Password in a command": (
        password,
        (
            *("curl -u sam:@@ example.org", "curl -s \\\n --user 'sam:@@' example.org"),
            *("mysql -u root -p@@ shop", "mysqldump -p'@@' shop", "sshpass -p '@@' ssh box"),
            *("docker login -u sam -p '@@'", "redis-cli -a '@@' ping", "tool --password=@@"),
        ),
    ),
    "Password in SQL": (
        password,
        (
            "CREATE USER a IDENTIFIED BY '@@';",
            "alter user a identified with caching_sha2_password by '@@';",
            "ALTER ROLE a WITH PASSWORD '@@';",
        ),
    ),
    "Password in markup": (
        lambda rng: password(rng).replace("<", "&lt;"),
        (
            *("<password>@@</password>", '<wsse:Password Type="text">@@</wsse:Password>'),
            *('<add key="DbPassword" value="@@"/>', "- name: DB_PASSWORD\n  value: '@@'"),
            "define('DB_PASSWORD', '@@');",
        ),
    ),
    "Password in a URL": (password, ("postgres://app:@@@db/shop", "redis://:@@@cache")),
    "Signed URL": (
        drawn(HEX, 64),
        ("https://example.org/f?sv=1&sig=@@&se=2", "https://example.org/f?X-Amz-Signature=@@"),
    ),
    "Session cookie": (
        TOKEN,
        (
            *("Cookie: theme=dark; id=@@", "Set-Cookie: sid=@@; HttpOnly", "JSESSIONID=@@"),
            *("curl -b 'login=@@' example.org", "my session cookie is @@", "sessionid=@@"),
        ),
    ),
    "Card number": (card, ("my card is @@", "@@ 12/29", "pay with @@ (debit)")),
    "Card number in groups": (grouped_card, ("use @@ please",)),
    "Security code": (drawn(string.digits, 3), ("CVV @@", "the cvc is @@", '{"cvv": "@@"}')),
    "Social Security number": (ssn, ("it is @@.", "SSN: @@")),
    "Named identity number": (drawn(string.digits, 9), ("my ssn is @@", "passport number: @@")),
}

# Values that must stay, in the same form.
LOOKALIKES: dict[str, tuple[Draw, tuple[str, ...]]] = {
    "Order number": (
        drawn(string.digits, 16),
        ("order @@ was paid by card", "where is @@?", '{"order_id": "@@", "via": "card"}'),
    ),
    "Order number in groups": (grouped_card, ("Order number: @@", "tracking no. @@")),
    "Hash": (drawn(HEX, 40), ("commit @@", "sha1=@@", '{"etag": "@@"}', "CACHE_KEY=@@")),
    "UUID": (
        lambda rng: str(uuid.UUID(int=rng.getrandbits(128))),
        ("@@", '{"session_id": "@@"}', "?request_id=@@"),
    ),
}


def cases(draw: Draw, templates: tuple[str, ...], count: int) -> Iterator[tuple[str, str]]:
    """Yield `count` texts for each template, each with what it would be if rightly masked."""
    rng = random.Random(0)
    for template in templates:
        for _ in range(count):
            yield template.replace("@@", draw(rng), 1), template.replace("@@", MASK, 1)


def other_texts(folder: Path) -> dict[str, list[str]]:
    """Return the agent trajectories' messages and calls, and BEAM's blocks of code."""
    turns = [turn for trajectory in datasets.tau_bench(folder) for turn in trajectory]
    calls = [call for turn in turns for call in turn.get("tool_calls") or ()]
    said = (turn["content"] for history in datasets.beam(folder) for turn in history.turns)
    return {
        "tau-bench": [
            *(turn["content"] for turn in turns if turn.get("content")),
            *(call["function"]["arguments"] for call in calls),
        ],
        "BEAM's code": [code for text in said for code in re.findall(r"(?s)```.*?```", text)],
    }


def main(folder: Path, count: int = 200) -> None:
    print("| Secret | Texts | Not masked exactly |\n|---|--:|--:|")
    for name, shape in SHAPES.items():
        wrong = [mask(text) != right for text, right in cases(*shape, count)]
        print(f"| {name} | {len(wrong):,} | {sum(wrong)} |")
    print("\n| Other text | Texts | Changed |\n|---|--:|--:|")
    others = {name: [t for t, _ in cases(*shape, count)] for name, shape in LOOKALIKES.items()}
    lines: Counter[str] = Counter()
    for name, texts in (others | other_texts(folder)).items():
        changed = [masked for text in texts if (masked := mask(text)) != text]
        lines.update(line.strip() for text in changed for line in text.split("\n") if MASK in line)
        print(f"| {name} | {len(texts):,} | {len(changed)} |")
    print("\nThe lines that were changed:\n")
    for line, times in lines.most_common():
        print(f"{times:4} {line[:120]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    main(parser.parse_args().data)
