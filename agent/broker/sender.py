"""Moves publications from an outbox to a connection. One that the broker rejects never blocks the rest."""

import math
from collections import deque
from typing import NamedTuple, Protocol

from agent.broker.capabilities import MAX_PACKET_BYTES, publish_bytes
from agent.broker.connection import HANG_UP_S, TOO_LARGE, Answer, Connection
from agent.broker.outbox import Outbox, Ticket
from agent.broker.shorten import shorten
from agent.events import Publication

MAX_STRIKES = 3  # hang-ups after which a publication is shortened or given up
BAN_S = 3600  # for how long a size or a topic that the broker rejected is avoided
BANNED_SIZE_SHARE = 0.75  # of a payload that was given up: later ones of its topic above this size are not tried
MODEST_BYTES = 1024  # a packet that nearly every broker takes


class Owner(Protocol):
    def sent(self, publication: Publication, payload: bytes, /) -> None: ...
    def shortened(self, publication: Publication, packet_bytes: int, /) -> None: ...
    def refused(self, publication: Publication, reason: str, /) -> None: ...


class _Packet(NamedTuple):
    ticket: Ticket
    payload: bytes  # the publication's own, a shorter form of it, or one of its parts

    @property
    def size(self) -> int:
        return publish_bytes(self.ticket.publication.topic, self.payload)

    @property
    def key(self) -> tuple[str, int]:
        return self.ticket.publication.topic, self.ticket.number


