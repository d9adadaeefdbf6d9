"""`deviation`: a signal is further from what the TSK rules expect than its record allows."""

import numpy as np

from agent.detect import wording
from agent.detect.adoption import Adoption
from agent.detect.arrays import TINY, PerSignal, first, middle
from agent.detect.blame import ROWS, blame
from agent.detect.episode import Episode
from agent.detect.evidence import CHANGE, CONTEXT, LAG, LEVEL, measure
from agent.detect.expectation import Expectation
from agent.detect.precedent import Precedent
from agent.detect.stuck import Stuck
from agent.detect.trail import PAST, Trail
from agent.detect.tune import K
from agent.detect.verdicts import Change, Finding, Verdicts
from agent.models.columns import Flags, Floats

MAX_SUSPECTS = 8


class Deviation(PerSignal):
    """A block is learned one block late, and only if no alarm came in between: a fault begins before its alarm."""

    saved = ("precedent", "episode", "adoption", "summaries", "spreads", "sound", "scores")

    def __init__(self, trail: Trail, expectation: Expectation, stuck: Stuck, sensitivity: float) -> None:
        width = len(expectation.columns)
        self.trail, self.expectation, self.stuck = trail, expectation, stuck
        self.precedent, self.episode = Precedent(width, sensitivity), Episode(width)
        self.adoption = Adoption(width, trail, expectation, self.precedent)
        # Each of these for the waiting block, and for the present one.
        self.summaries = np.zeros((2, 2, 3, 4, width))  # the largest evidence, and its sum
        self.spreads = np.zeros((2, width))
        self.sound = np.ones((2, width), bool)
        self.scores = 0.0  # their sum over the present block

    def judge(self, rows: slice, stuck: Flags, watched: Flags) -> Verdicts:
        """Judges the trail's rows up to the first that changes something; `stuck` is (n, d) and `watched` (d,)."""
        trail, episode, limits = self.trail, self.episode, self.precedent.limits
        trail.doubted[rows] = stuck | episode.suspects
        expected, spread = self._compare(rows)
        evidence = self._evidence(rows)
        ratios = evidence / (episode.limits(limits) if episode.open else limits)
        scores = np.maximum.reduce(ratios, axis=(1, 2)) * watched
        score = np.maximum.reduce(scores, axis=1)
        count = len(score)
        rise = over = count
        if score.max() > 1 and episode.rank.max() < MAX_SUSPECTS:
            rise = first(((scores > 1) & ~trail.doubted[rows]).any(axis=1))
        if episode.open:
            over = episode.follow(ratios[: rise + 1], np.isfinite(trail.values[rows][: rise + 1]))
            over = over if over < rise else count
        count = min(rise + 1, over + 1, count)
        self._note(evidence[:count], spread[:count], score[:count], trail.doubted[rows][:count])
        trail.end, trail.rows = trail.end + count, trail.rows + count
        changes = []
        if over < count:
            changes = [Change(over, "deviation", None, self._recover())]
        elif rise < count and (finding := self._accuse(ratios[rise], watched)):
            changes = [Change(rise, "deviation", finding)]
        band = np.where(expected[:count] == expected[:count], limits[0, LEVEL], np.nan)
        band[band == np.inf] = np.nan
        return Verdicts(expected[:count], band, score[:count], changes)

    def end_block(self, frozen: bool) -> bool:
        """Learns the waiting block. Returns whether the episode has been adopted."""
        trail, episode = self.trail, self.episode
        block, rows, sound = slice(PAST, trail.end), trail.waiting, self.sound.all(axis=0)
        if trail.previous and sound.any() and not frozen:
            self.expectation.learn(trail, sound)
            spread = self.spreads[0] / trail.previous
            self.precedent.learn(trail.values[rows], trail.residuals[rows], self.summaries[0], spread, sound)
            self.adoption.spent *= 1 - sound * trail.previous / (8 * self.precedent.rows + 8 * trail.previous)
        size = self.scores / trail.length
        for pair, fresh in (self.summaries, 0), (self.spreads, 0), (self.sound, True):
            pair[0], pair[1] = pair[1], fresh
        self.scores = 0.0
        adopted = bool(episode.order) and not frozen and self.adoption.is_due(episode, size, block)
        if adopted:
            self.accept()
        return adopted

    def accept(self) -> None:
        if self.episode.order:
            self.adoption.adopt(self.episode)
        self.episode.end(self.trail.rows)
        self._forget_residuals(np.True_)

    def _compare(self, rows: slice) -> tuple[Floats, Floats]:
        """Writes the rows' residuals to the trail. Returns the expected values and the rules' errors."""
        trail, precedent = self.trail, self.precedent
        values, doubted = trail.values[rows], trail.doubted[rows.start - 1 : rows.stop]
        expected, spread = self.expectation.predict(trail, rows)
        if doubted.any():
            # A stand-in may only acquit: it is a guess, and the doubted sensor may have recovered.
            mean = self.expectation.predict_without(doubted, precedent.usual_residual, trail, rows).mean
            acquitted = np.abs(values - mean) < np.abs(values - expected)
            expected = np.where(acquitted & ~doubted[1:], mean, expected)
        known = spread < np.inf
        expected, spread = np.where(known, expected, np.nan), np.where(known, spread, 0)
        if K.skill:
            expected = precedent.mean + precedent.credit * (expected - precedent.mean)
        if K.clip:
            expected = np.minimum(
                np.maximum(expected, np.fmin(precedent.low, values)), np.fmax(precedent.high, values)
            ) * (precedent.rows > 0) + expected * (precedent.rows == 0)
        residuals = values - expected
        # Less is known outside the range seen, under a rule with a large error, and when an input is missing.
        beyond = np.maximum(np.maximum(expected - precedent.high, precedent.low - expected), 0)
        slack = np.where(precedent.rows > 0, K.beyond * beyond, 0)
        residuals -= np.minimum(np.maximum(residuals, -slack), slack)
        trust = np.minimum((precedent.usual_spread + TINY) / (spread + TINY) + (precedent.rows == 0), 1)
        gaps = np.isnan(values + trail.values[rows.start - 1 : rows.stop - 1]).any(axis=1, keepdims=True)
        residuals *= trust ** np.where(gaps, 2, K.gamma)
        residuals[doubted[1:] & ~self.episode.suspects] = np.nan
        trail.residuals[rows] = residuals
        return expected, spread

    def _evidence(self, rows: slice) -> Floats:
        rows, precedent = slice(rows.start - CONTEXT, rows.stop), self.precedent
        return measure(
            self.trail.values[rows],
            self.trail.residuals[rows],
            precedent.usual_value,
            precedent.usual_residual,
            self.episode.suspects,
        )

    def _note(self, evidence: Floats, spread: Floats, score: Floats, doubted: Flags) -> None:
        largest, summary = np.maximum.reduce(evidence), self.summaries[1]
        np.maximum(summary[0], largest, out=summary[0])
        summary[1] += np.add.reduce(evidence)
        self.spreads[1] += np.add.reduce(spread)
        self.sound[1] &= ~np.logical_or.reduce(doubted)
        if self.episode.open:
            self.scores += float(score.sum())
            np.maximum(self.episode.peak, largest, out=self.episode.peak)
            self.sound[1] &= self.episode.rank.max() == 1  # beside one bad sensor, the others go on learning

    def _accuse(self, ratios: Floats, watched: Flags) -> Finding | None:
        """The latest row is over a limit: opens the episode, or adds a suspect to it."""
        trail, episode, precedent = self.trail, self.episode, self.precedent
        row, past = trail.end - 1, slice(trail.end - CONTEXT, trail.end)
        signal = blame(
            ratios,
            watched & ~trail.doubted[row],
            self.stuck.oddness(trail.values[past]),
            row,
            trail,
            self.expectation,
            precedent,
        )
        window, view = np.unravel_index(ratios[:, :, signal].argmax(), ratios.shape[:2])
        self.sound[:] = False
        K.why = "mbaj"[view] + str(window)
        if not episode.open:
            recent = slice(trail.end - ROWS[window], trail.end)
            offset = middle(trail.values[recent] - self.expectation.predict(trail, recent).mean)
            if self.adoption.welcomes_back(signal, offset):
                self._forget_residuals(np.True_)
                return None
            episode.begin(signal, trail.rows, self._onset(signal, ROWS[window]))
        episode.join(signal)
        if ratios[0, CHANGE, signal] > 1:
            before = slice(row - 2 * LAG, row + 1 - LAG)
            known = np.isfinite(trail.residuals[before]) & (np.arange(len(watched)) == signal)
            episode.ceiling[signal] = K.hold * ratios[0, CHANGE, signal] * precedent.limits[0, CHANGE, signal]
            precedent.settle(trail.values[before], trail.residuals[before], known)
        trail.doubted[past.start - 1 : past.stop, signal] = True
        expected = self._compare(past)[0] + precedent.usual_residual * (view == CHANGE)
        rows = slice(trail.end - ROWS[window], trail.end)
        return wording.deviation(
            [self.expectation.columns[j] for j in episode.order],
            trail.values[rows, signal],
            expected[-ROWS[window] :, signal],
            float(precedent.limits[window, view, signal]),
            self.expectation.rule(signal, trail, row),
            episode.since,
        )

    def _onset(self, signal: int, rows: int) -> float:
        """The time from which the residual has been nearer to its present size than to nothing."""
        trail = self.trail
        sizes = np.fmax(np.abs(trail.residuals[trail.end - PAST : trail.end, signal][::-1]), 0)
        back = int(np.cumsum(sizes - sizes[:rows].mean() / 2).argmax())
        return trail.times[trail.end - 1 - back]

    def _recover(self) -> str:
        """An excursion that passed counts for a little, and a brief one for more, so that a habit stops alarming."""
        episode, precedent = self.episode, self.precedent
        credit = 1 + K.bump + K.brief * np.exp(-episode.age / 16)
        precedent.remember(np.minimum(episode.peak, credit * precedent.records.max(axis=0)))
        precedent.set_limits()
        self._forget_residuals(episode.suspects | (len(episode.order) > 1))
        episode.end(self.trail.rows)
        return "recovered"

    def _forget_residuals(self, signals: Flags | np.bool_) -> None:
        np.copyto(self.trail.residuals, np.nan, where=signals)
        self.trail.doubted[:] = False
