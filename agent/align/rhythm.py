"""How often a signal reports, and so how long its value holds and when its silence means something."""

from math import inf, nan

from agent.models.state import Stateful, schema

SHORTEST_SILENCE_S = 10.0
HICCUP_S = 60.0  # a long-serving sensor may reboot or lose its Wi-Fi for this long without an alarm
DAY_S = 25 * 3600.0  # battery devices that report on events check in about once a day
MEMORY_S = 30 * 86400.0
MARGIN, SKIPPING_MARGIN = 4.0, 20.0  # times the longest gap seen
# One event often makes a few messages in a row, as in Zigbee2MQTT. After a pause, they count as one report.
ECHO_S, PAUSE_S, MOST_ECHOES = 0.5, 2.0, 10
REPEATING = 0.05  # of reports; fewer repeats than that come from reboots and redeliveries


class Rhythm(Stateful):
    saved = schema(
        *("heard_s", "counted_from_s", "reports", "span_s", "gap_s", "longest_s", "outage_s"),
        *("gaps", "even_gaps", "echoes", "last", "repeats", "silent"),
    )

    def __init__(self) -> None:
        self.heard_s = -inf
        self.counted_from_s = -inf  # later than `heard_s` if the agent was not listening in between
        self.reports = 0
        self.span_s = 0.0
        self.gap_s = 0.0
        self.longest_s = 0.0
        self.outage_s = 0.0
        self.gaps = 0
        self.even_gaps = 0  # about as long as the gap before them
        self.echoes = 0
        self.last = nan
        self.repeats = 0  # reports of an unchanged value, which show that it does not only report changes
        self.silent = False

    def beat(self, now_s: float, value: float) -> None:
        heard_s, last = self.heard_s, self.last
        self.heard_s, self.last = now_s, value
        self.reports += 1
        gap_s = now_s - heard_s
        if self.silent:
            self._return_after(gap_s)
        elif self.gap_s > PAUSE_S and gap_s < ECHO_S and self.echoes < MOST_ECHOES:
            self.echoes += 1
        elif heard_s > self.counted_from_s:
            self.echoes = 0
            if value == last:
                self.repeats += 1
            if abs(gap_s - self.gap_s) <= 0.25 * gap_s + 0.5:
                self.even_gaps += 1
            self.gaps += 1
            self.gap_s = gap_s
            self.span_s += gap_s
            faded_s = self.longest_s * (1 - gap_s / MEMORY_S)
            self.longest_s = gap_s if gap_s > faded_s else faded_s

    def _return_after(self, gap_s: float) -> None:
        """One long silence is an outage. A second like it is a habit, such as a machine that is off at night."""
        self.silent = False
        if self.outage_s / 2 <= gap_s <= self.outage_s * 2 and gap_s < inf:
            self.longest_s = max(self.longest_s, gap_s)
        self.outage_s = gap_s

    def forgive(self, now_s: float) -> None:
        """Give a silent signal a fresh start, as if it had just returned."""
        if self.silent:
            self._return_after(now_s - self.heard_s)
        self.counted_from_s = now_s

    def allow_for(self, late_s: float) -> None:
        """A reading that comes late shows how long its device may keep readings before it uploads them."""
        self.longest_s = max(self.longest_s, min(late_s, DAY_S))

    def quiet_s(self, now_s: float) -> float:
        return now_s - max(self.heard_s, self.counted_from_s)

    def hold_s(self, categorical: bool) -> float:
        """How long a value stands without another report."""
        if self.gaps < 20 or (self.span_s < SHORTEST_SILENCE_S and self.gaps < 50):
            return inf
        repeats = self.repeats > REPEATING * self.gaps
        # A switch, or a meter that has come to rest at zero, may simply have no change to report.
        regular = 2 * self.even_gaps >= self.gaps and (repeats or not (categorical or self.last == 0))
        if regular:
            # One that misses a beat now and then, yet never repeats, may be leaving out the unchanged values.
            skips = not repeats and self.even_gaps < 0.99 * self.gaps and self.gap_s > PAUSE_S
            return max(SHORTEST_SILENCE_S, (SKIPPING_MARGIN if skips else MARGIN) * self.longest_s)
        return max(DAY_S, MARGIN * self.longest_s) if repeats else inf

    def patience_s(self, categorical: bool) -> float:
        """How long a silence must last to be an alarm."""
        return max(self.hold_s(categorical), min(self.span_s / 20, HICCUP_S))

    def shift(self, by_s: float) -> None:
        self.heard_s += by_s
        self.counted_from_s += by_s
