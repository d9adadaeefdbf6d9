"""Keeps one broker connected: it reconnects with back-off, subscribes again, and logs why when it cannot."""

import logging
import math
import random
from collections import Counter, deque
from collections.abc import Callable, Collection
from concurrent.futures import Future

from agent.broker import access
from agent.broker.connection import Connection, Session
from agent.broker.delivery_check import DeliveryCheck
from agent.broker.freshness import FRESH_S, Freshness
from agent.broker.outbox import Outbox
from agent.broker.repeater import Repeater
from agent.broker.sender import Sender
from agent.broker.subscriber import Subscriber, Subscriptions
from agent.config import Broker
from agent.errors import RunError, UsageError
from agent.events import Message, Now, Publication
from agent.text import listing

Dial = Callable[[Broker, Session], Future[Connection]]

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 15
SEARCH_RETRY_S = 1  # the longest wait while the filter that a broker hangs up on is being found
STEADY_S = 60  # a connection that lasts this long ends the back-off
UPKEEP_S = 2  # between keep-alive checks
REPEAT_LOG_S = 600
EVICTIONS, EVICTIONS_WITHIN_S = 3, 300  # so many unexplained hang-ups suggest a second client with the same id
OWN_ID = "give each agent an id of its own"
log = logging.getLogger(__name__)


