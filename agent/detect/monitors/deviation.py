"""`deviation`: a signal is further from what the TSK rules expect than its history allows."""

from typing import Self

import numpy as np

from agent.detect import tuning, wording
from agent.detect.arrays import NOTHING, TINY, Sources, average, median
from agent.detect.episode import IDLE, Episode, Lesson, Policy
from agent.detect.limits import History, record_of
from agent.detect.monitors.monitor import Event, Evidence, RowMonitor, Setup, Steps, Terms
from agent.detect.residual.adoption import adopt, allow, follows_back
from agent.detect.residual.buffer import BLOCK, PAST
from agent.detect.residual.isolation import isolate
from agent.detect.residual.novelty import defies, has_left_its_range, is_undetermined, was_seen
from agent.detect.residual.predictor import Predictor
from agent.detect.residual.relation import is_no_chance, is_related
from agent.detect.residual.residuals import Comparison, Residuals
from agent.detect.residual.statistics import (
    CHANGE,
    CONTEXT,
    JITTER,
    LAG,
    LEVEL,
    LONG,
    MEDIUM,
    OWN,
    SHAPE,
    SHORT,
    SPANS,
    WINDOWS,
    statistics,
    zigzags,
)
from agent.detect.residual.thresholds import noise_limits, thresholds
from agent.detect.sentences import deviation as sentences
from agent.detect.verdicts import Finding
from agent.models.columns import Flags, Floats
from agent.models.state import schema

LEISURE_ROWS = 4096  # before it is armed: by then, how its first rows were learned hardly shows
# The statistics that count for a signal that nothing explains, and for one whose relation may be chance.
NOISE, SUDDEN = np.zeros((2, *SHAPE, 1), bool)
NOISE[LONG, JITTER] = SUDDEN[:, JITTER] = SUDDEN[SHORT, CHANGE] = True


