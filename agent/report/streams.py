"""One stream of a snapshot, and what the page says about each of its signals."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from agent.alarms.wording import subject_of
from agent.events import Json
from agent.habit import parted
from agent.replay.episodes import Episodes
from agent.report.axes import Scale
from agent.report.predictive import Dependency, Partition, dependencies, partitions, source
from agent.report.series import Series

MAX_RELATED = 6


class Span(NamedTuple):
    """The time for which an alarm concerned a signal."""

    since_s: float
    raised_s: float
    cleared_s: float  # infinite while it is raised
    is_silence: bool


@dataclass(frozen=True)
class SignalView:
    name: str
    unit: str
    spans: list[Span]
    explain: Json | None  # an older agent has none
    rules: list[Json]
    rule_count: int
    partitions: list[Partition]
    dependencies: list[Dependency]

    @property
    def is_raised(self) -> bool:
        return any(span.cleared_s == inf for span in self.spans)


class StreamView:
    def __init__(self, name: str, data: Json) -> None:
        self.name, self.title, self.data = name, subject_of(name), data
        self.episodes = list(Episodes(sorted(data.get("alarms", ()), key=lambda record: record.get("seq", 0))))
        self.alarm_count = data.get("alarm_count", len(self.episodes))
        self.raised = sum(episode.cleared_s is None for episode in self.episodes)
        self.habits, self.changes = parted(data.get("habits", []))
        self.warmed_up_s = data.get("warmed_up_s", 0)
        recent = data.get("recent") or {"times": [], "signals": {}}
        times = recent["times"] or data.get("span")
        self.span = Scale(min(times), max(times)) if times else None
        rows = len(recent["times"]) or data["rows"]
        self.pace_s = (self.span.high - self.span.low) / max(rows, 1) if self.span else 0.0
        self.explain = {each["signal"]: each for each in data.get("explain") or ()}
        units = {signal["name"]: signal.get("unit", "") for signal in data.get("signals", ())}
        units |= {name: each.get("unit", "") for name, each in self.explain.items() if name not in units}
        self.units: dict[str, str] = {
            name: units.get(name, "") for name in units | recent["signals"] | data["predictive"]
        }

    def related(self, named: list[str]) -> list[str]:
        """Those named, what the first is predicted from, and what is predicted from it. In a small stream, all."""
        outputs = [name for name, inputs in self._inputs.items() if named[0] in inputs]
        others = list(self.units) if len(self.units) <= MAX_RELATED else []
        found = dict.fromkeys([*named, *self._inputs.get(named[0], ()), *outputs, *others])
        return [name for name in found if name in self.units][: max(MAX_RELATED, len(named))]

    @cached_property
    def _inputs(self) -> dict[str, list[str]]:
        """For each signal. Those that its rules use most often come first."""
        inputs = {}
        for signal, rules in self.data["predictive"].items():
            shares: Counter[str] = Counter()
            for rule in rules:
                names = *rule["then"]["coefficients"], *(term["signal"] for term in rule["if"])
                shares.update({source(name, self.units): rule["share"] for name in names})
            inputs[signal] = [name for name, _ in shares.most_common()]
        return inputs

    def has_band(self, name: str) -> bool:
        """The band is the limit of `deviation`, and would mislead around a signal that this does not watch."""
        if name not in self.explain or any(e.first["kind"] == "deviation" and name in e.signals for e in self.episodes):
            return True
        return any(check["kind"] == "deviation" and check["armed"] for check in self.explain[name]["checks"])

    def signal(self, name: str, spans: list[Span], ranges: dict[str, Scale], max_rules: int) -> SignalView:
        rules = sorted(self.data["predictive"].get(name, ()), key=lambda rule: -rule["share"])
        return SignalView(
            name=name,
            unit=self.units[name],
            spans=spans,
            explain=self.explain.get(name),
            rules=rules[:max_rules],
            rule_count=len(rules),
            partitions=partitions(rules[:max_rules], ranges),
            dependencies=dependencies(rules, ranges),
        )


def usual_ranges(series: dict[str, Series]) -> dict[str, Scale]:
    """Where each numeric signal usually lies."""
    numeric = {name: each.readings for name, each in series.items() if len(each.readings) and not each.labels}
    return {name: Scale(*np.quantile(readings, [0.02, 0.98]).tolist()) for name, readings in numeric.items()}
