"""What a service can do on this machine, found out by a trial unit with the same user, sandbox and drop-ins."""

import grp
import json
import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

from agent.errors import UsageError
from tools.installer import CONFIG, units

RUNTIME_UNITS = Path("/run/systemd/system")
# What the service runs and how it is kept running. A RuntimeDirectory would be deleted when the trial ends.
LEFT_OUT = "Exec", "Type", "Restart", "Watchdog", "RemainAfterExit", "RuntimeDirectory", "PIDFile", "Standard"


def systemd_is_running() -> bool:
    # A chroot may have the host's /run, but systemctl does nothing there, and says that all went well.
    return RUNTIME_UNITS.is_dir() and subprocess.run(["systemd-detect-virt", "--quiet", "--chroot"]).returncode != 0


class Live:
    root = Path("/")

    def __init__(self) -> None:
        self.gid = grp.getgrnam("rulewatch").gr_gid

    def readable(self, unit: str, paths: list[Path]) -> set[Path]:
        script = 'for file; do if [ -r "$file" ]; then echo "$file"; fi; done'
        return set(map(Path, self._run(unit, "/bin/sh", "-c", script, "sh", *map(str, paths)).splitlines()))

    def check(self, unit: str) -> str:
        service = "notifier" if unit == units.NOTIFIER else "agent"
        return self._run(unit, sys.executable, "-m", "agent", "check", "-c", str(CONFIG), "--service", service)

    def _run(self, unit: str, *command: str) -> str:
        trial = RUNTIME_UNITS / unit.replace("rulewatch", "rulewatch-trial")
        kept = [f"{key}={value}" for key, value in units.settings(self.root, unit) if not key.startswith(LEFT_OUT)]
        with NamedTemporaryFile("r", dir=RUNTIME_UNITS.parent, encoding="utf-8") as output:
            own = "Type=oneshot", f"ExecStart={' '.join(map(_quoted, command))}", f"StandardOutput=append:{output.name}"
            try:
                trial.write_text("\n".join(["[Service]", *kept, *own, ""]), "utf-8")
                _systemctl("daemon-reload")
                passed = _systemctl("start", trial.name)
            finally:
                _systemctl("reset-failed", trial.name)
                trial.unlink(missing_ok=True)
                _systemctl("daemon-reload")
            said = output.read().strip()
        if not passed:
            raise UsageError(f"{unit} would not start:\n{said or f'see why with: journalctl -u {trial.name}'}")
        return said


def _systemctl(*args: str) -> bool:
    return subprocess.run(["systemctl", *args], capture_output=True).returncode == 0


def _quoted(word: str) -> str:
    """One word of an ExecStart line, in which systemd expands nothing (systemd.service(5))."""
    return json.dumps(word, ensure_ascii=False).replace("%", "%%").replace("$", "$$")
