"""Gathers messages into batches, because a call to the models costs much the same for one row as for many.

A message after a pause goes on at once, and so does a request. Within a batch the socket is read between naps,
because waking up costs more than a message does.
"""

import math
import select

from agent.broker.connection import clock
from agent.broker.link import Link
from agent.broker.wire import READ_BYTES, Wire
from agent.config import Config
from agent.events import Now

GAP_S = 0.8  # between batches, so that an alarm is out within a second
SHORTEST_NAP_S, BUSY_NAP_S, LONGEST_NAP_S = 0.0002, 0.02, GAP_S / 2  # a message is timed so much late, at most
NAPS_A_PERIOD = 25  # so that a reading falls into the right row, and a counter's rate is right to 4%
STEADY_MESSAGES, BUSY_MESSAGES = 4, 32  # in a batch
OVERLOAD_S = 30
LULL_S = 2


class Strain:
    """Overload is OVERLOAD_S of work piling up with hardly a lull. It ends after as long without any."""

    def __init__(self) -> None:
        self.overloaded = False
        self._first_s, self._last_s = math.inf, -math.inf

    def note(self, strained: bool, start_s: float, end_s: float) -> None:
        if strained:
            if start_s - self._last_s > LULL_S:
                self._first_s = start_s
            self._last_s = end_s
            self.overloaded = self.overloaded or end_s - self._first_s >= OVERLOAD_S
        elif end_s - self._last_s >= OVERLOAD_S:
            self.overloaded = False


class Batcher:
    def __init__(self, wake_fd: int, config: Config) -> None:
        self.behind, self.strain = False, Strain()
        self._wake_fd = wake_fd
        self._nap_s, self._has_napped = LONGEST_NAP_S, False
        self.configure(config)
        self._messages, self._full, self._handed_s = 0, False, clock().mono  # of the last batch
        self._is_steady = False  # the next message will come soon, so it is not worth waking up for
        self._next_batch_s = -math.inf
        self.size_for(1)

    @property
    def busy(self) -> bool:
        return self._messages >= BUSY_MESSAGES

    def configure(self, config: Config) -> None:
        """Periods and rates go by when the messages come, so they need finer times."""
        timed = (s for s in config.streams.values() if s.period or any(each.rate for each in s.signals.values()))
        finest_s = min(((stream.period or 0) / NAPS_A_PERIOD for stream in timed), default=math.inf)
        self._longest_nap_s = min(max(finest_s, BUSY_NAP_S), LONGEST_NAP_S)

    def size_for(self, streams: int) -> None:
        """A fleet needs larger batches, for each device's models to get many rows a call."""
        self._most_messages = min(1024 + 64 * streams, 16384)
        self._most_bytes = min(1024 * 1024 + 16 * 1024 * streams, 4 * 1024 * 1024)

    def gather(self, links: list[Link], due_s: float) -> Now:
        """Sleep until there is something to do, and return the time. The messages wait in their links."""
        start_s = clock().mono
        busy_s = start_s - self._handed_s
        if self._messages:
            self._next_batch_s = self._handed_s + GAP_S
        wires = [link.connection.wire for link in links if link.connection and not link.connection.failure]
        timeout_s = 0 if self._full or any(wire.messages for wire in wires) else max(0, due_s - start_s)
        if self._is_steady and timeout_s and all(link.idle for link in links):
            is_woken = self._nap(max(0, self._next_batch_s - start_s))
        else:
            is_woken = self._sleep(wires, timeout_s)
        now = self._fill(links, wires, is_urgent=is_woken or due_s == -math.inf)
        # Work piles up when a batch fills in less time than the last one took.
        self.behind = self._full and now.mono - start_s < busy_s
        self.strain.note(self.behind, self._handed_s, now.mono)
        self._handed_s = now.mono
        return now

    def _fill(self, links: list[Link], wires: list[Wire], is_urgent: bool) -> Now:
        first_bytes = read_bytes = sum(wire.received_bytes for wire in wires)
        self._messages, self._is_steady, counts = 0, False, [0] * len(wires)
        while True:
            now = clock()
            for link in links:
                link.read(now, READ_BYTES)
                is_urgent |= bool(link.connection and link.connection.failure and link.connection.wire in wires)
            self._adapt_nap(wires)
            just_read = 0
            for place, wire in enumerate(wires):
                new, counts[place] = wire.messages[counts[place] :], len(wire.messages)
                is_urgent = is_urgent or any("/request/" in message.topic for message in new)
                just_read += len(new)
            self._messages += just_read
            bytes_before, read_bytes = read_bytes, sum(wire.received_bytes for wire in wires)
            self._full = self._messages >= self._most_messages or read_bytes - first_bytes >= self._most_bytes
            if self._full:
                return now
            if read_bytes - bytes_before < READ_BYTES:
                if is_urgent or not self._messages or (left_s := self._next_batch_s - now.mono) <= 0:
                    self._is_steady = self._messages >= STEADY_MESSAGES and not is_urgent
                    return now
                is_urgent = self._nap(left_s) if just_read else self._sleep(wires, left_s)

    def _sleep(self, wires: list[Wire], most_s: float) -> bool:
        """Until something comes. Returns whether that is a signal, or the end of a background job."""
        readers: list[int | Wire] = [self._wake_fd, *wires]
        return self._wake_fd in select.select(readers, [wire for wire in wires if wire.unsent], [], most_s)[0]

    def _nap(self, most_s: float) -> bool:
        self._nap_s = min(max(self._nap_s, SHORTEST_NAP_S), BUSY_NAP_S if self.busy else self._longest_nap_s)
        self._has_napped = True
        return self._sleep([], min(self._nap_s, most_s))

    def _adapt_nap(self, wires: list[Wire]) -> None:
        """A broker sends only so many messages before they are acknowledged, and naps must not hold it up.

        Only the read after a nap can tell. One that a message has woken up finds just that message.
        """
        if self._has_napped:
            self._nap_s *= 0.5 if any(wire.may_be_held_up for wire in wires) else 2
            self._has_napped = False
