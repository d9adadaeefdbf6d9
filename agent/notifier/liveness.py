"""Troubles that keep alarms from arriving. Each is sent once it has lasted the grace period, and again when it ends."""

import math
from collections.abc import MutableMapping


class Liveness:
    def __init__(self, notified: MutableMapping[str, None], grace_s: float) -> None:
        self._notified, self._grace_s = notified, grace_s
        self._due_s: dict[str, float] = {}  # by trouble: when its grace ends

    @property
    def due_s(self) -> float:
        return min(self._due_s.values(), default=math.inf)

    def is_news(self, trouble: str, present: bool | None, mono_s: float) -> bool:
        """`present` is None while it is unknown, which restarts the grace period."""
        if present and trouble not in self._notified:
            if mono_s < self._due_s.setdefault(trouble, mono_s + self._grace_s):
                return False
            del self._due_s[trouble]
            self._notified[trouble] = None
            return True
        self._due_s.pop(trouble, None)
        if present is False and trouble in self._notified:
            del self._notified[trouble]
            return True
        return False
