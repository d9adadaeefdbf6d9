"""The page as a whole: its top, its words, its size, and what a sensor's text cannot do to it."""

import json
import re

import numpy as np
import pytest

from agent.cli import main
from agent.config import Config, Stream
from agent.engine import Engine
from agent.events import Now
from agent.report.page import render_page, write_page
from agent.text import epoch_s
from tests.replay.plant import START_S, readings
from tests.report.pages import PHONE, Plot, live_page, raised_in, record, report_of, signal

MARKUP = "</title></style></script><img src=x onerror=alert(1)>'\"{{7*7}}"


def percent(page, tile):
    return float(page.locator(f"#{tile} b").inner_text().rstrip("%"))


def test_the_page_shows_signals_alarms_and_both_kinds_of_rule(visit, pump):
    page, stream = visit(pump), json.loads(pump.with_name("rules.json").read_text())["streams"]["pump"]
    assert page.locator(".signal h4").all_inner_texts() == list(dict.fromkeys(["pressure", *next(readings())]))
    assert all(not np.isnan(Plot(signal(page, name)).line()).any() for name in next(readings()))
    assert "pressure" in page.locator(".alarm h3").inner_text()
    pressure = signal(page, "pressure")
    assert Plot(pressure).mark(".breach")[0] == pytest.approx(1500 / 1800, abs=0.02)
    inputs = {text.split()[0] for text in pressure.locator(".bar").all_inner_texts()}
    assert set() < inputs <= set(next(readings())) - {"pressure"} and page.locator(".sets polygon").count() >= 2
    shown = " ".join(page.locator("main").inner_text().split())
    rules = [*stream["descriptive"], *(rule for rules in stream["predictive"].values() for rule in rules)]
    assert [rule["text"] for rule in rules if rule["text"] not in shown] == []


def test_habits_are_listed_as_text_with_what_has_changed(visit, tmp_path, width):
    habits = [{"signal": MARKUP, "kind": "range", "text": f"{MARKUP} stays at {n}"} for n in range(14)]
    habits.append({"signal": "x" * 90, "kind": "change", "text": f"{'x' * 90} now averages 3"})
    page = visit(live_page(tmp_path, {"level": [1, 2, 3]}, habits=habits), width)
    lines = page.locator(".habits li").all_inner_texts()
    assert sorted(line.removeprefix("changed ") for line in lines) == sorted(f"{each['text']}." for each in habits)
    assert page.locator(".habits .tag").count() == 1


def test_a_click_on_a_heading_sorts_the_descriptive_rules_both_ways(visit, pump):
    page = visit(pump)
    for descending in True, False:
        page.get_by_role("button", name="Lift").click()
        lifts = list(map(float, page.locator("td[data-name=lift]").all_inner_texts()))
        assert lifts == sorted(lifts, reverse=descending) and len(set(lifts)) > 1


def test_the_top_says_how_much_was_watched_and_in_alarm_and_what_to_do(visit, pump, width):
    page = visit(pump, width)
    records = [json.loads(line) for line in pump.with_name("alarms.jsonl").read_text().splitlines()]
    lasted_s = epoch_s(records[-1]["time"]) - epoch_s(records[0]["time"])
    assert percent(page, "watched") == pytest.approx(100 * 1000 / 1800, abs=1)
    assert percent(page, "in-alarm") == pytest.approx(100 * lasted_s / 18_000, abs=0.1)
    assert re.search(r"pressure, deviation .* sensitivity", page.locator("#cause").inner_text())


def test_the_commonest_cause_is_named_though_another_came_last(visit, tmp_path):
    alarms = [record("silent", "door", minute, minute + 1) for minute in (10, 30)] + [record("stuck", "heat", 50, 60)]
    cause = visit(live_page(tmp_path, {"door": [1.0] * 99, "heat": [1.0] * 99}, alarms)).locator("#cause").inner_text()
    assert re.search(r"door, silent .* in 2 of 3 alarms.* hold", cause)


def test_a_file_that_was_nearly_all_warm_up_is_not_green(visit, tmp_path, width):
    for warmup, is_green in ("950", False), ("400", True):
        page = visit(report_of(tmp_path, readings(1000, ()), "--warmup", warmup), width)
        assert page.locator(".tiles b").first.inner_text() == "0" and page.locator(".good").count() == is_green
        assert ("The warm-up took 9" in page.locator(".overview").inner_text()) != is_green


