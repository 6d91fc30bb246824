import base64
import inspect
import json
import random
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llama_index.core.utils import get_tokenizer

from athena_core import Settings

count_tokens = Settings().count_tokens
rng = random.Random(1)

CHAT = """Ines: I finally signed the lease on the flat in Porto, and we move in on the 3rd of May.
Tomas: That's wonderful news! Does it have room for the piano, or will you have to sell it?
Ines: It just fits. The hard part is getting it up three flights of stairs without a lift.
Tomas: My cousin runs a small removals company. I can ask him for a quote tomorrow if you like.
Ines: Yes please. I also need to find a vet, because the cat hasn't been eating well lately."""
OTHERS = {
    "code": inspect.getsource(textwrap),
    "json": json.dumps([{"id": rng.getrandbits(30), "ok": True, "tags": ["a"]} for _ in range(40)]),
    "base64": base64.b64encode(rng.randbytes(900)).decode(),
    "numbers": ", ".join(str(round(rng.uniform(0, 9999), 2)) for _ in range(200)),
    "emoji": "🎉🎂 so good 👩‍👩‍👧 🇵🇹🦀❤️ 🫠" * 10,
    "chinese": "我的猫叫豆包，它每天早晨都趴在窗台上晒太阳。上周我们搬到了杭州，离西湖只有十分钟。",
    "japanese": "昨日は友達と京都へ行って、古いお寺を見てから抹茶を飲みました。",
    "korean": "어제 친구와 함께 부산에 가서 바다를 보고 맛있는 저녁을 먹었습니다.",
    "russian": "Вчера мы переехали в новую квартиру, и кошка весь вечер пряталась под диваном.",
    "arabic": "انتقلنا أمس إلى شقة جديدة قرب البحر، واختبأت القطة تحت الأريكة طوال المساء.",
    "hindi": "कल हम नए घर में आए और बिल्ली पूरी शाम सोफ़े के नीचे छिपी रही।",
    "german": "Gestern sind wir umgezogen, und die Katze hat sich den ganzen Abend versteckt. " * 3,
    "finnish": "Muutimme eilen uuteen asuntoon, ja kissa piileskeli koko illan sohvan alla. " * 3,
}


def ratio(text):
    return count_tokens(text) / len(get_tokenizer()(text))


def test_english_chat_is_counted_closely():
    assert 0.95 <= ratio(CHAT) <= 1.1


@pytest.mark.parametrize("kind", OTHERS)
def test_other_text_is_at_most_five_percent_under(kind):
    assert 0.95 <= ratio(OTHERS[kind]) <= 1.5


def test_only_the_empty_text_is_free():
    assert count_tokens("") == 0
    assert all(count_tokens(text) for text in (" ", "\n", "a", "\0", "\ud800", "\U0010ffff"))


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text(), min_size=1, max_size=6))
def test_joining_lines_costs_at_most_one_token_a_break(lines):
    assert count_tokens("\n".join(lines)) <= sum(map(count_tokens, lines)) + len(lines) - 1
