"""One stream's models and the three watchers that read them."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from agent import config
from agent.detect import warmup, wording
from agent.detect.deviation import Deviation
from agent.detect.expectation import Expectation
from agent.detect.normal import Normal
from agent.detect.pattern import Pattern
from agent.detect.precedent import LIFETIMES
from agent.detect.stuck import Stuck
from agent.detect.trail import BLOCK, YOUNG_ROWS, Trail
from agent.detect.verdicts import Change, Finding, Kind, Verdicts
from agent.models import fgri
from agent.models.columns import Column, Flags, Floats
from agent.models.fgri.model import BLOCK as FGRI_BLOCK
from agent.models.state import State, Stateful, schema

LONG_EPISODE = 64  # rows, from which FGRI may have learned something of it
LARGEST = 1e30  # beyond it a reading is a fault code, and its square would overflow


class Detector(Stateful):
    """Models and limits change only between blocks of rows, so how rows are split across calls makes no difference."""

    saved = schema(
        *("trail", "expectation", "descriptive", "normal", "deviation", "stuck", "pattern"),
        *("findings", "frozen", "born", "default_warmup"),
    )

    def __init__(self, columns: list[Column], stream: config.Stream, timezone: str) -> None:
        self.columns, self.stream, self.timezone = columns, stream, timezone
        self.trail = Trail(len(columns))
        self.expectation = Expectation(columns, stream.tsk, timezone)
        self.descriptive = fgri.FGRI(columns, fgri.Settings(**msgspec.structs.asdict(stream.fgri)))
        self.stuck = Stuck(columns, stream.sensitivity)
        self.normal = Normal(self.trail, self.expectation, stream.sensitivity)
        self.deviation = Deviation(self.normal, self.stuck)
        self.pattern = Pattern(columns, self.descriptive, stream.sensitivity)
        self.findings: dict[Kind, Finding] = {}
        self.frozen = False
        self.born = np.zeros(len(columns), np.intp)  # the row at which each signal's warm-up began
        self.default_warmup = warmup.default_rows(1)
        self._watch()

    @property
    def rows(self) -> int:
        return self.trail.rows

    @property
    def warmup_rows(self) -> int:
        return self.stream.warmup or self.default_warmup

    @property
    def warmup_left(self) -> int:
        return max(0, self.warmup_rows - self.rows)

    @property
    def nbytes(self) -> int:
        own = self.trail, self.normal, self.normal.precedent
        arrays = (value for part in own for value in vars(part).values() if isinstance(value, np.ndarray))
        return self.expectation.bank.nbytes + self.descriptive.nbytes + sum(array.nbytes for array in arrays)

    def observe(self, values: Floats, fresh: Flags, times: Floats) -> Verdicts:
        """Judges and learns rows (n, d) at `times` in epoch seconds. A value that is not `fresh` is being held."""
        values = np.minimum(np.maximum(values, -LARGEST), LARGEST)
        verdicts = Verdicts(np.empty(values.shape), np.empty(values.shape), np.empty(len(values)), [])
        if self.findings and len(values):
            self._withdraw(verdicts)
        start = 0
        while start < len(values):
            stop = min(len(values), start + min(self.trail.room, self._next_watch - self.rows))
            running = self.trail.until_outage(times[start:stop])
            if not running:
                self.normal.after_outage(~self.deviation.episode.suspects)
            stop = start + max(running, 1)
            self._judge(values[start:stop], fresh[start:stop], times[start:stop], verdicts, start)
            if not self.trail.room:
                self._end_block(verdicts, stop - 1)
            if self.rows == self._next_watch:
                self._watch()
            start = stop
        return verdicts

    def accept(self) -> None:
        """Takes the present behaviour as normal."""
        self.pattern.excuse(self.deviation.episode.suspects, LIFETIMES * self.rows)
        for watcher in self.deviation, self.stuck, self.pattern:
            watcher.accept()
        self.findings = {}

    def freeze(self) -> None:
        self.frozen = True

    def resume(self) -> None:
        self.frozen = False

    def predictive_rules(self) -> dict[str, list[dict[str, Any]]]:
        return self.expectation.rules()

    def reshaped(self, columns: list[Column], sources: Sequence[int | None], stream: config.Stream) -> "Detector":
        """A detector of other signals or settings. `sources` holds each signal's index here, or None if it is new."""
        new = Detector(columns, stream, self.timezone)
        new.descriptive = self.descriptive.reshaped(columns, sources, new.descriptive.settings)
        for part in "trail", "expectation", "normal", "deviation", "stuck", "pattern":
            getattr(new, part).inherit(getattr(self, part), sources)
        new.findings, new.frozen, new.default_warmup = dict(self.findings), self.frozen, self.default_warmup
        late = self.rows + min(self.rows // 4, 512)  # a late signal first waits for the model's next updates
        born = late if self.rows >= self.warmup_rows / 2 else 0
        new.born[:] = [born if source is None else self.born[source] for source in sources]
        new._watch()
        return new

    def restore(self, state: State) -> None:
        super().restore(state)
        self.findings = {kind: Finding(*finding) for kind, finding in self.findings.items()}
        self._watch()

    def _judge(self, values: Floats, fresh: Flags, times: Floats, verdicts: Verdicts, offset: int) -> None:
        """Takes rows that lie within one block, and writes into `verdicts` from row `offset` on."""
        trail, episode = self.trail, self.deviation.episode
        begin, end = trail.end, trail.end + len(values)
        trail.values[begin:end], trail.times[begin:end] = values, times
        stuck, changes = self.stuck.judge(values, fresh, times, self._numeric, self.frozen)
        while trail.end < end:
            start, suspects = trail.end - begin, episode.suspects
            part = self.deviation.judge(slice(trail.end, end), stuck[start:], self._numeric, self.frozen)
            rows = slice(start, trail.end - begin)
            for whole, piece in zip(verdicts[:3], part[:3], strict=True):
                whole[offset + start : offset + rows.stop] = piece
            # One bad sensor explains the rules that it breaks, and a wider deviation speaks for all numeric signals.
            upset = np.count_nonzero(suspects) > 1
            sound = values[rows] if upset else np.where(stuck[rows] | suspects, np.nan, values[rows])
            watched = self._watched & ~self._numeric if upset else self._watched
            found = part.changes + self.pattern.judge(sound, times[rows], watched)
            changes += [change._replace(row=start + change.row) for change in found]
        if self.rows <= self.warmup_rows:
            verdicts.score[offset : offset + len(values)] = np.nan
        if not self.frozen:
            self.descriptive.learn(values)
        for change in sorted(changes, key=lambda change: change.row):
            self._announce(change._replace(row=offset + change.row), verdicts)

    def _end_block(self, verdicts: Verdicts, row: int) -> None:
        trail, episode = self.trail, self.deviation.episode
        if self.warmup_left:
            period_s = trail.period_s(slice(trail.waiting.start, trail.end))
            self.default_warmup = max(warmup.default_rows(period_s), self.rows)
            self._watch()
        # A young stream's limits are worked out afresh at each block, so early in the warm-up they can be left out.
        self.normal.end_block(self.frozen, limits_needed=self.warmup_left <= 2 * BLOCK or self.rows > YOUNG_ROWS // 2)
        if episode.open and episode.age > LONG_EPISODE:
            self.pattern.excuse(episode.suspects, 2 * episode.age)
        if not self.frozen and (reason := self.deviation.end_block()):
            self.pattern.excuse(episode.former, LIFETIMES * self.rows)
            self._announce(Change(row, "deviation", None, reason), verdicts)
        trail.next_block()
        if self.rows % trail.renewal == 0:
            self.stuck.set_limits()
        rows = max(trail.renewal, FGRI_BLOCK)
        due = self.rows % rows == 0 and not self.frozen
        if due and self.pattern.refresh(self.descriptive, self.normal.profile.memory, rows):
            self._announce(Change(row, "pattern", None, "adopted"), verdicts)

    def _withdraw(self, verdicts: Verdicts) -> None:
        """Clears the findings whose signals have been taken out of the watch."""
        raised = {
            "deviation": self.deviation.episode.open,
            "stuck": self.stuck.rank.any(),
            "pattern": self.pattern.raised >= 0,
        }
        for kind in [kind for kind in self.findings if not raised[kind]]:
            self._announce(Change(0, kind, None, "recovered"), verdicts)

    def _watch(self) -> None:
        """Works out which signals have warmed up, and at which row the next one will have."""
        ready = self.born + self.warmup_rows
        self._watched = (ready <= self.rows) & [column.watched for column in self.columns]
        self._numeric = self._watched & self.expectation.numeric
        self._next_watch = int(ready[ready > self.rows].min(initial=1 << 62))

    def _announce(self, change: Change, verdicts: Verdicts) -> None:
        if change.finding is None:
            self.findings.pop(change.kind, None)
        else:
            if change.kind == "deviation" and change.kind in self.findings:
                change = change._replace(finding=wording.joined(self.findings[change.kind], change.finding))
            assert change.finding
            self.findings[change.kind] = change.finding
        verdicts.changes.append(change)
