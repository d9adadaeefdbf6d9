"""A blocking client for tools that connect, do one thing and leave."""

import os
import time
from collections import deque
from collections.abc import Iterable
from itertools import chain
from typing import Self

from agent.broker import access
from agent.broker.connection import Answer, Session, clock, connect
from agent.config import Broker
from agent.errors import RunError
from agent.events import Message
from agent.text import printable
from agent.topics import Filters, disjoint

CONNECT_TIMEOUT_S = 4
ANSWER_TIMEOUT_S = 10
PACKET_BYTES = 16 * 1024 * 1024
READ_BYTES = 1024 * 1024


class Client:
    """Each method raises RunError, naming the cause, if the broker refuses or goes away.

    >>> with Client(broker) as client:
    ...     client.subscribe(["plant/#"])
    ...     client.publish("plant/flow", "12.5")
    ...     [message.payload for message in client.receive(timeout_s=10)]
    [b'12.5']
    """

    def __init__(self, settings: Broker) -> None:
        self._settings = settings
        self._name = f"the broker at {access.address(settings)}"
        self._unanswered: deque[tuple[Answer, str, list[str]]] = deque()  # each with what was asked, and its topics

    def __enter__(self) -> Self:
        self._connect()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._settle(0)
        finally:
            self._connection.close()

    @property
    def mqtt5(self) -> bool:
        return self._connection.mqtt5

    def subscribe(self, filters: Iterable[str]) -> None:
        """Returns once the broker has granted them."""
        waiting = list(dict.fromkeys(filters))
        while packet := self._connection.capabilities.first_packet(waiting):
            answer = self._connection.subscribe(dict.fromkeys(packet, int(self._settings.qos)))
            self._unanswered.append((answer, "the subscription to", packet))
            self._settle(0)
            del waiting[: len(packet)]

    def subscribe_first(self, filters: Filters) -> str | None:
        """Falls back to the required filters, and then returns the cause. It may reconnect, so call it first."""
        try:
            self.subscribe(chain(*filters.merged()))
        except RunError as error:
            if not filters.optional:
                raise
            self._connection.close()
            self._connect()
            self.subscribe(disjoint(filters.required))
            return str(error)
        return None

    def publish(self, topic: str, payload: bytes | str, retain: bool = False, qos: int = 1) -> None:
        """Does not wait for the broker's answer, so a refusal is raised by a later call, or on leaving."""
        try:
            data = payload.encode() if isinstance(payload, str) else payload
            self._unanswered.append((self._connection.publish(topic, data, retain, qos), "the publication to", [topic]))
        except ValueError as error:
            raise RunError(f"cannot publish to {printable(topic)} on {self._name}: {error}") from None
        self._exchange(0)
        self._settle(self._connection.capabilities.window - 1)

    def receive(self, timeout_s: float) -> list[Message]:
        """What has come, waiting up to `timeout_s` for the first."""
        deadline = time.monotonic() + timeout_s
        while not self._connection.wire.messages:
            self._exchange(deadline - time.monotonic())
            if time.monotonic() >= deadline:
                break
        return self._connection.take()

    def _connect(self) -> None:
        session = Session(f"rulewatch-{os.urandom(6).hex()}", PACKET_BYTES, CONNECT_TIMEOUT_S)
        self._connection = connect(self._settings, session)
        self._unanswered.clear()

    def _settle(self, max_unanswered: int) -> None:
        deadline = time.monotonic() + ANSWER_TIMEOUT_S
        while len(self._unanswered) > max_unanswered or self._connection.wire.unsent:
            if time.monotonic() >= deadline:
                raise RunError(f"{self._name} stopped answering")
            self._exchange(1)

    def _exchange(self, timeout_s: float) -> None:
        connection = self._connection
        connection.keep_alive()
        connection.wait(min(timeout_s, 1))
        connection.read(clock(), READ_BYTES)
        connection.wire.oversize.clear()
        while self._unanswered and self._unanswered[0][0].arrived:
            answer, asked, topics = self._unanswered.popleft()
            for position, reason in answer.refusals.items():
                raise RunError(f"{self._name} refused {asked} {printable(topics[position])}: {reason}")
        if connection.hung_up and self._unanswered:  # some brokers refuse by hanging up
            _, asked, topics = self._unanswered[0]
            guess = f"perhaps because it does not allow {asked} {printable(' or '.join(topics))}"
            raise RunError(f"lost {self._name}: {connection.failure}, {guess}")
        if connection.failure:
            raise RunError(f"lost {self._name}: {connection.failure}")
