"""Alarm records, gathered into one episode from each raise to its clear."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agent.events import Json
from agent.text import epoch_s

MAX_EPISODES = 1000
SEVERITIES = ("warning", "major", "critical")


@dataclass
class Episode:
    news: list[Json]  # the first record, and each later one that named a further signal
    last: Json

    @property
    def first(self) -> Json:
        """Its explanation is the one that would have woken somebody."""
        return self.news[0]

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
    def named_s(self) -> dict[str, float]:
        """When each signal was first named, beginning with the prime suspect."""
        named: dict[str, float] = {}
        for record in self.news:
            named |= {name: epoch_s(record["time"]) for name in _named(record) if name not in named}
        return named

    @property
    def signals(self) -> list[str]:
        return list(self.named_s)

    @property
    def severity(self) -> str:
        return next(
            (level for level in SEVERITIES[::-1] if level in (self.first["severity"], self.last["severity"])), ""
        )

    def add(self, record: Json) -> None:
        if not set(_named(record)) <= {name for known in self.news for name in _named(known)}:
            self.news.append(record)
        self.last = record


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
                self._by_id[record["id"]] = Episode([record], record)
                self.counts[record["stream"]] += is_new
                if len(self._by_id) > MAX_EPISODES:
                    self._drop_oldest()

    def _drop_oldest(self) -> None:
        """One that is still raised goes only if all are."""
        cleared = (key for key, episode in self._by_id.items() if episode.last["state"] == "cleared")
        del self._by_id[next(cleared, next(iter(self._by_id)))]

    def __iter__(self) -> Iterator[Episode]:
        return iter(self._by_id.values())

    def records(self, stream: str) -> list[Json]:
        """Those from which the stream's episodes can be gathered again."""
        own = (episode for episode in self if episode.first["stream"] == stream)
        return [record for each in own for record in each.news + [each.last] * (each.last is not each.news[-1])]


def _named(record: Json) -> list[str]:
    return list(filter(None, [record.get("signal"), *(record.get("signals") or ())]))
