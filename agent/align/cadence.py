"""How often a signal reports, and so how long its value holds. Times are on the monotonic clock."""

from math import inf, nan

from agent.models.state import State, Stateful, schema

SHORTEST_HOLD_S = 10.0
CHECK_IN_S = 25 * 3600.0  # battery devices that report on events check in about once a day
MEMORY_S = 30 * 86400.0
FEWEST_GAPS = 20
MISSED_REPORTS, SKIPPED_REPORTS = 4.0, 20.0  # how many usual gaps a value holds for; see `hold_s`
SLOW_S = 900.0  # a gap that outlasts the usual outage of a network, so that reports are lost one by one
# One event often makes a few messages in a row, as in Zigbee2MQTT. After a pause, such a burst counts as one report.
BURST_GAP_S, PAUSE_S, LONGEST_BURST = 0.5, 2.0, 10
REPEATING = 0.05  # of reports; fewer repeats than that come from reboots and redeliveries
ERAS, ERA_GAPS, LONGEST_ERA_S = 16, 16, 6 * 3600.0
HEARTBEAT_ERAS, HEARTBEAT_JITTER, HEARTBEAT_SPAN_S = 4, 0.03, 8 * 3600.0
AWAKE_S, SLEEPS = 120.0, 3  # a device that goes offline this soon after coming back, this often in a row, is sleeping
MOST_ABSENCES = 48
OFFLINE = "offline"


