"""Alarm records, gathered into one episode from each raise to its clear."""

from collections import Counter
from collections.abc import Iterable, Iterator

from agent.config import SEVERITIES
from agent.events import Json
from agent.text import epoch_s

MAX_EPISODES = 1000


class Episode:
    def __init__(self, first: Json) -> None:
        self.first = self.last = first  # the first has the explanation that was sent out
        self.named_s = dict.fromkeys(_named(first), self.raised_s)  # when each was first named; the suspect leads
        self._joinings: list[Json] = []

    def add(self, record: Json) -> None:
        if joined := [name for name in _named(record) if name not in self.named_s]:
            self.named_s |= dict.fromkeys(joined, epoch_s(record["time"]))
            self._joinings.append(record | {"signals": joined})
        self.last = record

    @property
    def records(self) -> list[Json]:
        """The fewest records from which the episode can be rebuilt."""
        return [self.first] if self.last is self.first else [self.first, *self._joinings, self.last]

    @property
    def since_s(self) -> float:
        return epoch_s(self.first["since"])

    @property
    def raised_s(self) -> float:
        return epoch_s(self.first["time"])

    @property
    def cleared_s(self) -> float | None:
        return epoch_s(self.last["time"]) if self.last["state"] == "cleared" else None

    @property
    def signals(self) -> list[str]:
        return list(self.named_s)

    @property
    def severity(self) -> str:
        both = self.first["severity"], self.last["severity"]
        return next((level for level in SEVERITIES[::-1] if level in both), "")


class Episodes:
    """The latest episodes, oldest first. `counts` has the number for each stream, earlier ones included."""

    def __init__(self, records: Iterable[Json] = ()) -> None:
        self._by_id: dict[str, Episode] = {}
        self.counts: Counter[str] = Counter()
        self.add(records)

    def add(self, records: Iterable[Json]) -> None:
        for record in records:
            if not record["id"]:  # such as shelving a kind that was never raised
                continue
            is_new = record.get("event", "raised") == "raised"
            if record["id"] in self._by_id:
                self._by_id[record["id"]].add(record)
            elif is_new or len(self._by_id) < MAX_EPISODES:  # one that was dropped must not come back as another
                self._by_id[record["id"]] = Episode(record)
                self.counts[record["stream"]] += is_new
                if len(self._by_id) > MAX_EPISODES:
                    self._drop_oldest()

    def _drop_oldest(self) -> None:
        """Drops the oldest cleared episode, or the oldest of all if none has cleared."""
        cleared = (key for key, episode in self._by_id.items() if episode.last["state"] == "cleared")
        del self._by_id[next(cleared, next(iter(self._by_id)))]

    def __iter__(self) -> Iterator[Episode]:
        return iter(self._by_id.values())

    def records(self, stream: str) -> list[Json]:
        return [record for episode in self if episode.first["stream"] == stream for record in episode.records]


def _named(record: Json) -> list[str]:
    return list(filter(None, [record.get("signal"), *(record.get("signals") or ())]))
