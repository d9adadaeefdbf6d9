"""`limit`: the user's own `alarm_if`. It learns nothing, and so judges each reading, from the first one on.

    normal ── beyond the limit for the whole of `for` ───────────────▶ raised
    raised ── back by the deadband, or just inside for the off-delay ─▶ normal

A value holds until the next, so like `silent` it is driven by deadlines as well as by readings.
"""

from math import inf, nan

from agent import config
from agent.align.signal import Signal
from agent.decode.labels import folded
from agent.detect import tuning, wording
from agent.detect.verdicts import Check, Finding
from agent.events import Json, Now, Value
from agent.models.state import Stateful, schema
from agent.text import duration, exact_duration


class Threshold(Stateful):
    """One entry of a signal's `alarm_if`."""

    saved = schema("since_s", "since", "inside_s", "is_raised", "value", "worst")

    def __init__(self, signal: Signal, settings: config.AlarmIf) -> None:
        self.signal, self.settings, self.delay_s = signal, settings, settings.for_ or 0.0
        self.level, self.sign = (settings.below, -1) if settings.above is None else (settings.above, 1)
        self.state_wanted = None if settings.is_ is None else folded(signal.named(settings.is_))
        self.value: Value = None
        self.end()

    def end(self) -> None:
        self.since_s, self.since = inf, nan  # when it went beyond: on the monotonic clock, and in epoch seconds
        self.inside_s = inf  # since when it has been back, but within the deadband
        self.is_raised = False
        self.worst: float | None = None

    @property
    def condition(self) -> str:
        if self.level is None:
            return str(self.settings.is_)
        return f"{'above' if self.sign > 0 else 'below'} {self.level:.12g} {self.signal.column.unit}".rstrip()

    @property
    def demand(self) -> str:
        return self.condition + (f" for {exact_duration(self.delay_s)}" if self.delay_s else "")

    @property
    def rule(self) -> str:
        return f"alarm if {self.signal.name} is {self.demand}"

    @property
    def due_s(self) -> float:
        return self.inside_s + tuning.LIMIT_OFF_DELAY_S if self.is_raised else self.since_s + self.delay_s

    @property
    def urgency(self) -> tuple[int, float]:
        return config.SEVERITIES.index(self.settings.severity), self.since_s + self.delay_s

    def take(self, now: Now) -> None:
        """`now.wall` is the reading's own time, by which a backlog counts for as long as it really took."""
        if (value := self.signal.present(now.mono)) is not None:
            self.value = value
            excess, deadband = self._excess(value)
            if excess > 0:
                self._go_beyond(now, value)
            elif not self.is_raised or excess <= -deadband:
                self.end()
            else:
                self.inside_s = min(self.inside_s, now.mono)
        if now.mono >= self.due_s and self.is_raised:
            self.end()
        elif now.mono >= self.due_s:
            self.is_raised = True

    def _excess(self, value: float | str | bool) -> tuple[float, float]:
        """How far beyond the limit the value is, and the deadband."""
        if self.level is None or isinstance(value, str):
            return float(folded(value) == self.state_wanted), 0.0
        span = (self.signal.highest - self.signal.lowest) * abs(self.signal.scale) * (not self.signal.settings.rate)
        return self.sign * (value - self.level), tuning.LIMIT_DEADBAND * max(abs(self.level), span)

    def _go_beyond(self, now: Now, value: float | str | bool) -> None:
        if self.since_s == inf:
            self.since_s, self.since = now
        self.inside_s = inf
        if self.level is not None:
            self.worst = self.sign * max(self.sign * float(each) for each in (value, self.worst) if each is not None)

    def finding(self, now_s: float) -> Finding:
        name, column, lasted_s = self.signal.name, self.signal.column, now_s - self.since_s
        verb = f"has been {self.condition} for {duration(lasted_s)}" if lasted_s >= 1 else f"is {self.condition}"
        text, observed = f"{name} {verb}", self.value
        if self.level is not None and self.worst is not None and isinstance(self.value, float | bool):
            fine = abs(self.worst - self.level) / 10
            reads, worst = (wording.amount(x, column, fine) for x in (self.value, self.worst))
            text += f" and reads {reads}" + (f", after {worst} at its worst" if worst != reads else "")
            observed = self.value if self.inside_s == inf else self.worst
        text += f"; your limit is {self.demand}." if self.delay_s else "; that is your limit."
        details = self.settings.severity, self.since, self.level, self.value, self.worst
        return Finding(name, [name], observed, None, self.rule, text, *details)

    def check(self, now_s: float) -> Check:
        if self.level is not None and any(isinstance(label, str) for label in self.signal.labels or ()):
            return Check("limit", False, None, f"Cannot alarm if {self.demand}, because its readings are not numbers.")
        score = 1.0 if self.is_raised else max(now_s - self.since_s, 0) / self.delay_s if self.delay_s else 0.0
        text = f"Alarms if {self.demand}, as you set it."
        seen = [wording.word(label) for label in self.signal.labels or ()]
        if self.level is None and seen and self.state_wanted not in map(folded, self.signal.labels or ()):
            text += f" So far it has only been {' or '.join(seen[:5])}."
        return Check("limit", True, score, text, is_tight=True)


