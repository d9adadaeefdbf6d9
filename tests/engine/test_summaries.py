"""Habits in the summary, the snapshot and Home Assistant."""

import pytest

from agent.engine.outgoing import encode
from agent.engine.publish.summaries import LARGEST_BYTES
from agent.habit import is_news
from tests.engine.rig import Rig

TOPIC, STEP_S = "rulewatch/pi1/summaries/fridge", 300
FRIDGE = {"fridge": {"signals": {"power": {"topic": "fridge", "field": "power", "unit": "W"}}}}


def live(rig, days, run_steps=4, names=("power",)):
    """It runs for `run_steps` of every ten readings. Messages come an hour at a time, which is quicker."""
    for _ in range(24 * days):
        messages = []
        for _ in range(12):
            rig.elapsed_s += STEP_S
            step = round(rig.elapsed_s / STEP_S)
            readings = {name: (80 + step % 7) * (step % (10 + k) < run_steps) for k, name in enumerate(names)}
            messages.append(rig.message("fridge", readings))
        rig.engine.receive(messages)
        rig.drain()


def test_a_stream_without_rules_has_a_summary_that_is_repeated_only_for_news():
    rig = Rig(FRIDGE, homeassistant=True)
    live(rig, 6)
    summary, count = rig.retained()[TOPIC], len(rig.seen(TOPIC))
    (habit,) = summary["habits"]
    assert habit["text"].startswith("power runs for 20 min and rests for 30 min on average, about 29 times a day")
    assert summary["text"] == f"fridge: {habit['text']}."
    # One run in 140 may straddle the start or the end of the days that are counted.
    assert rig.engine.snapshot()["streams"]["fridge"]["habits"][0]["run_s"] == pytest.approx(1200, rel=0.01)
    state = rig.retained()["rulewatch/pi1/homeassistant/fridge"]
    assert (state["habit"], state["habits"]) == (habit["text"], {"usually": [habit["text"]], "changed": []})

    live(rig, 10)
    assert len(rig.seen(TOPIC)) == count
    live(rig, 8, run_steps=5)
    assert "power now runs" in rig.retained()[TOPIC]["text"] and len(rig.seen(TOPIC)) <= count + 3


def washes(a_week, days=7):
    return {"signal": "power", "kind": "use", "text": f"{a_week} a week", "starts_per_day": a_week / 7, "days": days}


CHANGE = {"signal": "power", "kind": "change", "text": "power now runs more"}


@pytest.mark.parametrize(
    ("earlier", "later", "news"),
    [
        ([washes(4)], [washes(5)], False),
        ([washes(4)], [washes(9)], True),
        ([washes(4, days=3)], [washes(5)], True),
        ([washes(4)], [washes(4), CHANGE], True),
        ([washes(4), CHANGE], [washes(4)], False),
        ([washes(4)], [], True),
    ],
)
def test_what_moves_by_chance_is_no_news(earlier, later, news):
    assert is_news(earlier, later) == news


def test_a_restart_changes_no_habit_and_downtime_is_no_rest():
    rig = Rig(FRIDGE)
    live(rig, 6)
    before = rig.retained()[TOPIC]
    rig.restart(down_s=2 * 86400 + 1800)
    live(rig, 3)
    assert rig.retained()[TOPIC] == before
    (habit,) = rig.engine.snapshot()["streams"]["fridge"]["habits"]
    assert abs(habit["rest_s"] - 1800) < 30 and abs(habit["run_s"] - 1200) < 30


def test_many_long_names_do_not_outgrow_the_limit():
    rig = Rig({"fridge": {"topics": ["fridge"]}})
    live(rig, 3, names=[f"{'é' * 60}{k}" for k in range(24)])
    summary = rig.retained()[TOPIC]
    assert 3 < len(summary["habits"]) < 20 and len(encode(summary)) <= LARGEST_BYTES
