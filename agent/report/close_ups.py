"""For each alarm, the stretch of time and the signals that show whether it was real."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import inf
from typing import NamedTuple

from agent.detect.tuning import DAY_S
from agent.events import AGENT
from agent.replay.episodes import Episode
from agent.report.axes import Scale
from agent.report.series import Key
from agent.report.streams import MAX_RELATED, Span, StreamView

# A close-up's parts, as multiples of the breach: the time from the start of the trouble to the raising.
LEAD, LEAD_BESIDE_EARLIER, LONGEST_LEAD = 2.5, 1, 8
LEAD_ROWS = 40  # enough to see how the signal usually moves
TIMETABLE_LEAD_S = DAY_S / 4  # enough to see a run begin or end
AFTER = 0.2, 0.6  # the least and the most that follows the raising, as shares of what precedes it
EARLIER_DAYS = (7, 14, 1, 2, 3, 4, 5, 6, 21, 28)  # the same day of the week is the fairest comparison
MAX_PANES = 3
MAX_JOINED = 6


class Moment(NamedTuple):
    """A time that a link leads to, with the signals that it shows."""

    since_s: float
    raised_s: float
    window: Scale
    signals: list[Key]


class AlarmView:
    def __init__(self, episode: Episode, stream: StreamView, streams: Mapping[str, StreamView]) -> None:
        self.episode, self.stream, self.kind = episode, stream, episode.first["kind"]
        # A running agent keeps only its last records, so an old alarm may have lost its first.
        self.is_whole = episode.first.get("event", "raised") == "raised"
        self.since_s = min(episode.since_s, episode.raised_s)
        self.raised_s = episode.raised_s if self.is_whole else self.since_s
        self.cleared_s = inf if episode.cleared_s is None else episode.cleared_s
        named_s = episode.named_s
        first = [name for name, time_s in named_s.items() if time_s == episode.raised_s]
        self.joined_s: dict[str, float] = {}
        if stream.name == AGENT:  # an outage names streams
            members = [streams[name] for name in named_s if name in streams and streams[name].units]
            self.named_s = {(each.name, signal): self.raised_s for each in members for signal in each.units}
            self.suspects = self._related = [(each.name, next(iter(each.units))) for each in members[:MAX_RELATED]]
            self._timing_stream = members[0] if members else stream
        else:
            self.joined_s = {name: time_s for name, time_s in named_s.items() if name not in first}
            self.named_s = {(stream.name, name): self.joined_s.get(name, self.raised_s) for name in named_s}
            self.suspects = [(stream.name, name) for name in first]
            self._related = [(stream.name, name) for name in stream.related(list(named_s))] if named_s else []
            self._timing_stream = stream
        # A timetable or a count of starts is judged against other days, and a rule by the signals that it names.
        self.is_compared = self.kind == "cycle" or (self.kind == "pattern" and len(first) == 1)

    def span(self, key: Key) -> Span:
        """A signal that joined later may have been fine until then."""
        named_s = self.named_s[key]
        since_s = self.since_s if named_s == self.raised_s else named_s
        return Span(since_s, named_s, self.cleared_s, self.kind in ("silent", "outage"))

    @cached_property
    def panes(self) -> list[Key]:
        """The suspects, and those that joined them soon enough to be seen beside them."""
        end_s = self.moment.window.high
        joined = [(self.stream.name, name) for name, time_s in self.joined_s.items() if time_s < end_s]
        return [*self.suspects, *joined][:MAX_PANES]

    @cached_property
    def moment(self) -> Moment:
        return Moment(self.since_s, self.raised_s, self._window(self.since_s, self.raised_s), self._related)

    @cached_property
    def joinings(self) -> dict[str, Moment]:
        """The first few signals that joined later. A record does not say when their own trouble began."""
        moments = {}
        for name, time_s in list(self.joined_s.items())[:MAX_JOINED]:
            window = self._window(time_s - (self.raised_s - self.since_s), time_s)
            related = [(self.stream.name, each) for each in self.stream.related([name, self.episode.signals[0]])]
            moments[name] = Moment(time_s, time_s, window, related)
        return moments

    def earlier_days(self, spans: Sequence[Span]) -> int:
        """How many days back the same hours were free of the suspect's `spans`, or 0."""
        window, kept = self.moment.window, self.stream.span
        for days in EARLIER_DAYS if self.is_compared and kept else ():
            low_s, high_s = window.low - days * DAY_S, window.high - days * DAY_S
            if kept and low_s >= kept.low and not any(s.since_s < high_s and s.cleared_s > low_s for s in spans):
                return days
        return 0

    def _window(self, since_s: float, raised_s: float) -> Scale:
        breach_s, rows_s = raised_s - since_s, LEAD_ROWS * self._timing_stream.pace_s
        if breach_s and self.kind != "deviation":  # the other kinds count time, and a signal may report seldom
            rows_s = min(rows_s, LONGEST_LEAD * breach_s)
        lead_s = max((LEAD_BESIDE_EARLIER if self.is_compared else LEAD) * breach_s, rows_s, 1)
        if self.is_compared and self.kind == "pattern":
            lead_s = max(lead_s, TIMETABLE_LEAD_S)
        if kept := self._timing_stream.span:
            lead_s = min(lead_s, max(since_s - kept.low, lead_s / 10))
        least_s, most_s = (share * (lead_s + breach_s) for share in AFTER)
        return Scale(since_s - lead_s, raised_s + min(max(self.cleared_s - raised_s, 0) + least_s, most_s))
