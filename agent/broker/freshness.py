"""Tells a backlog that waited in the broker from fresh messages, without comparing two machines' clocks.

A broker delivers a client's queue in order. So when a status that the agent has just published comes back to it, every
later message is fresh.
"""

from agent.broker.connection import Answer, Connection
from agent.events import Message

FRESH_S = 8  # less than the 10 s for which a sender usually waits for an answer
# The status does not come back if the broker's queue was full or its ACL forbids that. So a backlog also ends after a
# pause of LULL_S, or after LONGEST_S.
LULL_S = 2
LONGEST_S = 300


class Freshness:
    def __init__(self, connection: Connection, status_topic: str, mono_s: float, in_backlog: bool) -> None:
        self.in_backlog = in_backlog  # messages may still be coming that have waited
        self._connection, self._status_topic = connection, status_topic
        self._sent_s: dict[int, float] = {}  # when each status was first published, by its hash
        self._began_s = self._heard_s = mono_s
        self._ping: Answer | None = None

    def sent_status(self, payload: bytes, mono_s: float) -> None:
        if self.in_backlog:
            self._sent_s.setdefault(hash(payload), mono_s)

    def count_stale(self, messages: list[Message], mono_s: float) -> int:
        """How many of these newly arrived messages were in the backlog. The agent's own status is not counted."""
        if not self.in_backlog:
            return 0
        count = 0
        for message in messages:
            if message.topic != self._status_topic:
                count += 1
            elif self._is_fresh_status(message):
                self.in_backlog = False
                return count
        if messages:
            self._heard_s, self._ping = mono_s, None
        elif self._ping is None and mono_s >= self._heard_s + LULL_S:
            self._ping = self._connection.ping()  # its answer shows that the broker is idle, and not the network down
        self.in_backlog = not (self._ping and self._ping.arrived) and mono_s < self._began_s + LONGEST_S
        return count

    def _is_fresh_status(self, message: Message) -> bool:
        sent_s = self._sent_s.get(hash(message.payload))
        # Some brokers send a retained message ahead of their queue.
        return sent_s is not None and not message.retain and message.at.mono - sent_s <= FRESH_S
