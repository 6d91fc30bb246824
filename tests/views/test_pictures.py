import re
from datetime import timedelta
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from athena_core import Athena, Entity, Graph, Records, Relation, Settings, views
from athena_core.views.heat_svg import heat_at
from tests.support.chats import call, result, user
from tests.views.conftest import KAYAK, TAXES, KnownClauses

DAY = 86_400


def drawn(picture, tag):
    return ElementTree.fromstring(picture._repr_svg_()).findall(f".//{{*}}{tag}")


def words(picture, tag="text"):
    return [element.text for element in drawn(picture, tag)]


def graph_of(triples, clock):
    names = {name for subject, _, object in triples for name in (subject, object)}
    return Graph(
        Records(Entity(name, name, "thing") for name in names),
        Records(Relation(str(t), *t, " ".join(t), (), 1, clock.now) for t in triples),
    )


def test_the_heat_curve_is_what_the_memory_reported_at_each_time(memory, clock):
    memory.add(KAYAK[:2])
    reported = {}
    for day in range(8):
        clock.advance(hours=20)
        if day in (1, 4):
            memory.recall("Where does my kayak leak?")
        reported[clock.now.timestamp()] = memory.chains()[0].heat

    [chain] = memory.chains()

    assert chain.strength == 3
    assert heat_at(chain, np.array([*reported]), DAY) == pytest.approx([*reported.values()])


def test_the_heat_picture_marks_retrievals_and_the_thresholds_in_force(clock):
    settings = Settings(promote_at=0.45, fade_below=0.125)
    with Athena(":memory:", extractor=KnownClauses(), clock=clock, settings=settings) as athena:
        memory = athena.memory("ines")
        memory.add(KAYAK[:2])
        for _ in range(2):
            clock.advance(days=1)
            memory.recall("Where does my kayak leak?")
        picture = views.heat_picture(memory)

    assert {"promote at 0.45", "fade below 0.125"} <= set(words(picture))
    assert len([dot for dot in drawn(picture, "circle") if dot.get("fill")]) == 2


def test_a_new_chain_is_drawn_as_it_would_cool(memory):
    memory.add(KAYAK[:2])

    picture = views.heat_picture(memory)

    [forecast] = [path for path in drawn(picture, "path") if "," in path.get("d")]
    depths = [float(point.split(",")[1]) for point in forecast.get("d").split()]
    assert depths == sorted(depths)
    assert depths[-1] - depths[0] > 15
    assert "now" in words(picture)


@pytest.mark.parametrize("days", [-400, -3, 0, 3, 400, 40_000, -2_900_000])
def test_heat_curves_stay_in_the_picture_whenever_the_talk_was(memory, clock, days):
    memory.add([user("I bought a kayak.", at=clock.now - timedelta(days=days)), *TAXES])

    for chains in (memory.chains(), memory.chains()[:1]):
        picture = views.heat_picture(memory, chains)
        xs = [float(x) for x in re.findall(r"(-?[\d.]+),[\d.]+", picture.svg)]
        assert len(drawn(picture, "polyline")) == len(chains)
        assert 0 < min(xs) <= max(xs) < 800


@pytest.mark.parametrize("width", [340, 800])
def test_every_lane_shows_its_peak_and_reaches_now(athena, memory, clock, width):
    for number, days in enumerate((400, 90, 200)):
        athena.memory("ines", conversation=str(number)).add(KAYAK[:2])
        clock.advance(days=days)

    picture = views.heat_picture(memory, width=width)

    assert words(picture).count("now") == 3
    lanes = zip(memory.chains(), drawn(picture, "polyline"), drawn(picture, "rect"), strict=True)
    for chain, curve, lane in lanes:
        points = np.array([point.split(",") for point in curve.get("points").split()], float)
        fall = np.ptp(points[:, 1]) / float(lane.get("height"))
        assert fall == pytest.approx(chain.importance - chain.heat, abs=0.01)
        assert width - 30 < points[-1, 0] < width


def test_a_chain_with_nothing_to_show_gets_no_lane(athena, memory, clock):
    memory.add(KAYAK[:2])
    athena.memory("ines", conversation="pills").add(["I take warfarin.", "Forget warfarin."])
    clock.advance(hours=1)

    assert len(drawn(views.heat_picture(memory), "polyline")) == 1 < len(memory.chains())


@pytest.mark.parametrize("tau", [timedelta(microseconds=1), timedelta(seconds=5), timedelta.max])
def test_heat_is_drawn_for_any_tau(clock, tau):
    with Athena(
        ":memory:", extractor=KnownClauses(), clock=clock, settings=Settings(tau=tau)
    ) as athena:
        memory = athena.memory("ines")
        assert "No topics yet." in words(views.heat_picture(memory))
        memory.add(KAYAK[:2])
        clock.advance(days=3)

        assert len(drawn(views.heat_picture(memory), "polyline")) == 1


def test_the_similarity_curve_is_cut_where_the_chains_end(memory, clock):
    memory.add([{"role": "system", "content": "Be kind."}, *KAYAK, *TAXES])
    clock.advance(hours=2)
    memory.add("And when is the tax return due?")

    picture = views.similarity_picture(memory)

    cuts = [title for title in words(picture, "title") if title.startswith("Cut")]
    assert cuts == ["Cut: topic", "Cut: pause"]
    assert len(memory.chains()) == 3
    assert len(drawn(picture, "circle")) == 8


def test_a_long_conversation_is_drawn_from_its_end(athena, memory):
    athena.memory("ines", conversation="long").add(
        [user(f"Where is parcel {n}?") for n in range(130)]
    )

    picture = views.similarity_picture(memory, "long")

    assert words(picture)[-1].startswith("the last 121 messages")
    assert words(picture, "title")[-1].endswith("“Where is parcel 129?”")


def test_a_gap_with_only_tool_traffic_on_one_side_has_no_point(memory):
    memory.add([*KAYAK, call("a"), result("a", "Sealant: 12 euros")])

    picture = views.similarity_picture(memory)

    assert len(drawn(picture, "circle")) == len(KAYAK) - 1
    assert "nan" not in picture.svg


def test_a_picture_is_valid_xml_whatever_was_said(memory):
    memory.add([user("My cat \x1b\x00\x0b\uffff\ud800 is called <Tom> & 豆包"), user("ok")])

    for picture in (views.heat_picture(memory), views.similarity_picture(memory)):
        assert any("<Tom> & 豆包" in text for text in words(picture))


def test_every_relation_is_drawn_once_and_no_entities_overlap(clock):
    pairs = ["ab", "bc", "ca", "aa", "cd", "de", "ef", "fg", "xa", "yz", "ba"]
    triples = [(a * 9, f"link{n}", b * 30) for n, (a, b) in enumerate(pairs)]
    triples += [(a, f"tie{n}", b) for n, (a, b) in enumerate(pairs)]

    picture = views.graph_picture(graph_of(triples, clock))

    assert all(words(picture).count(predicate) == 1 for _, predicate, _ in triples)
    boxes = [[float(box.get(n)) for n in ("x", "y", "width")] for box in drawn(picture, "rect")]
    for (x, y, width), (other_x, other_y, _) in combinations(sorted(boxes), 2):
        assert x + width < other_x or abs(y - other_y) >= 24


def test_a_large_graph_says_what_was_left_out(clock):
    graph = graph_of([("Ines", "knows", f"Friend {n}") for n in range(1200)], clock)

    assert "The strongest 30 of 1,200 relations" in views.graph_picture(graph).svg
    assert len(graph._repr_html_()) < 60_000
