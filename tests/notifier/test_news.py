"""What counts as news, and how it is put."""

from datetime import UTC
from zoneinfo import ZoneInfo

import msgspec
import pytest

from agent.notifier import episodes, wording
from agent.notifier.episodes import Episodes
from agent.notifier.liveness import Liveness
from agent.notifier.payloads import Alarm
from tools.harness.notifier import record


def alarm(*args, **fields):
    return msgspec.convert(record(*args, **fields), Alarm)


def news(steps, min_severity="warning"):
    """Each step is an episode's id, which is also its seq, and a severity or `cleared`."""
    heard = Episodes({}, {}, min_severity)
    verdicts = []
    for episode, what in map(str.split, steps.split(", ")):
        fields = {"reason": "recovered"} if what == "cleared" else {"severity": what}
        verdicts.append(heard.hear("topic", alarm(episode=episode, seq=int(episode), **fields)) or "-")
    return " ".join(verdicts)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("1 warning, 1 warning, 1 cleared, 1 cleared", "raised - cleared -"),
        ("1 warning, 1 critical, 1 major, 1 critical", "raised worse - -"),
        ("1 warning, 1 cleared, 1 warning, 1 cleared", "raised cleared - -"),
        ("1 major, 1 cleared, 2 warning, 1 major, 1 cleared, 2 cleared", "raised cleared raised - - cleared"),
        ("1 cleared", "-"),
        ("1 cleared, 1 warning, 1 cleared", "- raised cleared"),  # the retained record overtook the broker's queue
        ("1 major, 2 warning, 2 cleared", "raised raised cleared"),  # the first one's end was missed
        ("1 major, 2 cleared", "raised cleared"),
        ("2 major, 1 cleared, 2 cleared", "raised - cleared"),  # the broker came back with an old retained record
        ("9 major, 1 warning, 1 cleared", "raised raised cleared"),  # the agent lost its state, and counts anew
    ],
)
def test_each_step_of_an_episode_is_news_once(steps, expected):
    assert news(steps) == expected


def test_an_episode_is_news_from_when_it_reaches_min_severity():
    assert news("1 warning, 1 cleared", "major") == "- -"
    assert news("1 warning, 1 major, 1 critical, 1 cleared", "major") == "- raised worse cleared"


def test_the_oldest_episodes_are_forgotten(monkeypatch):
    monkeypatch.setattr(episodes, "MAX_OPEN", 2)
    monkeypatch.setattr(episodes, "MAX_ENDED", 2)
    still_open, ended = {}, {}
    heard = Episodes(still_open, ended, "warning")
    for topic in "abc":
        heard.hear(topic, alarm())
        heard.hear(topic, alarm(reason="recovered"))
    for topic in "def":
        heard.hear(topic, alarm())
    assert (list(still_open), list(ended)) == (["e", "f"], ["b 1", "c 1"])


@pytest.mark.parametrize(
    ("steps", "news_at_s"),
    [
        ({0: True, 99: True, 100: False, 500: False}, []),
        ({0: True, 100: True, 300: True, 400: False, 500: False}, [100, 400]),
        ({0: True, 60: False, 70: True, 169: True, 170: True}, [170]),
        ({0: True, 60: None, 200: True, 299: True, 300: True, 310: None, 320: True, 500: True}, [300]),
    ],
)
def test_a_trouble_is_news_after_the_grace_and_at_its_end(steps, news_at_s):
    liveness = Liveness({}, grace_s=100)
    assert [at_s for at_s, present in steps.items() if liveness.is_news("offline", present, at_s)] == news_at_s


@pytest.mark.parametrize(
    ("reason", "title"),
    [
        ("recovered", "Back to normal: freezer"),
        ("adopted", "Now counted as normal: freezer"),
        ("accepted", "Accepted as normal: freezer"),
        ("reset", "Being learned again: freezer"),
        ("removed", "No longer watched: freezer"),
        ("one of a later release", "Cleared: freezer"),
    ],
)
def test_an_ending_says_why(reason, title):
    notification = wording.of_alarm("cleared", alarm(reason=reason), "pi1", UTC)
    assert (notification.title, notification.tone == "success") == (title, reason == "recovered")


@pytest.mark.parametrize("fields", [{"reason": "shelved"}, {"reason": "recovered", "stage": "suppressed"}])
def test_a_shelved_alarm_is_not_called_recovered(fields):
    shelved = alarm(shelved_until="2026-07-01T10:00:00Z", **fields)
    notification = wording.of_alarm("cleared", shelved, "pi1", ZoneInfo("Europe/Berlin"))
    assert (notification.title, notification.body) == (
        "Shelved: freezer",
        "freezer: the limit alarm was shelved until 2026-07-01 12:00 CEST. The fault may still be there.",
    )


def test_old_news_says_when_it_is_from():
    notification = wording.of_alarm("raised", alarm(time="2026-07-01T10:00:00Z"), "pi1", UTC)
    assert wording.as_of(notification, notification.wall_s + 10, UTC).body == "freezer: temperature is above -12 °C."
    assert wording.as_of(notification, notification.wall_s + 3600, UTC).body.endswith(
        "(Delayed: this is from 2026-07-01 10:00 UTC.)"
    )


def test_a_long_text_is_cut_to_what_services_take():
    notification = wording.of_alarm("raised", alarm("x" * 1000, text="€" * 5000), "pi1", UTC)
    assert len(notification.title) < 250
    assert notification.body == "€" * (wording.MAX_BODY - 1) + "…"