class Link:
    def __init__(
        self, settings: Broker, session: Session, outbox: Outbox, stored: Subscriptions, dial: Dial, listens: bool
    ) -> None:
        """The link keeps `stored` up to date. `listens` says whether sensors' messages come by this link.

        The session's will is the client's status. Without a will, neither delivery nor freshness is checked.
        """
        self.settings, self.session = settings, session
        self.connection: Connection | None = None
        self.counts: Counter[str] = Counter()  # for the owner to report and clear
        self.waited = 0  # how many messages at the start of the last `take` may have been published long ago
        self._name = f"the broker at {access.address(settings)}"
        self._key = f"{session.client_id}@{access.address(settings)}"
        self._status_topic = session.will.topic if session.will else ""
        self._outbox, self._stored, self._dial, self._listens = outbox, stored, dial, listens
        self._sender, self._subscriber = Sender(outbox, self), Subscriber(stored, self._key, self._status_topic, self)
        self._connecting: Future[Connection] | None = None
        self._dial_s = self._upkeep_s = self._since_s = self._mono_s = -math.inf
        self._retry_s = FIRST_RETRY_S
        self._had_mqtt5 = False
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
        return math.inf if self._connecting else self._dial_s

    def subscribe(self, qos_by_filter: dict[str, int], optional: Collection[str] = ()) -> None:
        """From now on, these and no others. They may overlap, and those in `optional` can be done without."""
        self._subscriber.want(qos_by_filter, optional)

    def maintain(self, now: Now) -> bool | None:
        """Returns True if the link has just come up, and False if it has just gone down. Call `take` first."""
        self._mono_s = now.mono
        if self.connection:
            if now.mono >= self._upkeep_s:
                self._upkeep_s = now.mono + UPKEEP_S
                self.connection.keep_alive()
            if self.session.will:
                self._check_delivery(self.connection)
            if not self.connection.failure:
                return None
            self._lost(self.connection)
            return False
        if self._connecting is None:
            if now.mono >= self._dial_s:
                self._connecting = self._dial(self.settings, self.session._replace(resume=self._key in self._stored))
        elif self._connecting.done():
            connecting, self._connecting = self._connecting, None
            return self._adopt(connecting) or None
        return None

    def read(self, now: Now, max_bytes: int) -> None:
        if self.connection:
            # If the process was suspended or is far behind, what now waits in the socket is a backlog too.
            if now.mono - max(self.connection.wire.drained_s, self._since_s) > FRESH_S:
                self._freshness = Freshness(self.connection, self._status_topic, now.mono, in_backlog=True)
            self.connection.read(now, max_bytes)
            self.send(now)

    def take(self, now: Now) -> list[Message]:
        """The messages that have come, less the agent's own status."""
        if not self.connection:
            return []
        oversize = self.connection.wire.oversize
        if oversize:
            self.counts["oversize"] += len(oversize)
            self._warn("oversize", f"dropped a message on {oversize[0]}: it is over limits.packet_bytes")
            oversize.clear()
        messages = self.connection.take()
        self.waited = self._freshness.count_stale(messages, now.mono)
        others = [message for message in messages if message.topic != self._status_topic]
        if len(others) < len(messages) and any(m.retain and m.topic == self._status_topic for m in messages):
            self._delivery.heard()
        return others

    def send(self, now: Now) -> None:
        if connection := self.connection:
            self._mono_s = now.mono
            if self._subscriber.listening:
                self._subscriber.want_status(self._freshness.in_backlog)
            self._subscriber.step(connection, now.mono)
            if self._subscriber.listening:  # the status says online only once the subscriptions are in place
                if self._sender.idle:
                    for publication in self._repeater.take(now.mono):
                        self._outbox.put(publication)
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
            self._sender.rewind()
            self.connection = None
        elif self._connecting:
            self._connecting.add_done_callback(lambda late: None if late.exception() else late.result().abandon())

    def _adopt(self, connecting: Future[Connection]) -> bool:
        try:
            connection = connecting.result()
        except (RunError, UsageError) as error:
            self.counts["connect_failures"] += 1
            self._hang_ups.clear()
            self._warn(str(error), f"{error} (still trying)")
            self._back_off()
            return False
        had_mqtt5, self._had_mqtt5 = self._had_mqtt5, connection.mqtt5
        if had_mqtt5 and not connection.mqtt5:  # a broker that is starting can look like one without MQTT 5
            connection.abandon()
            return False
        version = "5" if connection.mqtt5 else "3.1.1"
        log.info("connected to %s (MQTT %s%s)", self._name, version, connection.capabilities)
        self.connection, self._since_s = connection, self._mono_s
        self._delivery = DeliveryCheck(connection, self._status_topic, repeat=self._listens)
        in_backlog = connection.resumed and self.session.will is not None
        self._freshness = Freshness(connection, self._status_topic, self._mono_s, in_backlog)
        self._repeater = Repeater(self._status_topic)
        self._logged_s.clear()
        self._subscriber.connected()
        return True

    def _lost(self, connection: Connection) -> None:
        log.warning("lost %s: %s", self._name, connection.failure)
        self.counts["disconnects"] += 1
        self._subscriber.step(connection, self._mono_s)
        self._sender.step(connection, self._mono_s)
        if connection.taken_over:
            log.error("another client uses the client id %s on %s; %s", self.session.client_id, self._name, OWN_ID)
        elif self._subscriber.lost(self._mono_s):
            self._retry_s = min(self._retry_s, SEARCH_RETRY_S)
        elif connection.failure == access.CLOSED and self._sender.idle:
            self._note_unexplained_hang_up()
        self._sender.lost(self._mono_s)
        connection.wire.close()
        self.connection = None
        if self._mono_s - self._since_s >= STEADY_S:
            self._retry_s = FIRST_RETRY_S
        self._back_off()

    def _note_unexplained_hang_up(self) -> None:
        """A broker that hangs up again and again, but accepts each new connection, is probably evicting this client."""
        self._hang_ups.append(self._mono_s)
        if len(self._hang_ups) == EVICTIONS and self._mono_s - self._hang_ups[0] < EVICTIONS_WITHIN_S:
            advice = f"if another client uses the client id {self.session.client_id}, {OWN_ID}"
            log.error("%s keeps hanging up without a reason, which its own log may give; %s", self._name, advice)

    def _back_off(self) -> None:
        self._dial_s = self._mono_s + self._retry_s * random.uniform(0.7, 1)  # jitter spreads out many agents
        self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)

    def _check_delivery(self, connection: Connection) -> None:
        idle = self._subscriber.idle and self._sender.idle and not self._freshness.in_backlog
        possible = connection.capabilities.retain and self._subscriber.may_hear_status
        self._delivery.step(self._mono_s, may_ask=idle and possible)
        if self._delivery.missing and self._delivery.works:
            self.counts["stalls"] += 1
            connection.close()
            connection.failure = "it has stopped delivering, as it does after many messages over limits.packet_bytes"
        elif self._delivery.missing and not connection.mqtt5 and "delivery" not in self._logged_s:
            advice = "MQTT 3.1.1 does not report a denied publish, so check the broker's ACL"
            self._warn("delivery", f"{self._status_topic} does not come back from {self._name}; {advice}")

    def _warn(self, subject: str, text: str) -> None:
        if self._mono_s >= self._logged_s.get(subject, -math.inf) + REPEAT_LOG_S:
            self._logged_s[subject] = self._mono_s
            log.warning("%s", text)

    # The sender and the subscriber call the rest.

    def sent(self, publication: Publication, payload: bytes) -> None:
        if publication.topic == self._status_topic:
            self._freshness.sent_status(payload, self._mono_s)
        if self.connection and not self.connection.capabilities.retain:
            self._repeater.note(publication, self._mono_s)

    def shortened(self, publication: Publication, packet_bytes: int) -> None:
        self.counts["publications_shortened"] += 1
        self._warn("shortened", f"shortened {publication.topic} to packets of {packet_bytes} bytes for {self._name}")

    def refused(self, publication: Publication, reason: str) -> None:
        self.counts["publications_refused"] += 1
        self._warn(reason, f"{self._name} refused the publication to {publication.topic}: {reason}")

    def not_tried(self, filters: list[str]) -> None:
        self.counts["subscriptions_refused"] += len(filters)
        log.warning("%s hangs up on availability filters, so %s are not tried", self._name, listing(filters))

    def denied(self, topic_filter: str, reason: str, required: bool) -> None:
        self.counts["subscriptions_refused"] += 1
        text = f"{self._name} refused the subscription to {topic_filter}: {reason}"
        if required:
            log.error("%s", text)
        elif topic_filter == self._status_topic:
            self._warn(topic_filter, f"{text}; the agent reads its own status to see that messages come in time")
        else:
            purpose = "the agent adds such filters to hear of devices going offline, and does without"
            self._warn(reason, f"{text}; {purpose}")
