from datetime import UTC, datetime

import pytest

from athena_core import Athena
from tests.support.chats import assistant, call, result, texts, user
from tests.support.embedders import BagOfWords

EVERYDAY = [
    "I moved to Porto.",
    "My kayak is in the blue shed.",
    "The tax forms are in the top drawer.",
    "My sister Ada plays the oboe.",
    "The boiler was serviced by a man called Ruben.",
    "I can't stand coriander.",
]


def tell(athena, clock, statements, **pause):
    """Say each statement in a conversation of its own."""
    for statement in statements:
        athena.memory("ines", conversation=str(clock())).add(statement)
        clock.advance(**pause or {"hours": 1})


def shown(memory, question, **options):
    items = memory.recall(question, reinforce=False, **options).items
    return [item for item in items if item.kind == "message"]


def found(memory, query, **options):
    return [hit.message.text for hit in memory.search(query, **options)]


def chatter(count):
    return [f"Crate {n} of the {n % 7}th shipment holds {n * 3} lemons." for n in range(count)]


@pytest.fixture
def quick(store, clock):
    with Athena(store, clock=clock, embedder=BagOfWords()) as athena:
        yield athena


@pytest.mark.parametrize("stored", [2, 6])
@pytest.mark.parametrize(
    ("question", "answer"),
    [("Where do I live?", EVERYDAY[0]), ("Where is my kayak?", EVERYDAY[1])],
)
def test_a_new_users_question_finds_its_answer(athena, memory, clock, stored, question, answer):
    tell(athena, clock, EVERYDAY[:stored])

    assert max(shown(memory, question), key=lambda item: item.score).text == answer


@pytest.mark.parametrize(
    "question",
    ["What is the cube root of 729?", "Who built the pyramids?", "Is my visa still valid?", "ok"],
)
def test_an_unrelated_question_is_shown_no_messages(athena, memory, clock, question):
    tell(athena, clock, EVERYDAY)

    assert shown(memory, question) == []


def test_a_pleasantry_does_not_recall_earlier_pleasantries(athena, memory, clock):
    tell(athena, clock, ["Great, thanks!", *EVERYDAY])
    memory.add("Where is my kayak?")

    assert shown(memory, "Great, thanks!") == shown(memory, "I see, got it.") == []
    assert found(memory, "thanks")[0] == "Great, thanks!"


def test_only_the_topic_that_matches_is_warmed(athena, memory, clock):
    tell(athena, clock, EVERYDAY)

    memory.recall("Where is my kayak?")

    assert [chain.strength for chain in memory.chains()] == [1, 2, 1, 1, 1, 1]


def test_a_stated_taste_is_shown_for_a_request_that_it_bears_on(athena, memory, clock):
    tell(athena, clock, ["I never stay in hostels, dormitories keep me awake.", *EVERYDAY])

    context = memory.recall("Can you suggest cheap accommodation in Vienna?", budget=150)

    assert "hostels" in context.text


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("我的猫叫豆包", "豆包"),
        ("私の猫の名前はミカンです", "ミカン"),
        ("우리 고양이는 나비입니다", "고양이"),
        ("Мою кошку зовут Мурка", "кошка"),
        ("اشتريت الكتاب أمس", "كتاب"),
        ("แมวของฉันชื่อส้ม", "แมว"),
        ("मेरी बिल्ली का नाम मोती है", "बिल्ली"),
        ("We met at the café by the Straße.", "CAFE strasse"),
        ("I bought two canoes.", "buy canoe"),
    ],
)
def test_words_are_found_in_any_script_and_form(athena, memory, clock, said, asked):
    others = ["今天天气很好", "Завтра будет дождь", "السماء زرقاء اليوم", "明日は雨です"]
    tell(athena, clock, [*EVERYDAY, said, *others])

    assert found(memory, asked)[0] == said
    assert said in texts(shown(memory, asked))


