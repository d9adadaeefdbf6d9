"""One signal: its type, and the number that stands in a row for each of its readings."""

import re
from collections import Counter as Tally
from math import inf, nan

from agent import config
from agent.align.cadence import FEWEST_GAPS, MISSED_REPORTS, OFFLINE, Cadence
from agent.align.counter import Counter
from agent.align.error_codes import is_error_code
from agent.decode.values import folded
from agent.events import Value
from agent.models.columns import Column
from agent.models.state import State, Stateful, schema
from agent.text import duration

SETTLING_VALUES = 12
LARGEST = 1e30  # beyond this, a number is a "no value" code such as float32's maximum, and its square overflows
NO_VALUE = "no value"
PER = {1: "second", 60: "minute", 3600: "hour", 86400: "day", 604800: "week"}
RATE_UNITS = re.compile(r".*(/|\bper\b).*|[kM]?W|Hz|rpm|[gl]p[mh]")


class Signal(Stateful):
    saved = schema(
        *("founder", "labels", "settling", "number_lead", "in_rows"),
        *("last_topic", "value", "fresh", "set_s", "lowest", "highest", "cadence", "counter"),
    )

    def __init__(
        self, name: str, settings: config.Signal, stream: config.Stream, max_labels: int, tags: str | None = None
    ) -> None:
        self.name = name
        self.settings = settings
        self.max_silence_s = settings.max_silence or (stream.max_silence if self.watched else None) or inf
        self.tags = tags  # of the device it was found on under `topics:`; None for a signal that the config names
        self.founder = False  # it joined with the stream's first message, without having to recur
        self.max_labels = max_labels
        self.low, self.high = settings.valid or (-LARGEST, LARGEST)
        self.scale = settings.scale * (settings.rate or 1.0)
        self.labels: list[str | bool] | None = [] if settings.type == "categorical" or settings.labels else None
        self._names = {folded(sent): name for sent, name in settings.labels.items()}
        self._doubt_type()
        self.in_rows = False
        self.last_topic = ""
        self.value = nan
        self.fresh = False  # the value has not been in a row yet
        self.set_s = -inf
        self.lowest, self.highest = inf, -inf  # of its valid readings, as they were sent
        self.cadence = Cadence()
        self.counter = Counter()

    @property
    def column(self) -> Column:
        unit, rate_s = self.settings.unit, self.settings.rate
        if rate_s and not RATE_UNITS.fullmatch(unit):
            unit = f"{unit} per {PER.get(int(rate_s)) or duration(rate_s)}".lstrip()
        return Column(self.name, unit, self.labels, self.watched)

    @property
    def watched(self) -> bool:
        return self.settings.role == "watched"

    @property
    def is_expected(self) -> bool:
        """Whether its silence is a fault."""
        return self.watched or self.max_silence_s < inf

    def _doubt_type(self) -> None:
        settings = self.settings
        is_number = settings.rate or settings.valid or any(limit.is_ is None for limit in settings.alarm_if)
        self.settling = 0 if settings.type or settings.labels or is_number else SETTLING_VALUES
        self.number_lead = 0

    def relearn(self) -> None:
        """Let the next values settle the type again, and forget every category but the present one."""
        self._doubt_type()
        self.lowest, self.highest = inf, -inf
        if self.labels and self.value == self.value:
            self.labels, self.value = [self.labels[int(self.value)]], 0.0
        elif self.labels:
            self.labels = []

    def retire(self) -> None:
        """Stop expecting readings. If they come again, their cadence is learned anew."""
        self.cadence, self.value = Cadence(), nan

    def type_changes(self, raw: Value) -> bool:
        """Count one of the first values, of which the majority decides the type."""
        self.settling -= 1
        self.number_lead += 1 if isinstance(raw, float) else -1
        return self.number_lead < 0 if self.labels is None else self.number_lead > 0

    def switch_type(self) -> None:
        self.labels = [] if self.labels is None else None
        self.value, self.fresh = nan, False

    def read(self, raw: Value, now_s: float, clock_s: float, tally: Tally[str]) -> bool:
        """Take a live reading. True if it gave the signal a new value."""
        if type(raw) is float and self.labels is None and self.lowest <= raw <= self.highest:
            value = raw * self.scale  # what `convert` gives nearly every time, without the call
        elif (value := self.convert(raw, tally)) != value:
            self.value, self.fresh = nan, False
            if raw is not None and self.labels is not None:
                self.cadence.beat(now_s, nan)  # one category too many is the agent's limit, not the sensor's silence
            elif raw is not None or self.cadence.by_exception:
                self.cadence.end(now_s, NO_VALUE if raw is None else f"{raw:.10g}" if type(raw) is float else repr(raw))
            return False
        self.cadence.beat(now_s, value, self.labels is not None)
        if self.settings.rate:
            value = self.counter.per_second(value, clock_s)
            if value != value:
                return False
        self.value, self.fresh, self.set_s = value, True, now_s
        return True

    def recall(self, raw: Value, now_s: float, tally: Tally[str]) -> None:
        """Take a retained reading, which may be old: it can fill in rows, but it is no news."""
        if not self.settings.rate and (self.value != self.value or self.cadence.hold_s() == inf):
            self.value, self.set_s = self.convert(raw, tally), now_s

    def convert(self, raw: Value, tally: Tally[str]) -> float:
        if raw is None:
            return nan
        if self.labels is not None:
            raw = self.named(raw)
            return self._code(f"{raw:.15g}" if isinstance(raw, float) else raw, self.labels, tally)
        if isinstance(raw, str):
            tally["stray_text"] += 1
            return nan
        if not self.low <= raw <= self.high:
            tally["out_of_range"] += 1
            return nan
        # A `valid` range is the user's word on what is a reading.
        if not self.settings.valid and is_error_code(raw, self.lowest, self.highest):
            tally["error_codes"] += 1
            return nan
        self.lowest, self.highest = min(self.lowest, raw), max(self.highest, raw)
        return raw * self.scale

    def named(self, raw: float | str | bool) -> float | str | bool:
        """The user's word for a state, if `labels` gives one."""
        return self._names.get(folded(raw), raw) if self._names else raw

    def _code(self, label: str | bool, labels: list[str | bool], tally: Tally[str]) -> float:
        if label not in labels:
            if len(labels) == self.max_labels:
                tally["categories_over_limit"] += 1
                return nan
            labels.append(label)
        return float(labels.index(label))

    def forget_value(self) -> None:
        self.value, self.fresh = nan, False

    def end_value(self, now_s: float, offline: bool) -> None:
        self.forget_value()
        self.cadence.end(now_s, OFFLINE if offline else NO_VALUE)

    def held(self, now_s: float) -> float:
        age_s, cadence = now_s - self.set_s, self.cadence
        if age_s <= cadence.shortest_hold_s and not self.settings.hold and not self.settings.rate:
            return self.value
        hold_s = self.settings.hold or cadence.hold_s()
        if self.settings.rate and hold_s == inf and cadence.gaps >= FEWEST_GAPS:
            # A counter that reports only its changes has stopped rising.
            return self.value * (age_s <= MISSED_REPORTS * self.counter.step_s)
        return self.value if age_s <= hold_s else nan

    def present(self, now_s: float) -> Value:
        """What it reads now, as a number or a label."""
        value = self.held(now_s)
        return None if value != value else value if self.labels is None else self.labels[int(value)]

    def carry_on(self, newer: "Signal") -> None:
        """This is an older copy of the signal, which must not bring its old value back."""
        if newer.cadence.reports:
            self.cadence, self.counter, self.set_s = newer.cadence, newer.counter, newer.set_s
            if self.labels is not None and newer.labels is not None and newer.value == newer.value:
                self.value = self._code(newer.labels[int(newer.value)], self.labels, Tally())
            else:
                self.value = newer.value if self.labels is newer.labels is None else nan

    def restore(self, state: State) -> None:
        super().restore(state)
        self.lowest, self.highest = max(self.lowest, self.low), min(self.highest, self.high)  # `valid` may be new
        self.in_rows &= self.settings.role != "limits"

    def shift(self, by_s: float) -> None:
        self.set_s += by_s
        self.cadence.shift(by_s)
