"""`pattern`: a reliable FGRI rule is broken far more often than its history allows.

Each rule has a CUSUM: a miss adds 1, and each time that the rule holds takes a little off.
"""

from dataclasses import replace
from typing import Self

import msgspec
import numpy as np

from agent.detect import clock, tuning, wording
from agent.detect.arrays import NOTHING, Sources, tally, when_last
from agent.detect.episode import Episode, Lesson, Policy
from agent.detect.limits import History, record_of
from agent.detect.monitors.monitor import Event, Evidence, RowMonitor, Setup, Steps, Terms
from agent.detect.verdicts import Finding
from agent.models import fgri
from agent.models.columns import Floats
from agent.models.fgri.model import MAX_SIGNALS
from agent.models.fgri.terms import UNUSED
from agent.models.fgri.window import BLOCK
from agent.models.state import State, schema
from agent.models.wording import number

YOUNG_ROWS, LONG_BLOCK = 4096, 512  # after which the rules are taken over less often


class Pattern(RowMonitor):
    name = kind = "pattern"
    policy = Policy(*tuning.PATTERN_OFF_DELAY, "major")
    saved = RowMonitor.saved | schema("rules", "level", "misses", "tries", "since", "limits", "history", "unsettled")
    saved |= schema("tainted_until")
    shared = ("level", "misses", "tries", "since", "limits", "unsettled")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model = self._new_model(with_clock=False)
        self.rules = self.model.reliable()  # a copy, because FGRI goes on learning
        places, width = len(self.rules.ids), len(self.columns)
        self.level, self.since = np.zeros((2, places))
        self.misses, self.tries = np.zeros((2, places), np.intp)  # since the level was last zero
        self.limits = np.full(places, np.inf)  # at a sensitivity of 1
        self.history = History((), width, BLOCK)  # of the level, by the signal in a rule's head
        self.tainted_until = 0  # the row
        self.unsettled: list[list[str]] = []  # pairs of signals whose relation has been accepted to go either way
        self.refresh()

    def _new_model(self, with_clock: bool) -> fgri.FGRI:
        """The hour and the weekend may stand in a rule's body, and never in its head."""
        settings = fgri.Settings(**msgspec.structs.asdict(self.settings.fgri))
        if not with_clock:
            return fgri.FGRI(self.columns, settings)
        heads = settings.heads or tuple(column.name for column in self.columns)
        return fgri.FGRI(self.columns + clock.PLAIN_COLUMNS, replace(settings, heads=heads))

    @property
    def _has_clock(self) -> bool:
        return len(self.model.columns) > len(self.columns)

    def _signals(self, k: int) -> list[int]:
        """The rule's signals, its head first, without the clock."""
        return [j for j in self.rules.head_columns(k) + self.rules.body_columns(k) if j < len(self.columns)]

    def refresh(self) -> None:
        rules = self.rules
        rate = np.minimum(rules.miss_rate, tuning.BROKEN_RATE / 2)
        self.relief = np.log((1 - rate) / (1 - tuning.BROKEN_RATE)) / np.log(tuning.BROKEN_RATE / rate)
        ready = self.vouched() | (self.life_s >= tuning.MATURE_S) & (not self.settings.warmup)
        self.heads, self._limits = np.zeros(len(rules.ids), np.intp), np.full(len(rules.ids), np.inf)
        for k in range(len(rules)):
            self.heads[k], *others = signals = self._signals(k)
            pairs = (sorted((self.columns[signals[0]].name, self.columns[j].name)) for j in others or signals)
            if ready[signals].all() and self.watched[signals[0]] and not any(pair in self.unsettled for pair in pairs):
                self._limits[k] = self.limits[k] / self.settings.sensitivity
        self.armed = np.isin(np.arange(len(self.columns)), self.heads[self._limits < np.inf])

    def _take_rules(self) -> None:
        old, self.rules = self.rules.ids, self.model.reliable()
        same = (self.rules.ids[:, None] == old) & (old != 0)
        self.level, self.since = same @ self.level, same @ self.since
        self.misses, self.tries = same @ self.misses, same @ self.tries
        self.limits[:] = np.inf
        if len(self.rules):
            record, memory = record_of(self.history.maxima), self.model.window.memory.diagonal()[: len(self.columns)]
            least = np.fmax(
                record.limit(tuning.PATTERN_MARGIN, record.second),
                tuning.TOP_MARGIN * np.fmax(record.top, self.history.allowed),
            )
            least = np.fmax(least, np.maximum(tuning.FEWEST_MISSES, tuning.SLOW_MISSES * memory))
            for k in range(len(self.rules)):
                # A bound on a number is for `deviation`, and a rule on the clock for the timetable, which counts days.
                signals = self.rules.head_columns(k) + self.rules.body_columns(k)
                if max(signals) < len(self.columns) and self.columns[signals[0]].categorical:
                    self.limits[k] = least[signals].max()
        self.refresh()

    def room(self, times: Floats) -> int:
        return min(super().room(times), BLOCK - self.rows % BLOCK)

    def judge(self, steps: Steps) -> tuple[Floats, list[Event]]:
        verdicts = super().judge(steps)
        self._x, self._levels, self._checked = NOTHING, None, (NOTHING, NOTHING)
        return verdicts

    def measure(self, steps: Steps) -> Evidence:
        self._x = x = steps.values
        if self._has_clock:
            self._x = x = np.hstack((x, self.clock.read_plain(steps.times, steps.ages)))
        score, self._levels = np.zeros(steps.values.shape), None
        if not len(self.rules):
            return Evidence(score, self._size)
        if steps.doubted.any():
            x = x.copy()
            x[:, : len(self.columns)][steps.doubted] = np.nan
        applies, broken = self._checked = self.rules.check(x)
        if broken.any() or self.level.any():
            walk = self.level + np.cumsum(broken - self.relief * (applies & ~broken), axis=0)
            self._levels = (walk - np.minimum(np.minimum.accumulate(walk), 0)).round(9)
            np.maximum.at(score.T, self.heads, (self._levels / self._limits).T)
        return Evidence(score, self._size)

    def _size(self, signal: int) -> Floats:
        """A rule that nearly always fails is grossly broken."""
        check = self.episodes.open[signal].check
        applies, broken = (part[:, int(check["rule"])] for part in self._checked)
        return np.where(
            applies, broken * max(1, tuning.GROSS * check["misses"] / check["tries"] / tuning.GROSS_MISSES), np.nan
        )

    def take(self, steps: Steps) -> None:
        count, peaks = len(steps.times), np.zeros(len(self.columns))
        if self._levels is not None:
            (applies, broken), levels = (part[:count] for part in self._checked), self._levels[:count]
            misses, tries = tally(broken, levels <= 0, self.misses), tally(applies, levels <= 0, self.tries)
            self.since = when_last(broken & (misses == 1), steps.times, self.since)
            self.level, self.misses, self.tries = levels[-1].copy(), misses[-1].copy(), tries[-1].copy()
            np.maximum.at(peaks, self.heads, levels.max(axis=0))
        self._last, self._taken = steps.values[-1].copy(), count
        if not self.frozen:
            self.history.note(peaks, np.full(len(peaks), count))
            self.model.learn(self._x[:count])
            # FGRI describes what is, faults too. So its rules are not taken over until it has unlearned them.
            faulty = range(count) if self.episodes.open else dict.fromkeys(steps.doubted.nonzero()[0].tolist())
            for row in (self.rows + step for step in faulty):
                self.tainted_until = min(
                    max(self.tainted_until, row) + 1 + tuning.UNLEARNING, row + tuning.LONGEST_TAINT
                )
        super().take(steps)

    def learn(self, time: float) -> None:
        if self.rows % BLOCK == 0 and not self.frozen:
            self.history.close(~self.episodes.flags, tuning.LONGEST_ERA_S * self.rows / (self.age_s + 1))
            fits = len(self.columns) + len(clock.PLAIN_COLUMNS) <= MAX_SIGNALS
            if not self._has_clock and self.age_s >= clock.NEEDED_S[0] and fits:
                self.model = self._reshaped(self.model, [*range(len(self.columns))], with_clock=True)
            # FGRI may drop a rule before the test is sure of its failure.
            in_doubt = (self.level > 2) & (self.tries < 2 * BLOCK) & (self._limits < np.inf)
            due = self.rows <= YOUNG_ROWS or self.rows % LONG_BLOCK == 0
            due &= any(column.categorical for column in self.columns)  # only a state can break a rule
            if due and self.rows >= self.tainted_until and not self.episodes.open and not in_doubt.any():
                self._take_rules()
        super().learn(time)

    def accuse(self, signals: list[int], time: float) -> dict[int, Episode]:
        episodes = {}
        for signal in signals:
            k = int((self.level / self._limits * (self.heads == signal)).argmax())
            check = {
                "rule": k,
                "misses": float(self.misses[k]),
                "tries": float(self.tries[k]),
                "value": float(self._last[signal]),
            }
            episodes[signal] = Episode(float(self.since[k]), time, float(self.life_s[signal]), 0, check)
        return episodes

    def describe(self, signal: int, episode: Episode, time: float) -> Finding:
        column, check = self.columns[signal], episode.check
        k, value = int(check["rule"]), check["value"]
        rule = self.rules.text(k, self.model.columns)
        body, _, wanted = rule.removeprefix("IF ").rpartition(" THEN ")
        if self._last[signal] == self._last[signal] and self._checked[1][self._taken - 1, k]:
            value = check["value"] = float(self._last[signal])
        shown = wording.label(column, value) if column.categorical else wording.amount(value, column)
        seldom = number(1 / self.rules.miss_rate[k], 2)
        text = (
            f"{column.name} has been {shown} at the wrong times{wording.lasted(time - episode.since)}; when "
            f"{body.replace(' AND ', ' and ')}, normally {wanted.replace(' AND ', ' and ')}. That has failed "
            f"{self.misses[k]} of the last {self.tries[k]} times; it usually fails once in {seldom}."
        )
        observed = value if column.labels is None else column.labels[int(value)]
        names = [self.columns[j].name for j in self._signals(k)]
        return Finding(column.name, names, observed, wanted, rule, text, present=observed)

    def pardon(self, signal: int) -> None:
        self.history.pardon(self.only(signal))
        np.fmax(self.limits, tuning.TOP_MARGIN * self.history.allowed[self.heads], out=self.limits)
        self.refresh()

    def terms(self, signal: int) -> Terms | None:
        if not self.armed[signal]:
            return None
        limits = np.where(self.heads == signal, self._limits, np.inf)
        rule, others = self.rules.text(int(limits.argmin()), self.model.columns), int((limits < np.inf).sum()) - 1
        more = f", or one of {others} more like it," if others else ""
        return Terms(f"Alarms if this rule{more} fails {limits.min() + 1:.0f} times in a row: {rule}.", is_tight=True)

    def conclude(self, signal: int, episode: Episode, lesson: Lesson) -> None:
        own = self.heads == signal
        self.history.remember(self.history.present, self.only(signal))
        if lesson == "nothing":
            self.history.discard(self.only(signal))
        elif lesson != "one era":
            for k in np.flatnonzero(own & (self.level > 1) | (np.arange(len(own)) == episode.check["rule"])).tolist():
                head, *others = signals = [self.columns[j].name for j in self._signals(k)]
                pairs = (sorted((head, other)) for other in others or signals)
                self.unsettled += [pair for pair in pairs if pair not in self.unsettled]
            self.refresh()
        self.level[own] = self.misses[own] = self.tries[own] = 0

    def _reshaped(self, old: fgri.FGRI, sources: Sources, with_clock: bool, width: int | None = None) -> fgri.FGRI:
        new, width = self._new_model(with_clock), width or len(self.columns)
        kept = [index if index < len(old.columns) else None for index in range(width, width + len(clock.PLAIN_COLUMNS))]
        return old.reshaped(new.columns, [*sources, *kept[: len(new.columns) - len(sources)]], new.settings)

    def forget_clock(self) -> None:
        """The rules on it are learned anew."""
        if self._has_clock:
            for with_clock in False, True:
                self.model = self._reshaped(self.model, [*range(len(self.columns))], with_clock)

    def restore_model(self, state: State) -> None:
        self.model = self._new_model(with_clock=len(state["columns"]) > len(self.columns))
        self.model.restore(state)

    def inherit(self, old: Self, sources: Sources) -> None:
        with_clock = old._has_clock and len(self.columns) + len(clock.PLAIN_COLUMNS) <= MAX_SIGNALS
        self.model = self._reshaped(old.model, sources, with_clock, len(old.columns))
        places = [sources.index(j) if j in sources else None for j in range(len(old.columns))]
        places += [
            j if with_clock else None for j in range(len(self.columns), len(self.columns) + len(clock.PLAIN_COLUMNS))
        ]
        used = old.rules.terms["signal"] != UNUSED
        moved = [places[j] for j in old.rules.terms["signal"][used].tolist()]
        if None in moved:  # a rule has lost a signal, so all are taken anew at the next block
            old.rules, old.episodes.open = self.rules, {}
            old.level[:] = 0
        else:
            old.rules.terms["signal"][used] = moved
        super().inherit(old, sources)
