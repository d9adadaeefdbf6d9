"""One MQTT connection, from the handshake to its end. Only `connect` blocks, and nothing here reconnects."""

import select
import socket
import ssl
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from agent.broker import access
from agent.broker.wire import PINGRESP, Malformed, Wire
from agent.config import Broker
from agent.errors import RunError
from agent.events import Message, Now, Publication

KEEPALIVE_S = 30
SESSION_EXPIRY_S = 3600
RECEIVE_MAXIMUM = 65535  # at the broker's default of about 20, most of a burst overflows its queue
WINDOW = 20  # publications that may await their acknowledgement
UNSUPPORTED_PROTOCOL, BAD_LOGIN, NOT_AUTHORIZED, TAKEN_OVER = 0x84, 0x86, 0x87, 0x8E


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
        connection = Connection(settings, session, mqtt5=True)
        if not connection.maybe_older or settings.protocol == "5":
            return connection.checked()
    if session.lasting and not session.resume:
        # In 3.1.1 one flag means both "forget the old session" and "do not keep this one".
        Connection(settings, session._replace(lasting=False, will=None), mqtt5=False).checked().close()
    return Connection(settings, session, mqtt5=False).checked()


class _Paho(mqtt.Client):
    wire: Wire
    packet_bytes: int

    def _create_socket_connection(self) -> socket.socket:
        tcp = super()._create_socket_connection()
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # the wire gathers small writes itself
        return tcp

    def _create_socket(self) -> Wire:  # type: ignore[override]
        self.wire = Wire(super()._create_socket(), self.protocol == mqtt.MQTTv5, self.packet_bytes)
        return self.wire


class Connection:
    def __init__(self, settings: Broker, session: Session, mqtt5: bool) -> None:
        self.settings, self.mqtt5 = settings, mqtt5
        self.failure: str | None = None  # why the connection is over
        self.maybe_older = False  # the handshake failed as it does with a broker that lacks this version
        self.taken_over = False
        self.window = WINDOW
        self._offer: Properties | None = None  # what the broker said that it can do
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

    def _configure(self, session: Session) -> _Paho:
        paho = _Paho(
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
            paho.will_set(session.will.topic, session.will.payload, qos=1, retain=session.will.retain)
        paho.on_connect, paho.on_disconnect = self._on_connect, self._on_disconnect
        paho.on_publish = paho.on_subscribe = paho.on_unsubscribe = self._on_answer
        return paho

    def _dial(self, session: Session) -> None:
        options: dict[str, Any] = {}
        if self.mqtt5:
            wishes = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            wishes.ReceiveMaximum = RECEIVE_MAXIMUM
            wishes.MaximumPacketSize = min(session.packet_bytes, 2**28 - 1)
            wishes.SessionExpiryInterval = session.expiry_s if session.lasting else 0
            options = {"clean_start": not session.resume, "properties": wishes}
        self._paho.connect(self.settings.host, access.port(self.settings), KEEPALIVE_S, **options)

    def _await_acceptance(self, timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while self._offer is None and not self.failure:
            self.wait(deadline - time.monotonic())
            self.pull(clock(), 1)  # messages may follow at once, and are acknowledged only when there is an owner
            if self._offer is None and time.monotonic() >= deadline:
                self._fail(TimeoutError())

    def checked(self) -> "Connection":
        if self._offer is None:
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

    def subscribe(self, qos_by_filter: dict[str, int]) -> Answer:
        return self._answer(self._paho.subscribe(list(qos_by_filter.items()))[1])

    def unsubscribe(self, filters: list[str]) -> Answer:
        return self._answer(self._paho.unsubscribe(filters)[1])

    def publish(self, topic: str, payload: bytes, retain: bool, qos: int = 1) -> Answer:
        """Raises ValueError for what the broker is known not to take."""
        limit = getattr(self._offer, "MaximumPacketSize", None)
        if limit and len(topic.encode()) + len(payload) + 10 > limit:  # the headers take 10 bytes at most
            raise ValueError(f"Packet too large: it takes {limit} bytes at most")
        qos = min(qos, getattr(self._offer, "MaximumQoS", 1))
        retain = retain and bool(getattr(self._offer, "RetainAvailable", 1))
        return self._answer(self._paho.publish(topic, payload, qos, retain).mid)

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
            self.maybe_older = self._offer is None and not isinstance(error, ssl.SSLError)
        self.wire.close()

    def _on_connect(self, _paho: Any, _data: Any, _flags: Any, reason: ReasonCode, offer: Properties | None) -> None:
        if not reason.is_failure:
            self._offer = offer
            self.window = min(WINDOW, getattr(offer, "ReceiveMaximum", WINDOW))
            return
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
            answer.refusals = {0: "Packet too large"}