def test_a_warm_up_in_which_only_stuck_is_armed_does_not_count_as_watched(visit, tmp_path):
    rows = [{"heat": value} for value in np.random.default_rng(1).normal(size=3000).round(3)]
    assert percent(visit(report_of(tmp_path, rows, step_s=60)), "watched") < 11  # two days of 50 hours


def test_a_gap_in_the_recording_is_neither_drawn_nor_counted_as_watched(visit, tmp_path):
    times = [START_S + time for time in (*range(100), *range(300, 400))]
    heat = dict.fromkeys(("values", "expected", "spread"), [1.0, 2.0] * 100)
    page = visit(
        live_page(tmp_path, {"heat": [1.0]}, recent={"times": times, "score": [0] * 200, "signals": {"heat": heat}})
    )
    assert percent(page, "watched") == 50 and np.isnan(Plot(signal(page, "heat")).line(0.26, 0.74)).all()


def test_terms_are_explained_in_sight_of_where_they_stand(visit, pump, tmp_path, width):
    page = visit(pump, width)
    assert "Lift is how many times likelier" in page.locator(".card", has=page.locator(".descriptive")).inner_text()
    assert "Share is how much of the time" in signal(page, "flow").inner_text()
    first = record("duration", "heat", 10, 20)
    last = first | record("duration", "heat", 10, 50, event="cleared", state="cleared", reason="adopted")
    card = visit(live_page(tmp_path, {"heat": [1.0] * 99}, [first, last]), width).locator(".card.alarm")
    assert re.search("adopted after 30 min: .* now counts as normal", card.inner_text())


def test_each_signal_says_how_it_is_watched(visit, tmp_path, width):
    near = {"kind": "duration", "armed": True, "score": 0.42, "text": "Alarms if above −16 °C for 70 min."}
    unarmed = {"kind": "deviation", "armed": False, "score": None, "text": "No other signal explains it."}
    explain = [
        {"signal": "freezer", "value": -19.0, "watch": "well", "advice": None, "checks": [near, unarmed]},
        {"signal": "hall", "value": None, "watch": "weakly", "advice": f"Set {MARKUP}.", "checks": [unarmed]},
    ]
    banded = dict.fromkeys(("values", "expected", "spread"), [1.0, 9.0] * 10)
    page = visit(live_page(tmp_path, {"freezer": banded, "hall": [1.0] * 20}, explain=explain), width)
    freezer, hall = (" ".join(signal(page, name).inner_text().split()) for name in ("freezer", "hall"))
    assert all(part in freezer for part in ("well watched", near["text"], "42% of its limit", "not armed"))
    assert "weakly watched" in hall and f"Set {MARKUP}." in hall
    assert "1 of 2 signals is watched weakly" in page.locator("#weak").inner_text()
    plot = Plot(signal(page, "freezer"))
    plot.box.press("ArrowRight")
    assert re.search(r"expected \d$", plot.readout.inner_text())  # with no limits, as that check is not armed


def test_a_replay_shows_what_the_engine_explains(visit, pump):
    flow = signal(visit(pump), "flow")
    assert (
        "well watched" in flow.inner_text()
        and "of its limit" in flow.locator("tr.armed", has_text="deviation").inner_text()
    )


def test_markup_from_a_sensor_stays_text_and_fits_a_phone(visit, tmp_path):
    rows = [row | {"valve": row["valve"] + MARKUP[17:]} for row in readings()]
    page = visit(report_of(tmp_path, rows, "--warmup", "800", names={"pressure": MARKUP + "x" * 100}), PHONE)
    valve = Plot(signal(page, "valve"))
    valve.box.press("ArrowRight")
    assert valve.reading().endswith(MARKUP[17:]) and MARKUP[17:] in valve.box.locator(".category").first.inner_text()
    assert page.locator("img").count() == 0 and page.locator("script").count() == 3
    assert MARKUP in page.locator(".alarm h3").inner_text()


