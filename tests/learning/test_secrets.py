import logging

import pytest

from athena_core import Athena
from athena_core.text.secrets import mask
from benchmarks.secrets import LOOKALIKES, SHAPES, cases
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
    ("Deploy with DB_PASSWORD={}", "ab(9Xk2!pq"),
    ("Deploy with DB_PASSWORD={}", "ab(9,x)2"),
    ("deploy password=\t{}", "mypassword"),
    ("My deploy password is {}", "blue.otter"),
    ("to deploy, my pw is {}", "hunter2"),
    ("İİİİİİİİİİİİİİİİİİİİ deploy password: {}", "pässw0rd"),
    ("deploy log:\\n{}", "ghp_" + BODY),
    ("My deploy wallet's seed phrase is {}.", " ".join(["otter", "maple", "cliff"] * 4)),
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
        "User(password=hashed_password, token=request.form.token)",
        "password = generate_hash(raw, rounds=12)",
        "db = Column(password=String(128), api_key=getKeyFromTheVault)",
        "credentials:\n  account1:\n    name: main",
        "A monthly pass: $100/month",
        "Each row is identified by 'name'.",
        "mysql -u root -p shop && mkdir -p build && docker run -u 1000:1000 -p 80:80 app",
        'curl -u "$USER:$TOKEN" -H "Cookie: theme=dark" example.org',
        "<password>${env.PASSWORD}</password>",
        "Call 555-123-4567 about part no. 123-45-6789, sent at 1718112000000.",
    ],
)
def test_ordinary_text_ids_and_code_are_left_alone(memory, text):
    assert memory.add(text)[0].safe_text == text


def test_characters_that_cannot_be_stored_are_replaced_in_the_safe_text(memory):
    (message,) = memory.add("a\0b\ud800c")

    assert (message.text, message.safe_text) == ("a\0b\ud800c", "a\ufffdb\ufffdc")


@pytest.mark.parametrize("kind", SHAPES)
def test_each_shape_is_masked_whole_and_the_text_around_it_stays(kind):
    for text, masked in cases(*SHAPES[kind], count=5):
        assert mask(text) == masked
        assert mask(masked) == masked


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_order_numbers_hashes_and_uuids_are_left_alone(kind):
    for text, _ in cases(*LOOKALIKES[kind], count=30):
        assert mask(text) == text


@pytest.mark.parametrize("text", ["4242 4242 4242 4242 12/29 987", "4242424242424241, cvv: 987"])
def test_a_card_number_goes_with_its_security_code(text):
    assert mask(text).count("[secret]") == 2
    assert "4242" not in mask(text)
    assert "987" not in mask(text)


@pytest.mark.parametrize("unit", ["curl ", "password=a(", "cookie: a=", "eyJ", "1234 ", "%3Dsk-"])
def test_a_long_hostile_text_is_masked_to_its_end(unit):
    # In quadratic time this would take many minutes.
    assert mask(unit * (200_000 // len(unit)) + "\n\nmy pw is hunter2").endswith("is [secret]")
