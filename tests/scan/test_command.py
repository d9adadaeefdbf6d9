"""`rulewatch scan` as a process."""

import itertools
import json
import os
import signal
import subprocess
import time

import pytest

from agent.loader import load
from agent.replay.capture import capture_line, read_capture
from tests.scan import site
from tools.harness.processes import RULEWATCH, Agent, Watcher, eventually, free_port, rulewatch


def write_capture(folder, messages):
    (folder / "in.jsonl").write_text("".join(f"{capture_line(message)}\n" for message in messages))


def scan(folder, *args):
    return rulewatch("scan", "--from", "in.jsonl", *args, cwd=folder)


def test_json_lists_every_reading_with_its_latest_value(tmp_path):
    heard = [
        ("a", {"t": 1, "linkquality": 9, "gone": None}),
        ("a", {"t": 3}),
        ("b", "ON"),
        ("b/set", "OFF"),
        ("c", "{"),
    ]
    write_capture(tmp_path, [site.message(*each, at_s=5 * n) for n, each in enumerate(heard)])
    result = json.loads(scan(tmp_path, "--json").stdout)
    signals = result["signals"]
    assert [(s["topic"], s["field"], s["value"]) for s in signals] == [
        ("a", "t", 3),
        ("a", "linkquality", 9),
        ("b", "", True),
    ]
    assert signals[0].items() >= {"type": "numeric", "interval_s": 5, "min": 1, "max": 3, "stream": "a"}.items()
    assert [problem["topic"] for problem in result["problems"]] == ["c"]
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


def test_hearing_nothing_is_no_error_and_writes_no_config(tmp_path):
    write_capture(tmp_path, [site.message("a", "1")])
    as_json, as_table = scan(tmp_path, "--topic", "b/#", "--json"), scan(tmp_path, "--topic", "b/#")
    assert (as_json.returncode, json.loads(as_json.stdout)["signals"]) == (0, [])
    assert as_table.returncode == 0 and "no config was written" in as_table.stderr
    assert not (tmp_path / "config.yaml").exists()


def test_the_table_shows_type_rate_range_and_last_value_as_plain_text(tmp_path):
    write_capture(tmp_path, [site.message("a", {"[red]\x1b[2J": value}, 30 * n) for n, value in enumerate([4, 9, 5])])
    assert " ".join(scan(tmp_path).stdout.splitlines()[-1].split()) == r"a [red]\x1b[2J numeric every 30 s 4 to 9 5"


def test_no_file_is_overwritten_unasked(tmp_path):
    write_capture(tmp_path, [site.message("a", "1")])
    mine = tmp_path / "config.yaml"
    mine.write_text("mine")
    assert scan(tmp_path, "--force").returncode == 0
    for options in ["-o", mine], ["--record", mine], ["--record", "in.jsonl", "--force"]:
        assert scan(tmp_path, *options).returncode == 2
    assert mine.read_text() == "mine"
    assert scan(tmp_path, "-o", mine, "--force").returncode == 0
    assert mine.read_text() == (tmp_path / "config-2.yaml").read_text() == scan(tmp_path, "-o", "-").stdout


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (["--topic", "a/#/b"], 2, "must come last"),
        (["--from", "absent.jsonl"], 2, "absent.jsonl"),
        (["-o", "absent/c.yaml"], 2, "cannot write"),
        (["--record", "out.jsonl"], 1, "127.0.0.1"),
    ],
)
def test_a_failure_is_explained_and_leaves_no_file(tmp_path, options, code, words):
    result = rulewatch("scan", "--host", "127.0.0.1", "--port", free_port(), *options, cwd=tmp_path)
    assert result.returncode == code and words in result.stderr and "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())


class DraftedAgent(Agent):
    def __init__(self, folder):
        self.config, self.log, self.args = folder / "config.yaml", folder / "agent.log", ()
        self.env = os.environ | {"STATE_DIRECTORY": str(folder / "state")}
        self.start()


def test_a_live_scan_publishes_nothing_and_its_draft_gives_rows_in_every_stream(tmp_path, mosquitto, started):
    devices = started(Watcher(mosquitto.port, "#"))
    sent = [devices.publish(topic, payload, retain=True) for topic, payload in site.retained().items()]
    sent[-1].wait_for_publish()
    options = ["--host", "127.0.0.1", "--port", str(mosquitto.port), "--seconds", "600", "--record", "out.jsonl"]
    # A shell makes its background jobs ignore Ctrl-C, and the scan would inherit that.
    command = ["env", "--default-signal=INT", *RULEWATCH, "scan", *options]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as scanner:
        try:
            assert b"Listening" in scanner.stderr.readline()
            for each in [*site.births().items(), *(each for n in range(6) for each in site.step(n))]:
                sent.append(devices.publish(*each))
            record = tmp_path / "out.jsonl"
            eventually(lambda: record.exists() and record.read_text().count("\n") == len(sent))
        finally:
            scanner.send_signal(signal.SIGINT)
            scanner.communicate(timeout=60)
    assert scanner.returncode == 0
    eventually(lambda: len(devices.messages) >= len(sent))
    assert [m.topic for m in devices.messages] == [m.topic for m in read_capture(record)]
    assert rulewatch("check", "-c", tmp_path / "config.yaml").returncode == 0

    config = load(tmp_path / "config.yaml")
    started(DraftedAgent(tmp_path))
    asker = started(Watcher(mosquitto.port))
    asker.wait(f"rulewatch/{config.id}/status", state="online")
    rounds = itertools.count(6)

    def every_stream_has_rows():
        for each in [*site.births().items(), *site.step(next(rounds))]:
            devices.publish(*each)
        time.sleep(0.25)
        status = asker.ask(config.id, "status")["data"]["streams"]
        return {name.partition(":")[0] for name, stream in status.items() if stream["rows"]} == set(config.streams)

    eventually(every_stream_has_rows)


def test_the_draft_has_the_machines_time_zone_and_the_user_hears_what_is_missing(tmp_path):
    write_capture(tmp_path, [site.message("tele/kettle/LWT", "Online", retain=True)])
    result = rulewatch("scan", "--from", "in.jsonl", cwd=tmp_path, env=os.environ | {"TZ": "Asia/Kolkata"})
    assert "not yet heard: kettle" in result.stderr and "--seconds 600" in result.stderr
    assert load(tmp_path / "config.yaml").timezone == "Asia/Kolkata"
