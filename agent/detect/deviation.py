"""`deviation`: a signal is further from what the TSK rules expect than its record allows."""

from collections.abc import Sequence

import numpy as np

from agent.detect import wording
from agent.detect.adoption import Adoption
from agent.detect.arrays import PerSignal, first
from agent.detect.blame import blame
from agent.detect.episode import CALM, Episode
from agent.detect.evidence import CHANGE, CONTEXT, LAG, LEVEL, LONG, SHORT, SPANS, measure
from agent.detect.normal import Normal
from agent.detect.patience import Patience
from agent.detect.stuck import Stuck
from agent.detect.trail import PAST
from agent.detect.verdicts import Change, Finding, Verdicts
from agent.models.columns import Flags, Floats
from agent.models.state import schema

MAX_SUSPECTS = 8
LEAST_SUSPICION = 0.15  # a sensor with a wide limit may be at fault long before its own score says so


class Deviation(PerSignal):
    saved = schema("episode", "patience", "adoption")

    def __init__(self, normal: Normal, stuck: Stuck) -> None:
        self.normal, self.trail, self.stuck = normal, normal.trail, stuck
        self.episode = Episode(len(stuck.columns))
        self.patience, self.adoption = Patience(normal, self.episode), Adoption(normal, self.episode)

    def judge(self, rows: slice, stuck: Flags, watched: Flags, frozen: bool) -> Verdicts:
        """Judges the trail's rows up to the first that changes something; `stuck` is (n, d) and `watched` (d,)."""
        trail, normal, episode = self.trail, self.normal, self.episode
        doubted = trail.doubted[rows] = stuck | episode.suspects
        expected, spread = self._compare(rows)
        context = slice(rows.start - CONTEXT, rows.stop)
        evidence = measure(trail.values[context], trail.residuals[context], normal.profile, episode.suspects)
        ratios = evidence / (episode.limits(normal.limits) if episode.open else normal.limits)
        scores = np.maximum.reduce(ratios, axis=(1, 2)) * watched
        score = np.maximum.reduce(scores, axis=1)

        rise = over = count = len(score)
        if score.max() > 1 and episode.rank.max() < MAX_SUSPECTS:
            rise = first(((scores > 1) & ~doubted).any(axis=1))
        if episode.open:
            over = episode.follow(evidence[: rise + 1], ratios[: rise + 1], trail.values[rows], rise)
            normal.sound[1] &= len(episode.order) == 1  # beside one bad sensor, the others go on learning
        count = min(rise + 1, over + 1, count)
        normal.note(evidence[:count], spread[:count])
        normal.sound[1] &= ~np.logical_or.reduce(doubted[:count])
        trail.end, trail.rows = trail.end + count, trail.rows + count

        changes = []
        if over < count:
            trace = float((ratios[over, :LONG] * episode.suspects).max())
            changes.append(Change(over, "deviation", None, self._recover(trace, episode.calm, frozen)))
        elif rise < count and (finding := self._accuse(ratios[rise], watched)):
            changes.append(Change(rise, "deviation", finding))
        band = normal.limits[SHORT, LEVEL] + 0 * expected[:count]
        band[band == np.inf] = np.nan
        return Verdicts(expected[:count], band, score[:count], changes)

    def end_block(self) -> str:
        """Returns the reason if this ends the episode."""
        size = self.episode.take_size() if self.episode.open else 0
        if not self.patience.is_over(size):
            return ""
        if size < min(1, self.episode.worst / 2):
            return self._recover(size, CONTEXT, frozen=False)
        self.accept()
        return "adopted"

    def accept(self) -> None:
        episode = self.episode
        if episode.open:
            self.adoption.adopt(episode.age + SPANS[SHORT], episode.peak)
            self.patience.spent[episode.suspects] = 0
            self._close()

    def inherit(self, old: PerSignal, sources: Sequence[int | None]) -> None:
        """The episode ends if one of its suspects is gone or no longer watched. The others can raise a new one."""
        super().inherit(old, sources)
        assert isinstance(old, Deviation)
        if self.episode.open and sum(self.stuck.columns[j].watched for j in self.episode.order) < len(
            old.episode.order
        ):
            self._close()

    def _compare(self, rows: slice) -> tuple[Floats, Floats]:
        expected, spread, residuals = self.normal.compare(rows)
        residuals[self.trail.doubted[rows] & ~self.episode.suspects] = np.nan  # `stuck` speaks for these
        self.trail.residuals[rows] = residuals
        return expected, spread

    def _accuse(self, ratios: Floats, watched: Flags) -> Finding | None:
        """The latest row is over a limit: opens the episode, or adds a suspect to it."""
        trail, normal, episode = self.trail, self.normal, self.episode
        scores = ratios.max(axis=(0, 1))
        eligible = watched & ~trail.doubted[trail.end - 1] & (scores > (1 if episode.open else LEAST_SUSPICION))
        span = SPANS[(ratios * eligible).max(axis=(1, 2)).argmax()]
        signal = blame(
            normal, trail.latest(span), eligible * scores, self.stuck.flatness(trail.values[trail.latest(CONTEXT)])
        )
        normal.sound[:] = False
        if self.adoption.knows(signal, trail.latest(span), ratios):
            trail.wipe(~episode.suspects)
            return None
        if not episode.open:
            episode.begin(signal, trail.rows, self._onset(signal, span))

        jump = 0.0
        if ratios[SHORT, CHANGE, signal] > 1:
            jump = ratios[SHORT, CHANGE, signal] * normal.limits[SHORT, CHANGE, signal]
            before = slice(trail.end - 2 * LAG, trail.end - LAG)
            normal.profile.settle(trail.values[before], trail.residuals[before], np.arange(len(scores)) == signal)
        episode.join(signal, scores[signal], jump)
        trail.doubted[trail.latest(CONTEXT + 1), signal] = True
        expected = self._compare(trail.latest(CONTEXT))[0][-span:, signal]

        window, view = np.unravel_index(ratios[:, :, signal].argmax(), ratios.shape[:2])
        return wording.deviation(
            normal.expectation.columns[signal],
            trail.values[trail.latest(span), signal],
            expected + normal.profile.usual_residual[signal] * (view == CHANGE),
            float(normal.limits[window, view, signal]),
            normal.expectation.rule(signal, trail),
            episode.since,
        )

    def _onset(self, signal: int, span: int) -> float:
        """The time from which the residual has been nearer to its present size than to nothing."""
        sizes = np.fmax(np.abs(self.trail.residuals[self.trail.latest(PAST), signal][::-1]), 0)
        back = int(np.cumsum(sizes - sizes[:span].mean() / 2).argmax())
        return float(self.trail.times[self.trail.end - 1 - back])

    def _recover(self, trace: float, rows: int, frozen: bool) -> str:
        """The fault has gone. If its last `rows` still score a `trace`, only that is adopted."""
        if not frozen:
            if trace > CALM:
                self.adoption.adopt(rows, np.zeros_like(self.episode.peak))
            else:
                self.adoption.excuse()
        self._close()
        return "adopted" if trace > 1 and not frozen else "recovered"

    def _close(self) -> None:
        self.trail.wipe(self.episode.suspects | (len(self.episode.order) > 1))
        self.episode.end(self.trail.rows)