@pytest.mark.parametrize(
    ("when", "dish"),
    [("yesterday", "ramen"), ("last week", "paella"), ("in March", "goulash")],
)
def test_time_words_in_a_question_are_read_against_the_clock(store, when, dish):
    days = {"goulash": (3, 12), "risotto": (4, 20), "paella": (6, 4), "ramen": (6, 11)}
    with Athena(store, clock=lambda: datetime(2025, 6, 12, 12, tzinfo=UTC)) as athena:
        memory = athena.memory("ines")
        for cooked, day in days.items():
            memory.add(user(f"I cooked {cooked}.", at=datetime(2025, *day, 19, tzinfo=UTC)))

        assert found(memory, f"What did I cook {when}?")[0] == f"I cooked {dish}."


def test_time_words_in_a_message_are_read_against_its_own_date(athena, memory):
    old = athena.memory("ines", conversation="old")
    old.add(user("I ran a 10k yesterday.", at="2022-03-01T00:30+09:00"))
    old.add(user("I ran a 5k yesterday.", at="2022-03-04T09:00+09:00"))

    context = memory.recall("How far did I run on 28 February 2022?")

    assert "I ran a 10k yesterday. [yesterday: 28 Feb 2022]" in context.text


def test_a_follow_up_is_recalled_with_the_help_of_the_window(athena, memory, clock):
    tell(athena, clock, ["Ada lives in Tartu.", "Mira lives in Ghent.", "Noor lives in Cairo."])

    for name, city in [("Ada", "Tartu"), ("Mira", "Ghent")]:
        chat = athena.memory("ines", conversation=name)
        window = chat.add([user(f"I need a present for {name}."), assistant("How about a book?")])
        items = shown(chat, "And where does she live?", exclude=[m.id for m in window])

        assert city in max(items, key=lambda item: item.score).text


def test_a_question_that_stands_by_itself_borrows_nothing(athena, memory, clock):
    tell(athena, clock, ["I am allergic to walnuts.", *EVERYDAY[:3]])
    memory.add(["Which trains run on Sunday?", "Are the trains on time?"])

    items = shown(memory, "Is there any food that I must avoid?")

    assert max(items, key=lambda item: item.score).text == "I am allergic to walnuts."


def test_an_answer_is_found_through_the_question_that_it_answers(athena, memory, clock):
    tell(athena, clock, EVERYDAY)
    first, second = (athena.memory("ines", conversation=name) for name in "ab")
    first.add(assistant("What was the name of your primary school teacher?"))
    second.add(user("Half past nine."))
    first.add(user("Mrs Quill."))

    recalled = texts(shown(memory, "Who was my primary school teacher?"))

    assert "Mrs Quill." in recalled
    assert "Half past nine." not in recalled


def test_a_request_is_shown_with_its_reply_and_without_padding(athena, memory, clock):
    exchange = ["Brief me on the van in bay two.", "KX19 RTV. Oil changed; judder unexplained."]
    athena.memory("ines", conversation="a").add([user(exchange[0]), assistant(exchange[1])])
    tell(athena, clock, ["Morning! Lovely weather today.", *EVERYDAY])

    assert texts(shown(memory, "What is the state of the van in bay two?")) == exchange


def test_a_question_that_names_a_speaker_prefers_their_words(athena, memory):
    chat = athena.memory("ines", conversation="club")
    chat.add([user("I play the cello.", name="Ann Lee"), user("I play the tuba.", name="Bo")])

    assert found(memory, "What does Ann play?")[0] == "I play the cello."
    assert found(memory, "What does Bo play?")[0] == "I play the tuba."


@pytest.mark.parametrize("speak", [assistant, lambda text: result("1", text)])
def test_an_answer_deep_in_a_long_reply_is_shown_without_the_rest(athena, memory, clock, speak):
    tell(athena, clock, EVERYDAY)
    lines = chatter(200)
    lines.insert(150, "The customs warehouse closes at noon on Saturdays.")
    athena.memory("ines", conversation="a").add(
        [user("Report."), call("1"), speak("\n".join(lines))]
    )

    context = memory.recall("When does the customs warehouse close?", budget=400)

    assert "closes at noon on Saturdays" in context.text
    assert lines[0] not in context.text


def test_the_end_of_a_huge_message_is_found_by_its_words(quick):
    memory = quick.memory("ines")
    memory.add(" ".join([*chatter(8000), "The vault opens with the heron key."]))

    assert "the heron key" in memory.recall("Which key opens the vault?").text


