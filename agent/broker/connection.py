"""One MQTT connection, from the handshake to its end. Only `connect` blocks, and nothing here reconnects."""

import select
import ssl
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from agent.broker import access
from agent.broker.offer import LARGEST_PACKET_BYTES, Offer, publish_bytes, subscribe_bytes
from agent.broker.transport import Paho
from agent.broker.wire import PINGREQ, PINGRESP, Malformed
from agent.config import Broker
from agent.errors import RunError
from agent.events import Message, Now, Publication
from agent.topics import has_wildcard

KEEPALIVE_S = 30
SESSION_EXPIRY_S = 3600
RECEIVE_MAXIMUM = 65535  # at the broker's default of about 20, most of a burst overflows its queue
HANG_UP_S = 5  # a connection that ends this soon after a packet may have ended because of it
UNSUPPORTED_PROTOCOL, BAD_LOGIN, NOT_AUTHORIZED, TAKEN_OVER = 0x84, 0x86, 0x87, 0x8E
NO_RETAIN, NO_QOS = 0x9A, 0x9B
TOO_LARGE = "Packet too large"


class Session(NamedTuple):
    client_id: str
    packet_bytes: int
    timeout_s: float
    will: Publication | None = None
    lasting: bool = False  # the broker keeps subscriptions and messages while the client is away
    resume: bool = False  # carry on with what it has kept
    expiry_s: int = SESSION_EXPIRY_S  # how long it keeps them; in MQTT 3.1.1 that is up to the broker


@dataclass
class Answer:
    """The broker's answer to a packet, filled in when it comes."""

    came: bool = False
    refusals: dict[int, str] = field(default_factory=dict)  # by the filter's position; a publication's is at 0


def clock() -> Now:
    return Now(time.monotonic(), time.time())


def connect(settings: Broker, session: Session) -> "Connection":
    """An accepted connection, in MQTT 5 if the broker speaks it. Raises RunError, naming the cause."""
    if settings.protocol != "3.1.1":
        connection = _connect_5(settings, session, Offer())
        if not connection.maybe_older or settings.protocol == "5":
            return connection.checked()
    if session.lasting and not session.resume:
        # In 3.1.1 one flag means both "forget the old session" and "do not keep this one".
        Connection(settings, session._replace(lasting=False, will=None), mqtt5=False).checked().close()
    return _connect_3(settings, session).checked()


def _connect_5(settings: Broker, session: Session, offer: Offer) -> "Connection":
    """The will is sent before the broker can announce its limits, so it may have to be made to fit them."""
    connection = Connection(settings, session, True, offer)
    lesser = {NO_RETAIN: offer._replace(retain=False), NO_QOS: offer._replace(qos=0)}.get(connection.refusal, offer)
    return connection if lesser == offer else _connect_5(settings, session, lesser)


def _connect_3(settings: Broker, session: Session) -> "Connection":
    """A broker that cannot keep the will just hangs up. The best will that it takes shows what else it takes."""
    connection = Connection(settings, session, mqtt5=False)
    if session.will and connection.hung_up:
        # A broker that was only starting must not pass for a lesser one, so see it work and then ask for all again.
        Connection(settings, session._replace(will=None), mqtt5=False).checked().abandon()
        for offer in Offer(), Offer(qos=0), Offer(retain=False), Offer(qos=0, retain=False):
            if not (connection := Connection(settings, session, False, offer)).hung_up:
                break
    return connection


