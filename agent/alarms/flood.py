"""The flood limit. It holds back publications only: every alarm is still recorded, and shown in status.

The agent, each fleet and each stream may raise FLOOD_ALARMS in a sliding window. An alarm is charged to the innermost
of the three that has raised one within the window. So a noisy stream uses up its own allowance, and only one place in
its fleet's or the agent's.
"""

from math import inf

from agent.alarms.board import Key
from agent.events import AGENT, Json

FLOOD_ALARMS = 10
FLOOD_WINDOW_S = 600.0


class FloodGate:
    """Decides which records are published now, and holds the rest until the window has room.

    >>> gate = FloodGate()
    >>> record = {"kind": "stuck", "event": "raised", "state": "raised", "severity": "warning"}
    >>> sum(bool(gate.passes(record | {"stream": f"pump{n}"}, now_s=0)) for n in range(12))
    10
    >>> [held["stream"] for held in gate.release(now_s=600)]
    ['pump10', 'pump11']
    """

    def __init__(self) -> None:
        self.held: dict[Key, Json] = {}
        self._raised_s: dict[str, list[float]] = {}  # within the window, by stream or fleet, and "" for the agent
        self._next_s = inf  # when the earliest of those leaves the window

    def passes(self, record: Json, now_s: float) -> Json | None:
        """The record to publish now, if any."""
        key = record["stream"], record["kind"]
        if self.held.pop(key, None):
            # Subscribers never saw it raised, so they need not see it change or clear.
            if record["state"] != "raised":
                return None
            record = record | {"event": "raised"}
        if record["event"] != "raised" or _is_exempt(record) or self._charge(record["stream"], now_s):
            return record
        self.held[key] = record
        return None

    def release(self, now_s: float) -> list[Json]:
        """The held alarms that there is room for now, oldest first."""
        if not self._expire(now_s):
            return []
        return [self.held.pop(key) for key in list(self.held) if self._charge(key[0], now_s)]

    def due_s(self, now_s: float) -> float:
        """When a flood may next ease."""
        return self._next_s if self.held or self.is_full(now_s) else inf

    def is_full(self, now_s: float) -> bool:
        return any(
            len(times) >= FLOOD_ALARMS and times[0] + FLOOD_WINDOW_S > now_s for times in self._raised_s.values()
        )

    def _expire(self, now_s: float) -> bool:
        if now_s < self._next_s:
            return False
        recent = {name: [s for s in times if s + FLOOD_WINDOW_S > now_s] for name, times in self._raised_s.items()}
        self._raised_s = {name: times for name, times in recent.items() if times}
        self._next_s = min(map(min, self._raised_s.values()), default=inf) + FLOOD_WINDOW_S
        return True

    def _charge(self, stream: str, now_s: float) -> bool:
        outermost_first = list(dict.fromkeys(("", stream.partition(":")[0], stream)))
        recent = [[s for s in self._raised_s.get(name, ()) if s + FLOOD_WINDOW_S > now_s] for name in outermost_first]
        charged = max((place for place, times in enumerate(recent) if times), default=0)
        if len(recent[charged]) >= FLOOD_ALARMS:
            return False
        for name, times in zip(outermost_first[charged:], recent[charged:], strict=True):
            self._raised_s[name] = [*times, now_s]
        self._next_s = min(self._next_s, now_s + FLOOD_WINDOW_S)
        return True


def _is_exempt(record: Json) -> bool:
    is_wanted = record["kind"] == "limit" and record["severity"] != "warning"
    return bool(record["stream"] == AGENT or record["severity"] == "critical" or is_wanted)
