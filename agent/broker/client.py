"""A blocking client for tools that connect, do one thing and leave."""

import os
import time
from collections import deque
from collections.abc import Iterable
from typing import Self

from agent.broker import access
from agent.broker.connection import Answer, Session, clock, connect
from agent.config import Broker
from agent.errors import RunError
from agent.events import Message
from agent.text import printable

CONNECT_TIMEOUT_S = 4
ANSWER_TIMEOUT_S = 10
PACKET_BYTES = 16 * 1024 * 1024
READ_BYTES = 1024 * 1024


class Client:
    """A context manager. Each method raises RunError, naming the cause, if the broker refuses or goes away."""

    def __init__(self, settings: Broker) -> None:
        self._settings = settings
        self._name = f"the broker at {access.address(settings)}"
        self._unanswered: deque[tuple[Answer, list[str]]] = deque()  # each with what was asked for

    def __enter__(self) -> Self:
        session = Session(f"rulewatch-{os.urandom(6).hex()}", PACKET_BYTES, CONNECT_TIMEOUT_S)
        self._connection = connect(self._settings, session)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._settle(0)
        finally:
            self._connection.close()

    def subscribe(self, filters: Iterable[str]) -> None:
        """Returns once the broker has granted them."""
        if wanted := dict.fromkeys(filters, int(self._settings.qos)):
            asked = [f"the subscription to {name}" for name in wanted]
            self._unanswered.append((self._connection.subscribe(wanted), asked))
            self._settle(0)

    def publish(self, topic: str, payload: bytes | str, retain: bool = False, qos: int = 1) -> None:
        """Does not wait for the broker's answer, so a refusal is raised by a later call, or on leaving."""
        try:
            data = payload.encode() if isinstance(payload, str) else payload
            self._unanswered.append(
                (self._connection.publish(topic, data, retain, qos), [f"the publication to {topic}"])
            )
        except ValueError as error:
            raise RunError(f"cannot publish to {printable(topic)} on {self._name}: {error}") from None
        self._exchange(0)
        self._settle(self._connection.window - 1)

    def receive(self, timeout_s: float) -> list[Message]:
        """What has come, waiting up to `timeout_s` for the first."""
        deadline = time.monotonic() + timeout_s
        while not self._connection.wire.messages:
            self._exchange(deadline - time.monotonic())
            if time.monotonic() >= deadline:
                break
        return self._connection.take()

    def _settle(self, most_unanswered: int) -> None:
        deadline = time.monotonic() + ANSWER_TIMEOUT_S
        while len(self._unanswered) > most_unanswered or self._connection.wire.unsent:
            if time.monotonic() >= deadline:
                raise RunError(f"{self._name} stopped answering")
            self._exchange(1)

    def _exchange(self, timeout_s: float) -> None:
        connection = self._connection
        connection.keep_alive()
        connection.wait(min(timeout_s, 1))
        connection.read(clock(), READ_BYTES)
        connection.wire.oversize.clear()
        while self._unanswered and self._unanswered[0][0].came:
            answer, asked = self._unanswered.popleft()
            for position, reason in answer.refusals.items():
                raise RunError(f"{self._name} refused {printable(asked[position])}: {reason}")
        if connection.failure:
            raise RunError(f"lost {self._name}: {connection.failure}")
