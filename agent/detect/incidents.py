"""One fault is one alarm: an episode that another explains joins that one's alarm, or waits behind it."""

from dataclasses import asdict, dataclass, field
from math import inf
from typing import Any, NamedTuple

from agent.config import SEVERITIES
from agent.detect import tuning
from agent.detect.episode import Episode
from agent.detect.verdicts import Finding, Kind
from agent.models.state import State, Stateful
from agent.text import listing

ALSO = " Also affected: "
Key = list[str]  # an episode's monitor and signal


@dataclass
class Incident:
    finding: Finding  # the first stays in front, and names the signals that followed
    raised_s: float
    prime: Key
    episodes: list[Key]  # those that are still open
    members: list[Key]  # all that it has had
    lasted_s: float = 0.0
    ended: list[list[str | int]] = field(default_factory=list)  # its gross episodes, each as its key and its way


class Report(NamedTuple):
    """An episode has begun or grown worse."""

    kind: Kind
    key: Key
    finding: Finding
    way: int
    is_gross: bool


class Incidents(Stateful):
    """At most one of each kind. An incident has the kind of its first episode, and lasts until its last has ended."""

    def __init__(self) -> None:
        self.open: dict[Kind, Incident] = {}
        # A repair often overshoots, as when a compressor catches up. So what begins with it must outlast the settling.
        self.repaired_s = self.settled_s = -inf
        self.repaired: list[list[str | int]] = []
        self.waiting: list[Report] = []
        self.adopted: dict[str, list[Any]] = {}  # for each signal, the monitor that last adopted a change, and when
        self.past: dict[Kind, list[Any]] = {}  # the latest of each kind that recovered: when, and its members

    @property
    def findings(self) -> dict[Kind, Finding]:
        return {kind: incident.finding for kind, incident in self.open.items()}

    @property
    def due_s(self) -> float:
        return self.settled_s if self.waiting else inf

    def is_adopted(self, key: Key, time: float) -> bool:
        """Whether another monitor has just adopted a change in this signal, which this one has yet to adopt."""
        monitor, adopted_s = self.adopted.get(key[1], (key[0], time))
        return bool(monitor != key[0] and 0 <= time - adopted_s < tuning.ADOPTED_S)

    def report(self, report: Report, time: float) -> Kind | None:
        """Returns the kind of the alarm that this raises or changes, if any."""
        kind, key, finding, way, _ = report
        self.waiting = [each for each in self.waiting if each.key != key]
        host = self.host(key) or self._explaining(report)
        if host is None:
            is_relapse = [*key, way] in self.repaired
            if time < self.settled_s and not is_relapse and finding.since <= self.repaired_s + tuning.AFTERMATH_S:
                self.waiting.append(report)
                return None
            self.open[kind] = Incident(finding, time, key, [key], [key])
            return kind
        incident, before = self.open[host], self.open[host].finding
        if key not in incident.episodes:
            incident.episodes.append(key)
        if key not in incident.members:
            incident.members.append(key)
        signals = list(dict.fromkeys(before.signals + finding.signals))
        severity = max(before.severity, finding.severity, key=SEVERITIES.index)
        if (signals, severity) == (before.signals, before.severity):
            return None
        front = finding._replace(since=before.since) if key == incident.prime else before
        incident.finding = _naming(front._replace(severity=severity), signals)
        return host

    def follow(self, key: Key, finding: Finding) -> Kind | None:
        """An episode goes on. Returns the kind of the alarm whose numbers this brings up to date, if any."""
        if (host := self.host(key)) is None:
            return None
        incident, before = self.open[host], self.open[host].finding
        if key == incident.prime:
            front = finding._replace(since=before.since, severity=before.severity)
        elif key == incident.episodes[0] and incident.prime not in incident.episodes:
            is_back = all(signal != before.signal for _, signal in incident.episodes)
            text = finding.text + (f" {before.signal} is back to normal." if is_back else "")
            front = before._replace(text=text, present=None)
        else:
            return None
        incident.finding = _naming(front, before.signals)
        return host

    def has(self, kind: str, time: float) -> bool:
        """Whether there is an alarm of this kind, or one that has just cleared."""
        return kind in self.open or any(k == kind and time - s <= tuning.PARDON_S for k, (s, _) in self.past.items())

    def take(self, kind: Kind, time: float) -> list[Key]:
        """Forgets that alarm, and returns its episodes."""
        if not self.has(kind, time):
            return []
        _, members = self.past.pop(kind, (time, []))
        return self.open.pop(kind).members if kind in self.open else list(members)

    def end(self, key: Key, time: float, episode: Episode, recovered: bool) -> Kind | None:
        """An episode has ended. Returns the kind of the alarm that this clears, if any."""
        self.waiting = [each for each in self.waiting if each.key != key]
        if (host := self.host(key)) is None:
            return None
        if not recovered:
            self.adopted[key[1]] = [key[0], time]
        incident = self.open[host]
        incident.episodes.remove(key)
        if recovered and episode.is_gross and not episode.is_brief:
            incident.lasted_s = max(incident.lasted_s, episode.seen_s - episode.since)
            incident.ended = [*(each for each in incident.ended if each[:2] != key), [*key, episode.way]]
        if incident.episodes:
            return None
        del self.open[host]
        if recovered:
            self.past[host] = [time, incident.members]
        if incident.lasted_s:
            self.repaired_s, self.settled_s = time, time + min(incident.lasted_s, tuning.SETTLING_S)
            self.repaired = incident.ended
        return host

    def host(self, key: Key) -> Kind | None:
        return next((host for host, incident in self.open.items() if key in incident.episodes), None)

    def _explaining(self, report: Report) -> Kind | None:
        """An alarm about the same signal, or one that this had begun before. A later fault is news if it is gross."""
        kind, _, finding, _, is_gross = report
        for host, incident in self.open.items():
            if finding.signal in incident.finding.signals or finding.since <= incident.raised_s or not is_gross:
                return host
        return kind if kind in self.open else None

    def state(self) -> State:
        return {
            "open": {kind: asdict(each) | {"finding": each.finding._asdict()} for kind, each in self.open.items()},
            "waiting": [each._asdict() | {"finding": each.finding._asdict()} for each in self.waiting],
            "settling": [self.repaired_s, self.settled_s, self.repaired],
            "adopted": self.adopted,
            "past": self.past,
        }

    def restore(self, state: State) -> None:
        self.open = {
            kind: Incident(**each | {"finding": Finding(**each["finding"])}) for kind, each in state["open"].items()
        }
        self.waiting = [Report(**each | {"finding": Finding(**each["finding"])}) for each in state["waiting"]]
        self.repaired_s, self.settled_s, self.repaired = state["settling"]
        self.adopted, self.past = state["adopted"], state["past"]


def _naming(finding: Finding, signals: list[str]) -> Finding:
    text = finding.text.partition(ALSO)[0]
    if followers := [name for name in signals if name not in text]:
        text += f"{ALSO}{listing(followers, 3)}."
    return finding._replace(signals=signals, text=text)
