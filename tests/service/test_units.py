import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agent.loader import URLS_CREDENTIAL

UNITS = Path(__file__).parents[2] / "systemd"
each_unit = pytest.mark.parametrize("unit", ["rulewatch.service", "rulewatch@.service", "rulewatch-notify.service"])


def analyze(*args):
    return subprocess.run(["systemd-analyze", *args], capture_output=True, text=True)


def verify(folder, unit, extra=""):
    # verify wants the program to exist.
    text = (UNITS / unit).read_text().replace("/opt/rulewatch/venv/bin/rulewatch", sys.executable)
    (folder / unit).write_text(text + extra)
    return analyze("verify", "--recursive-errors=no", folder / unit.replace("@", "@2"))


def settings(unit):
    return [line for line in (UNITS / unit).read_text().splitlines() if line and not line.startswith("#")]


@each_unit
def test_systemd_finds_nothing_wrong(tmp_path, unit):
    result = verify(tmp_path, unit)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_systemd_would_notice_a_misspelt_setting(tmp_path):
    assert verify(tmp_path, "rulewatch.service", "[Service]\nProtectSistem=strict\n").returncode != 0


@each_unit
def test_exposure_is_at_most_two(unit):
    result = analyze("security", "--offline=true", "--threshold=20", UNITS / unit)
    assert result.returncode == 0, result.stdout + result.stderr
    assert float(re.search(r"Overall exposure level .*: (\d+\.\d)", result.stdout)[1]) <= 2.0


@each_unit
def test_it_does_not_run_as_root(unit):
    findings = json.loads(analyze("security", "--offline=true", "--json=short", UNITS / unit).stdout)
    assert next(finding["set"] for finding in findings if finding["json_field"] == "UserOrDynamicUser")


def test_a_reload_checks_as_the_service_and_signals_with_no_kill_program():
    check, kill = (line.partition("=")[2] for line in settings("rulewatch.service") if line.startswith("ExecReload="))
    assert check.endswith("--service agent")
    assert shlex.split(kill)[0] == "/bin/sh"
    with subprocess.Popen(["sleep", "60"]) as main:
        subprocess.run(
            shlex.split(kill.replace("$$", "$")), env={"MAINPID": str(main.pid), "PATH": "/none"}, check=True
        )
    assert main.returncode == -signal.SIGHUP


def test_the_notifier_is_confined_as_the_agent_is():
    agent, notifier = settings("rulewatch.service"), settings("rulewatch-notify.service")
    first = "CapabilityBoundingSet="
    assert notifier[notifier.index(first) :] == agent[agent.index(first) :]
    assert f"LoadCredential={URLS_CREDENTIAL}:/etc/rulewatch/notify-urls" in notifier


def test_a_shard_differs_only_in_its_number():
    pairs = zip(settings("rulewatch.service"), settings("rulewatch@.service"), strict=True)
    differing = [shard for plain, shard in pairs if plain != shard]
    assert [line.split("=")[0] for line in differing] == [
        "Description",
        "ExecStart",
        "SyslogIdentifier",
    ]
    assert all("%i" in line for line in differing)
