"""From a snapshot to the page, in as much detail as fits its size limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from agent import __version__
from agent.events import Json
from agent.models.wording import number
from agent.replay.episodes import Episode, Episodes
from agent.report.axes import Scale, Tick, moment, time_ticks
from agent.report.charts import HEIGHT, WIDTH, Chart, Frame, Span
from agent.report.models import Dependency, Partition, dependencies, partitions
from agent.text import duration, printable

MAX_BYTES = 2_900_000
MAX_SIGNALS = 400  # with a chart and rules, over all streams
MAX_STREAM_LINES = 2000
MAX_TEXT_CHARS = 2000
CLOSE_UP_ROWS = 90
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
    def __init__(self, name: str, stream: Json) -> None:
        self.name, self.data = name, stream
        self.episodes = list(Episodes(sorted(stream.get("alarms", ()), key=lambda record: record.get("seq", 0))))
        self.alarm_count = stream.get("alarm_count", len(self.episodes))
        self.raised = sum(episode.cleared_s is None for episode in self.episodes)
        self.timed = stream.get("timed", True)
        self.recent = stream.get("recent") or {"times": [], "score": [], "signals": {}}
        described = {signal["name"]: signal for signal in stream.get("signals", ())}
        self.about = {
            name: described.get(name, {}) for name in described | self.recent["signals"] | stream["predictive"]
        }
        self._spans = [Span(e.since_s, e.cleared_s or np.inf, e.signals) for e in self.episodes]

    def draw(self, detail: Detail, most_signals: int) -> None:
        times, scores = self.recent["times"], self.recent["score"]
        watched_from_s = next((time for time, score in zip(times, scores, strict=True) if score is not None), 0)
        frame = Frame(times, self._spans, detail.groups, watched_from_s) if times else None
        self.warmup_percent = frame.scale.percent(watched_from_s) if frame else 0
        self.time = frame and frame.scale
        self.ticks = time_ticks(frame.scale, self.timed) if frame else []
        self.score = frame and frame.chart("", {"values": scores}, scale=SCORE_SCALE)
        blamed = [episode.signals[0] for episode in self.episodes if episode.signals]
        shown = set(sorted(self.about, key=lambda name: name not in blamed)[:most_signals])
        ranges = self._ranges()
        self.signals = [self._signal(n, frame, blamed.count(n), ranges, detail) for n in self.about if n in shown]
        latest = self.episodes[::-1][: detail.alarms]
        self.alarms = [self._alarm(episode, index < detail.close_ups) for index, episode in enumerate(latest)]

    def when(self, time_s: float) -> str:
        return moment(time_s) if self.timed else f"row {time_s:,.0f}"

    def lasting(self, seconds: float) -> str:
        return duration(seconds) if self.timed else f"{seconds:,.0f} rows"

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
        """With the suspect's rows around the raise, if they were kept one by one."""
        name, raised_s = next(iter(episode.signals), ""), episode.raised_s
        for rows in self.data.get("close_ups", [self.recent]) if with_chart else ():
            times = rows["times"]
            if name in rows["signals"] and times and times[0] <= raised_s <= times[-1] + 0.001:
                middle = int(np.searchsorted(times, raised_s))
                near = slice(max(middle - CLOSE_UP_ROWS, 0), middle + CLOSE_UP_ROWS)
                frame = Frame(times[near], self._spans, 2 * CLOSE_UP_ROWS)
                series = {part: values[near] for part, values in rows["signals"][name].items() if values}
                chart = frame.chart(name, series, self._is_categorical(name))
                return AlarmView(episode, chart, time_ticks(frame.scale, self.timed))
        return AlarmView(episode, None, [])


def render_page(snapshot: Json) -> str:
    """Besides the rules, each stream may have "recent", "alarms", "close_ups", "alarm_count" and "timed"."""
    template = _environment().get_template("page.html")
    streams = [StreamView(name, stream) for name, stream in snapshot["streams"].items()]
    streams.sort(key=lambda stream: (-stream.raised, not stream.episodes))
    detail = Detail(signals=MAX_SIGNALS, groups=500, rules=64, descriptive=200, alarms=200, close_ups=40)
    if sum(len(stream.about) for stream in streams) > 100:
        detail = detail.halved().halved()
    while True:
        drawn = _draw(streams, detail)
        page = template.render(
            title=snapshot.get("title") or snapshot.get("id") or ", ".join(stream.name for stream in streams[:3]),
            notes=snapshot.get("notes", ()),
            streams=streams,
            listed=streams[:MAX_STREAM_LINES],
            drawn=drawn,
            detail=detail,
        )
        if len(page.encode()) <= MAX_BYTES or not drawn:
            return page
        detail = detail.halved()


def _draw(streams: Sequence[StreamView], detail: Detail) -> list[StreamView]:
    drawn, room = [], detail.signals
    for stream in streams:
        if room <= 0:
            break
        stream.draw(detail, room)
        drawn.append(stream)
        room -= max(len(stream.about), 1)
    return drawn


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("agent.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"version": __version__, "width": WIDTH, "height": HEIGHT}
    environment.filters |= {"number": _number, "percent": _percent, "text": _text, "count": _count}
    environment.filters["rule_text"] = lambda rule: rule if isinstance(rule, str) else rule["text"]
    return environment


def _text(value: object) -> str:
    text = printable(str(value))
    return text if len(text) <= MAX_TEXT_CHARS else f"{text[:MAX_TEXT_CHARS]}…"


def _number(value: float | None) -> str:
    return "" if value is None else number(value)


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
