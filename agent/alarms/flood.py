"""The flood limit. It holds back publications only: every alarm is still recorded, and shown in status."""

from collections import deque
from math import inf

from agent.alarms.board import AGENT, Key
from agent.events import Json

FLOOD_ALARMS = 10
FLOOD_WINDOW_S = 600.0


class FloodGate:
    def __init__(self) -> None:
        self.held: dict[Key, Json] = {}
        self._raised_at_s: deque[float] = deque(maxlen=FLOOD_ALARMS)

    def passes(self, record: Json, now_s: float) -> bool:
        key = record["stream"], record["kind"]
        if key in self.held:
            # Subscribers never saw it raised, so they need not see it change or clear.
            if record["state"] == "raised":
                self.held[key] = record | {"event": "raised"}
            else:
                del self.held[key]
            return False
        if record["event"] != "raised" or record["stream"] == AGENT or self._take_slot(now_s):
            return True
        self.held[key] = record
        return False

    def release(self, now_s: float) -> list[Json]:
        """The held alarms that there is room for now, oldest first."""
        released = []
        while self.held and self._take_slot(now_s):
            released.append(self.held.pop(next(iter(self.held))))
        return released

    @property
    def due_s(self) -> float:
        """When the window next has room."""
        return self._raised_at_s[0] + FLOOD_WINDOW_S if len(self._raised_at_s) == FLOOD_ALARMS else -inf

    def busy(self, now_s: float) -> bool:
        return now_s < self.due_s

    def _take_slot(self, now_s: float) -> bool:
        if self.busy(now_s):
            return False
        self._raised_at_s.append(now_s)
        return True
