"""What waits to be published on one link, in three bounded queues. A full queue drops its oldest entry."""

from collections import OrderedDict, deque
from itertools import takewhile
from typing import NamedTuple

from agent.events import Publication

RETAINED_BYTES = 8 * 1024 * 1024
TRANSIENT_BYTES = 1024 * 1024
OVERHEAD_BYTES = 300  # of the objects around a payload


class Ticket(NamedTuple):
    publication: Publication
    number: int = 0  # its place in the durable queue, or 0


class Outbox:
    """Durable publications go in order once they are `released`. Of the retained ones, only a topic's latest goes.

    >>> outbox = Outbox(limit=100)
    >>> for payload in b"warmup", b"watching":
    ...     outbox.put(Publication("status", payload, retain=True, links=()))
    >>> outbox.take().publication.payload, outbox.take()
    (b'watching', None)
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.dropped = 0  # for the owner to count and reset
        self.last = 0  # the number of the newest durable publication
        self.released = 0  # those up to here may go: they are on disk, or cannot be put there
        self._durable: OrderedDict[int, Publication] = OrderedDict()  # each stays until the broker has answered
        self._sent = 0
        self._retained: OrderedDict[str, Publication] = OrderedDict()  # only a topic's latest matters
        self._retained_bytes = 0
        self._transient: deque[Publication] = deque()  # such as responses, which are no use after an outage
        self._transient_bytes = 0

    def __len__(self) -> int:
        return len(self._durable) + len(self._retained) + len(self._transient)

    @property
    def delivered(self) -> int:
        """No durable publication up to this number is still waiting."""
        return next(iter(self._durable), self.last + 1) - 1

    @property
    def congested(self) -> bool:
        return self._transient_bytes > TRANSIENT_BYTES // 2

    def restore(self, number: int, publication: Publication) -> None:
        self.last = number - 1  # the numbers may have gaps
        self.put(publication)
        self.released = number

    def since(self, number: int) -> list[Ticket]:
        newer = takewhile(lambda other: other > number, reversed(self._durable))
        return [Ticket(self._durable[other], other) for other in newer][::-1]

    def put(self, publication: Publication) -> None:
        # An older retained state of this topic must not be sent after this one.
        if publication.retain and publication.topic in self._retained:
            self._retained_bytes -= _size(self._retained.pop(publication.topic))
        if publication.durable:
            self.last += 1
            self._durable[self.last] = publication
        elif publication.retain:
            self._retained[publication.topic] = publication
            self._retained_bytes += _size(publication)
        else:
            self._transient.append(publication)
            self._transient_bytes += _size(publication)
        self._trim()

    def take(self) -> Ticket | None:
        """The next to send. Alarms go first, so that no status or response can overtake the alarm that it mentions."""
        self._sent = max(self._sent, self.delivered)
        while self._sent < self.released:
            self._sent += 1
            if self._sent in self._durable:
                return Ticket(self._durable[self._sent], self._sent)
        if self.released < self.last:
            return None
        if self._transient:
            return Ticket(self._pop_transient())
        return Ticket(self._pop_retained()) if self._retained else None

    def settle(self, ticket: Ticket) -> None:
        """The broker has taken or refused it."""
        self._durable.pop(ticket.number, None)

    def rewind(self, unanswered: list[Ticket]) -> None:
        """After a lost connection: queue durable and retained publications again, and drop the transient ones."""
        self._sent = 0
        self._transient.clear()
        self._transient_bytes = 0
        newer = {*self._retained, *(publication.topic for publication in self._durable.values())}
        for publication, number in unanswered:
            if not number and publication.retain and publication.topic not in newer:
                self.put(publication)

    def _trim(self) -> None:
        before = len(self)
        while len(self._durable) > self.limit:
            self._durable.popitem(last=False)
        while self._retained_bytes > RETAINED_BYTES and len(self._retained) > 1:
            self._pop_retained()
        while self._transient_bytes > TRANSIENT_BYTES and len(self._transient) > 1:
            self._pop_transient()
        self.dropped += before - len(self)

    def _pop_retained(self) -> Publication:
        _, publication = self._retained.popitem(last=False)
        self._retained_bytes -= _size(publication)
        return publication

    def _pop_transient(self) -> Publication:
        publication = self._transient.popleft()
        self._transient_bytes -= _size(publication)
        return publication


def _size(publication: Publication) -> int:
    return len(publication.topic) + len(publication.payload) + OVERHEAD_BYTES
