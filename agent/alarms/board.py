"""The present record of every alarm, and the history. A record is all that there is to an alarm's state."""

from collections import deque
from collections.abc import Sequence
from datetime import tzinfo
from math import inf
from typing import NamedTuple

from agent.alarms.lifecycle import FAULTY, RAISED, TRANSITIONS, Trigger
from agent.alarms.wording import cleared_text, raised_text, subject_of
from agent.config import SEVERITIES
from agent.detect import Finding
from agent.detect.episode import follow_s
from agent.events import AGENT, AGENT_KINDS, KINDS, Json, Now
from agent.text import epoch_s, iso

Key = tuple[str, str]

NEVER_RAISED: Json = {
    "stage": "normal",
    "state": "cleared",
    "acknowledged": False,
    "shelved_until": None,
    "signals": [],
    "text": "",
    **dict.fromkeys(("id", "severity", "since", "signal", "observed", "expected", "limit", "present", "worst", "rule")),
    **dict.fromkeys(("duration_s", "previous_severity")),
}


class Change(NamedTuple):
    record: Json
    is_public: bool  # subscribers should hear of it
    wall_s: float


def is_history(record: Json) -> bool:
    """Not a renewal, nor a shelf with no fault on it: shelving a fleet would push out all that had happened."""
    is_idle = record["event"] in ("shelved", "unshelved") and record["stage"] not in FAULTY
    return record["event"] != "ongoing" and not is_idle


