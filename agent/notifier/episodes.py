"""Which alarm records are news.

A record may come twice, and the first that is seen of an episode may be any of its later ones. So the verdict rests
on the record's id, state and severity, and never on its event.
"""

import logging
from collections.abc import MutableMapping
from typing import Literal

from msgspec import Struct

from agent.config import SEVERITIES, Severity
from agent.notifier.payloads import Alarm

News = Literal["raised", "worse", "cleared"]
MAX_OPEN = 10_000
MAX_ENDED = 5_000
log = logging.getLogger(__name__)


class Episode(Struct, frozen=True):
    id: str
    seq: int  # of the first record that was seen
    notified: Severity | None = None


class Episodes:
    def __init__(
        self, open_by_topic: MutableMapping[str, Episode], ended: MutableMapping[str, None], min_severity: Severity
    ) -> None:
        self._open, self._ended, self._least = open_by_topic, ended, SEVERITIES.index(min_severity)

    def hear(self, topic: str, alarm: Alarm) -> News | None:
        if f"{topic} {alarm.id}" in self._ended:
            return None
        return self._raised(topic, alarm) if alarm.state == "raised" else self._cleared(topic, alarm)

    def _raised(self, topic: str, alarm: Alarm) -> News | None:
        episode = self._open.get(topic)
        if episode is None or episode.id != alarm.id:
            episode = self._open[topic] = Episode(alarm.id, alarm.seq)
            if len(self._open) > MAX_OPEN:
                del self._open[oldest := next(iter(self._open))]
                log.warning("over %d alarms are raised, so the oldest is forgotten: %s", MAX_OPEN, oldest)
        needed = SEVERITIES.index(episode.notified) + 1 if episode.notified else self._least
        if SEVERITIES.index(alarm.severity) < needed:
            return None
        self._open[topic] = Episode(episode.id, episode.seq, alarm.severity)
        return "worse" if episode.notified else "raised"

    def _cleared(self, topic: str, alarm: Alarm) -> News | None:
        episode = self._open.get(topic)
        # The end of a later episode also ends this one, whose own last record was missed.
        if episode is None or (episode.id != alarm.id and alarm.seq < episode.seq):
            return None
        del self._open[topic]
        for ended_id in episode.id, alarm.id:
            self._ended[f"{topic} {ended_id}"] = None
        while len(self._ended) > MAX_ENDED:
            del self._ended[next(iter(self._ended))]
        # A superseded alarm has not ended, and the next record names the breach that replaces it.
        return "cleared" if episode.notified and alarm.reason != "superseded" else None
