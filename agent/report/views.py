"""One stream of a snapshot, worked out into what the page shows of it."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

import numpy as np

from agent.events import Json
from agent.replay.episodes import Episode, Episodes
from agent.report.axes import Calendar, Scale, Tick
from agent.report.charts import Chart, Frame, Span
from agent.report.models import Dependency, Partition, dependencies, partitions
from agent.report.trace import CLOSE_UP_ROWS, PARTS

SCORE_SCALE = Scale(0, 3.3)


class Detail(NamedTuple):
    signals: int  # in all
    groups: int  # of rows, in a chart
    rules: int  # for each signal
    descriptive: int  # for each stream, like the rest
    alarms: int
    close_ups: int

    def halved(self) -> "Detail":
        """Signals are the last thing to go."""
        signals = self.signals if self.rules > 4 else self.signals * 2 // 3
        return Detail(signals, max(self.groups * 2 // 3, 100), *(max(count // 2, 2) for count in self[2:]))


@dataclass(frozen=True)
class SignalView:
    name: str
    unit: str
    chart: Chart | None
    alarms: int
    rules: list[Json]
    rule_count: int
    partitions: list[Partition]
    dependencies: list[Dependency]


@dataclass(frozen=True)
class AlarmView:
    episode: Episode
    chart: Chart | None
    ticks: list[Tick]


class StreamView:
    def __init__(self, name: str, stream: Json, zone: tzinfo) -> None:
        self.name, self.data = name, stream
        self.episodes = list(Episodes(sorted(stream.get("alarms", ()), key=lambda record: record.get("seq", 0))))
        self.alarm_count = stream.get("alarm_count", len(self.episodes))
        self.raised = sum(episode.cleared_s is None for episode in self.episodes)
        self.calendar = Calendar(zone if stream.get("timed", True) else None)
        self.recent = stream.get("recent") or {"times": [], "score": [], "signals": {}}
        described = {signal["name"]: signal for signal in stream.get("signals", ())}
        self.about = {
            name: described.get(name, {}) for name in described | self.recent["signals"] | stream["predictive"]
        }
        self._spans = list(map(_span, self.episodes))

    def draw(self, detail: Detail, most_signals: int) -> None:
        times, scores = self.recent["times"], self.recent["score"]
        watched_from_s = next((time for time, score in zip(times, scores, strict=True) if score is not None), 0)
        frame = Frame(times, self._spans, detail.groups, watched_from_s) if times else None
        self.warmup_percent = frame.scale.percent(watched_from_s) if frame else 0
        self.time = frame and frame.scale
        self.ticks = self.calendar.ticks(frame.scale) if frame else []
        self.score = frame and frame.chart("", {"values": scores}, scale=SCORE_SCALE)
        blamed = [episode.signals[0] for episode in self.episodes if episode.signals]
        shown = set(sorted(self.about, key=lambda name: name not in blamed)[:most_signals])
        ranges = self._ranges()
        self.signals = [self._signal(n, frame, blamed.count(n), ranges, detail) for n in self.about if n in shown]
        latest = sorted(self.episodes, key=lambda e: (e.cleared_s is not None, -e.raised_s))[: detail.alarms]
        self.alarms = [self._alarm(episode, index < detail.close_ups) for index, episode in enumerate(latest)]

    def _is_categorical(self, name: str) -> bool:
        values = self.recent["signals"].get(name, {}).get("values", ())
        return self.about.get(name, {}).get("type") == "categorical" or any(isinstance(v, str | bool) for v in values)

    def _ranges(self) -> dict[str, Scale]:
        """Where each numeric signal usually lies."""
        ranges = {}
        for name, series in self.recent["signals"].items():
            if not self._is_categorical(name) and (values := [v for v in series["values"] if v is not None]):
                ranges[name] = Scale(*np.quantile(values, [0.02, 0.98]).tolist())
        return ranges

    def _signal(
        self, name: str, frame: Frame | None, alarms: int, ranges: dict[str, Scale], detail: Detail
    ) -> SignalView:
        series = self.recent["signals"].get(name)
        rules = sorted(self.data["predictive"].get(name, ()), key=lambda rule: -rule["share"])
        return SignalView(
            name=name,
            unit=self.about[name].get("unit", ""),
            chart=frame.chart(name, series, self._is_categorical(name)) if frame and series else None,
            alarms=alarms,
            rules=rules[: detail.rules],
            rule_count=len(rules),
            partitions=partitions(rules[: detail.rules], ranges),
            dependencies=dependencies(rules, ranges),
        )

    def _alarm(self, episode: Episode, with_chart: bool) -> AlarmView:
        """With the suspect's rows around the raise, as finely as they were kept."""
        name, raised_s = next(iter(episode.signals), ""), episode.raised_s
        for rows in [*self.data.get("close_ups", ()), self.recent] if with_chart else ():
            times = rows["times"]
            if name in rows["signals"] and times and times[0] <= raised_s <= times[-1] + 0.001:
                middle = int(np.searchsorted(times, raised_s))
                near = slice(max(middle - CLOSE_UP_ROWS, 0), middle + CLOSE_UP_ROWS)
                frame = Frame(times[near], [_span(episode)], 2 * CLOSE_UP_ROWS)
                parts = PARTS if episode.first["kind"] == "deviation" else PARTS[:1]  # only that kind uses the band
                series = {part: rows["signals"][name][part][near] for part in parts}
                chart = frame.chart(name, series, self._is_categorical(name))
                return AlarmView(episode, chart, self.calendar.ticks(frame.scale))
        return AlarmView(episode, None, [])


def _span(episode: Episode) -> Span:
    """Signals that joined later are left out, since they may have been fine for most of the episode."""
    return Span(episode.since_s, episode.cleared_s or np.inf, episode.first["signals"])
