"""`deviation`: a signal is further from what the TSK rules expect than its record allows."""

import numpy as np

from agent.detect import wording
from agent.detect.adoption import Adoption
from agent.detect.arrays import PerSignal, first
from agent.detect.blame import blame
from agent.detect.episode import Episode
from agent.detect.evidence import CHANGE, CONTEXT, LAG, LEVEL, LONG, SHORT, SPANS, measure
from agent.detect.normal import Normal
from agent.detect.stuck import Stuck
from agent.detect.trail import PAST
from agent.detect.tune import K
from agent.detect.verdicts import Change, Finding, Verdicts
from agent.models.columns import Flags, Floats

MAX_SUSPECTS = 8


class Deviation(PerSignal):
    saved = ("episode", "adoption")

    def __init__(self, normal: Normal, stuck: Stuck) -> None:
        self.normal, self.trail, self.stuck = normal, normal.trail, stuck
        self.episode = Episode(len(stuck.columns))
        self.adoption = Adoption(normal, self.episode)

    def judge(self, rows: slice, stuck: Flags, watched: Flags) -> Verdicts:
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
            changes.append(Change(over, "deviation", None, self._recover(ratios[over])))
        elif rise < count and (finding := self._accuse(ratios[rise], watched)):
            changes.append(Change(rise, "deviation", finding))
        band = normal.limits[SHORT, LEVEL] + 0 * expected[:count]
        band[band == np.inf] = np.nan
        return Verdicts(expected[:count], band, score[:count], changes)

    def end_block(self) -> str:
        """Returns the reason if this ends the episode."""
        reason = self.adoption.verdict()
        if reason:
            self.accept()
        return reason

    def accept(self) -> None:
        if self.episode.open:
            if self.episode.order:  # its signals may have left the stream
                self.adoption.adopt(self.episode.age + 3)
            self._close()
            self.trail.wipe(np.True_)

    def _compare(self, rows: slice) -> tuple[Floats, Floats]:
        expected, spread, residuals = self.normal.compare(rows)
        residuals[self.trail.doubted[rows] & ~self.episode.suspects] = np.nan  # `stuck` speaks for these
        self.trail.residuals[rows] = residuals
        return expected, spread

    def _accuse(self, ratios: Floats, watched: Flags) -> Finding | None:
        """The latest row is over a limit: opens the episode, or adds a suspect to it."""
        trail, normal, episode = self.trail, self.normal, self.episode
        scores = ratios.max(axis=(0, 1))
        eligible = watched & ~trail.doubted[trail.end - 1] & (scores > (1 if episode.open else K.elig))
        span = SPANS[(ratios * eligible).max(axis=(1, 2)).argmax()]
        signal = blame(
            normal, trail.latest(span), eligible * scores, self.stuck.flatness(trail.values[trail.latest(CONTEXT)])
        )
        normal.sound[:] = False
        if not episode.open:
            if self.adoption.welcomes_back(signal, trail.latest(span)):
                trail.wipe(np.True_)
                return None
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
        K.why = "mbaj"[view] + str(window)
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

    def _recover(self, ratios: Floats) -> str:
        """A gross fault may leave a trace, which is adopted."""
        trace = (ratios[:LONG] * self.episode.suspects).max()
        if trace > K.clear:
            self.adoption.adopt(self.episode.calm)
            self.trail.wipe(np.True_)
        else:
            self.adoption.excuse()
        self._close()
        return "adopted" if trace > 1 else "recovered"

    def _close(self) -> None:
        self.trail.wipe(self.episode.suspects | (len(self.episode.order) > 1))
        self.episode.end(self.trail.rows)
