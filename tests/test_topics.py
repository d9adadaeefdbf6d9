import random
from itertools import product
from urllib.parse import unquote

from paho.mqtt.client import topic_matches_sub

from agent.topics import Filters, disjoint, level, matches

TOPICS = ["/".join(levels) for depth in range(1, 5) for levels in product(["a", "b", "$c"], repeat=depth)]


def random_filter(rng):
    levels = rng.choices(["a", "b", "$c", "+"], k=rng.randint(0, 3))
    return "/".join(levels + ["#"] * (not levels or rng.random() < 0.3))


def test_matching_agrees_with_paho():
    rng = random.Random(1)
    for topic_filter in {random_filter(rng) for _ in range(200)}:
        assert [matches(topic_filter, t) for t in TOPICS] == [topic_matches_sub(topic_filter, t) for t in TOPICS]


def test_disjoint_filters_deliver_every_wanted_topic_exactly_once():
    rng = random.Random(2)
    for _ in range(300):
        wanted = [random_filter(rng) for _ in range(rng.randint(1, 5))]
        subscribed = disjoint(wanted)
        for topic in TOPICS:
            deliveries = sum(matches(topic_filter, topic) for topic_filter in subscribed)
            assert any(matches(topic_filter, topic) for topic_filter in wanted) <= deliveries <= 1


def test_filters_that_share_nothing_are_left_alone():
    assert disjoint(["a/+", "b/#", "a", "a/b/c"]) == ["a", "a/+", "a/b/c", "b/#"]


def test_a_level_keeps_ordinary_text_and_can_be_read_back():
    text = "Wäsche 1/+#%\x00\x85\uffff"
    assert level(text) == "Wäsche 1%2F%2B%23%25%00%C2%85%EF%BF%BF"
    assert unquote(level(text)) == text


def test_a_denied_merger_falls_apart_and_never_costs_a_required_filter():
    filters = Filters(["plant/a/status", "site/+/t"], ["plant/+/status", "+/b/t", "plant/a/online"])
    assert filters.merged() == (["+/+/t", "plant/+/status"], ["plant/a/online"])
    assert filters.merged({"+/+/t", "plant/+/status"}) == (["site/+/t", "plant/a/status"], ["plant/a/online"])
