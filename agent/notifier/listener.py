"""From the broker to notifications: subscribes to the agent's alarms and status, and those of its shards."""

import logging
import math
import os
from collections.abc import Callable, Iterator
from datetime import tzinfo

from msgspec import DecodeError, json

from agent.broker.client import PACKET_BYTES, READ_BYTES
from agent.broker.connection import Session
from agent.broker.link import Dial, Link
from agent.broker.outbox import Outbox
from agent.config import Config
from agent.events import Message, Now
from agent.notifier import wording
from agent.notifier.episodes import Episode, Episodes
from agent.notifier.liveness import Liveness
from agent.notifier.payloads import Alarm, Status
from agent.notifier.state_store import StateStore
from agent.notifier.wording import Notification, Trouble

CONNECT_TIMEOUT_S = 10
SESSION_EXPIRY_S = 7 * 86400
COMPLAINT_INTERVAL_S = 60
log = logging.getLogger(__name__)


class Listener:
    def __init__(self, config: Config, store: StateStore, zone: tzinfo, grace_s: float, dial: Dial) -> None:
        assert config.notify
        self._id, self._zone, self._grace_s = config.id, zone, grace_s
        self._agents = [f"{config.id}-{n + 1}" for n in range(config.shard.of)] if config.shard else [config.id]
        self._statuses: dict[str, Status] = {}  # by agent, as heard on this connection
        self._readable: set[str] = set()  # the agents of which an alarm record has come on it
        self._episodes = Episodes(store.table("open", Episode), store.table("ended", None), config.notify.min_severity)
        self._liveness = Liveness(store.table("troubles", None), grace_s)
        self._complained_s = -math.inf
        # Part of the id is random, so that a second notifier, as on another machine, does not evict this one.
        suffix = store.table("client", str).setdefault("suffix", os.urandom(3).hex())
        client_id = f"rulewatch-{config.id}-notify-{suffix}"
        session = Session(client_id, PACKET_BYTES, CONNECT_TIMEOUT_S, persistent=True, expiry_s=SESSION_EXPIRY_S)
        held = store.table("sessions", list[str])
        self.link = Link(config.upstream or config.broker, session, Outbox(0), held, dial, listens=False)
        # A status comes every 10 s. At QoS 1 those would crowd the alarms out of what the broker keeps in an absence.
        self.link.subscribe(
            {f"rulewatch/{agent}/status": 0 for agent in self._agents}
            | {f"rulewatch/{agent}/alarms/+/+": 1 for agent in self._agents}
        )

    @property
    def due_s(self) -> float:
        return min(self.link.due_s, self._liveness.due_s)

    def turn(self, now: Now, keep: Callable[[list[Notification]], None]) -> None:
        """The broker gets its acknowledgements only after `keep` has the news, so that a crash loses none."""
        if self.link.maintain(now) is not None:
            self._statuses.clear()
            self._readable.clear()
        if self.link.connection:
            self.link.connection.pull(now, READ_BYTES)
        notifications = [notification for message in self.link.take(now) if (notification := self._hear(message))]
        for trouble, agent, present in self._troubles():
            if self._liveness.is_news(f"{trouble} {agent}", present, now.mono):
                notifications.append(wording.of_trouble(trouble, bool(present), agent, self._grace_s, now.wall))
        keep(notifications)
        self.link.send(now)

    def _hear(self, message: Message) -> Notification | None:
        agent, _, subtopic = message.topic.removeprefix("rulewatch/").partition("/")
        # An empty message removes a retained topic, and the agent clears an alarm before it removes it.
        if agent not in self._agents or not message.payload:
            return None
        try:
            if subtopic == "status":
                self._statuses[agent] = json.decode(message.payload, type=Status)
                return None
            alarm = json.decode(message.payload, type=Alarm)
        except (DecodeError, UnicodeError, RecursionError) as error:
            if message.at.mono >= self._complained_s + COMPLAINT_INTERVAL_S:
                self._complained_s = message.at.mono
                log.warning("cannot read a message on %.200s: %.200s", message.topic, error)
            return None
        self._readable.add(agent)
        news = self._episodes.hear(message.topic, alarm)
        return wording.of_alarm(news, alarm, agent, self._zone) if news else None

    def _troubles(self) -> Iterator[tuple[Trouble, str, bool | None]]:
        """Each trouble and agent, with whether the trouble is present, or None if that is unknown."""
        connected = self.link.connection is not None
        yield "broker", self._id, not connected
        for agent in self._agents:
            status = self._statuses.get(agent)
            if status and status.state == "online":
                yield "offline", agent, False
                # mosquitto grants a subscription that its ACL denies, and then delivers nothing.
                yield "unseen", agent, status.alarms > 0 and agent not in self._readable
            else:
                yield "offline", agent, True if connected else None
                yield "unseen", agent, None
