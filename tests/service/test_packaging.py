"""The built package, installed with no extras and run far from the checkout."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agent.demo.plant import UNITS, Plant

PROJECT = Path(__file__).parents[2]


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, PROJECT)
    (built,) = folder.glob("rulewatch-*-py3-none-any.whl")
    return built


def git_url(folder):
    """A repository of the work tree as it is now, so that uncommitted changes are tested too."""
    shutil.copytree(PROJECT / "agent", folder / "agent")
    for name in "pyproject.toml", "README.md", ".gitignore":
        shutil.copy(PROJECT / name, folder)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    run("git", *identity, "commit", "-m", "Test", cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_run_and_replay_work_with_no_extras(tmp_path, mosquitto, watcher, source):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        venv / "bin/python",
        "install",
        "--no-compile",
        source(tmp_path / "src"),
    )
    program = venv / "bin/rulewatch"
    plant = Plant()
    rows = [plant.read() for _ in range(600)]

    with (tmp_path / "pump.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(UNITS))
        writer.writeheader()
        writer.writerows(rows)
    run(program, "replay", "pump.csv", "--snapshot", "rules.json", "--report", "report.html", cwd=tmp_path)
    (stream,) = json.loads((tmp_path / "rules.json").read_text())["streams"].values()
    assert stream["rows"] == len(rows)
    assert stream["predictive"]["flow"]
    assert "motor_temp" in (tmp_path / "report.html").read_text()

    broker = {"host": "127.0.0.1", "port": mosquitto.port}
    config = {"id": "pi1", "broker": broker, "state_dir": "state", "streams": {"pump": {"topics": ["plant/pump"]}}}
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    with subprocess.Popen([program, "run", "-c", "config.yaml"], cwd=tmp_path) as daemon:
        try:
            watcher.wait("rulewatch/pi1/status", state="online")
            for row in rows:
                watcher.publish("plant/pump", row)
            assert watcher.ask("pi1", "rules")["data"]["streams"]["pump"]["predictive"]["flow"]
        finally:
            daemon.terminate()
    assert daemon.returncode == 0

    demo = subprocess.run([program, "demo"], capture_output=True, text=True, cwd=tmp_path)
    assert demo.returncode == 2
    assert "pip install amqtt" in demo.stderr

    (tmp_path / "config.yaml").write_text(json.dumps(config | {"notify": {"urls_file": "notify-urls"}}))
    for command, code in ("notify", 2), ("check", 0):
        result = subprocess.run([program, command], capture_output=True, text=True, cwd=tmp_path)
        assert result.returncode == code
        assert "pip install '.[notify]'" in result.stderr
