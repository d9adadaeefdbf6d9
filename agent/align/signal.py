"""One signal: its type, and the number that stands in a row for each of its readings."""

from collections import Counter as Tally
from math import inf, nan

from agent import config
from agent.align.counter import Counter
from agent.align.rhythm import Rhythm
from agent.events import Value
from agent.models.columns import Column
from agent.models.state import Stateful, schema

SETTLING_VALUES = 12
LARGEST = 1e30  # beyond this, a number is a "no value" code such as float32's maximum, and its square overflows


class Signal(Stateful):
    saved = schema(
        *("founder", "labels", "settling", "number_lead", "in_rows"),
        *("last_topic", "value", "fresh", "set_s", "rhythm", "counter"),
    )

    def __init__(self, name: str, settings: config.Signal, max_labels: int, tags: str | None = None) -> None:
        self.name = name
        self.settings = settings
        self.tags = tags  # of the device it was found on under `topics:`; None for a signal that the config names
        self.founder = False  # it joined with the stream's first message, without having to recur
        self.max_labels = max_labels
        self.low, self.high = settings.valid or (-LARGEST, LARGEST)
        self.scale = settings.scale * (settings.rate or 1.0)
        self.labels: list[str | bool] | None = [] if settings.type == "categorical" else None
        self._doubt_type()
        self.in_rows = False
        self.last_topic = ""
        self.value = nan
        self.fresh = False  # the value has not been in a row yet
        self.set_s = -inf
        self.rhythm = Rhythm()
        self.counter = Counter()

    @property
    def column(self) -> Column:
        return Column(self.name, self.settings.unit, self.labels, self.settings.role == "watched")

    def _doubt_type(self) -> None:
        self.settling = 0 if self.settings.type or self.settings.rate or self.settings.valid else SETTLING_VALUES
        self.number_lead = 0

    def relearn(self) -> None:
        """Let the next values settle the type again, and forget every category but the present one."""
        self._doubt_type()
        if self.labels and self.value == self.value:
            self.labels, self.value = [self.labels[int(self.value)]], 0.0
        elif self.labels:
            self.labels = []

    def retire(self) -> None:
        """Stop expecting readings. If they come again, their rhythm is learned anew."""
        self.rhythm, self.value = Rhythm(), nan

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
        if type(raw) is float and self.labels is None and self.low <= raw <= self.high:
            value = raw * self.scale  # what `convert` gives nearly every time, without the call
        elif (value := self.convert(raw, tally)) != value:
            self.value, self.fresh = nan, False
            if raw is not None and self.labels is not None:
                self.rhythm.beat(now_s, nan)  # one category too many is the agent's limit, not the sensor's silence
            return False
        self.rhythm.beat(now_s, value)
        if self.settings.rate:
            value = self.counter.per_second(value, clock_s)
            if value != value:
                return False
        self.value, self.fresh, self.set_s = value, True, now_s
        return True

    def recall(self, raw: Value, now_s: float, tally: Tally[str]) -> None:
        """Take a retained reading, which may be old: it can fill in rows, but it is no news."""
        if not self.settings.rate and (self.value != self.value or self.rhythm.hold_s(self.labels is not None) == inf):
            self.value, self.set_s = self.convert(raw, tally), now_s

    def convert(self, raw: Value, tally: Tally[str]) -> float:
        if raw is None:
            return nan
        if self.labels is not None:
            return self._code(f"{raw:.15g}" if isinstance(raw, float) else raw, self.labels, tally)
        if isinstance(raw, str):
            tally["stray_text"] += 1
            return nan
        if self.low <= raw <= self.high:
            return raw * self.scale
        tally["out_of_range"] += 1
        return nan

    def _code(self, label: str | bool, labels: list[str | bool], tally: Tally[str]) -> float:
        if label not in labels:
            if len(labels) == self.max_labels:
                tally["categories_over_limit"] += 1
                return nan
            labels.append(label)
        return float(labels.index(label))

    def held(self, now_s: float) -> float:
        age_s = now_s - self.set_s
        return self.value if age_s <= (self.settings.hold or self.rhythm.hold_s(self.labels is not None)) else nan

    def patience_s(self) -> float:
        return max(self.rhythm.patience_s(self.labels is not None), self.settings.hold or 0.0)

    def shift(self, by_s: float) -> None:
        self.set_s += by_s
        self.rhythm.shift(by_s)