class Cadence(Stateful):
    saved = schema(
        *("first_s", "heard_s", "counted_from_s", "reports", "span_s", "gap_s", "longest_s", "gaps", "even_gaps"),
        *("burst", "last", "is_state", "repeats", "era_gaps", "era_end", "usual_s", "recent_s", "has_heartbeat"),
        *("by_exception", "ended_s", "cause", "woke_s", "sleeps", "absences"),
    )

    def __init__(self) -> None:
        self.first_s = self.heard_s = -inf
        self.counted_from_s = -inf  # `heard_s`, moved on by the time in which the agent was not listening
        self.reports = 0
        self.span_s = self.gap_s = self.longest_s = 0.0
        self.gaps = 0
        self.even_gaps = 0  # about as long as the gap before them
        self.burst = 0
        self.last, self.is_state = nan, False
        self.repeats = 0  # reports of an unchanged value, which show that it does not only report changes
        self.era_gaps = [0.0]  # each era's longest gap, the present era last
        self.era_end = [ERA_GAPS, 0.0]  # the `gaps` and the `span_s` at which the present era ends
        self.usual_s = self.recent_s = 0.0  # the median and the largest of `era_gaps`
        self.shortest_hold_s = SHORTEST_HOLD_S  # what `hold_s` is at least, whatever the next reports show
        self.has_heartbeat = False  # it reports on change, and otherwise after `usual_s`
        self.by_exception = False  # its protocol sends only changes, and says so when the device dies
        self.ended_s, self.cause = inf, ""  # since when it has been OFFLINE, or has sent this in place of a reading
        self.woke_s, self.sleeps = -inf, 0
        self.absences: list[list[float]] = []  # the start and end of each time that it was away

    def beat(self, now_s: float, value: float, is_state: bool = True) -> None:
        gap_s = now_s - self.heard_s
        if (self.cause or gap_s > 2 * self.recent_s) and self._returns(now_s):
            pass
        elif gap_s < BURST_GAP_S and self.gap_s > PAUSE_S and self.burst < LONGEST_BURST:
            self.burst += 1
        elif self.heard_s == self.counted_from_s:
            self.burst = 0
            if value == self.last:
                self.repeats += 1
            if abs(gap_s - self.gap_s) <= 0.25 * gap_s + 0.5:
                self.even_gaps += 1
            self.gaps += 1
            self.gap_s = gap_s
            self.span_s += gap_s
            if gap_s > self.era_gaps[-1]:
                self.allow_for(gap_s)
            if self.span_s >= self.era_end[1] and self.gaps >= self.era_end[0]:
                self._end_era()
        self.heard_s = self.counted_from_s = now_s
        self.last, self.is_state = value, is_state
        self.reports += 1

    def _returns(self, now_s: float) -> bool:
        """Whether the signal has been away. Such a gap says nothing about its cadence."""
        if not self.reports:
            self.first_s = self.woke_s = now_s
            self.ended_s, self.cause = inf, ""
            return True
        overdue = self.quiet_s(now_s) > self.hold_s()
        announced = bool(self.cause) and not (self.cause == OFFLINE and self.is_sleeper)
        if overdue or (announced and now_s - self.ended_s > SHORTEST_HOLD_S):
            if len(self.absences) == MOST_ABSENCES:
                recent = [absence for absence in self.absences if now_s - absence[1] < MEMORY_S]
                self.absences = sorted(sorted(recent, key=lambda a: a[0] - a[1])[: MOST_ABSENCES - 1])
            self.absences.append([self.heard_s if overdue and not announced else self.ended_s, now_s])
        if self.cause == OFFLINE:
            self.woke_s = now_s
        self.ended_s, self.cause = inf, ""
        return overdue or announced

    def _end_era(self) -> None:
        gaps = sorted(self.era_gaps)
        self.usual_s = gaps[len(gaps) // 2]
        self._set_recent(gaps[-1])
        alike = sum(abs(gap - self.usual_s) <= HEARTBEAT_JITTER * self.usual_s for gap in gaps)
        self.has_heartbeat = alike >= max(HEARTBEAT_ERAS, len(gaps) / 2) and self.span_s >= HEARTBEAT_SPAN_S
        era_s = min(self.span_s / ERAS, LONGEST_ERA_S)
        self.longest_s = max(self.recent_s, self.longest_s * (1 - era_s / MEMORY_S))
        self.era_gaps, self.era_end = [*self.era_gaps[1 - ERAS :], 0.0], [self.gaps + ERA_GAPS, self.span_s + era_s]

    def allow_for(self, gap_s: float) -> None:
        if gap_s > self.era_gaps[-1]:
            self.era_gaps[-1] = gap_s
        if gap_s > self.longest_s:
            self.longest_s = gap_s
        if gap_s > self.recent_s:
            self._set_recent(gap_s)

    def _set_recent(self, gap_s: float) -> None:
        self.recent_s, self.shortest_hold_s = gap_s, max(SHORTEST_HOLD_S, 2 * gap_s)

    def end(self, now_s: float, cause: str) -> None:
        """The device is OFFLINE, or has sent `cause` in place of a reading."""
        if cause == OFFLINE and self.cause != OFFLINE:
            self.sleeps = self.sleeps + 1 if now_s - self.woke_s < AWAKE_S else 0
        self.ended_s, self.cause = min(self.ended_s, now_s), cause

    def come_online(self, now_s: float) -> None:
        """An offline device is back. If it reports only changes, that is all that it need say."""
        if self.cause == OFFLINE and self.reports and not self.is_sleeper:
            self._returns(now_s)
            self.counted_from_s = now_s
            self.reports += self.hold_s() == inf

    def subtract(self, lost_s: float, now_s: float) -> None:
        """The agent was not listening between these times."""
        if self.reports:
            self.counted_from_s += max(now_s - max(lost_s, self.counted_from_s), 0)
        if self.cause:
            self.ended_s += max(now_s - max(lost_s, self.ended_s), 0)

    def quiet_s(self, now_s: float) -> float:
        return now_s - self.counted_from_s

    def is_late(self, now_s: float) -> bool:
        """Whether it has missed a report, or the agent has been away since the last one."""
        return self.quiet_s(now_s) > 1.5 * self.usual_s > 0 or self.counted_from_s > self.heard_s or bool(self.cause)

    @property
    def mean_gap_s(self) -> float:
        return self.span_s / max(self.gaps, 1)

    @property
    def is_sleeper(self) -> bool:
        return self.sleeps >= SLEEPS

    def hold_s(self) -> float:
        """How long a value stands without another report."""
        young = self.gaps < FEWEST_GAPS or (self.span_s < SHORTEST_HOLD_S and self.gaps < 2.5 * FEWEST_GAPS)
        if young or self.by_exception:
            return inf
        repeats = self.repeats > REPEATING * self.gaps
        # A switch, or a meter that has come to rest at zero, may simply have no change to report.
        if not repeats and (self.is_state or self.last == 0):
            return inf
        even = 2 * self.even_gaps >= self.gaps
        if self.has_heartbeat or (even and (repeats or self.even_gaps >= 0.99 * self.gaps or self.gap_s <= PAUSE_S)):
            # Where reports are often lost, the usual longest gap is two of them, and a slow sensor's wait would double.
            step_s = min(self.mean_gap_s, self.usual_s) if even and self.mean_gap_s >= SLOW_S else self.usual_s
            return max(self.usual_s + (MISSED_REPORTS - 1) * step_s, self.shortest_hold_s)
        if even:  # it misses a beat now and then, yet never repeats: it may be leaving out the unchanged values
            return SKIPPED_REPORTS * self.longest_s
        return max(CHECK_IN_S, MISSED_REPORTS * self.longest_s) if repeats else inf

    def move_past(self, until_s: float, by_s: float) -> None:
        """Of what is known by the time of day."""
        self.first_s += by_s * (self.first_s <= until_s)
        self.absences = [[each + by_s for each in span] if span[0] <= until_s else span for span in self.absences]

    def restore(self, state: State) -> None:
        super().restore(state)
        self._set_recent(self.recent_s)

    def shift(self, by_s: float) -> None:
        for name in "first_s", "heard_s", "counted_from_s", "ended_s", "woke_s":
            setattr(self, name, getattr(self, name) + by_s)
        self.absences = [[start_s + by_s, end_s + by_s] for start_s, end_s in self.absences]
