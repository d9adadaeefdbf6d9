"""Stands in for retained messages on a broker that has none, by sending the status and the raised alarms again."""

import math

from msgspec import DecodeError, json

from agent.events import Json, Publication

PERIOD_S = 20  # well within the time after which the notifier reports a missing agent


class Repeater:
    def __init__(self, status_topic: str) -> None:
        self._status_topic, self._alarms = status_topic, f"{status_topic.rpartition('/')[0]}/alarms/"
        self._latest: dict[str, Publication] = {}  # by topic
        self._due_s = math.inf

    def note(self, publication: Publication, mono_s: float) -> None:
        topic = publication.topic
        if topic == self._status_topic or (topic.startswith(self._alarms) and _is_raised(publication.payload)):
            self._latest[topic] = publication._replace(durable=False)
            self._due_s = min(self._due_s, mono_s + PERIOD_S)
        else:
            self._latest.pop(topic, None)

    def take(self, mono_s: float) -> list[Publication]:
        """The publications to repeat now. Call it only while the outbox is empty, or they would replace newer ones."""
        if mono_s < self._due_s:
            return []
        self._due_s = mono_s + PERIOD_S
        return list(self._latest.values())


def _is_raised(payload: bytes) -> bool:
    try:
        return json.decode(payload, type=Json).get("state") == "raised"
    except DecodeError:  # the empty payload that removes a topic
        return False