class Sender:
    """MQTT 3.1.1 has no way to announce a size limit or to refuse a publication but to hang up.

    So after a hang-up publications go one at a time. One that ends three connections is tried in shorter forms, and
    given up if there is none. A size that had to be found out in this way then holds for all publications.
    """

    def __init__(self, outbox: Outbox, owner: Owner) -> None:
        self._outbox, self._owner = outbox, owner
        self._ready: deque[_Packet] = deque()  # of one publication
        self._in_flight: deque[tuple[Answer, _Packet]] = deque()
        self._sent_s = -math.inf
        self._singly = 0  # how many more to send one at a time
        self._strikes: dict[tuple[str, int], int] = {}  # by topic and durable number
        self._banned: dict[str, tuple[int, float]] = {}  # topic: (from this size on, until)
        self._accepted_bytes = 0  # the largest packet that the broker has accepted
        self._guess_bytes, self._guess_until_s = MAX_PACKET_BYTES, -math.inf  # a limit that it did not announce

    @property
    def idle(self) -> bool:
        return not self._in_flight and not self._ready and not self._outbox

    def step(self, connection: Connection, mono_s: float) -> None:
        while self._in_flight and self._in_flight[0][0].arrived:
            answer, packet = self._in_flight.popleft()
            self._answered(packet, answer.refusals.get(0), connection, mono_s)
        while not connection.failure and self._may_send(connection):
            if self._ready:
                self._send(self._ready.popleft(), connection, mono_s)
            elif ticket := self._outbox.take():
                self._prepare(ticket, connection, mono_s)
            else:
                if not self._in_flight:
                    self._strikes.clear()
                break

    def rewind(self) -> None:
        """The connection has ended, and not because of anything that was sent."""
        self._accepted_bytes = 0  # the broker may come back with another limit
        self._outbox.rewind(self._recall())

    def lost(self, mono_s: float) -> None:
        """The broker has hung up, perhaps because of what was sent last."""
        if not self._in_flight or mono_s - self._sent_s >= HANG_UP_S:
            self.rewind()
            return
        unanswered = [packet for _, packet in self._in_flight]
        tickets = self._recall()
        self._singly = max(self._singly, len(unanswered))
        suspect = unanswered[-1]
        if len(unanswered) == 1 and self._strike(suspect, mono_s):
            self._outbox.rewind([ticket for ticket in tickets if ticket is not suspect.ticket])
            return
        self._outbox.rewind(tickets)
        publication = suspect.ticket.publication
        if suspect.size > self._accepted_bytes and not (publication.retain or publication.durable):
            self._outbox.put(publication)  # retry a response too, so that its strikes reveal the size limit

    def _recall(self) -> list[Ticket]:
        """Empty the queues of unanswered and ready packets, and return their tickets."""
        tickets = [packet.ticket for _, packet in self._in_flight] + [packet.ticket for packet in self._ready]
        self._in_flight.clear()
        self._ready.clear()
        return tickets

    def _may_send(self, connection: Connection) -> bool:
        if not self._in_flight:
            return True
        # A packet of an untried size goes alone. If it has to be sent again shortened, later ones must not have
        # overtaken it.
        untried = self._in_flight[-1][1].size > self._accepted_bytes
        return not (untried or self._singly or self._strikes) and len(self._in_flight) < connection.capabilities.window

    def _prepare(self, ticket: Ticket, connection: Connection, mono_s: float) -> None:
        publication, limit = ticket.publication, connection.capabilities.packet_bytes
        if mono_s < self._guess_until_s:
            limit = min(limit, max(self._guess_bytes, self._accepted_bytes))
        size, until_s = self._banned.get(publication.topic, (0, -math.inf))
        if not ticket.number and len(publication.payload) >= size and mono_s < until_s:
            self._settle(ticket, "it hung up on the last one, which may have been too large")
            return
        payloads = _payloads_for(publication, limit)
        self._ready += (_Packet(ticket, payload) for payload in payloads)
        if payloads != [publication.payload]:
            self._owner.shortened(publication, limit)

    def _send(self, packet: _Packet, connection: Connection, mono_s: float) -> None:
        publication = packet.ticket.publication
        try:
            answer = connection.publish(publication.topic, packet.payload, publication.retain, publication.qos)
        except ValueError as error:
            self._settle(packet.ticket, str(error))
        else:
            self._in_flight.append((answer, packet))
            self._sent_s = mono_s
            self._owner.sent(publication, packet.payload)

    def _answered(self, packet: _Packet, refusal: str | None, connection: Connection, mono_s: float) -> None:
        self._strikes.pop(packet.key, None)
        self._singly = max(0, self._singly - 1)
        if refusal is None:
            self._accepted_bytes = max(self._accepted_bytes, packet.size)
        elif refusal == TOO_LARGE and self._lower_guess(packet, mono_s) and not self._superseded(packet):
            self._ready = deque(other for other in self._ready if other.ticket is not packet.ticket)
            self._prepare(packet.ticket, connection, mono_s)
            return
        self._settle(packet.ticket, refusal)

    def _superseded(self, packet: _Packet) -> bool:
        """Whether a newer publication on its topic is under way, which a retry of this one would overwrite."""
        topic, later = packet.ticket.publication.topic, [*(other for _, other in self._in_flight), *self._ready]
        return any(other.ticket is not packet.ticket and other.ticket.publication.topic == topic for other in later)

    def _strike(self, packet: _Packet, mono_s: float) -> bool:
        """Count a hang-up against the packet. Returns whether its publication is given up."""
        untried = packet.size > self._accepted_bytes
        strikes = self._strikes[packet.key] = self._strikes.get(packet.key, 0) + 1
        over_guess = untried and packet.size > self._guess_bytes and mono_s < self._guess_until_s
        if strikes < MAX_STRIKES and not over_guess:
            return False
        if untried and self._lower_guess(packet, mono_s):
            return False
        del self._strikes[packet.key]
        publication = packet.ticket.publication
        if packet.payload != publication.payload:  # shortening did not help, so its size was not the cause
            self._guess_until_s = -math.inf
        self._banned = {topic: ban for topic, ban in self._banned.items() if ban[1] > mono_s}
        self._banned[publication.topic] = int(BANNED_SIZE_SHARE * len(packet.payload)), mono_s + BAN_S
        self._settle(packet.ticket, f"it hung up on it {strikes} times; it may be too large, or not allowed")
        return True

    def _lower_guess(self, packet: _Packet, mono_s: float) -> bool:
        """Assume a size limit below this packet's size. False if its publication cannot be made any shorter."""
        accepted_bytes = self._accepted_bytes if self._accepted_bytes < packet.size else 0
        guess_bytes = max(accepted_bytes, min(packet.size // 2, MODEST_BYTES))
        if len(_payloads_for(packet.ticket.publication, guess_bytes)[0]) >= len(packet.payload):
            return False
        self._accepted_bytes, self._guess_bytes, self._guess_until_s = accepted_bytes, guess_bytes, mono_s + BAN_S
        return True

    def _settle(self, ticket: Ticket, refusal: str | None) -> None:
        self._outbox.settle(ticket)
        if refusal:
            self._owner.refused(ticket.publication, refusal)


def _payloads_for(publication: Publication, packet_bytes: int) -> list[bytes]:
    return shorten(publication.topic, publication.payload, packet_bytes - publish_bytes(publication.topic, b""))
