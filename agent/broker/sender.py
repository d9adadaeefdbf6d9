"""Moves publications from an outbox to a connection, so that one the broker will not take never blocks the rest."""

import math
from collections import deque
from collections.abc import Callable

from agent.broker.connection import Answer, Connection
from agent.broker.outbox import Outbox, Ticket
from agent.events import Publication

STRIKES = 3
HANG_UP_S = 5  # a connection that ends this soon after a publication may have ended because of it
BAN_S = 3600


class Sender:
    """MQTT 3.1.1 has no way to refuse a publication but to hang up.

    So after a hang-up publications go one at a time, and one that ends three connections is given up.
    """

    def __init__(self, outbox: Outbox, refused: Callable[[Publication, str], None]) -> None:
        self._outbox, self._refused = outbox, refused
        self._flying: deque[tuple[Answer, Ticket]] = deque()
        self._sent_s = -math.inf
        self._singly = 0  # how many more to send one at a time
        self._strikes: dict[tuple[str, int], int] = {}  # by topic and durable number
        self._banned: dict[str, tuple[int, float]] = {}  # topic: (from this size on, until)

    @property
    def idle(self) -> bool:
        return not self._flying and not self._outbox

    def step(self, connection: Connection, mono_s: float) -> None:
        while self._flying and self._flying[0][0].came:
            answer, ticket = self._flying.popleft()
            self._strikes.pop(_key(ticket), None)
            self._singly = max(0, self._singly - 1)
            self._settle(ticket, answer.refusals.get(0))
        window = 1 if self._singly or self._strikes else connection.window
        while len(self._flying) < window and not connection.failure:
            if (waiting := self._outbox.take()) is None:
                if not self._flying:
                    self._strikes.clear()
                break
            self._send(connection, waiting, mono_s)

    def lost(self, mono_s: float) -> None:
        unanswered = [ticket for _, ticket in self._flying]
        self._flying.clear()
        if unanswered and mono_s - self._sent_s < HANG_UP_S:
            self._singly = max(self._singly, len(unanswered))
            if len(unanswered) == 1 and self._strike(unanswered[0], mono_s):
                unanswered.clear()
        self._outbox.rewind(unanswered)

    def _send(self, connection: Connection, ticket: Ticket, mono_s: float) -> None:
        topic, payload, retain, *_ = ticket.publication
        size, until_s = self._banned.get(topic, (0, -math.inf))
        if not ticket.number and len(payload) >= size and mono_s < until_s:
            self._settle(ticket, "it hung up on the last one, which may have been too large")
            return
        try:
            self._flying.append((connection.publish(topic, payload, retain, ticket.publication.qos), ticket))
            self._sent_s = mono_s
        except ValueError as error:
            self._settle(ticket, str(error))

    def _strike(self, ticket: Ticket, mono_s: float) -> bool:
        key = _key(ticket)
        self._strikes[key] = self._strikes.get(key, 0) + 1
        if self._strikes[key] < STRIKES:
            return False
        del self._strikes[key]
        self._banned = {topic: ban for topic, ban in self._banned.items() if ban[1] > mono_s}
        self._banned[ticket.publication.topic] = len(ticket.publication.payload) * 3 // 4, mono_s + BAN_S
        self._settle(ticket, f"it hung up on it {STRIKES} times; it may be too large, or not allowed")
        return True

    def _settle(self, ticket: Ticket, refusal: str | None) -> None:
        self._outbox.settle(ticket)
        if refusal:
            self._refused(ticket.publication, refusal)


def _key(ticket: Ticket) -> tuple[str, int]:
    return ticket.publication.topic, ticket.number
