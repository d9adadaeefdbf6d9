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
    first: Json  # its explanation is the one that would have woken somebody
    last: Json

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
        """The prime suspect, then all others that were involved."""
        named = [self.first.get("signal"), *(self.first.get("signals") or ()), *(self.last.get("signals") or ())]
        return list(dict.fromkeys(filter(None, named)))

    @property
    def severity(self) -> str:
        return next(
            (level for level in SEVERITIES[::-1] if level in (self.first["severity"], self.last["severity"])), ""
        )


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
            if record["id"] in self._by_id:
                self._by_id[record["id"]].last = record
                continue
            self._by_id[record["id"]] = Episode(record, record)
            self.counts[record["stream"]] += record.get("event", "raised") == "raised"
            if len(self._by_id) > MAX_EPISODES:
                del self._by_id[next(iter(self._by_id))]

    def __iter__(self) -> Iterator[Episode]:
        return iter(self._by_id.values())

    def records(self, stream: str) -> list[Json]:
        ends = (
            (episode.first,) if episode.first is episode.last else (episode.first, episode.last)
            for episode in self
            if episode.first["stream"] == stream
        )
        return [record for records in ends for record in records]
