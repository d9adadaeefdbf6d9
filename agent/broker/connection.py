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
from agent.broker.capabilities import MAX_PACKET_BYTES, Capabilities, publish_bytes, subscribe_bytes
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
FULL = Capabilities()  # assumed until the broker shows a limit


class Session(NamedTuple):
    client_id: str
    packet_bytes: int
    timeout_s: float
    will: Publication | None = None
    persistent: bool = False  # the broker keeps subscriptions and messages while the client is away
    resume: bool = False  # resume the session that the broker has kept
    expiry_s: int = SESSION_EXPIRY_S  # how long it keeps them; in MQTT 3.1.1 that is up to the broker


@dataclass
class Answer:
    """The broker's answer to a packet, filled in when it comes."""

    arrived: bool = False
    refusals: dict[int, str] = field(default_factory=dict)  # by the filter's position; a publication's is at 0


def clock() -> Now:
    return Now(time.monotonic(), time.time())


def connect(settings: Broker, session: Session) -> "Connection":
    """An accepted connection, in MQTT 5 if the broker speaks it. Raises RunError, naming the cause."""
    if settings.protocol != "3.1.1":
        connection = _connect_5(settings, session, FULL)
        if not connection.maybe_older or settings.protocol == "5":
            return connection.checked()
    if session.persistent and not session.resume:
        # In 3.1.1 one flag means both "forget the old session" and "do not keep this one".
        Connection(settings, session._replace(persistent=False, will=None), mqtt5=False).checked().close()
    return _connect_3(settings, session).checked()


def _connect_5(settings: Broker, session: Session, capabilities: Capabilities) -> "Connection":
    """The will is sent before the broker announces its limits, so a refused will is sent again with less."""
    connection = Connection(settings, session, True, capabilities)
    fallbacks = {NO_RETAIN: capabilities._replace(retain=False), NO_QOS: capabilities._replace(qos=0)}
    reduced = fallbacks.get(connection.refusal, capabilities)
    return connection if reduced == capabilities else _connect_5(settings, session, reduced)


def _connect_3(settings: Broker, session: Session) -> "Connection":
    """In 3.1.1 a broker hangs up on a will that it cannot keep. The best will that it accepts shows its limits."""
    connection = Connection(settings, session, mqtt5=False)
    if session.will and connection.hung_up:
        # A broker that is still starting hangs up too. So first check that it accepts a connection without a will.
        Connection(settings, session._replace(will=None), mqtt5=False).checked().abandon()
        for retain, qos in (True, 1), (True, 0), (False, 1), (False, 0):
            if not (connection := Connection(settings, session, False, Capabilities(qos, retain))).hung_up:
                break
    return connection