class Connection:
    def __init__(self, settings: Broker, session: Session, mqtt5: bool, offer: Offer | None = None) -> None:
        self.settings, self.mqtt5, self.offer = settings, mqtt5, offer or Offer()
        self.failure: str | None = None  # why the connection is over
        self.maybe_older = False  # the handshake failed as it does with a broker that lacks this version
        self.taken_over = False
        self.resumed = False  # the broker had kept the session, and may have kept messages
        self.refusal = 0  # the reason code with which it refused the connection
        self._accepted = False
        self._pings: deque[tuple[int, Answer]] = deque()  # each with its number on the wire
        self._answers: dict[int, Answer] = {}  # by packet id
        self._vouched_bytes = 0
        self._paho = self._configure(session)
        try:
            self._dial(session)
        except (OSError, UnicodeError) as error:
            self.failure = access.cause(error)
        else:
            self.wire = self._paho.wire
            self._await_acceptance(session.timeout_s)

    @property
    def hung_up(self) -> bool:
        return self.failure is not None and self.failure.startswith(access.CLOSED)

    def _configure(self, session: Session) -> Paho:
        paho = Paho(
            CallbackAPIVersion.VERSION2,
            session.client_id,
            clean_session=None if self.mqtt5 else not session.lasting,
            protocol=mqtt.MQTTv5 if self.mqtt5 else mqtt.MQTTv311,
            transport="websockets" if self.settings.websocket_path else "tcp",
            reconnect_on_failure=False,
        )
        paho.packet_bytes, paho.connect_timeout = session.packet_bytes, session.timeout_s
        paho.username_pw_set(self.settings.username, access.password(self.settings))
        if context := access.tls_context(self.settings):
            paho.tls_set_context(context)
        if self.settings.websocket_path:
            paho.ws_set_options(self.settings.websocket_path)
        if session.will:
            paho.will_set(
                session.will.topic, session.will.payload, self.offer.qos, session.will.retain and self.offer.retain
            )
        paho.on_connect, paho.on_disconnect = self._on_connect, self._on_disconnect
        paho.on_publish = paho.on_subscribe = paho.on_unsubscribe = self._on_answer
        return paho

    def _dial(self, session: Session) -> None:
        options: dict[str, Any] = {}
        if self.mqtt5:
            wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            wishes.ReceiveMaximum = RECEIVE_MAXIMUM
            wishes.MaximumPacketSize = min(session.packet_bytes, LARGEST_PACKET_BYTES)
            wishes.SessionExpiryInterval = session.expiry_s if session.lasting else 0
            options = {"clean_start": not session.resume, "properties": wishes}
        self._paho.connect(self.settings.host, access.port(self.settings), KEEPALIVE_S, **options)

    def _await_acceptance(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while not self._accepted and not self.failure:
            self.wait(deadline - time.monotonic())
            self.pull(clock(), 1)  # messages may follow at once, and are acknowledged only when there is an owner
            if not self._accepted and time.monotonic() >= deadline:
                self._fail(TimeoutError())

    def checked(self) -> "Connection":
        if not self._accepted:
            hint = "; check port, tls and websocket_path" if self.failure == access.CLOSED else ""
            raise RunError(f"cannot connect to the broker at {access.address(self.settings)}: {self.failure}{hint}")
        return self

    def wait(self, timeout_s: float) -> None:
        """Block until there may be something to read or room to write."""
        self.flush()
        if not self.failure:
            select.select([self.wire], [self.wire] if self.wire.unsent else [], [], max(0, timeout_s))

    def read(self, now: Now, most_bytes: int) -> None:
        """Take in what has come, and acknowledge it."""
        self.pull(now, most_bytes)
        self.flush()

    def pull(self, now: Now, most_bytes: int) -> None:
        """Take in what has come. The acknowledgements wait for the next `flush`."""
        if self.failure:
            return
        try:
            try:
                self.wire.pull(now, most_bytes)
            finally:  # a broker's last words say more than the closed socket that follows them
                self._hand_to_paho()
        except OSError as error:
            self._fail(error)

    def _hand_to_paho(self) -> None:
        while self._pings and self._pings[0][0] <= self.wire.pongs:
            self._pings.popleft()[1].came = True
        try:
            while self.wire.control and self._paho.socket():
                self._paho.loop_read()
        except Exception as error:  # paho's parsers raise whatever a bad packet happens to cause
            raise Malformed from error

    def take(self) -> list[Message]:
        messages, self.wire.messages = self.wire.messages, []
        return messages

    def flush(self) -> None:
        try:
            if self.wire.unsent and not self.failure:
                self.wire.flush()
        except OSError as error:
            self.pull(clock(), 1)
            self._fail(error)

    def keep_alive(self) -> None:
        """Call this every few seconds."""
        if self.wire.received_bytes > self._vouched_bytes:
            # paho sees no messages, and the real answer to its ping may be far back in a queue of them.
            self._vouched_bytes = self.wire.received_bytes
            self.wire.control += PINGRESP
            self.pull(clock(), 0)
        self._paho.loop_misc()
        self.flush()

    def ping(self) -> Answer:
        """Its answer shows that the broker has read all that was sent before."""
        self.wire.send(PINGREQ)
        self._pings.append((self.wire.pings, Answer()))
        return self._pings[-1][1]

    def subscribe(self, qos_by_filter: dict[str, int]) -> Answer:
        """One packet. What the broker has announced that it would hang up on is refused without asking it."""
        if subscribe_bytes(qos_by_filter) > self.offer.packet_bytes:
            return Answer(True, {0: TOO_LARGE})
        for position, topic_filter in enumerate(qos_by_filter):
            if not self.offer.wildcards and has_wildcard(topic_filter):
                return Answer(True, {position: "Wildcard subscriptions not supported"})
        return self._answer(self._paho.subscribe(list(qos_by_filter.items()))[1])

    def unsubscribe(self, filters: list[str]) -> Answer:
        return self._answer(self._paho.unsubscribe(filters)[1])

    def publish(self, topic: str, payload: bytes, retain: bool, qos: int = 1) -> Answer:
        """Raises ValueError for what the broker is known not to take."""
        offer = self.offer
        if publish_bytes(topic, payload) > offer.packet_bytes:
            raise ValueError(f"{TOO_LARGE}: it takes {offer.packet_bytes} bytes at most")
        answer = self._answer(self._paho.publish(topic, payload, min(qos, offer.qos), retain and offer.retain).mid)
        return answer if qos <= offer.qos else self.ping()  # which stands in for the acknowledgement

    def abandon(self) -> None:
        """Messages may have come with the handshake. Without their acknowledgements, the broker keeps them."""
        self.wire.unsent.clear()
        self.close()

    def close(self) -> None:
        """Say goodbye, so that the broker does not publish the will."""
        self.failure = self.failure or "closed"
        self._paho.disconnect()
        self.wire.close()

    def _answer(self, packet_id: int | None) -> Answer:
        """Both the asker and paho's callback come here, and at QoS 0 the callback is the first."""
        if packet_id is None:
            return Answer()  # the connection is over
        return self._answers.pop(packet_id, None) or self._answers.setdefault(packet_id, Answer())

    def _fail(self, error: OSError) -> None:
        if not self.failure:
            self.failure = access.cause(error)
            self.maybe_older = not self._accepted and not isinstance(error, ssl.SSLError)
        self.wire.close()

    def _on_connect(self, _paho: Any, _data: Any, flags: Any, reason: ReasonCode, announced: Properties | None) -> None:
        if not reason.is_failure:
            self._accepted, self.resumed, self.offer = True, flags.session_present, self.offer.narrowed(announced)
            return
        self.refusal = reason.value
        self.maybe_older = reason.value == UNSUPPORTED_PROTOCOL
        self.failure = f"it refused the connection ({reason})"
        if reason.value in (BAD_LOGIN, NOT_AUTHORIZED):
            user = self.settings.username
            self.failure += f"; check the password of user {user}" if user else "; it needs a username and password"

    def _on_disconnect(self, _paho: Any, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        self.taken_over = reason.value == TAKEN_OVER
        self.failure = self.failure or f"the connection ended ({reason})"

    def _on_answer(self, _paho: Any, _data: Any, packet_id: int, reasons: Any, _properties: Any) -> None:
        answer = self._answer(packet_id)
        answer.came = True
        reasons = reasons if isinstance(reasons, list) else [reasons]
        answer.refusals = {position: str(reason) for position, reason in enumerate(reasons) if reason.is_failure}
        if packet_id in self.wire.too_large:
            self.wire.too_large.remove(packet_id)
            answer.refusals = {0: TOO_LARGE}
