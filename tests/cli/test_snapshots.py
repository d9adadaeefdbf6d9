import json
from math import inf

import pytest

from agent.cli.snapshots import Answers, compare, for_page, narrowed, read_snapshot
from agent.errors import UsageError


def rule(signal, low=None, high=None):
    term = {"signal": signal, "low": low, "high": high}
    return {"text": f"{low} < {signal} <= {high}", "if": [term], "then": [{"signal": "valve", "equals": "open"}]}


def predictive(label, slope):
    return {"text": f"{label} {slope}", "if": [{"signal": "speed", "label": label}], "then": {"intercept": slope}}


def snapshot(*descriptive, name="pump", **predictive):
    return {"streams": {name: {"rows": 9, "descriptive": list(descriptive), "predictive": predictive}}}


def test_a_moved_threshold_is_a_change_and_a_turned_one_is_another_rule():
    earlier = snapshot(rule("a", low=1), rule("b", low=1), rule("c", low=1))
    later = snapshot(rule("c", low=1), rule("a", low=2), rule("b", high=1))
    assert compare(earlier, later)["streams"]["pump"]["descriptive"] == {
        "appeared": ["None < b <= 1"],
        "faded": ["1 < b <= None"],
        "changed": [{"was": "1 < a <= None", "now": "2 < a <= None"}],
        "unchanged": 1,
    }


def test_predictive_rules_are_paired_by_their_premise():
    earlier = snapshot(flow=[predictive("low", 1), predictive("high", 2)], power=[predictive("any", 1)])
    later = snapshot(flow=[predictive("high", 3), predictive("low", 1)])
    changes = compare(earlier, later)["streams"]["pump"]["predictive"]
    assert changes["flow"]["changed"] == [{"was": "high 2", "now": "high 3"}]
    assert changes["power"]["faded"] == ["any 1"]


def with_habits(run_s, begins, *more):
    cycle = {"signal": "power", "kind": "cycle", "text": f"runs {run_s}", "run_s": run_s}
    timetable = {"signal": "fan", "kind": "timetable", "text": begins, "hours": [{"from": begins, "to": "06:00"}]}
    return {"streams": {"pump": snapshot()["streams"]["pump"] | {"habits": [cycle, timetable, *more]}}}


def test_habits_change_only_by_more_than_a_trifle(tmp_path):
    (path := tmp_path / "old.json").write_text(json.dumps(with_habits(600.0, "23:58")))
    earlier, twin = read_snapshot(path), {"signal": "current", "kind": "twin", "text": "follows", "of": "power"}
    assert compare(earlier, with_habits(630.0, "00:03"))["streams"]["pump"]["habits"]["unchanged"] == 2
    assert compare(earlier, with_habits(800.0, "00:30", twin))["streams"]["pump"]["habits"] == {
        "appeared": ["follows"],
        "faded": [],
        "changed": [{"was": "runs 600.0", "now": "runs 800.0"}, {"was": "23:58", "now": "00:30"}],
        "unchanged": 0,
    }
    about_power = narrowed(with_habits(1.0, "00:00", twin), None, "power")["streams"]["pump"]["habits"]
    assert [habit["kind"] for habit in about_power] == ["cycle", "twin"]


def test_a_snapshot_may_lack_habits_but_not_have_broken_ones(tmp_path):
    (path := tmp_path / "old.json").write_text(json.dumps(snapshot()))
    assert len(compare(read_snapshot(path), with_habits(1.0, "00:00"))["streams"]["pump"]["habits"]["appeared"]) == 2
    path.write_text(json.dumps(with_habits(1.0, "00:00", {"signal": "x"})))
    with pytest.raises(UsageError, match="is not a snapshot"):
        read_snapshot(path)


def test_streams_that_came_and_went_are_both_listed():
    streams = compare(snapshot(rule("a"), name="old"), snapshot(rule("a"), name="new"))["streams"]
    assert (streams["old"]["rows"], streams["new"]["earlier_rows"]) == (None, None)
    assert streams["old"]["descriptive"]["faded"] == streams["new"]["descriptive"]["appeared"] == [rule("a")["text"]]


def test_a_fleets_name_selects_its_devices_and_no_lookalike():
    whole = {"streams": {name: {} for name in ("pump:a", "pump:b", "pumps")}}
    assert list(narrowed(whole, "pump", None)["streams"]) == ["pump:a", "pump:b"]
    assert list(narrowed(whole, "pump:b", None)["streams"]) == ["pump:b"]


def test_a_page_gets_the_latest_record_of_a_raised_alarm_the_agents_own_and_the_warm_up():
    first, latest = ({"stream": "pump", "event": event, "signals": ["flow"]} for event in ("raised", "ongoing"))
    outage = {"stream": "_agent", "signals": ["pump"]}
    status = {"id": "pi", "streams": {"pump": {"progress": 1.0}, "new": {"progress": 0.4}}}
    present = Answers(status, {"raised": [latest], "history": [first, outage]})
    whole = {"streams": {"pump": {"alarms": [first]}, "new": {"alarms": []}}}
    streams = for_page(whole, present, None)["streams"]
    assert streams["pump"] == {"alarms": [first, latest], "warmed_up_s": 0} and streams["_agent"]["alarms"] == [outage]
    assert streams["new"]["warmed_up_s"] == inf
    assert for_page(whole, present, "speed")["streams"]["pump"]["alarms"] == [first]


def test_a_page_about_one_signal_lists_and_explains_no_other():
    lists = {"signals": [{"name": "a"}, {"name": "b"}], "explain": [{"signal": "a"}, {"signal": "b"}], "alarms": []}
    whole = snapshot()["streams"]["pump"] | lists | {"recent": {"signals": {}}}
    part = narrowed({"streams": {"pump": whole}}, None, "b")["streams"]["pump"]
    assert (part["signals"], part["explain"]) == ([{"name": "b"}], [{"signal": "b"}])


@pytest.mark.parametrize("name", ["config.yaml", "monday.json"])
def test_the_page_never_replaces_the_config_or_the_earlier_snapshot(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text("id: pi1\nstreams: {s: {topics: [a]}}")
    (tmp_path / "monday.json").write_text('{"streams": {}}')
    result = cli("rules", "-c", "config.yaml", "--state", tmp_path, "--diff", "monday.json", "--html", name)
    assert result.code == 2 and "is the same file as" in result.err
