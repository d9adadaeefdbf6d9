"""systemd: readiness, reloads and signs of life (sd_notify(3)), log levels (sd-daemon(3)), and the clock."""

import logging
import math
import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

from agent.text import iso, printable

SYSLOG_LEVELS = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3, logging.CRITICAL: 2}
TIMESYNC = Path("/run/systemd/timesync")  # see systemd-timesyncd.service(8)
LONGEST_UNSET_S = 2 * 86400


class ServiceManager:
    """Does nothing outside a `Type=notify` unit."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        watched = "WATCHDOG_USEC" in os.environ and os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
        self.watchdog_period_s = int(os.environ["WATCHDOG_USEC"]) / 1e6 / 4 if watched else math.inf
        self._fed_s = time.monotonic()

    def ready(self, status: str) -> None:
        self._send(f"READY=1\nSTATUS={printable(status)}")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def progress(self, mono_s: float) -> None:
        if mono_s - self._fed_s >= self.watchdog_period_s:
            self._fed_s = mono_s
            self._send("WATCHDOG=1")

    def _send(self, text: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(1)
                channel.sendto(text.encode(), self._address)


class _Line(logging.Formatter):
    """One line for each event. The journal stamps lines itself, and reads their level from a prefix."""

    def __init__(self, journal: bool) -> None:
        super().__init__()
        self._journal = journal

    def format(self, record: logging.LogRecord) -> str:
        text = printable(record.getMessage())
        if self._journal:
            return f"<{SYSLOG_LEVELS[record.levelno]}>{text}"
        return f"{iso(int(record.created))} {record.levelname.lower():7} {text}"


def log_to_stderr() -> None:
    stream = os.fstat(sys.stderr.fileno())
    handler = logging.StreamHandler()
    handler.setFormatter(_Line(journal=os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"))
    handler.addFilter(logging.Filter("agent"))  # libraries log URLs, which may be secrets
    logging.basicConfig(level=logging.INFO, handlers=[handler])


def clock_is_set(uptime_s: float) -> bool | None:
    """What systemd-timesyncd says. None without it, or if the machine has long run without a time server."""
    if (TIMESYNC / "synchronized").exists():
        return True
    return False if TIMESYNC.exists() and uptime_s < LONGEST_UNSET_S else None