class Connection:
    def __init__(self, settings: Broker, session: Session, mqtt5: bool, capabilities: Capabilities = FULL) -> None:
        self.settings, self.mqtt5, self.capabilities = settings, mqtt5, capabilities
        self.failure: str | None = None  # why the connection is over
        self.maybe_older = False  # the handshake failed as it does with a broker that lacks this version
        self.taken_over = False
        self.resumed = False  # the broker had kept the session, and may have kept messages
        self.refusal = 0  # the reason code with which it refused the connection
        self._accepted = False
        self._pings: deque[tuple[int, Answer]] = deque()  # each with its number on the wire
        self._answers: dict[int, Answer] = {}  # by packet id
        self._pong_at_bytes = 0  # how much had been received when paho was last told that the broker is alive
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
            clean_session=None if self.mqtt5 else not session.persistent,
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
        if will := session.will:
            paho.will_set(will.topic, will.payload, self.capabilities.qos, will.retain and self.capabilities.retain)
        paho.on_connect, paho.on_disconnect = self._on_connect, self._on_disconnect
        paho.on_publish = paho.on_subscribe = paho.on_unsubscribe = self._on_answer
        return paho

    def _dial(self, session: Session) -> None:
        options: dict[str, Any] = {}
        if self.mqtt5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.ReceiveMaximum = RECEIVE_MAXIMUM
            properties.MaximumPacketSize = min(session.packet_bytes, MAX_PACKET_BYTES)
            properties.SessionExpiryInterval = session.expiry_s if session.persistent else 0
            options = {"clean_start": not session.resume, "properties": properties}
        self._paho.connect(self.settings.host, access.port(self.settings), KEEPALIVE_S, **options)

    def _await_acceptance(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while not self._accepted and not self.failure:
            self.wait(deadline - time.monotonic())
            self.pull(clock(), 1)  # one read only, as the caller is not yet ready for messages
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

    def read(self, now: Now, max_bytes: int) -> None:
        """Take in what has come, and acknowledge it."""
        self.pull(now, max_bytes)
        self.flush()

    def pull(self, now: Now, max_bytes: int) -> None:
        """Take in what has come. The acknowledgements wait for the next `flush`."""
        if self.failure:
            return
        try:
            try:
                self.wire.pull(now, max_bytes)
            finally:  # a DISCONNECT packet explains more than the closed socket after it
                self._hand_to_paho()
        except OSError as error:
            self._fail(error)

    def _hand_to_paho(self) -> None:
        while self._pings and self._pings[0][0] <= self.wire.pongs:
            self._pings.popleft()[1].arrived = True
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
        if self.wire.received_bytes > self._pong_at_bytes:
            # paho sees no messages, and the answer to its ping may be far back in a queue of them. Any traffic proves
            # that the broker is alive, so paho is handed a PINGRESP.
            self._pong_at_bytes = self.wire.received_bytes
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
        """Sends one packet. What is beyond the announced limits is refused here, since the broker would hang up."""
        if subscribe_bytes(qos_by_filter) > self.capabilities.packet_bytes:
            return Answer(True, {0: TOO_LARGE})
        for position, topic_filter in enumerate(qos_by_filter):
            if not self.capabilities.wildcards and has_wildcard(topic_filter):
                return Answer(True, {position: "Wildcard subscriptions not supported"})
        return self._answer(self._paho.subscribe(list(qos_by_filter.items()))[1])

    def unsubscribe(self, filters: list[str]) -> Answer:
        return self._answer(self._paho.unsubscribe(filters)[1])

    def publish(self, topic: str, payload: bytes, retain: bool, qos: int = 1) -> Answer:
        """Raises ValueError for what the broker is known not to take."""
        limits = self.capabilities
        if publish_bytes(topic, payload) > limits.packet_bytes:
            raise ValueError(f"{TOO_LARGE}: it takes {limits.packet_bytes} bytes at most")
        answer = self._answer(self._paho.publish(topic, payload, min(qos, limits.qos), retain and limits.retain).mid)
        return answer if qos <= limits.qos else self.ping()  # QoS 0 has no acknowledgement, so a ping stands in

    def abandon(self) -> None:
        """Close without acknowledging the messages that came with the handshake, so that the broker keeps them."""
        self.wire.unsent.clear()
        self.close()

    def close(self) -> None:
        """Send DISCONNECT, so that the broker does not publish the will."""
        self.failure = self.failure or "closed"
        self._paho.disconnect()
        self.wire.close()

    def _answer(self, packet_id: int | None) -> Answer:
        """The caller and paho's callback share one answer: the first to ask creates it, and the second takes it."""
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
            self._accepted, self.resumed = True, flags.session_present
            self.capabilities = self.capabilities.narrowed(announced)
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
        answer.arrived = True
        reasons = reasons if isinstance(reasons, list) else [reasons]
        answer.refusals = {position: str(reason) for position, reason in enumerate(reasons) if reason.is_failure}
        if packet_id in self.wire.too_large:
            self.wire.too_large.remove(packet_id)
            answer.refusals = {0: TOO_LARGE}