class Deviation(RowMonitor):
    name = kind = "deviation"
    policy = Policy(*tuning.DEVIATION_OFF_DELAY, "critical", swings=True)
    saved = RowMonitor.saved | schema(
        *("model", "history", "largest", "limits", "within_s"),
        *("is_armed", "is_proven", "mature", "is_vouched", "has_been_armed"),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        width = len(self.columns)
        self.predictor = Predictor(self.columns, self.settings, self.clock)
        self.model, self.history = Residuals(self.predictor), History(SHAPE, width, BLOCK // 4)
        self.largest = np.zeros((2, *SHAPE, width))  # the statistics of the waiting block, and of the present one
        self.limits = np.full((*SHAPE, width), np.inf)
        self.is_armed, self.is_proven, self.mature, self.is_vouched = np.zeros((4, width), bool)  # as of the last block
        self.has_been_armed = False
        self.within_s = np.zeros(width)  # when each signal was last within its limits
        self.expected, self.band = np.zeros((2, 0, width))  # for the rows of the last call
        self.refresh()

    def refresh(self) -> None:
        self.model.refresh()
        if (self.vouched() != self.is_vouched).any():
            self._set_limits()
        numbers = self.watched & self.predictor.numeric
        self.armed = numbers & (self.is_vouched | self.is_armed)
        self._only_noise = numbers & self._is_unrelated & (self.limits[LONG, JITTER] < np.inf)
        self._only_sudden = self.armed & ~(self.is_proven | self.is_vouched)
        self._is_scored = self.armed | self._only_noise
        self._counted = np.where(self._only_noise, NOISE, SUDDEN | ~self._only_sudden)
        self.has_been_armed |= bool(self.armed.any())

    @property
    def _rows_a_day(self) -> float:
        return tuning.DAY_S * self.rows / (self.age_s + TINY)

    @property
    def _is_unrelated(self) -> Flags:
        return np.asarray(self.mature & ~self.is_armed & ~self.is_vouched & (not self.settings.warmup))

    @property
    def idle_rows(self) -> float:
        """For so many more rows it can raise nothing. Noise must fill three long windows."""
        is_noisy = self.largest[:, MEDIUM, JITTER].max(axis=0) > self.limits[LONG, JITTER] / 2
        if (self.armed | is_noisy & self._only_noise).any():
            return 0
        return float(WINDOWS[LONG]) if self._only_noise.any() else np.inf

    def _set_limits(self) -> None:
        """A signal that is neither vouched for nor explained is watched only for noise: its level is for `duration`."""
        profile, self.is_vouched = self.model.profile, self.vouched()
        varied = (self.history.maxima[:, MEDIUM, JITTER] > 0).sum(axis=0) >= tuning.FEWEST_ERAS
        varied &= ~profile.is_bearing
        self.mature = (self.life_s >= tuning.MATURE_S) & (profile.rows >= tuning.RANGE_ROWS / 2)
        early = (self.life_s >= tuning.EARLY_S) & (self.rows - self.born_row >= tuning.EARLY_ROWS)
        due = varied & (self.mature | early) & (not self.settings.warmup)
        self.is_armed = is_related(self.model, due, self._rows_a_day)
        self.is_proven |= self.mature
        self.is_proven |= is_no_chance(self.model, self.is_armed & ~self.is_proven)
        self.limits = thresholds(self.history, profile, self.is_vouched, self.mature, self.settings.sensitivity)
        jumps = self.limits[SHORT, CHANGE]  # while they alone count, they are judged as finely as the level
        np.minimum(jumps, self.limits[SHORT, LEVEL], out=jumps, where=~(self.is_proven | self.is_vouched))
        if self._is_unrelated.any():
            limits = np.where(varied, noise_limits(self.history, profile, self.settings.sensitivity), np.inf)
            np.copyto(self.limits[LONG, JITTER], limits, where=self._is_unrelated)

    def room(self, times: Floats) -> int:
        return self.model.room(times[: super().room(times)], self.episodes.flags)

    def judge(self, steps: Steps) -> tuple[Floats, list[Event]]:
        (self.expected, self.band), self._first_row = np.empty((2, *steps.values.shape)), self.rows
        verdicts = super().judge(steps)
        self._statistics = self._ratios = self._breaches = self._within_s = NOTHING
        self._compared = Comparison(NOTHING, NOTHING, NOTHING)
        return verdicts

    def measure(self, steps: Steps) -> Evidence:
        buffer = self.model.buffer
        rows = slice(buffer.end, buffer.end + len(steps.times))
        buffer.values[rows], buffer.times[rows] = steps.values, steps.times
        buffer.doubted[rows] = steps.doubted | self.episodes.flags
        self._compared = self.model.compare(rows, self.episodes.flags)
        context = slice(rows.start - CONTEXT, rows.stop)
        self._statistics, now = statistics(buffer.values[context], buffer.residuals[context], self.model.profile)
        self._ratios = self._statistics / self.limits
        self._ratios *= self._counted
        score = np.maximum.reduce(self._ratios, axis=(1, 2)) * self._is_scored
        self._within_s = steps.times[:, None]
        if score.max() > 1:  # an alarm quotes the row that raised it, so that row must itself be beyond the limit
            within_s = np.where(score > 1, self.within_s, self._within_s)
            self._within_s = np.maximum.accumulate(within_s)
            self._breaches = np.minimum(self._ratios, np.maximum(now[:, None] / self.limits, 1))
            score = np.maximum.reduce(self._breaches, axis=(1, 2)) * self._is_scored
            is_early = (steps.times[:, None] - self._within_s < tuning.ON_DELAY_S) & (score < tuning.GROSS)
            np.minimum(score, 1, out=score, where=is_early & self.mature & ~self.is_vouched)
            if len(self.episodes.open) >= tuning.MOST_SUSPECTS:
                np.minimum(score, 1, out=score, where=~self.episodes.flags)
        return Evidence(score, lambda signal: self._size(signal, rows))

    def _size(self, signal: int, rows: slice) -> Floats:
        check, profile = self.episodes.open[signal].check, self.model.profile
        ratios = self._ratios[..., signal]
        if self._only_noise[signal]:  # its residual says nothing
            return np.asarray(ratios[:, LONG, JITTER])
        offsets = self._offsets(signal, slice(rows.start - WINDOWS[-1] + 1, rows.stop))
        size, now = ratios.max(axis=(1, 2)), np.abs(offsets[WINDOWS[-1] - 1 :])
        if check["view"] in (LEVEL, CHANGE):
            # A change alone is never gross, as a signal that wanders may have got there by itself.
            length = WINDOWS[int(check["window"])]
            means = np.convolve(np.nan_to_num(offsets), np.full(length, 1 / length), "valid")[-len(size) :]
            size = np.maximum(
                np.minimum(np.maximum(size, np.abs(means) / check["limit"]), 1),
                np.delete(ratios, CHANGE, 2).max(axis=(1, 2)),
            )
        if (
            check["view"] != OWN and profile.is_explained(tuning.RELATED)[signal]
        ):  # whatever its limit, it is gross by its own standard deviation
            deviations = now / profile.scale[signal]
            slight = np.where(self.mature[signal] & (deviations < tuning.SLIGHT), 0.5, 1)
            size = np.where(size >= 1, np.maximum(np.maximum(size * slight, 1), tuning.GROSS * deviations), size)
        typical = (check["total"] + np.nancumsum(now)) / (check["rows"] + np.cumsum(now == now))
        size = size * (now >= tuning.DROP * typical) + 0 * now
        # To rest where it should run is never a mere change of level.
        rests = np.abs(self.model.buffer.values[rows, signal]) < check["rest"]
        size = np.where(rests & (size >= 1), np.maximum(size, tuning.STANDSTILL), size)
        may_rest = np.abs(self._compared.expected[:, signal]) < check["rest"]
        return np.where(rests & may_rest & (size < tuning.CALM), IDLE, size)

    def _offsets(self, signal: int, rows: slice) -> Floats:
        """From where the check that fired expects the signal."""
        check, buffer = self.episodes.open[signal].check, self.model.buffer
        return np.asarray(
            (buffer.values if check["view"] == OWN else buffer.residuals)[rows, signal] - check["baseline"]
        )

    def take(self, steps: Steps) -> None:
        count, at = len(steps.times), self.rows - self._first_row
        expected, spread, weight = (part[:count] for part in self._compared)
        np.maximum(self.largest[1], np.maximum.reduce(self._statistics[:count]), out=self.largest[1])
        self.model.take(spread)
        self.within_s[:] = self._within_s[count - 1]
        self.model.sound[1] &= len(self.episodes.open) <= 1  # beside one bad sensor, the others go on learning
        self._rows, self._last = slice(at, at + count), count - 1
        self.expected[self._rows], self.band[self._rows] = (
            expected,
            self.limits[SHORT, LEVEL] / (weight + TINY) + 0 * expected,
        )
        for signal, episode in self.episodes.open.items():
            sizes = np.abs(self._offsets(signal, self.model.buffer.latest(count)))
            _note_worst(episode.check, sizes, steps.values[:, signal])
            episode.check["total"] += float(np.nansum(sizes))
            episode.check["rows"] += int((sizes == sizes).sum())
            if not self.frozen:
                present = self.history.present[..., signal]
                np.fmax(present, self._statistics[:count, ..., signal].max(axis=0), out=present)
            self._show(signal, episode, slice(count))
        super().take(steps)

    def _show(self, signal: int, episode: Episode, rows: slice) -> None:
        """During an episode, the expected value and the band are those of the check that fired."""
        check, (expected, _, weight) = episode.check, (part[rows, signal] for part in self._compared)
        if check["view"] == OWN:
            expected, weight = check["baseline"] + 0 * expected, 1 + 0 * weight
        else:
            expected = expected + check["baseline"] / (weight + TINY)
        self.expected[self._rows][rows, signal] = expected
        if check["view"] != JITTER:
            self.band[self._rows][rows, signal] = check["limit"] / (weight + TINY)

    def learn(self, time: float) -> None:
        if not self.model.buffer.room:
            count = self.model.end_block(self.frozen, self.history.allowed[LONG, LEVEL] > 0, self._is_leisurely())
            self.history.note(self.largest[0], count)
            self.largest[0], self.largest[1] = self.largest[1], 0
            longest = np.maximum(tuning.LONGEST_ERA_S * self.rows / (self.age_s + 1), BLOCK)
            closed = self.history.close(~self.episodes.flags, longest)
            # Limits are of no use yet early in the warm-up, and a fleet has many of those.
            is_near = self.rows + 2 * BLOCK >= (self.settings.warmup or tuning.EARLY_ROWS // 2)
            is_near &= bool(self.settings.warmup) or self.age_s >= tuning.EARLY_S / 2
            if (closed and is_near) or self._is_early():
                self._set_limits()
            self.refresh()
        super().learn(time)

    def _is_leisurely(self) -> bool:
        """Whether a fast stream has thousands of rows to go before it is armed. Frequent updates are wasted on it."""
        return not self.settings.warmup and (tuning.EARLY_S / (self.age_s + 1) - 1) * self.rows > LEISURE_ROWS

    def _is_early(self) -> bool:
        return not self.settings.warmup and tuning.EARLY_ROWS <= self.rows < tuning.EARLY_ROWS + 2 * BLOCK

    def accuse(self, signals: list[int], time: float) -> dict[int, Episode]:
        """Only one suspect a row: the others may be its victims."""
        model, buffer, ratios = self.model, self.model.buffer, self._breaches[self._last]
        scores = ratios.max(axis=(0, 1))
        for signal in signals:
            if self._only_noise[signal] and zigzags(buffer.values[buffer.latest(CONTEXT), signal]):
                return {signal: self._episode(signal, ratios[..., signal], SPANS[LONG], time)}
        eligible = (
            self.armed
            & ~buffer.doubted[buffer.end - 1]
            & (scores > (1 if self.episodes.open else tuning.LEAST_SUSPICION))
        )
        for signal in np.flatnonzero(eligible & ~self.is_vouched).tolist():
            eligible[signal] = not is_undetermined(model, signal)
        if not (scores[eligible] > 1).any():
            return {}
        span = SPANS[(ratios * eligible).max(axis=(1, 2)).argmax()]
        signal, rivals = isolate(model, buffer.latest(span), eligible * scores)
        if self._is_news(signal, buffer.latest(span)):
            model.is_news[:] = True
            return {}
        model.sound[:] = False
        if follows_back(model, self.limits, self.only(signal), self.episodes.flags, buffer.latest(span)):
            buffer.wipe(~self.episodes.flags)
            return {}
        episode = self._episode(signal, ratios[..., signal], span, time)
        episode.others = [self.columns[j].name for j in rivals]
        self._show(signal, episode, slice(self._last, self._last + 1))
        buffer.doubted[buffer.latest(CONTEXT + 1), signal] = True
        model.compare(buffer.latest(CONTEXT), self.episodes.flags | self.only(signal))
        return {signal: episode}

    def _is_news(self, signal: int, rows: slice) -> bool:
        """A young stream has modes yet to show. An older one leaves out its last day, which may hold a slow fault."""
        is_complete = bool(self.is_vouched[signal])  # then a situation that was never seen is itself a fault
        if self.mature[signal]:
            seen = was_seen(self.model, signal, rows, self._rows_a_day)
            if seen is None:  # perhaps because the fault has moved another signal too
                causes = self.predictor.inputs_of(signal)
                return not (is_complete or any(defies(self.model, signal, cause) for cause in causes))
            return seen
        others = has_left_its_range(self.model) & ~self.only(signal) & ~self.episodes.flags
        return not is_complete and (bool(others.any()) or was_seen(self.model, signal, rows, 0) is not False)

    def _episode(self, signal: int, ratios: Floats, span: int, time: float) -> Episode:
        buffer, profile = self.model.buffer, self.model.profile
        window, view = map(int, np.unravel_index(ratios.argmax(), SHAPE))
        series = (buffer.values if view == OWN else buffer.residuals)[buffer.latest(PAST), signal]
        baseline = profile.mean[signal] * (view == OWN)
        if view == CHANGE:
            before = median(series[-2 * LAG : -LAG]) if window == SHORT else np.nan
            baseline = before if before == before else profile.usual_residual[signal]
        sizes = np.fmax(np.abs(series[::-1] - baseline), 0)
        # The onset: from there it has been nearer to its present size than to nothing.
        shown = np.fmax(np.abs(np.diff(series[::-1])), 0) if view == JITTER else sizes
        since = buffer.times[buffer.end - 1 - int(np.cumsum(shown - shown[:span].mean() / 2).argmax())]
        # A suspect may be within its limit if the others gave it away. Then it must fall further to be calm.
        limit = min(self.limits[window, view, signal], self._statistics[self._last, window, view, signal])
        check = {
            "window": window,
            "view": view,
            "limit": limit,
            "baseline": baseline,
            "total": sizes[:span].sum(),
            "rows": span,
        }
        # A fault that shows while it should run cannot show while it rests. Later suspects are only its effects.
        rest = tuning.AT_REST * profile.high[signal]
        runs = profile.low[signal] > -rest and self._compared.expected[self._last, signal] > rest
        runs &= not self.episodes.open
        check = {
            key: float(value) for key, value in (check | {"breach": ratios.max() > 1, "rest": rest * runs}).items()
        }
        _note_worst(check, sizes[:span], buffer.values[buffer.latest(span), signal][::-1])
        way = 0 if view == JITTER else int(np.sign(average(series[-span:, None] - baseline)[0]))
        steadiness = float(1 / (1 + tuning.UNSTEADY * profile.wander[signal]))
        return Episode(
            float(since), time, float(self.life_s[signal]), way, check, float(ratios.max()), steadiness=steadiness
        )

    def describe(self, signal: int, episode: Episode, time: float) -> Finding:
        column, check, buffer = self.columns[signal], episode.check, self.model.buffer
        name, named, row = column.name, [column.name, *episode.others], self._rows.stop - 1
        value, expected, band = (
            float(buffer.values[buffer.end - 1, signal]),
            float(self.expected[row, signal]),
            float(self.band[row, signal]),
        )
        profile, lasted = self.model.profile, wording.lasted(time - episode.since)
        rivals = f" Or else the fault lies with {' or '.join(episode.others)}." if episode.others else ""
        if check["view"] == JITTER:
            steps = np.abs(np.diff(buffer.values[buffer.latest(SPANS[int(check["window"])] + 1)], axis=0))
            step, usual = float(average(steps)[signal]), float(profile.step[signal])
            text, rule = sentences.erratic(column, lasted, step, usual)
            limit = check["limit"] if step > check["limit"] else None
            return Finding(name, named, step, usual, rule, text + rivals, limit=limit, present=step)
        off, side = abs(value - expected), 1 if value > expected else -1
        limit = expected + side * band if check["breach"] and off > band else None
        # The last bits depend on how the rows were batched.
        expected, limit = float(f"{expected:.9g}"), limit and float(f"{limit:.9g}")
        worst = check.get("worst", value)
        # A straight line may predict a little less than nothing for a power at rest.
        shown = 0.0 if expected < 0 <= min(profile.low[signal], value / 2) and value else expected
        text = sentences.deviates(column, lasted, value, shown, worst, band if limit is not None else 0.0)
        if check["view"] == OWN:
            rule = f"{name} ≈ {wording.constant(shown, band, column, off / 20)}"
        else:
            rule = self.predictor.rule(signal, buffer, expected, band, off / 20)
        return Finding(name, named, value, expected, rule, text + rivals, limit=limit, present=value, worst=worst)

    def pardon(self, signal: int) -> None:
        """A steady offset becomes a level that is normal, or the signals that it explains would give it away."""
        last, limits = self.history.last[LONG, :, signal], self.limits[LONG, :, signal]
        if last[LEVEL] > limits[LEVEL] and not last[JITTER] > limits[JITTER]:
            levels, offset = self.model.levels[:, signal], self.episodes.way[signal] * last[LEVEL]
            levels[:] = min(levels[0], offset), max(levels[1], offset)
        else:
            self.history.pardon(self.only(signal))
            self._set_limits()

    def terms(self, signal: int) -> Terms | None:
        if self.columns[signal].categorical:
            return None
        if self._only_noise[signal]:
            return Terms(sentences.would_be_erratic(self.columns[signal], float(self.limits[LONG, JITTER, signal])))
        if self._only_sudden[signal]:
            return Terms(sentences.would_jump(self.columns[signal], float(self.limits[SHORT, CHANGE, signal])))
        if self.armed[signal]:
            inputs = [self.columns[j].name for j in self.predictor.inputs_of(signal)]
            limits, profile = self.limits[:, LEVEL, signal], self.model.profile
            delay_s = tuning.ON_DELAY_S * bool(self.mature[signal] and not self.is_vouched[signal])
            text = sentences.would_take(self.columns[signal], limits, self.age_s / max(self.rows, 1), delay_s, inputs)
            if not self.is_vouched[signal]:
                text += " A reading that it has had before in a like situation passes."
            if (lowest := self.model.levels[0, signal]) < (highest := self.model.levels[1, signal]):
                apart = wording.amount(highest - lowest, self.columns[signal])
                text += f" Levels up to {apart} apart have been taken as normal."
            return Terms(text, bool(limits.min() <= tuning.TIGHT_SPANS * profile.scale[signal]))
        if self.rows - self.born_row[signal] < tuning.EARLY_ROWS and not self.mature[signal] and len(self.columns) > 1:
            text = f"Arms after {tuning.EARLY_ROWS} rows or a week, if the stream's other signals explain it."
        else:
            text = "Not armed, because no other signal in its stream explains it."
        return self.warming(signal) or Terms(text)

    def weigh(self, signal: int, episode: Episode, lesson: Lesson) -> Lesson:
        """Breakdowns are no routine, however often they come."""
        has_stood_still = abs(episode.check.get("worst", np.inf)) < episode.check["rest"]
        return "nothing" if lesson == "habit" and has_stood_still and not episode.is_brief else lesson

    def conclude(self, signal: int, episode: Episode, lesson: Lesson) -> None:
        own, buffer = self.only(signal), self.model.buffer
        self.history.remember(self.history.present, own)
        if lesson == "nothing":
            self.history.present[..., signal] = np.nan
        elif lesson == "one era" and not episode.is_brief:
            present = self.history.present[..., signal]
            np.minimum(present, tuning.MILD_TRACE * record_of(self.history.maxima).second[..., signal], out=present)
        elif lesson == "habit":
            self.history.allow(self.history.present, own)
        elif lesson == "normal":
            rows = buffer.latest(min(CONTEXT, episode.steps + SPANS[SHORT]))
            adopt(self.model, self.history, self.limits, signal, rows, is_only_fault=not self.episodes.open)
        if lesson in ("habit", "normal"):
            self._set_limits()
        buffer.wipe(own | (lesson == "normal") & ~self.episodes.flags)

    def inherit(self, old: Self, sources: Sources) -> None:
        self.predictor.inherit(old.predictor, sources)
        super().inherit(old, sources)
        if len(set(sources) - {None}) < len(old.columns):  # a signal that has lost an input is now predicted less well
            rows = self.model.buffer.latest(CONTEXT)
            offset, scatter = self.model.plain(rows)
            sound = ~self.model.buffer.doubted[rows].any(axis=0)
            errors = offset * sound, scatter * sound
            allow(self.model, self.history, self.limits, errors, np.zeros(len(sources), bool), rows)
        self._set_limits()
        self.refresh()


def _note_worst(check: dict[str, float], sizes: Floats, values: Floats) -> None:
    """The reading that lay furthest from what was expected."""
    row = int(np.fmax(sizes, 0).argmax())
    if sizes[row] > check.get("furthest", 0.0):
        check["furthest"], check["worst"] = float(sizes[row]), float(values[row])