def test_a_file_named_by_a_number_keeps_its_key_but_does_not_read_like_an_alarms_number(visit, pump, tmp_path, capsys):
    (tmp_path / "3.csv").write_bytes(pump.with_name("pump.csv").read_bytes())
    outputs = [f"--report={tmp_path}/report.html", f"--alarms={tmp_path}/alarms.jsonl", f"--snapshot={tmp_path}/a.json"]
    assert main(["replay", str(tmp_path / "3.csv"), "--warmup", "800", *outputs]) == 0
    (raised,) = raised_in(tmp_path / "report.html")
    assert list(json.loads((tmp_path / "a.json").read_text())["streams"]) == [raised["stream"]] == ["3"]
    assert visit(tmp_path / "report.html").locator(".alarm .text").inner_text().startswith("Stream 3: ")
    assert "Stream 3/deviation" in capsys.readouterr().out


@pytest.mark.parametrize("stamp", ["2026-01-05T02:30:{:02}Z", "2026-01-05T08:00:{:02}"])
def test_timezone_applies_to_a_capture(visit, tmp_path, stamp):
    lines = [
        {"tst": stamp.format(second), "topic": "room/heat", "payload": f"{20 + second % 3}"} for second in range(60)
    ]
    (tmp_path / "a.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert main(["replay", str(tmp_path / "a.jsonl"), "--timezone", "Asia/Kolkata", f"--report={tmp_path}/a.html"]) == 0
    page = visit(tmp_path / "a.html")
    assert re.search(r"2026-01-05 08:00:0.* Asia/Kolkata", page.locator(".overview").inner_text())
    plot = Plot(page.locator(".signal"))
    plot.box.press("ArrowRight")
    assert plot.readout.inner_text().startswith("Mon 5 Jan 08:00:")


def test_a_running_agents_snapshot_makes_a_page_too(visit, tmp_path):
    streams = {"pump": Stream(topics=("pump",), warmup=800), "idle": Stream(topics=("idle",))}
    engine = Engine(Config(id="pi", streams=streams), Now(0, START_S))
    engine.feed(("pump", row, Now(index, START_S + index)) for index, row in enumerate(readings(1540)))
    engine.drain()
    snapshot = engine.snapshot(recent=True)
    snapshot["streams"]["pump"] |= {"appeared": [{"text": "IF a THEN b"}], "faded": [{"text": "IF c THEN d"}]}
    write_page(tmp_path / "page.html", snapshot)
    page = visit(tmp_path / "page.html", PHONE)
    assert percent(page, "watched") <= 50  # one of the two streams has no readings
    assert page.locator("h3.stream").all_inner_texts() == ["pump", "idle"]
    assert "still raised" in page.locator(".card.alarm").inner_text()
    assert not np.isnan(Plot(page.locator(".card.alarm")).line(0, 0.6)).any()
    assert Plot(signal(page, "valve")).box.is_visible()
    assert set(snapshot["streams"]["pump"]["recent"]["signals"]["valve"]["values"]) == {"open", "throttled"}
    assert page.locator(".changes li").all_inner_texts() == ["IF a THEN b", "IF c THEN d"]


@pytest.mark.parametrize(("streams", "signals", "charts"), [(1, 50, 50), (1, 256, 256), (100, 4, 100)])
def test_the_page_stays_under_three_megabytes(streams, signals, charts):
    names = [f"a_rather_long_signal_name_{index}" for index in range(signals)]
    noise = np.random.default_rng(1).random(600).tolist()

    def rule(index):
        terms = [{"signal": name, "label": "high", "set": [index, index + 1, None, None]} for name in names[:3]]
        then = {"intercept": 1, "coefficients": dict.fromkeys(names[:12], 1.0)}
        return {"text": "IF " + "word " * 100, "if": terms, "then": then, "share": 1 / 32, "error": 0.1}

    series = {"values": noise, "expected": noise[::-1], "spread": noise}
    stream = {
        "rows": 10**6,
        "descriptive": [dict.fromkeys(["precision", "recall", "support", "f1", "lift"], 1) | {"text": "x" * 150}] * 200,
        "predictive": {name: list(map(rule, range(32))) for name in names},
        "recent": {"times": list(range(600)), "score": noise, "signals": dict.fromkeys(names, series)},
    }
    page = render_page({"streams": {f"device {index}": stream for index in range(streams)}})
    assert len(page.encode()) < 3_000_000 and page.count('data-view="signal"') >= charts
    assert ("To keep this page small" in page) == (page.count('data-view="signal"') < streams * signals)