class Board:
    """Holds the `latest` record of each stream and kind, and moves it through the life cycle.

    >>> from datetime import UTC
    >>> board = Board("pi1", UTC, history=100)
    >>> board.report_trouble("storage", "the disk is full", wall_s=60)
    >>> board.clear(AGENT, "storage", "recovered", wall_s=90)
    >>> [(change.record["event"], change.record["stage"]) for change in board.take_changes()]
    [('raised', 'raised'), ('cleared', 'returned')]
    """

    def __init__(self, agent_id: str, zone: tzinfo, history: int) -> None:
        self.agent_id, self.zone = agent_id, zone
        self._changes: list[Change] = []
        self.latest: dict[Key, Json] = {}
        self.history: deque[Json] = deque(maxlen=history)
        self.shelved_until_s: dict[Key, float] = {}
        self.seq = 0

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes

    def faulty(self, stream: str, kind: str) -> Json | None:
        """The record, if its fault is present, shelved or not."""
        record = self.latest.get((stream, kind))
        return record if record and record["stage"] in FAULTY else None

    def raised(self, stream: str | None = None, kinds: tuple[str, ...] = KINDS) -> list[Json]:
        records = self.latest.values() if stream is None else (self.latest.get((stream, kind)) for kind in kinds)
        return [record for record in records if record and record["state"] == "raised"]

    def report(self, stream: str, kind: str, finding: Finding, wall_s: float) -> None:
        """A fault is present. It is recorded if it is new, involves another signal, or is more severe."""
        known = self.faulty(stream, kind)
        severity = max(finding.severity, known["severity"] if known else finding.severity, key=SEVERITIES.index)
        is_within = known and set(finding.signals) <= set(known["signals"]) and severity == known["severity"]
        if known and is_within and finding.signal == (known["signal"] or ""):
            return
        details = self._details(stream, finding, known, wall_s)
        details |= {"severity": severity, "signal": finding.signal or None}
        self._apply((stream, kind), "spread" if known else "fault", wall_s, details)

    def follow(self, stream: str, kind: str, finding: Finding, wall_s: float) -> None:
        """Bring the numbers of a raised alarm up to date. Such an `ongoing` record stays out of the history."""
        known = self.faulty(stream, kind)
        if known and known["signal"] == finding.signal:
            self._apply((stream, kind), "follow", wall_s, self._details(stream, finding, known, wall_s))

    def follow_in_s(self, stream: str, kind: str, wall_s: float) -> float:
        """The seconds until `follow` is due."""
        if (record := self.faulty(stream, kind)) is None:
            return inf
        return follow_s(record["duration_s"] or 0.0) - abs(wall_s - epoch_s(record["time"]))

    def _details(self, stream: str, finding: Finding, known: Json | None, wall_s: float) -> Json:
        since_s = epoch_s(known["since"]) if known else finding.since
        return {
            "since": iso(since_s),
            "signals": list(finding.signals),
            "observed": finding.observed,
            "expected": finding.expected,
            "limit": finding.limit,
            "present": finding.present,
            "worst": finding.worst,
            "rule": finding.rule,
            "text": raised_text(self._subject(stream), finding, since_s, wall_s, self.zone),
        }

    def report_trouble(
        self, kind: str, text: str, wall_s: float, streams: Sequence[str] = (), for_s: float = 0
    ) -> None:
        """A fault of the agent's own, which has no suspect, reading or rule. It began `for_s` ago."""
        self.report(AGENT, kind, Finding("", list(streams), None, None, "", text, "major", wall_s - for_s), wall_s)

    def clear(self, stream: str, kind: str, reason: str, wall_s: float) -> None:
        if record := self.faulty(stream, kind):
            text = cleared_text(
                self._subject(stream), kind, record["signal"], reason, wall_s - epoch_s(record["since"])
            )
            self._apply((stream, kind), "recover", wall_s, {"reason": reason, "text": text, "present": None})

    def acknowledge(self, stream: str, kind: str, wall_s: float) -> bool:
        return self._apply((stream, kind), "ack", wall_s, {"acknowledged": True})

    def shelve(self, stream: str, kind: str, for_s: float, now: Now) -> None:
        self.shelved_until_s[stream, kind] = now.mono + for_s
        self._apply((stream, kind), "shelve", now.wall, {"shelved_until": iso(now.wall + for_s), "reason": "shelved"})

    def unshelve(self, stream: str, kind: str, wall_s: float) -> None:
        self.shelved_until_s.pop((stream, kind), None)
        self._apply((stream, kind), "unshelve", wall_s, {"shelved_until": None})

    def expire_shelves(self, now: Now) -> float:
        """Returns when the next one ends. Setting the clock may shorten a shelf, and never prolongs it."""
        for key, until_s in self.shelved_until_s.items():
            by_clock_s = now.mono + epoch_s(self.latest[key]["shelved_until"]) - now.wall
            self.shelved_until_s[key] = until_s if by_clock_s > until_s - 1 else by_clock_s
        for key in [key for key, until_s in self.shelved_until_s.items() if until_s <= now.mono]:
            self.unshelve(*key, now.wall)
        return min(self.shelved_until_s.values(), default=inf)

    def remove(self, stream: str, wall_s: float) -> None:
        """Forget a stream that is no longer watched, clearing its alarms first."""
        for key in [key for key in self.latest if key[0] == stream]:
            self.clear(*key, "removed", wall_s)
            self.shelved_until_s.pop(key, None)
            record = self.latest.pop(key)
            self._record(record | {"event": "removed"}, wall_s, public=record["id"] is not None)

    def _apply(self, key: Key, trigger: Trigger, wall_s: float, details: Json) -> bool:
        before: Json = self.latest.get(key) or {"stream": key[0], "kind": key[1]} | NEVER_RAISED
        if (transition := TRANSITIONS.get((before["stage"], trigger))) is None:
            return False
        stage, event = transition
        record = (
            before | details | {"stage": stage, "event": event, "state": "raised" if stage in RAISED else "cleared"}
        )
        record["previous_severity"] = before["severity"] if before["state"] == "raised" else None
        if stage in FAULTY or before["stage"] in FAULTY:
            record["duration_s"] = round(max(wall_s - epoch_s(record["since"]), 0.0), 1)
        if event == "raised":
            record["id"] = f"{wall_s:.0f}-{self.seq + 1}"
        if stage == "raised":
            record["acknowledged"] = False
            record.pop("reason", None)
        self.latest[key] = record
        self._record(record, wall_s, public="raised" in (before["state"], record["state"]) or trigger == "ack")
        return True

    def _record(self, record: Json, wall_s: float, public: bool) -> None:
        self.seq += 1
        record |= {"seq": self.seq, "time": iso(wall_s)}
        self._announce(record, wall_s, public)

    def _announce(self, record: Json, wall_s: float, public: bool) -> None:
        if is_history(record):
            self.history.append(record)
        self._changes.append(Change(record, public, wall_s))

    def _subject(self, stream: str) -> str:
        return f"rulewatch {self.agent_id}" if stream == AGENT else subject_of(stream)

    def restore(self, latest: list[Json], history: list[Json], now: Now, least_seq: int) -> None:
        self.history.extend(history)
        self.seq = max([least_seq, *(record["seq"] for record in latest + history)])
        for record in latest:
            if record["event"] != "removed":
                self._load(record, now)

    def catch_up(self, record: Json, now: Now) -> bool:
        """Takes a record that was published but never stored. False if a later one of that alarm is known."""
        key = record["stream"], record["kind"]
        if key[1] not in (AGENT_KINDS if key[0] == AGENT else KINDS):
            return False
        known = [self.latest[key]] if key in self.latest else self.history
        if any((each["stream"], each["kind"]) == key and each["seq"] >= record["seq"] for each in known):
            return False
        self.seq = max(self.seq, record["seq"])
        self._load(record, now)
        self._announce(self.latest[key], now.wall, public=True)
        return True

    def _load(self, record: Json, now: Now) -> None:
        key = record["stream"], record["kind"]
        self.latest[key] = record | {field: value for field, value in NEVER_RAISED.items() if field not in record}
        self.shelved_until_s.pop(key, None)
        if record["shelved_until"]:
            until_s, from_s = epoch_s(record["shelved_until"]), epoch_s(record["time"])
            # A clock that is behind, as a Pi's is at boot, must not prolong the shelf.
            self.shelved_until_s[key] = now.mono + until_s - max(now.wall, from_s)
