"""Keeps a broker's subscriptions in line with the wanted ones. A denied filter never blocks the others."""

import math
from collections import Counter, deque
from collections.abc import Collection, MutableMapping
from typing import NamedTuple, Protocol

from agent.broker.connection import HANG_UP_S, Answer, Connection
from agent.topics import Filters, has_wildcard, overlap

Subscriptions = MutableMapping[str, list[str]]  # by session, the filters that its broker may still have

MAX_STRIKES = 2  # hang-ups in a row after which a filter is left out
FIRST_RETRY_S, LAST_RETRY_S = 15, 600  # for a filter that the broker hung up on; each try may cost a connection
FATAL_OPTIONAL_FILTERS = 3  # after so many, the rest are taken to be denied as well
HANGS_UP = "it hangs up when asked for it, as some brokers do if their ACL denies it"


class Owner(Protocol):
    def denied(self, topic_filter: str, reason: str, required: bool, /) -> None: ...
    def not_tried(self, filters: list[str], /) -> None: ...


class _Packet(NamedTuple):
    answer: Answer
    filters: list[str]
    subscribes: bool  # or else it unsubscribes
    required: bool  # whether its first filter is a required one
    sent_s: float


class Subscriber:
    """Some brokers deny a filter by hanging up. RabbitMQ does, in MQTT 5 just after it has sent a refusal.

    So one packet goes at a time, the required filters first, and after any trouble each packet has a single filter.
    One that ends two connections in a row is left out.
    """

    def __init__(self, stored: Subscriptions, key: str, status_topic: str, owner: Owner) -> None:
        """`held[key]` is kept as the filters that the broker may still have from an earlier connection."""
        self._stored, self._key, self._status_topic, self._owner = stored, key, status_topic, owner
        self._qos: dict[str, int] = {}
        self._filters = Filters([], [])
        self._wants_status = False
        self._plan: dict[str, bool] = {}  # the filters to have, in order, each with whether it is required
        self._missing: list[str] = []
        self._stale: list[str] = []
        self._granted: set[str] = set()  # on this connection
        self._refused: set[str] = set()  # on this connection
        self._proven: set[str] = set()  # granted on any connection
        self._fatal: set[str] = set()  # left out for ending connections
        self._retries: deque[str] = deque()  # those of them that are to be asked for again, in turn
        self._retry_s, self._wait_s = -math.inf, FIRST_RETRY_S
        self._strikes: Counter[str] = Counter()
        self._singly = False
        self._in_flight: _Packet | None = None
        self._last_refused: _Packet | None = None  # a hang-up right after it is blamed on it

    @property
    def listening(self) -> bool:
        return not self._missing

    @property
    def idle(self) -> bool:
        return not (self._missing or self._stale or self._in_flight)

    @property
    def may_hear_status(self) -> bool:
        """Whether the delivery check may subscribe to the status: the broker allows it, and it is not in use."""
        return self._status_topic in self._proven and not self._wants_status

    def want(self, qos_by_filter: dict[str, int], optional: Collection[str]) -> None:
        """Denied filters are tried again too, since the broker's ACL may have been edited along with the config."""
        self._qos = qos_by_filter
        self._filters = Filters([each for each in qos_by_filter if each not in optional], list(optional))
        self._granted &= {self._status_topic}
        self._refused.clear()
        self._fatal.clear()
        self._retries.clear()
        self._replan()

    def want_status(self, wanted: bool) -> None:
        """The client's own status is subscribed to at the start of each connection, and during a backlog."""
        if self._status_topic and wanted != self._wants_status:
            self._wants_status = wanted
            self._replan()

    def connected(self) -> None:
        self._stored.setdefault(self._key, [])
        self._granted.clear()
        self._refused.clear()
        self._in_flight = self._last_refused = None
        self._wants_status = bool(self._status_topic)
        self._replan()

    def step(self, connection: Connection, mono_s: float) -> None:
        if self.idle and not connection.failure and mono_s >= self._retry_s:
            self._retry()
        while self._in_flight is None or self._in_flight.answer.arrived:
            if self._in_flight:
                packet, self._in_flight = self._in_flight, None
                self._answered(packet, mono_s)
            if self.idle or connection.failure:
                break
            self._in_flight = self._send(connection, mono_s)

    def lost(self, mono_s: float) -> bool:
        """The broker has hung up. Returns whether a filter may have been the cause."""
        packet = self._last_refused or self._in_flight
        if packet is None or mono_s - packet.sent_s >= HANG_UP_S:
            return False
        self._singly = True
        self._strikes.update(packet.filters)
        culprit = packet.filters[0]
        if len(packet.filters) == 1 and (packet.answer.arrived or self._strikes[culprit] >= MAX_STRIKES):
            self._give_up(culprit, packet, mono_s)
        return True

    def _retry(self) -> None:
        """One at a time, so that many denied filters cost no more connections than one does."""
        if self._retries:
            self._fatal.discard(self._retries.popleft())
            self._replan()
        elif self._last_refused is None:
            self._wait_s = FIRST_RETRY_S

    def _send(self, connection: Connection, mono_s: float) -> _Packet:
        waiting = self._missing or self._stale
        filters = waiting[:1] if self._singly else connection.capabilities.first_packet(waiting)
        if not self._missing:
            return _Packet(connection.unsubscribe(filters), filters, False, False, mono_s)
        self._store({*self._stored[self._key], *filters})
        answer = connection.subscribe({each: self._qos_of(each) for each in filters})
        return _Packet(answer, filters, True, self._plan[filters[0]], mono_s)

    def _answered(self, packet: _Packet, mono_s: float) -> None:
        refusals, filters = packet.answer.refusals, packet.filters
        self._last_refused = packet._replace(sent_s=mono_s) if refusals and packet.subscribes else None
        if self._last_refused is None:
            for each in filters:
                del self._strikes[each]
        if not packet.subscribes:
            self._forget(filters)
        elif not refusals:
            self._granted.update(filters)
            self._proven.update(filters)
            self._update()
        elif len(filters) > 1:  # RabbitMQ also refuses all that follow a denied filter in its packet
            self._singly = True
        else:
            self._refused.add(filters[0])
            self._owner.denied(filters[0], refusals[0], packet.required)
            self._replan()

    def _give_up(self, culprit: str, packet: _Packet, mono_s: float) -> None:
        if not packet.subscribes:
            self._forget([culprit])
            return
        self._fatal.add(culprit)
        # Asking again is worth a connection if the user named it, or if a bad network may have been the cause.
        if culprit in self._filters.required or culprit in self._proven:
            self._retries.append(culprit)
            self._retry_s, self._wait_s = mono_s + self._wait_s, min(2 * self._wait_s, LAST_RETRY_S)
        self._proven.discard(culprit)
        if not packet.answer.arrived:
            self._owner.denied(culprit, HANGS_UP, packet.required)
        self._replan()
        fatal_optional = self._fatal.intersection(self._filters.optional)
        rest = [each for each in self._missing if not self._plan[each]]
        if rest and culprit in fatal_optional and len(fatal_optional) >= FATAL_OPTIONAL_FILTERS:
            self._owner.not_tried(rest)
            self._fatal.update(rest)
            self._replan()

    def _forget(self, filters: list[str]) -> None:
        self._granted.difference_update(filters)
        self._store(set(self._stored[self._key]).difference(filters))
        self._update()

    def _store(self, filters: set[str]) -> None:
        """The status is not stored: it comes and goes on every connection, which would cost a disk write each time."""
        if (stored := sorted(filters - {self._status_topic})) != self._stored[self._key]:
            self._stored[self._key] = stored

    def _replan(self) -> None:
        denied = self._refused | self._fatal
        required, optional = self._filters.merged(denied)
        status = [self._status_topic] if self._wants_status and self._status_topic not in denied else []
        self._plan = dict.fromkeys(required, True) | dict.fromkeys(status + optional, False)
        self._update()

    def _update(self) -> None:
        self._missing = [each for each in self._plan if each not in self._granted]
        had = self._granted.union(self._stored.get(self._key, ()))
        self._stale = sorted(had - self._plan.keys() - self._refused - self._fatal)

    def _qos_of(self, topic_filter: str) -> int:
        """For a merged filter, the highest QoS of the filters that it covers."""
        if not has_wildcard(topic_filter):
            return self._qos.get(topic_filter, 1)
        return max(qos for each, qos in self._qos.items() if overlap(each, topic_filter))
