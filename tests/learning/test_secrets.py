import logging

import pytest

from athena_core import Athena
from tests.support.embedders import BagOfWords

# Assembled here, so that no scanner takes this file for a leak.
BODY = "Zq7" + "x4Lm9Rt2" * 4
PEM = "PRIVATE KEY-----"

SECRETS = [
    ("My deploy key is {}.", "sk-proj-" + BODY),
    ("Deploy with {} today.", "ghp_" + BODY),
    ("Deploy as {}", "xoxb-" + "1234567890-" + BODY),
    ("The deploy user is {}.", "AKIA" + "Q7X4LM9RT2Q7X4LM"),
    ("Deploy maps with {}", "AIza" + BODY),
    ("Deploy cookie: {}", f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
    ("Deploy using\n{}\nplease.", f"-----BEGIN RSA {PEM}\n{BODY}\nab==\n-----END RSA {PEM}"),
    ("Deploy using\n{}\nand so on.", f"-----BEGIN {PEM}\n{BODY}\n{BODY}"),
    ("Deploy to postgres://app:{}@db.example/shop", "p@ss-w0rd"),
    ("My deploy password is {}.", "hunter2"),
    ("The deploy password is {} and it works.", "swordfish"),
    ("The password for the deploy box is {}", "Tr0ub4dor&3!"),
    ("I changed my deploy password to {}.", "Summer24"),
    ("DEPLOY_PASSWORD={}", "letmein"),
    ('{{"deploy": 1, "password": "{}"}}', "horse battery staple"),
    ("deploy --password {} --fast", "letmein"),
    ("Deploy with Authorization: Bearer {}", BODY),
    ("GET /deploy?api_key={}&page=2", "0123456789abcdef" * 2),
    ("My deploy PIN is {}.", "4821"),
    ("deploy 我的密码是{}，别说", "abc12345"),
]


@pytest.fixture
def athena(clock):
    with Athena(":memory:", embedder=BagOfWords(), clock=clock) as athena:
        yield athena


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=[t for t, _ in SECRETS])
def test_a_secret_stays_in_its_message_and_goes_no_further(athena, clock, caplog, template, secret):
    caplog.set_level(logging.DEBUG)
    text, memory = template.format(secret), athena.memory("ines")
    memory.add(text)
    clock.advance(hours=1)
    athena.consolidate()

    (message,) = memory.messages()
    context = athena.memory("ines", conversation="later").recall("deploy").text
    assert (message.text, message.safe_text) == (text, template.format("[secret]"))
    assert "[secret]" in context
    derived = [context, caplog.text, repr(message), repr(memory.chains()), repr(memory.facts())]
    assert secret.splitlines()[-1] not in " ".join(derived)


def test_a_secret_in_an_instruction_is_masked(memory):
    memory.add(f"Always deploy with the token {BODY}.")

    assert [each.text for each in memory.instructions()] == [
        "Always deploy with the token [secret]."
    ]


@pytest.mark.parametrize(
    "text",
    [
        "My password is too short.",
        "I forgot my password yesterday.",
        "The password is expired.",
        "A strong password is essential.",
        "Enter your Wi-Fi password to connect.",
        "The secret is patience, and the key is practice.",
        "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixed it.",
        "Order 550e8400-e29b-41d4-a716-446655440000 has shipped.",
        "See sk-learn-model-selection and http://localhost:8080?to=a@b.org",
        "max_tokens=4096, token = tokenizer.encode(text)",
        'password = os.environ["DB_PASSWORD"]',
        "def login(password: str): ...",
        "api_key=<your key>",
        "password=[secret]",
    ],
)
def test_ordinary_text_ids_and_code_are_left_alone(memory, text):
    assert memory.add(text)[0].safe_text == text


def test_characters_that_cannot_be_stored_are_replaced_in_the_safe_text(memory):
    (message,) = memory.add("a\0b\ud800c")

    assert (message.text, message.safe_text) == ("a\0b\ud800c", "a\ufffdb\ufffdc")
