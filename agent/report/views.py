"""A snapshot and its rows, worked out into what the page shows at a given level of detail."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from math import inf
from typing import NamedTuple

import numpy as np

from agent.detect.tuning import DAY_S
from agent.events import AGENT, Json
from agent.models.columns import Floats
from agent.report.axes import Calendar, Scale
from agent.report.close_ups import AlarmView, Moment
from agent.report.evidence import Case, Evidence
from agent.report.rows import Reader
from agent.report.series import INSTANT_S, SCORE, VALUE, Key, Series, gather
from agent.report.streams import SignalView, Span, StreamView, usual_ranges
from agent.report.summary import commonest_cause, coverage, mean_shares, share_in_alarm
from agent.text import epoch_s

MIN_BINS, MAX_BINS = 60, 2500  # in a chart of the whole time
DEEPEST_ZOOM = 16  # into a close-up, at which the suspect is still drawn as finely


class Detail(NamedTuple):
    """All but `rules` and `descriptive` count over the whole page."""

    signals: int
    bins: int  # for the whole time
    window_bins: int  # for an alarm's suspect; a related signal gets half
    rules: int  # for each signal
    descriptive: int  # for each stream
    alarms: int
    close_ups: int

    def halved(self) -> "Detail":
        """Signals are the last thing to go."""
        signals = self.signals if self.rules > 4 else self.signals * 2 // 3
        bins = self.bins * 2 // 3, max(self.window_bins * 3 // 4, 100)
        return Detail(signals, *bins, self.rules // 2, *(max(count * 2 // 3, 2) for count in self[4:]))


class Card(NamedTuple):
    alarm: AlarmView
    evidence: Evidence
    panes: list[Key]  # those that have something to show
    earlier_days: int
    lack: str  # why it has no close-up: "size", "rows" or nothing


class Report:
    def __init__(self, snapshot: Json, calendar: Calendar) -> None:
        self.calendar = calendar
        streams = {name: StreamView(name, data) for name, data in snapshot["streams"].items()}
        self.streams = sorted(streams.values(), key=lambda stream: (-stream.raised, -stream.alarm_count))
        self.alarms = [AlarmView(episode, stream, streams) for stream in self.streams for episode in stream.episodes]
        self.alarms.sort(key=lambda alarm: (alarm.cleared_s < inf, -alarm.raised_s))
        self.alarm_count = sum(stream.alarm_count for stream in self.streams)
        self.raised = sum(stream.raised for stream in self.streams)
        self.cause = commonest_cause(self.alarms)
        self.spans: dict[Key, list[Span]] = defaultdict(list)
        for alarm in self.alarms:
            for key in alarm.named_s:
                self.spans[key].append(alarm.span(key))
        kept = [stream.span for stream in self.streams if stream.span]
        ends_s = [span.high for span in kept] + [epoch_s(alarm.episode.last["time"]) for alarm in self.alarms]
        end_s = max([snapshot.get("end_s", 0), *ends_s])
        self.whole = {s.name: Scale(s.span.low, max(end_s, s.span.low + 1)) for s in self.streams if s.span}
        self.span = Scale(min(s.low for s in kept), max(s.high for s in self.whole.values())) if kept else None
        self.in_alarm = share_in_alarm(self.span, self.alarms) if self.span else 0.0
        self.series: dict[Key, Series] = {}

    def draw(self, detail: Detail, read: Reader) -> None:
        """The rows are read the first time. After that, the detail can only shrink."""
        self.detail = detail
        shown = self._chosen(detail)
        edges = self._edges(shown, detail)
        if self.series:
            self.series = {key: self.series[key] for key in edges if key in self.series}
            for key, series in self.series.items():
                series.coarsen(edges[key])
        elif self.span and edges:
            self.series = {key: Series(each) for key, each in edges.items()}
            gather(read({stream for stream, _ in edges}), self.series, self.span.high)
        self.charts = {key: index for index, key in enumerate(k for k, s in self.series.items() if len(s.readings))}
        self.drawn = {s: self._signals(s, shown[s.name]) for s in self.streams if s.name in shown}
        self.cards = [self._card(a, i < detail.close_ups) for i, a in enumerate(self.alarms[: detail.alarms])]
        self.coverage = {
            s.name: coverage(self.whole[s.name], self.series[s.name, SCORE].points, s.warmed_up_s, self._alarms_of(s))
            for s in self.drawn
            if (s.name, SCORE) in self.series
        }
        self.shares = mean_shares([self.coverage.get(stream.name) for stream in self.drawn])

    @property
    def index(self) -> list[tuple[StreamView, SignalView]]:
        pairs = [(stream, signal) for stream, signals in self.drawn.items() for signal in signals]
        return sorted(pairs, key=lambda pair: (not pair[1].is_raised, -len(pair[1].spans)))

    def _chosen(self, detail: Detail) -> dict[str, list[str]]:
        """The signals of each stream that are shown: all, unless they are too many, and then those of alarms first."""
        streams = {stream.name: stream for stream in self.streams if stream.name != AGENT}
        keys = [key for alarm in self.alarms[: detail.alarms] for key in (*alarm.panes, *alarm.moment.signals)]
        keys += [(name, signal) for name, stream in streams.items() for signal in stream.units or [SCORE]]
        chosen = set(list(dict.fromkeys(keys))[: detail.signals])
        names = {name for name, _ in chosen}
        return {n: [signal for signal in s.units if (n, signal) in chosen] for n, s in streams.items() if n in names}

    def _edges(self, shown: dict[str, list[str]], detail: Detail) -> dict[Key, Floats]:
        """Coarse for the whole time, and fine wherever an alarm leads."""
        keys = [(name, signal) for name in shown if name in self.whole for signal in (SCORE, *shown[name])]
        bins = min(max(detail.bins // max(len(keys), 1), MIN_BINS), MAX_BINS)
        edges = {key: [np.linspace(self.whole[key[0]].low, self.whole[key[0]].high, bins)] for key in keys}
        for alarm in self.alarms[: detail.close_ups]:
            for key, more in self._fine_edges(alarm, detail.window_bins):
                edges.get(key, []).append(more)
        return {key: np.unique(np.concatenate(parts)) for key, parts in edges.items()}

    def _fine_edges(self, alarm: AlarmView, bins: int) -> Iterator[tuple[Key, Floats]]:
        for moment in alarm.moment, *alarm.joinings.values():
            for place, key in enumerate(moment.signals):
                count = bins if place == 0 or key in alarm.panes else bins // 2
                yield key, np.linspace(moment.window.low, moment.window.high, count)
                # A bin keeps its last point, so these keep the rows that began the trouble and raised the alarm.
                yield key, np.array([moment.since_s, moment.raised_s - 3 * INSTANT_S, moment.raised_s]) + INSTANT_S
        for key in alarm.panes[:1]:
            (low_s, high_s), at_s = astuple(alarm.moment.window), alarm.raised_s
            breach = np.linspace(alarm.since_s, at_s, bins)
            around = np.linspace(low_s, high_s, bins)
            fine = np.concatenate([breach, around, at_s + (around - at_s) / DEEPEST_ZOOM])
            yield key, np.append(fine, fine - alarm.earlier_days(self.spans[key]) * DAY_S)

    def _signals(self, stream: StreamView, names: list[str]) -> list[SignalView]:
        ranges = usual_ranges({n: self.series[stream.name, n] for n in names if (stream.name, n) in self.series})
        signals = [stream.signal(n, self.spans.get((stream.name, n), []), ranges, self.detail.rules) for n in names]
        return sorted(signals, key=lambda signal: (not signal.is_raised, -len(signal.spans)))

    def _alarms_of(self, stream: StreamView) -> list[AlarmView]:
        outages = [a for a in self.alarms if a.kind == "outage" and stream.name in a.episode.signals]
        return [alarm for alarm in self.alarms if alarm.stream is stream] + outages

    def _card(self, alarm: AlarmView, has_room: bool) -> Card:
        def is_kept(key: Key) -> bool:
            values = self.series[key].between(alarm.moment.window.low, alarm.raised_s)[:, VALUE]
            return alarm.is_whole and (alarm.span(key).is_silence or not np.isnan(values).all()) and len(values) > 0

        charted = [key for key in alarm.panes if key in self.charts] if has_room else []
        panes = list(filter(is_kept, charted))
        has_suspect = bool(panes) and panes[0] == alarm.panes[0]
        lasted = self.calendar.lasting(alarm.raised_s - alarm.since_s)
        if not has_suspect:
            is_left_out = not has_room or any(key[0] in self.whole and key not in self.series for key in alarm.panes)
            lack = "" if not alarm.panes else "size" if is_left_out else "rows"
            return Card(alarm, Case(alarm, None, 0, lasted).evidence(), [], 0, lack)
        days = alarm.earlier_days(self.spans[panes[0]])
        return Card(alarm, Case(alarm, self.series[panes[0]], days, lasted).evidence(), panes, days, "")

    def as_json(self) -> Json:
        """What the page's script draws."""
        streams = {stream.name: stream for stream in self.streams}
        return {
            "zone": self.calendar.zone and str(self.calendar.zone),
            "series": [self._series_json(key, streams[key[0]]) for key in self.charts],
            "alarms": [self._card_json(card) for card in self.cards],
        }

    def _series_json(self, key: Key, stream: StreamView) -> Json:
        spans = self.spans.get(key, [])
        silences_s = [span.raised_s for span in spans if span.is_silence]
        if key[1] == SCORE:
            spans = [Span(a.raised_s, a.raised_s, a.cleared_s, False) for a in self._alarms_of(stream)]
        whole = self.whole[stream.name]
        return self.series[key].as_json(stream.warmed_up_s if stream.has_band(key[1]) else inf, silences_s) | {
            "unit": stream.units.get(key[1], ""),
            "whole": [whole.low, whole.high],
            "warmedUp": min(stream.warmed_up_s, whole.high),
            "spans": [[span.since_s, span.raised_s, min(span.cleared_s, whole.high)] for span in spans],
        }

    def _card_json(self, card: Card) -> Json:
        def moment(each: Moment) -> Json:
            signals = [self.charts[key] for key in each.signals if key in self.charts]
            window = [each.window.low, each.window.high]
            return {"since": each.since_s, "raised": each.raised_s, "window": window, "signals": signals}

        alarm = card.alarm
        return card.evidence.marks | {
            "moments": list(map(moment, [alarm.moment, *alarm.joinings.values()])),
            "cleared": min(alarm.cleared_s, self.span.high) if self.span else None,
            # `duration` judges whole minutes, so what it quotes came before the row that raised it.
            "quoted": alarm.raised_s - 2 * INSTANT_S * (alarm.kind == "duration"),
            "earlier": card.earlier_days * DAY_S,
        }
