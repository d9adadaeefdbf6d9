import json
import os
import pty
import subprocess

import pytest
import yaml

from agent import store
from agent.cli import main
from agent.config import Config, Seconds, Signal, Stream
from agent.engine import Engine
from agent.events import Message, Now
from agent.replay.capture import capture_line
from agent.replay.driver import Replay
from agent.text import iso
from tests.engine.rig import Rig
from tests.replay.plant import FAULT, START_S, read_csv, readings, write_csv
from tools.harness.processes import RULEWATCH, eventually

PUMP = {"pump": {"topics": ["plant/pump"], "warmup": 800}}
PHASES = [b"off", b"off", b"retard", b"prove", b"off"]


@pytest.fixture
def replay(tmp_path, capsys, monkeypatch):
    """Runs the command in `tmp_path`, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def replay(*args, code=0):
        status = main(["replay", *map(str, args)])
        printed = capsys.readouterr()
        assert status == code, printed.err
        return printed

    return replay


def write_config(folder, streams):
    (folder / "config.yaml").write_text(yaml.safe_dump({"id": "pi1", "state_dir": "state", "streams": streams}))
    return folder / "config.yaml"


def pump_messages(rows, step_s=10, topic="plant/pump"):
    times = (START_S + step_s * index for index in range(10**9))
    return [Message(topic, json.dumps(row).encode(), False, Now(t, t)) for row, t in zip(rows, times, strict=False)]


def write_capture(path, messages):
    path.write_text("".join(f"{capture_line(message)}\n" for message in messages))
    return path


def test_a_fault_in_a_csv_is_found_explained_and_written_out(replay, tmp_path):
    source = write_csv(tmp_path / "pump.csv", readings())
    printed = replay(source, "--warmup", 800, "--rows", "rows.csv", "--snapshot", "rules.json")
    rows = read_csv(tmp_path / "rows.csv")
    assert [row["time"] for row in rows] == [iso(START_S + 10 * index) for index in range(1800)]
    alarmed = [index for index, row in enumerate(rows) if row["alarm"] == "1"]
    assert FAULT.start <= alarmed[0] < FAULT.start + 30 and alarmed[-1] < 1750
    assert rows[alarmed[0]]["suspect"] == "pressure"
    assert float(rows[1400]["expected_flow"]) == pytest.approx(list(readings())[1400]["flow"], rel=0.1)
    assert "pump/deviation" in printed.out and "1 alarm from" in printed.out
    stream = json.loads((tmp_path / "rules.json").read_text())["streams"]["pump"]
    assert stream["rows"] == 1800 and stream["descriptive"] and stream["predictive"]["pressure"]


def test_the_alarm_records_are_those_that_subscribers_get(replay, tmp_path):
    messages, rig = pump_messages(readings()), Rig(PUMP)
    replay(write_capture(tmp_path / "pump.jsonl", messages), "-c", write_config(tmp_path, PUMP), "--alarms", "a.jsonl")
    rig.engine.receive(messages)
    rig.drain()
    written = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert written == rig.seen("rulewatch/pi1/alarms/#", ongoing=True)
    assert (written[0]["state"], written[-1]["state"]) == ("raised", "cleared")


def test_the_alarm_records_include_those_that_the_flood_limit_holds_back(replay, tmp_path):
    rooms = {"room": {"topics": ["rooms/+"], "fleet": {"segment": 2}}}
    rows = [{"a": 1, "b": 1 if second < 30 else None} for second in range(100)]
    messages = [message for room in range(14) for message in pump_messages(rows, 1, f"rooms/{room}")]
    source = write_capture(tmp_path / "rooms.jsonl", sorted(messages, key=lambda message: message.at))
    replay(source, "-c", write_config(tmp_path, rooms), "--alarms", "a.jsonl")
    records = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert [record["kind"] for record in records if record["event"] == "raised"].count("silent") == 14


def test_a_capture_and_a_csv_of_the_same_readings_get_the_same_verdicts(replay, tmp_path):
    config = write_config(tmp_path, PUMP)
    replay(write_csv(tmp_path / "pump.csv", readings(), step_s=0.25), "-c", config, "--rows", "a.csv")
    replay(write_capture(tmp_path / "pump.jsonl", pump_messages(readings(), 0.25)), "-c", config, "--rows", "b.csv")
    first, second = (
        [(r["time"], r["alarm"], r["suspect"]) for r in read_csv(tmp_path / n)] for n in ("a.csv", "b.csv")
    )
    assert first == second and any(alarm == "1" for _, alarm, _ in first)


def test_a_capture_gets_the_alarms_of_an_engine_that_is_driven_as_live():
    messages = pump_messages(readings(), step_s=0.5)
    del messages[1650:1750]  # long enough to be a silence
    signals = {name: Signal(topic="plant/pump", field=name) for name in next(readings())}
    config = Config(id="pi", streams={"pump": Stream(signals=signals, period=Seconds(0.5), warmup=800)})
    live, now = Engine(config, messages[0].at), messages[0].at
    replay = Replay(config, now)
    for message in messages:
        while (due_s := now.mono + live.next_tick_s(now)) < message.at.mono:
            live.tick(now := Now(due_s, due_s))
            live.drain()
        live.receive([message])
        now = message.at
        replay.receive(message)
    replay.finish()
    live.finish(now)
    assert replay.engine.history() == live.history()
    assert {"deviation", "silent"} <= {record["kind"] for record in live.history()}


def test_a_capture_needs_no_config_and_may_span_a_clock_that_was_set(replay, tmp_path):
    messages = pump_messages(readings(100))
    unset = Message("plant/pump", messages[0].payload, False, Now(5, 5))
    replay(write_capture(tmp_path / "pump.jsonl", [unset, *messages]), "--snapshot", "rules.json")
    (stream,) = json.loads((tmp_path / "rules.json").read_text())["streams"].values()
    assert stream["rows"] >= 100 and "pressure" in [signal["name"] for signal in stream["signals"]]


def test_a_fleets_capture_has_a_stream_a_device_and_its_outage_is_in_the_report(replay, tmp_path):
    config = write_config(tmp_path, {"pump": {"topics": ["plant/+"], "fleet": {"segment": 2}}})
    messages = [m for device in range(8) for m in pump_messages(readings(80), 1, f"plant/d{device}")]
    messages.sort(key=lambda message: message.at)
    messages.append(messages[0]._replace(at=Now(START_S + 600, START_S + 600)))
    printed = replay(write_capture(tmp_path / "a", messages), "-c", config, "--rows", "rows.csv", "--report", "a.html")
    assert {row["stream"] for row in read_csv(tmp_path / "rows.csv")} == {f"pump:d{device}" for device in range(8)}
    assert "_agent/outage" in printed.out and ">outage<" in (tmp_path / "a.html").read_text()


def test_a_captures_timezone_must_be_one_and_may_not_mislead_the_daemon(replay, tmp_path):
    source = write_capture(tmp_path / "pump.jsonl", pump_messages(readings(30)))
    assert "not a time zone" in replay(source, "--timezone", "Mars/Olympus", code=2).err
    saving = "-c", write_config(tmp_path, PUMP), "--save-state"
    assert "config's timezone" in replay(source, *saving, "--timezone", "Asia/Tokyo", code=2).err


@pytest.mark.parametrize("option", ["--missing=-200", "--period=5m", "--encoding=cp1252", "--date-order=dmy", "--wide"])
def test_an_option_for_tables_is_refused_for_a_capture(replay, tmp_path, option):
    source = write_capture(tmp_path / "pump.jsonl", pump_messages(readings(30)))
    assert f"{option.partition('=')[0]} is for tables" in replay(source, option, code=2).err


def test_a_drafted_daily_counter_keeps_its_rate_across_midnight(replay, tmp_path):
    rows = ({"today_litres": 10 * (n % 144)} for n in range(400))
    replay(write_capture(tmp_path / "pump.jsonl", pump_messages(rows, step_s=600)), "--rows", "rows.csv")
    rates = [row["observed_today_litres"] for row in read_csv(tmp_path / "rows.csv")]
    assert rates.count("60") > 390 and set(rates) <= {"60", ""}


def test_a_drafted_state_that_was_heard_only_as_off_takes_its_other_words_later(replay, tmp_path):
    messages = [Message("prover/phase", word, False, Now(START_S + n, START_S + n)) for n, word in enumerate(PHASES)]
    assert main(["scan", "--from", str(write_capture(tmp_path / "a.jsonl", messages[:2])), "-o", "draft.yaml"]) == 0
    assert "# off; every" in (tmp_path / "draft.yaml").read_text()
    replay(write_capture(tmp_path / "b.jsonl", messages), "-c", "draft.yaml", "--rows", "rows.csv")
    assert [row["observed_phase"].encode() for row in read_csv(tmp_path / "rows.csv")] == PHASES


@pytest.mark.parametrize("has_config", [False, True])
def test_the_decimal_mark_applies_to_a_capture(replay, tmp_path, has_config):
    source = write_capture(tmp_path / "pump.jsonl", pump_messages({"flow": f"1,{250 + n}"} for n in range(30)))
    config = ["-c", write_config(tmp_path, PUMP)] if has_config else []
    replay(source, *config, "--decimal-mark", ",", "--rows", "rows.csv")
    assert read_csv(tmp_path / "rows.csv")[-1]["observed_flow"] == "1.279"


def test_an_alarm_is_printed_once_with_its_rule_however_often_it_is_renewed(replay, tmp_path):
    printed = replay(write_csv(tmp_path / "pump.csv", readings()), "--warmup", 800, "--alarms", "a.jsonl")
    events = [json.loads(line)["event"] for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert "ongoing" in events and printed.out.count("pump/deviation") == printed.out.count("Rule: IF") == 1


def test_a_tables_ids_and_codes_stay_text_as_they_do_in_the_daemon(replay, tmp_path):
    ids = ["007", "7", "1.10", "8944500102198304820", "8944500102198304821"]
    signals = {"code": {"topic": "t", "field": "code", "type": "categorical", "alarm_if": [{"is": ids[-1]}]}}
    config = write_config(tmp_path, {"s": {"signals": signals, "fleet": {"fields": ["card"]}}})
    lines = [f"{iso(START_S + second)},{card},{card}" for second, card in enumerate(ids)]
    (tmp_path / "a.csv").write_text("\n".join(["time,card,code", *lines]))
    replay("a.csv", "-c", config, "--rows", "rows.csv", "--alarms", "a.jsonl")
    assert {row["stream"] for row in read_csv(tmp_path / "rows.csv")} == {f"s:{card}" for card in ids}
    records = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert [(record["stream"], record["observed"]) for record in records] == [(f"s:{ids[-1]}", ids[-1])]


def test_every_row_gets_a_line_whatever_its_time_and_gaps_raise_no_alarm(replay, tmp_path):
    times = [*range(300), 299, 299, 100, *range(90_000, 90_300)]
    lines = [f"{iso(START_S + t)},{row['speed']},{row['flow']}" for t, row in zip(times, readings(), strict=False)]
    lines[200] = f"{iso(START_S + 200)},NA,"
    (tmp_path / "a.csv").write_text("\n".join(["time,speed,flow", *lines]))
    printed = replay("a.csv", "--rows", "rows.csv")
    rows = read_csv(tmp_path / "rows.csv")
    assert [(row["time"], row["alarm"]) for row in rows] == [(iso(START_S + t), "0") for t in times]
    assert "steps back at 1 " in printed.err


def test_one_column_that_goes_empty_is_a_silent_sensor(replay, tmp_path):
    rows = [row | {"flow": "" if index >= 300 else row["flow"]} for index, row in enumerate(readings(400))]
    replay(write_csv(tmp_path / "pump.csv", rows), "--rows", "rows.csv")
    assert read_csv(tmp_path / "rows.csv")[-1]["suspect"] == "flow"


def test_no_column_is_dropped_as_bookkeeping_and_a_late_one_gets_its_place(replay, tmp_path):
    rows = [{"uptime": i, "rssi": -i, "id": 7, "late": i if i > 2500 else ""} for i in range(2600)]
    replay(write_csv(tmp_path / "a.csv", rows), "--rows", "rows.csv")
    lines = (tmp_path / "rows.csv").read_text().splitlines()
    signals = [f"expected_{name},observed_{name}" for name in rows[0]]
    assert lines[0] == ",".join(["time,alarm,score,suspect,stream", *signals])
    assert {line.count(",") for line in lines} == {12}


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(replay, tmp_path):
    name = '=cmd|"/c calc",\x1b[2J'
    printed = replay(
        write_csv(tmp_path / "a.csv", readings(), names={"pressure": name}), "--warmup", 800, "--rows", "r"
    )
    rows = read_csv(tmp_path / "r")
    assert {row["suspect"] for row in rows} == {"", '\'=cmd|"/c calc",\\x1b[2J'}
    assert not any(cell.startswith("=") for cell in rows[0]) and "\x1b" not in printed.out


def test_sensitivity_reaches_the_detector(replay, tmp_path):
    source, peaks = write_csv(tmp_path / "pump.csv", readings(1000)), []
    for sensitivity in 0.5, 1:
        replay(source, "--warmup", 800, "--sensitivity", sensitivity, "--rows", "rows.csv")
        peaks.append(max(float(row["score"] or 0) for row in read_csv(tmp_path / "rows.csv")))
    assert peaks[0] < peaks[1]


@pytest.mark.parametrize("output", ["pump.csv", "link.csv", "./config.yaml", "nowhere/rows.csv", ".", "rules.json"])
def test_an_output_that_would_destroy_a_file_or_cannot_be_written_is_refused(replay, tmp_path, output):
    source, config = write_csv(tmp_path / "pump.csv", readings(20)), write_config(tmp_path, PUMP)
    (tmp_path / "link.csv").symlink_to(source)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "--" in replay(source, "-c", config, "--rows", output, "--snapshot", "rules.json", code=2).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_run_that_fails_late_leaves_earlier_results_as_they_were(replay, tmp_path):
    (tmp_path / "a.csv").write_bytes(b"x\n" + b"1\n" * 20_000 + b"\xff\n")
    (tmp_path / "rows.csv").write_text("earlier")
    replay("a.csv", "--rows", "rows.csv", "--report", "report.html", code=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "rows.csv"]
    assert (tmp_path / "rows.csv").read_text() == "earlier"


def test_a_full_disk_is_a_plain_error_and_leaves_no_other_result(replay, tmp_path):
    source = write_csv(tmp_path / "pump.csv", readings(20))
    assert "No space" in replay(source, "--rows", "/dev/full", "--snapshot", "rules.json", code=1).err
    assert list(tmp_path.iterdir()) == [source]


def test_a_terminal_gets_a_progress_bar(tmp_path):
    master, terminal = pty.openpty()
    command = [*RULEWATCH, "replay", write_csv(tmp_path / "pump.csv", readings(50))]
    done = subprocess.run(command, stderr=terminal, stdout=subprocess.PIPE, env=os.environ | {"TERM": "xterm"})
    assert b"100%" in os.read(master, 65536) and b"\x1b" not in done.stdout
    os.close(master), os.close(terminal)


def test_saved_state_lets_the_daemon_catch_a_fault_at_once(replay, tmp_path, start_agent, watcher):
    rows = [row | {"valve": "ON" if row["valve"] == "open" else "OFF"} for row in readings()]
    (tmp_path / "agent").mkdir()
    config, source = write_config(tmp_path / "agent", PUMP), write_csv(tmp_path / "history.csv", rows[:1450])
    replay(source, "-c", config, "--save-state")
    saved = {path: path.read_bytes() for path in (tmp_path / "agent/state").iterdir()}
    assert "--force" in replay(source, "-c", config, "--save-state", code=2).err
    assert {path: path.read_bytes() for path in (tmp_path / "agent/state").iterdir()} == saved
    replay(source, "-c", config, "--save-state", "--force")

    start_agent(PUMP)
    pump = watcher.wait("rulewatch/pi1/status", state="online")["streams"]["pump"]
    assert (pump["rows"], pump["phase"], pump["signals"]) == (1450, "watching", list(rows[0]))
    assert "another rulewatch" in replay(source, "-c", config, "--save-state", "--force", code=1).err
    eventually(lambda: watcher.ask("pi1", "status")["ok"])
    for row in rows[1450 : FAULT.stop]:
        watcher.publish("plant/pump", row)
    alarm = watcher.wait("rulewatch/pi1/alarms/pump/deviation", state="raised")
    assert alarm["signal"] == "pressure"


def test_home_assistant_history_feeds_a_configs_signals(replay, tmp_path):
    lines = [
        f"sensor.pump_{name},{row[name]},{iso(START_S + 60 * index + 1)}"
        for name in next(readings())
        for index, row in enumerate(readings())
    ]
    (tmp_path / "history.csv").write_text("\n".join(["entity_id,state,last_changed", *lines]))
    signals = {f"pump_{name}": {"topic": f"pump/{name}"} for name in list(next(readings()))[:-1]}
    config = write_config(tmp_path, {"pump": {"signals": signals, "period": "1m", "warmup": 800}})
    printed = replay("history.csv", "-c", config, "--rows", "rows.csv")
    rows = read_csv(tmp_path / "rows.csv")
    assert len(rows) == 1800 and {row["suspect"] for row in rows} == {"", "pump_pressure"}
    assert "no signal in the config for 'sensor.pump_motor_temp'" in printed.err


def test_a_warm_start_takes_neither_the_tables_pace_nor_its_last_values_for_the_sensors(replay, tmp_path):
    streams = {"room": {"signals": {"heat": {"topic": "heat"}, "door": {"topic": "door"}}}}
    lines = ["entity_id,state,last_changed", f"binary_sensor.door,off,{iso(START_S)}"]
    lines += [f"sensor.heat,{20 + minute % 7},{iso(START_S + 60 * minute)}" for minute in range(100)]
    (tmp_path / "history.csv").write_text("\n".join(lines))
    replay("history.csv", "-c", write_config(tmp_path, streams), "--save-state")
    rig = Rig(streams)
    store.load(tmp_path / "state", rig.engine, rig.now)
    for minute in range(30):
        rig.send("heat", 20 + minute % 7)
        rig.wait(60)
    assert rig.status("room")["signals"] == ["heat", "door"]
    assert rig.table()[0] == {"heat": 20}
    assert rig.alarms() == []


def test_what_was_read_comes_first_and_every_reading_is_in_the_rows(replay, tmp_path):
    lines = ["2025-03-14 06:00,900 W,banana", "2025-03-14 06:10,1.59 kW,=1%s", "2025-03-14 06:20,--,banana"]
    (tmp_path / "a.csv").write_text("\n".join(["Time (UTC-05:00),power,mode", *lines]))
    shown = [line.split() for line in replay("a.csv", "--rows", "rows.csv").out.splitlines()]
    assert " ".join(shown[0]) == "Read 3 rows from 2025-03-14 06:00:00 to 2025-03-14 06:20:00, UTC-05:00."
    assert shown[3:5] == [
        ["power", "numeric", "W", "900", "to", "1590", "33.3%"],
        ["mode", "categorical", "banana,", "=1%s", "0.0%"],
    ]
    rows = [(row["time"], row["observed_power"], row["observed_mode"]) for row in read_csv(tmp_path / "rows.csv")]
    assert rows[1:] == [("2025-03-14T11:10:00Z", "1590", "'=1%s"), ("2025-03-14T11:20:00Z", "", "banana")]


def test_stamped_lines_of_topic_and_payload_are_a_capture(replay, tmp_path):
    payloads = enumerate(["900 W", "1.59 kW", "654 W"])
    lines = [f'2025-03-14T07:0{minute}:00+0100 home/big meter {{"power": "{text}"}}\n' for minute, text in payloads]
    (tmp_path / "a.txt").write_text("".join(lines))
    replay("a.txt", "--rows", "rows.csv")
    rows = read_csv(tmp_path / "rows.csv")
    assert (rows[0]["time"], [row["observed_power"] for row in rows]) == (
        "2025-03-14T06:00:00Z",
        ["900", "1590", "654"],
    )


@pytest.mark.parametrize(("settings", "values"), [({}, [1.5, 0.9, 0.8]), ({"unit": "W"}, [1500, 900, 800])])
def test_a_warm_start_keeps_the_unit_that_the_models_were_learned_in(replay, tmp_path, settings, values):
    streams = {"meter": {"signals": {"power": {"topic": "meter"} | settings}}}
    write_csv(tmp_path / "a.csv", [{"power": "1.5 kW"}, {"power": "900 W"}])
    replay("a.csv", "-c", write_config(tmp_path, streams), "--save-state", "--rows", "rows.csv")
    rig = Rig(streams)
    store.load(tmp_path / "state", rig.engine, rig.now)
    rig.send("meter", b"800 W")
    assert [
        *(float(row["observed_power"]) for row in read_csv(tmp_path / "rows.csv")),
        rig.table()[0]["power"],
    ] == values


def test_the_overview_lists_no_signal_that_was_renamed(replay, tmp_path):
    rows = [{"tag": tag, "value": n} for n, tag in enumerate(["FT101"] * 600 + ["FT101", "LT102"] * 20)]
    printed = replay(write_capture(tmp_path / "pump.jsonl", pump_messages(rows)), "-c", write_config(tmp_path, PUMP))
    assert [line.split()[0] for line in printed.out.splitlines() if "numeric" in line] == ["FT101/value", "LT102/value"]
