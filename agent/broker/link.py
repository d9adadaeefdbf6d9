"""A lasting tie to one broker: it reconnects, subscribes again, and says why when it cannot."""

import logging
import math
import random
from collections import Counter, deque
from collections.abc import Callable, MutableMapping
from concurrent.futures import Future

from agent.broker import access
from agent.broker.connection import Answer, Connection, Session
from agent.broker.echo import Echo
from agent.broker.outbox import Outbox
from agent.broker.sender import Sender
from agent.config import Broker
from agent.errors import RunError, UsageError
from agent.events import Message, Now, Publication

Dial = Callable[[Broker, Session], Future[Connection]]
Held = MutableMapping[str, list[str]]

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 15
STEADY_S = 60  # a connection that lasts this long ends the back-off
UPKEEP_S = 2
REPEAT_LOG_S = 600
EVICTIONS = 3
log = logging.getLogger(__name__)


class Link:
    def __init__(
        self, settings: Broker, session: Session, outbox: Outbox, held: Held, dial: Dial, listens: bool
    ) -> None:
        """`held` lists, for each session, the filters that its broker may still have; the link keeps it true.

        The session's will is the client's status. A client without one has no echo to listen for.
        """
        self.settings, self.session = settings, session
        self.connection: Connection | None = None
        self.counts: Counter[str] = Counter()  # for the owner to report and clear
        self._name = f"the broker at {access.address(settings)}"
        self._key = f"{session.client_id}@{access.address(settings)}"
        self._status_topic = session.will.topic if session.will else ""
        self._held, self._dial, self._listens = held, dial, listens
        self._sender = Sender(outbox, self._refused)
        self._wanted: dict[str, int] = {}
        self._subscribing: Answer | None = None
        self._unsubscribing: Answer | None = None
        self._dialling: Future[Connection] | None = None
        self._dial_s = self._upkeep_s = self._since_s = self._mono_s = -math.inf
        self._retry_s = FIRST_RETRY_S
        self._had_mqtt5 = False
        self._echo_hang_ups = 0  # some brokers answer a subscription that they deny by hanging up
        self._hang_ups: deque[float] = deque(maxlen=EVICTIONS)
        self._logged_s: dict[str, float] = {}

    @property
    def idle(self) -> bool:
        """There is nothing to send, or no way to send it."""
        return self.connection is None or self._sender.idle

    @property
    def due_s(self) -> float:
        if self.connection:
            return -math.inf if self.connection.failure else self._upkeep_s
        return math.inf if self._dialling else self._dial_s

    def subscribe(self, qos_by_filter: dict[str, int]) -> None:
        """From now on, these and no others."""
        self._wanted = qos_by_filter
        if connection := self.connection:
            stale = sorted(set(self._held.get(self._key, ())) - qos_by_filter.keys())
            self._held[self._key] = sorted({*stale, *qos_by_filter})
            self._subscribing = connection.subscribe(qos_by_filter) if qos_by_filter else None
            self._unsubscribing = connection.unsubscribe(stale) if stale else None

    def maintain(self, now: Now) -> bool | None:
        """Returns True if the link has just come up, and False if it has just gone down. Call `take` first."""
        self._mono_s = now.mono
        if self.connection:
            if now.mono >= self._upkeep_s:
                self._upkeep_s = now.mono + UPKEEP_S
                self.connection.keep_alive()
            if self.session.will:
                self._check_echo(self.connection)
            if not self.connection.failure:
                return None
            self._lost(self.connection)
            return False
        if self._dialling is None:
            if now.mono >= self._dial_s:
                self._dialling = self._dial(self.settings, self.session._replace(resume=self._key in self._held))
        elif self._dialling.done():
            dialling, self._dialling = self._dialling, None
            return self._adopt(dialling) or None
        return None

    def read(self, now: Now, most_bytes: int) -> None:
        if self.connection:
            self.connection.read(now, most_bytes)
            self.send(now)

    def take(self) -> list[Message]:
        """The messages that have come, less the agent's own status."""
        if not self.connection:
            return []
        oversize = self.connection.wire.oversize
        if oversize:
            self.counts["oversize"] += len(oversize)
            self._warn("oversize", f"dropped a message on {oversize[0]}: it is over limits.packet_bytes")
            oversize.clear()
        messages = self.connection.take()
        others = [message for message in messages if message.topic != self._status_topic]
        if len(others) < len(messages) and any(m.retain and m.topic == self._status_topic for m in messages):
            self._echo.heard()
        return others

    def send(self, now: Now) -> None:
        if connection := self.connection:
            self._mono_s = now.mono
            self._check_subscriptions()
            if self._subscribing is None:  # whoever sees the agent online may count on it to be listening
                self._sender.step(connection, now.mono)
            connection.flush()

    def stop_listening(self) -> None:
        """Leave further messages unacknowledged, so that the broker keeps them for the next start."""
        if self.connection:
            self.connection.wire.accepting = False

    def close(self, goodbye: bool) -> None:
        """Without a goodbye, the broker publishes the will."""
        if self.connection:
            (self.connection if goodbye else self.connection.wire).close()
            self._sender.lost(math.inf)
            self.connection = None
        elif self._dialling:
            self._dialling.add_done_callback(lambda late: None if late.exception() else _abandon(late.result()))

    def _adopt(self, dialling: Future[Connection]) -> bool:
        try:
            connection = dialling.result()
        except (RunError, UsageError) as error:
            self.counts["connect_failures"] += 1
            self._hang_ups.clear()
            self._warn(str(error), f"{error} (still trying)")
            self._back_off()
            return False
        had_mqtt5, self._had_mqtt5 = self._had_mqtt5, connection.mqtt5
        if had_mqtt5 and not connection.mqtt5:  # more likely a stumble as it started than another broker
            _abandon(connection)
            return False
        log.info("connected to %s (MQTT %s)", self._name, "5" if connection.mqtt5 else "3.1.1")
        self.connection, self._since_s = connection, self._mono_s
        self._echo = Echo(connection, self._status_topic, repeat=self._listens)
        self._logged_s.clear()
        self.subscribe(self._wanted)
        return True

    def _lost(self, connection: Connection) -> None:
        log.warning("lost %s: %s", self._name, connection.failure)
        self.counts["disconnects"] += 1
        self._sender.step(connection, self._mono_s)
        if connection.failure == access.CLOSED and self._sender.idle:
            self._hang_ups.append(self._mono_s)
        # Not every broker gives a reason, but one that takes the client back each time is not restarting.
        if connection.taken_over or (len(self._hang_ups) == EVICTIONS and self._mono_s - self._hang_ups[0] < 300):
            log.error(
                "another client seems to use the client id %s on %s; give each agent an id of its own",
                self.session.client_id,
                self._name,
            )
        self._echo_hang_ups = self._echo_hang_ups + 1 if self._echo.unanswered else 0
        self._sender.lost(self._mono_s)
        connection.wire.close()
        self.connection = None
        if self._mono_s - self._since_s >= STEADY_S:
            self._retry_s = FIRST_RETRY_S
        self._back_off()

    def _back_off(self) -> None:
        self._dial_s = self._mono_s + self._retry_s * random.uniform(0.7, 1)  # so that agents do not return as one
        self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)

    def _check_subscriptions(self) -> None:
        if self._subscribing and self._subscribing.came:
            filters = list(self._wanted)
            for position, reason in self._subscribing.refusals.items():
                self.counts["subscriptions_refused"] += 1
                log.error("%s refused the subscription to %s: %s", self._name, filters[position], reason)
            self._subscribing = None
        if self._unsubscribing and self._unsubscribing.came:
            self._held[self._key], self._unsubscribing = sorted(self._wanted), None

    def _check_echo(self, connection: Connection) -> None:
        self._echo.step(
            self._mono_s, may_ask=self._subscribing is None and self._sender.idle and self._echo_hang_ups < 2
        )
        if self._echo.missing and self._echo.works:
            self.counts["stalls"] += 1
            connection.close()
            connection.failure = "it has stopped delivering, as it does after many messages over limits.packet_bytes"
        elif self._echo.missing and not connection.mqtt5 and "echo" not in self._logged_s:
            advice = "MQTT 3.1.1 does not report a denied publish, so check the broker's ACL"
            self._warn("echo", f"{self._status_topic} does not come back from {self._name}; {advice}")

    def _refused(self, publication: Publication, reason: str) -> None:
        self.counts["publications_refused"] += 1
        self._warn(reason, f"{self._name} refused the publication to {publication.topic}: {reason}")

    def _warn(self, subject: str, text: str) -> None:
        if self._mono_s >= self._logged_s.get(subject, -math.inf) + REPEAT_LOG_S:
            self._logged_s[subject] = self._mono_s
            log.warning("%s", text)


def _abandon(connection: Connection) -> None:
    """Messages may have come with the handshake. Without their acknowledgements, the broker keeps them."""
    connection.wire.unsent.clear()
    connection.close()
