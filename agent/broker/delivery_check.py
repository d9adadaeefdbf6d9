"""Detects a connection that is up but delivers nothing, by subscribing to the agent's own retained status."""

import math

from agent.broker.connection import Answer, Connection

PERIOD_S = 30
TIMEOUT_S = 10


class DeliveryCheck:
    """mosquitto loses one of a client's in-flight slots to each message over the client's packet limit.

    When none is left, QoS 1 delivery stops while pings still work, and only a new connection brings it back.
    """

    def __init__(self, connection: Connection, status_topic: str, repeat: bool) -> None:
        self._connection, self._topic, self._repeat = connection, status_topic, repeat
        self.works = False  # the status has come back before, so its absence is a stall and not an ACL
        self.missing = False  # the last check did not get the status back
        self._due_s = -math.inf
        self._asking: Answer | None = None
        self._deadline_s = math.inf
        self._acknowledged = 0  # the wire's count of QoS 1 messages at the start of the last check
        self._heard = False

    def heard(self) -> None:
        self.works = self._heard = True

    def step(self, mono_s: float, may_ask: bool) -> None:
        if self._asking is None:
            if may_ask and mono_s >= self._due_s:
                self._ask(mono_s)
        elif self._asking.arrived:  # the timeout starts at the SUBACK, which may have been behind a backlog
            self._deadline_s = min(self._deadline_s, mono_s + TIMEOUT_S)
            if not self._heard and mono_s < self._deadline_s:
                return
            self.missing = not self._heard and not (self.works and self._others_came())
            self._asking, self._deadline_s = None, math.inf
            self._connection.unsubscribe([self._topic])

    def _ask(self, mono_s: float) -> None:
        if not (self.works and self._others_came()):
            self._asking, self._heard = self._connection.subscribe({self._topic: 1}), False
        self._acknowledged = self._connection.wire.acknowledged
        self._due_s = mono_s + PERIOD_S if self._repeat else math.inf

    def _others_came(self) -> bool:
        """Any other QoS 1 message proves that delivery works, and spares the check."""
        return self._connection.wire.acknowledged > self._acknowledged + self._heard
