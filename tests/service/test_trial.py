"""The trial unit, with a stand-in for systemctl that keeps the unit which it is asked to start."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from agent.errors import UsageError
from tools.installer import live, units

SYSTEMCTL = """#!/bin/sh
[ "$1" = start ] || exit 0
cp "{run}/$2" "{kept}"
echo "what it said" >>"$(sed -n 's/^StandardOutput=append://p' "{run}/$2")"
exit "$CODE"
"""
DROP_IN = """[Unit]
OnFailure=page-me.service
[Service]
# ProtectHome=no
SupplementaryGroups=ssl-cert
ExecStartPost=/bin/touch /run/started
RuntimeDirectory=mine
"""


@pytest.fixture
def service(tmp_path, monkeypatch):
    (run := tmp_path / "run").mkdir()
    (tmp_path / "systemctl").write_text(SYSTEMCTL.format(run=run, kept=tmp_path))
    (tmp_path / "systemctl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("CODE", "0")
    monkeypatch.setattr(live, "RUNTIME_UNITS", run)
    monkeypatch.setattr(live.Live, "root", tmp_path)
    monkeypatch.setattr(live.grp, "getgrnam", lambda _: SimpleNamespace(gr_gid=990))
    return live.Live()


@pytest.mark.parametrize(
    ("unit", "edited", "role"),
    [
        (units.AGENT, units.AGENT, "agent"),
        (units.NOTIFIER, units.NOTIFIER, "notifier"),
        ("rulewatch@2.service", "rulewatch@.service", "agent"),
    ],
)
def test_it_has_the_sandbox_and_the_users_settings_but_runs_only_the_check(service, tmp_path, unit, edited, role):
    (folder := tmp_path / units.UNITS / f"{edited}.d").mkdir(parents=True)
    (folder / "override.conf").write_text(DROP_IN)
    assert service.check(unit) == "what it said"
    (trial,) = tmp_path.glob("*.service")
    lines = trial.read_text().splitlines()
    assert {"User=rulewatch", "ProtectHome=yes", "SupplementaryGroups=ssl-cert"} <= set(lines)
    (command,) = (line for line in lines if line.startswith(("Exec", "OnFailure", "RuntimeDirectory", "Restart")))
    assert command.endswith(f'"--service" "{role}"')
    result = subprocess.run(["systemd-analyze", "verify", "--recursive-errors=no", trial], capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_failed_trial_says_why_and_leaves_no_unit(service, tmp_path, monkeypatch):
    monkeypatch.setenv("CODE", "1")
    with pytest.raises(UsageError, match="would not start:\nwhat it said"):
        service.readable(units.AGENT, [Path("/srv/100% $afe")])
    assert '"/srv/100%% $$afe"' in (tmp_path / "rulewatch-trial.service").read_text()
    assert not list((tmp_path / "run").iterdir())
