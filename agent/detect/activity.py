"""When equipment runs: which signals switch, and for each quarter hour how long they ran and how often they started."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import TINY, Columnar, filled, median, quantiles
from agent.detect.channels import Channels
from agent.detect.timeline import Trace
from agent.models.columns import Column, Flags, Floats, Ints
from agent.models.state import schema

QUARTER_S = 900.0


class Switches(Columnar):
    """Every state is a switch. A number is one if it keeps to a level of rest and to running well above it.

    A number that rests at zero and runs at any level modulates. It counts as a switch with a low threshold.
    """

    saved = schema("on", "off", "credit")

    def __init__(self, columns: list[Column]) -> None:
        self.is_state = np.array([column.categorical for column in columns])
        self.on, self.off = np.full((2, len(columns)), np.nan)  # a Schmitt trigger's thresholds
        self.credit = np.zeros(
            len(columns)
        )  # how often of late it has switched cleanly, less how often it has modulated

    @property
    def flags(self) -> Flags:
        return np.asarray(self.is_state | (self.credit != 0))

    @property
    def modulates(self) -> Flags:
        return self.credit < 0

    def calibrate(self, minutes: Floats, step: Floats, sound: Flags) -> Flags:
        """From the latest minutes (n, d) of the signals that are `sound`. Returns whose threshold has moved far.

        A counter with a coarse `step` (d,) turns a trickle into pulses of one step, which are no starts.
        """
        rest, high, top = quantiles(minutes, tuning.REST_QUANTILE, 1 - tuning.REST_QUANTILE, 1 - 2 / len(minutes))
        floor, pulse = rest + tuning.OFF_THE_FLOOR * (top - rest), tuning.ONE_STEP * step
        sound = sound & ~((top < pulse) & (top < self.on))
        running = median(np.where(minutes > floor, minutes, np.nan))
        position = (minutes - rest) / (running - rest)
        resting, below_half, known = ((position < share).sum(axis=0) for share in (tuning.RESTING, 0.5, np.inf))
        between = tuning.BETWEEN / np.where(self.modulates, tuning.STAYS_MODULATING, 1)
        switches = below_half - resting < between * np.minimum(resting, known - below_half)
        switches &= sound & ~self.is_state & (np.abs(rest) <= tuning.STANDBY * running)
        learned = self.on / tuning.ON_LEVEL  # about the level of running that the threshold was set for
        switches &= ~(running < tuning.NOISE * learned)  # the noise of a weekend's rest
        modulates = sound & ~self.is_state & ~switches & (np.abs(rest) < tuning.AT_REST * high)
        modulates &= (minutes <= floor).sum(axis=0) >= tuning.IDLE_SHARE * known
        modulates &= ~(high < self.on)
        strays = sound & ~switches & ~modulates & (top > self.on) & ((rest < self.off) | (self.credit < 0))
        votes = 1.0 * switches - modulates - strays * np.sign(self.credit)
        self.credit = np.clip(self.credit + votes, -tuning.SWITCHING_BLOCKS, tuning.SWITCHING_BLOCKS)
        # Counts are only comparable under one threshold, so it stays for as long as it parts rest from running.
        # A power cut must not make the level of standby pass for that of running.
        stays = (rest < self.off) & (self.on < np.fmax(running, high))
        stays &= learned > tuning.NOISE * running  # or else it was set by noise at rest
        # A run that the window cuts short may show one stage of a programme: its heater, or its last few watts.
        is_whole = (minutes > floor)[len(minutes) // 3 : -len(minutes) // 3].any(axis=0)
        new, before = switches & ~stays & (self.credit > 0) & is_whole, self.on.copy()
        for threshold, level in (self.on, tuning.ON_LEVEL), (self.off, tuning.OFF_LEVEL):
            threshold[new] = (rest + level * (running - rest))[new]
            low = rest + level * tuning.LOWEST_RUN * (high - rest)
            np.fmax(threshold, low, out=threshold, where=modulates & (self.credit < 0))
            threshold[self.credit == 0] = np.nan
        np.maximum(self.on, pulse, out=self.on, where=sound & (top - rest > tuning.FINE_STEPS * step))
        return np.asarray(np.maximum(self.on / before, before / self.on) > tuning.NEW_THRESHOLD)


class Activity(Columnar):
    """Of the switches' channels. A number's first is active while it runs, and its second while it rests."""

    saved = schema("active", "totals")

    def __init__(self, channels: Channels) -> None:
        self.channels = channels
        self.active = np.full(len(channels), np.nan)
        self.totals = np.zeros((3, len(channels)))  # so far in this quarter: time active, starts, and level times time

    def quarters(self, trace: Trace, switches: Switches) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        """Those that the trace completes: their ends, the samples in force then, shares, starts and levels."""
        channels = self.channels
        on, off = switches.on[channels.signal], switches.off[channels.signal]
        on, off = np.where(channels.is_state, 0.5, np.where(channels.sign > 0, (on, off), (-off, -on)))
        x = channels.read(trace.values)
        state = np.where(x > on, 1.0, np.where(x <= off, 0.0, np.nan))
        state[0] = self.active
        state = filled(state, state == state)
        active = state == 1
        rates = np.stack((active, 0 * active, np.where(active & (x == x), x, 0)), axis=1)
        totals = np.concatenate((self.totals[None], rates[:-1] * np.diff(trace.times)[:, None, None]))
        totals[1:, 1] = state[1:] > state[:-1]
        totals = totals.cumsum(axis=0)

        edges, samples = trace.edges(QUARTER_S)
        ends = np.concatenate((0 * totals[:1], totals[samples]))
        ends[1:] += rates[samples] * (edges - trace.times[samples])[:, None, None]
        self.active, self.totals = state[-1], totals[-1] - ends[-1]
        # Rounding keeps the sums' last bits, which depend on the batching, out of the verdicts.
        quarters = np.diff(ends, axis=0) + 0 * (channels.read(trace.at(edges, samples)) + state[samples])[:, None]
        active_s = quarters[:, 0].round(2)
        runs = (active_s >= tuning.LEAST_RUN_S) & (channels.sign > 0) & (switches.credit[channels.signal] > 0)
        levels = np.where(runs, quarters[:, 2] / (quarters[:, 0] + TINY), np.nan).astype(np.float32).astype(float)
        return edges, samples, np.minimum(active_s / QUARTER_S, 1), quarters[:, 1], levels