def test_a_paragraph_is_shown_whole(memory):
    paragraph = " ".join([*chatter(15), "The ferry to Texel leaves at six."])
    memory.add(paragraph)

    assert texts(shown(memory, "When does the ferry to Texel leave?")) == [paragraph]


def test_an_item_says_which_cues_chose_it(athena, memory, clock):
    tell(athena, clock, EVERYDAY)

    by_words = max(shown(memory, "tax forms"), key=lambda item: item.score)
    by_meaning = max(shown(memory, "Which herb do I dislike?"), key=lambda item: item.score)

    assert "shares words with the question" in by_words.why
    assert "close in meaning" in by_meaning.why
    assert "shares words" not in by_meaning.why


@pytest.mark.parametrize("sheds", [("blue", "green"), ("green", "blue")])
def test_a_faded_topic_loses_to_a_warm_one_but_can_be_asked_for(athena, memory, clock, sheds):
    old, new = (f"My kayak is in the {colour} shed." for colour in sheds)
    tell(athena, clock, [old], days=60)
    memory.add(new)

    assert found(memory, "Where is my kayak?") == [new, old]
    assert found(memory, f"What is in the {sheds[0]} shed?")[0] == old


def test_the_same_words_many_times_over_do_not_fill_a_context(quick, clock):
    tell(quick, clock, ["Is the lemon delivery late?"] * 20, days=1)
    tell(quick, clock, ["The lemon delivery comes by barge."])

    recalled = texts(shown(quick.memory("ines"), "lemon delivery"))

    assert "The lemon delivery comes by barge." in recalled
    assert recalled.count("Is the lemon delivery late?") == 3


def test_a_small_user_beside_a_large_one_gets_all_of_their_hits(quick):
    quick.memory("large").add(chatter(1500))
    quick.memory("small").add(chatter(10))

    assert sorted(found(quick.memory("small"), "lemons")) == sorted(chatter(10))


def test_a_search_reaches_every_message_that_it_allows(quick):
    memory = quick.memory("ines")
    memory.add([user(text, metadata={"odd": n % 2}) for n, text in enumerate(chatter(1500))])

    assert len(set(found(memory, "pears", k=2000))) == 1500
    assert set(found(memory, "pears", k=750, where={"odd": 1})) == set(chatter(1500)[1::2])
    assert found(memory, "crate 1001", k=1, where={"odd": 1}) == [chatter(1500)[1001]]


def test_a_ranking_does_not_depend_on_how_the_index_was_built(store, clock):
    def ranked(athena):
        hits = athena.memory("ines").search("How many lemons are in crate 77?", k=30)
        return [(hit.message.id, hit.score) for hit in hits]

    with Athena(store, clock=clock, embedder=BagOfWords()) as athena:
        for n, text in enumerate(chatter(1300)):
            athena.memory("ines", conversation=str(n % 3)).add((user, assistant)[n % 2](text))
            if n % 50 < 3:
                ranked(athena)
        piecemeal = ranked(athena)
    with Athena(store, clock=clock, embedder=BagOfWords()) as athena:
        assert ranked(athena) == piecemeal


@pytest.mark.parametrize("dims", [1, 3, 12, 1536])
def test_an_embedder_of_any_size_serves(store, clock, dims):
    with Athena(store, clock=clock, embedder=BagOfWords(dims=dims)) as athena:
        memory = athena.memory("ines")
        athena.memory("ines", conversation="a").add([*chatter(400), "?!"])
        tell(athena, clock, EVERYDAY)

        assert found(memory, "Where is my kayak?")[0] == EVERYDAY[1]
        assert EVERYDAY[1] in texts(shown(memory, "Where is my kayak?"))


def test_a_statement_that_partly_holds_is_marked_as_outdated_only_in_part(athena, memory, clock):
    tell(athena, clock, ["I live in Ghent. I work at Fennel.", "I moved to Porto."], days=30)

    assert "Fennel. [in part no longer current; since" in memory.recall("Where do I work?").text
