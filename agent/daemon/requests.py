"""Requests wait here and are answered one a turn, so that a flood of them cannot crowd out the sensors.

A command goes on to the engine only while its sender can still be waiting for it. Clocks differ between machines, so
that is judged on the agent's alone: by a lease that the sender took beforehand, or else by how the command came.
"""

import logging
import math
import os
from collections import Counter, deque

from msgspec import DecodeError, json

from agent.broker.freshness import FRESH_S
from agent.engine.requests.dispatch import COMMANDS, LARGEST_REQUEST_BYTES
from agent.events import Json, Message, Now, Publication

MOST_REQUESTS = 256
MOST_BYTES = 512 * 1024
MOST_LEASES = 256
LONGEST_LEASE_S = 3600
REPEAT_LOG_S = 60
WAITED = (
    "it may have been sent while the agent was away or behind, so it was not run; send it again if it still applies"
)
EXPIRED = "its lease has run out, was used or is from before a restart, so it was not run"
log = logging.getLogger(__name__)


class Requests:
    def __init__(self, agent_prefix: str, counts: Counter[str]) -> None:
        self.prefix, self._response_prefix = f"{agent_prefix}/request/", f"{agent_prefix}/response/"
        self.dropped = 0  # for the owner to count and reset
        self._counts = counts
        self._waiting: deque[tuple[Message, bool]] = deque()  # each with whether it came in a backlog
        self._bytes = 0
        self._leases: dict[str, float] = {}  # when each runs out; past MOST_LEASES the oldest goes
        self._logged_s = -math.inf

    def __len__(self) -> int:
        return len(self._waiting)

    def sift(self, messages: list[Message], waited: int) -> list[Message]:
        """Keep the requests, and return the rest. The first `waited` of the messages are from a backlog."""
        prefix = self.prefix
        others = [message for message in messages if not message.topic.startswith(prefix)]
        if len(others) < len(messages):
            for position, message in enumerate(messages):
                if message.topic.startswith(prefix):
                    self._add(message, position < waited)
        return others

    def pop(self, now: Now) -> Message | Publication:
        """The next request for the engine, or the response to one that is not for the engine to see."""
        message, waited = self._remove_oldest()
        verb, request = message.topic.removeprefix(self.prefix), message._replace(at=now)
        if verb not in COMMANDS or message.retain:
            return request  # a late question does no harm, and the engine turns down the others
        fields = _fields(message.payload)
        if "lease_s" in fields:
            return self._respond(verb, fields, self._lease(fields["lease_s"], now.mono))
        if "lease" in fields:
            if now.mono < self._leases.pop(str(fields.pop("lease")), -math.inf):
                return request._replace(payload=json.encode(fields))
            return self._respond(verb, fields, self._refuse(verb, EXPIRED, now.mono))
        if waited or now.mono - message.at.mono > FRESH_S:
            return self._respond(verb, fields, self._refuse(verb, WAITED, now.mono))
        return request

    def _lease(self, for_s: object, mono_s: float) -> Json:
        if not isinstance(for_s, int | float) or for_s <= 0:
            return {"ok": False, "error": "`lease_s` is a number of seconds above 0"}
        lease = os.urandom(8).hex()
        self._leases[lease] = mono_s + min(for_s, LONGEST_LEASE_S)
        if len(self._leases) > MOST_LEASES:
            del self._leases[next(iter(self._leases))]
        return {"ok": True, "data": {"lease": lease}}

    def _refuse(self, verb: str, reason: str, mono_s: float) -> Json:
        self._counts["commands_stale"] += 1
        if mono_s >= self._logged_s + REPEAT_LOG_S:
            self._logged_s = mono_s
            log.warning("refused a stale %s: %s", verb, reason)
        return {"ok": False, "error": reason}

    def _respond(self, verb: str, fields: Json, outcome: Json) -> Publication:
        transaction = fields.get("transaction")
        response = {"transaction": transaction if isinstance(transaction, str | int) else None} | outcome
        return Publication(self._response_prefix + verb, json.encode(response), False, ())

    def _add(self, message: Message, waited: bool) -> None:
        """In a flood the oldest go: their callers have waited longest."""
        self._waiting.append((message, waited))
        self._bytes += _size(message)
        while len(self._waiting) > MOST_REQUESTS or (self._bytes > MOST_BYTES and len(self._waiting) > 1):
            self._remove_oldest()
            self.dropped += 1

    def _remove_oldest(self) -> tuple[Message, bool]:
        message, waited = self._waiting.popleft()
        self._bytes -= _size(message)
        return message, waited


def _fields(payload: bytes) -> Json:
    """Empty for a request that cannot be read, which the engine will refuse."""
    try:
        return json.decode(payload, type=Json) if len(payload) <= LARGEST_REQUEST_BYTES else {}
    except (DecodeError, UnicodeError, RecursionError):
        return {}


def _size(message: Message) -> int:
    return len(message.topic) + len(message.payload)
