"""What a real daemon holds while all its models are replaced, against what `check` promises."""

import random
import re
import resource
import signal
from pathlib import Path

from tools.harness.processes import rulewatch
from tools.harness.pump import logged, rows, wait_for_count


def megabytes(agent, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{agent.process.pid}/status").read_text())[1]) * 1024 / 1e6


def promised_mb(agent):
    return int(re.search(r"at most (\d+) MB", rulewatch("check", "-c", agent.config).stdout)[1])


def full_fleet(online, watcher, devices, signals, rows_each=20, level=0):
    fleet = {"topics": ["plant/+"], "max_signals": signals, "fleet": {"segment": 2, "max_devices": devices}}
    agent, rng = online({"f": fleet}, allow_commands=True), random.Random(0)
    for device in [*range(devices)] * rows_each:
        watcher.publish(f"plant/{device}", {f"s{number}": level + rng.random() for number in range(signals)})
    wait_for_count(watcher, "messages", devices * rows_each)
    return agent


def replace_all_models(agent, watcher):
    for verb in "reset", "undo":
        assert watcher.ask("pi1", verb, stream="f")["ok"]
    for reloads, ignored in enumerate((["s1"], []), 1):
        agent.configure(streams={"f": agent.settings["streams"]["f"] | {"ignore": ignored}})
        agent.process.send_signal(signal.SIGHUP)
        logged(agent, "reloaded", reloads)
    logged(agent, "are back")


def test_replacing_a_whole_fleets_models_takes_little_more_memory(online, watcher):
    agent = full_fleet(online, watcher, devices=64, signals=4)
    before = megabytes(agent, "VmHWM")
    replace_all_models(agent, watcher)
    assert megabytes(agent, "VmHWM") <= min(promised_mb(agent), before + 12)  # the models alone are 25 MB


def test_the_promise_is_true_and_tight_for_wide_streams_and_a_reset_gives_memory_back(online, watcher):
    """Readings as large as a meter's need double precision, which is the worst case."""
    agent = full_fleet(online, watcher, devices=8, signals=64, rows_each=40, level=1e9)
    replace_all_models(agent, watcher)
    assert 0.8 < megabytes(agent, "VmHWM") / promised_mb(agent) <= 1
    before = megabytes(agent, "VmRSS")
    assert watcher.ask("pi1", "reset", stream="f")["ok"]
    assert megabytes(agent, "VmRSS") < before - 20  # of 60 MB of models


def test_a_fleet_with_more_devices_than_the_process_may_open_files_is_reset_and_saved(online, watcher):
    agent = full_fleet(online, watcher, devices=40, signals=1, rows_each=2)
    resource.prlimit(agent.process.pid, resource.RLIMIT_NOFILE, (32, 32))
    for verb, expected in ("reset", 0), ("undo", 2):
        assert watcher.ask("pi1", verb, stream="f")["ok"]
        assert rows(watcher, "f:39") == expected
    assert agent.stop() == 0
    assert len(list(agent.state.glob("*.discarded-2"))) == 40