class Limit:
    """A stream has one `limit` alarm. It speaks for the most severe breach, and of equals for the latest."""

    def __init__(self, signals: list[Signal]) -> None:
        self.thresholds = [Threshold(signal, each) for signal in signals for each in signal.settings.alarm_if]
        self.changes: list[Finding | None] = []  # not yet reported; None clears the alarm

    @property
    def raised(self) -> list[Threshold]:
        return [each for each in self.thresholds if each.is_raised]

    @property
    def due_s(self) -> float:
        return min((each.due_s for each in self.thresholds), default=inf)

    def take(self, now: Now, stamp: float | None = None) -> float:
        """Judges the present values, of which `stamp` is the device's own time. Returns when it is next due."""
        before = self.raised
        for each in self.thresholds:
            if stamp is not None and each.since_s < inf:
                each.since_s = min(each.since_s, now.mono - (stamp - each.since))
            each.take(now if stamp is None else Now(now.mono, stamp))
        if self.raised != before:
            self.changes.append(self.finding(now.mono))
        return now.mono if self.changes else self.due_s

    def finding(self, now_s: float) -> Finding | None:
        raised = sorted(self.raised, key=lambda each: each.urgency, reverse=True)
        if not raised:
            return None
        front = raised[0].finding(now_s)
        others = {each.signal.name: each.condition for each in raised[::-1] if each.signal.name != front.signal}
        also = "".join(f" Also, {name} is {condition}." for name, condition in list(others.items())[:3])
        return front._replace(signals=[front.signal, *others], text=front.text + also)

    def subtract_downtime(self, lost_s: float, now_s: float) -> None:
        """Nothing is known of that time, so it brings no alarm nearer, nor the end of one."""
        for each in self.thresholds:
            if each.since_s < inf and not each.is_raised:
                each.since_s += now_s - max(lost_s, each.since_s)
            if each.inside_s < inf:
                each.inside_s += now_s - max(lost_s, each.inside_s)

    def align_with(self, record: Json | None, since: Now) -> list[Signal]:
        """With the stored record of a fault that began at `since`. Returns the signals that it was news for."""
        before = self.raised
        for each in self.thresholds:
            if record and record["rule"] == each.rule and not each.is_raised:
                each.since_s, each.since, each.is_raised = since.mono, since.wall, True
                each.value, each.worst = record["observed"], record["worst"]
            elif each.is_raised and not (record and each.signal.name in record["signals"]):
                each.end()
        return [each.signal for each in self.thresholds if each.is_raised != (each in before)]

    def state(self) -> Json:
        return {each.rule: each.state() for each in self.thresholds}

    def restore(self, state: Json, shift_s: float) -> None:
        """A limit that has been edited starts afresh."""
        for each in self.thresholds:
            if each.rule in state:
                each.restore(state[each.rule])
                each.since_s, each.inside_s = each.since_s + shift_s, each.inside_s + shift_s
