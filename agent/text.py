"""Times, durations and untrusted text, as people read and write them."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo
from fnmatch import fnmatchcase
from zoneinfo import ZoneInfo

UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}


def iso(wall_s: float) -> str:
    moment = datetime.fromtimestamp(wall_s, UTC)
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds").replace("+00:00", "Z")


def epoch_s(iso_time: str) -> float:
    return datetime.fromisoformat(iso_time).timestamp()


def time_zone(name: str) -> tzinfo:
    """The default needs no database of zones, which a small system may lack."""
    return UTC if name == "UTC" else ZoneInfo(name)


def listing(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names) if len(names) <= most else f"{', '.join(names[:most])} and {len(names) - most} more"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def fits_any(name: str, patterns: Iterable[str]) -> bool:
    """Each is a shell pattern or the very name, which may hold brackets."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def printable(text: str) -> str:
    """`text` with its control characters spelled out, so that it cannot steer a terminal or forge a log line."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def duration(seconds: float) -> str:
    for unit, size in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"


def exact_duration(seconds: float) -> str:
    """For a time that the user has set, which must not be rounded."""
    unit, size = next((pair for pair in (("h", 3600), ("min", 60)) if seconds % pair[1] == 0), ("s", 1))
    return f"{seconds / size:g} {unit}"


def parse_duration(text: str) -> float:
    """Seconds, from text such as `30s`, `5m` or `1.5 h`."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([a-z]+)", text.strip())
    if not match or match[2] not in UNITS_S:
        raise ValueError(f"{text!r} is not a duration; write a number and a unit, such as 30s, 5m, 2h or 7d")
    return float(match[1]) * UNITS_S[match[2]]
