"""Signals as one-sided series, so that one test for "too high" also serves "too low" and "in a state"."""

import numpy as np

from agent.detect.arrays import Sources
from agent.models.columns import Column, Flags, Floats


class Channels:
    """A number has two channels: itself and its negative.

    A state has one for each label, which is 1 in that state and 0 in the others. One more stands ready for a label
    that has not come yet, so that a new state begins with the history of never having been seen.
    """

    def __init__(self, columns: list[Column], chosen: Flags | None = None) -> None:
        """Only the signals that are watched, and `chosen` if that is given, have channels."""
        self.columns = columns
        self.counts = self.wanted(chosen)
        self.signal = np.repeat(np.arange(len(columns)), self.counts)
        self.starts = np.cumsum([0, *self.counts])
        self.place = np.arange(len(self.signal)) - self.starts[self.signal]  # a label's index, or 1 for a negative
        self.is_state = np.array([columns[j].categorical for j in self.signal], bool)
        self.sign = np.where(self.is_state, 1.0, 1.0 - 2 * self.place)
        self.opposite = np.arange(len(self.signal)) + np.where(self.is_state, 0, self.sign).astype(np.intp)
        self._present, self._has_states = np.flatnonzero(self.counts), bool(self.is_state.any())

    def wanted(self, chosen: Flags | None = None) -> list[int]:
        """Each signal's number of channels. It grows with its labels."""
        counts = [(2 if column.labels is None else len(column.labels) + 1) * column.watched for column in self.columns]
        return counts if chosen is None else [count * use for count, use in zip(counts, chosen.tolist(), strict=True)]

    def __len__(self) -> int:
        return len(self.signal)

    def of(self, signal: int) -> slice:
        return slice(int(self.starts[signal]), int(self.starts[signal + 1]))

    def read(self, values: Floats) -> Floats:
        """(n, c) from (n, d)."""
        picked: Floats = values[:, self.signal]
        if self._has_states:
            picked = np.where(self.is_state, (picked == self.place) + 0 * picked, picked)
        return picked * self.sign

    def largest(self, values: Floats) -> Floats:
        """(..., d) from (..., c): the largest of each signal's channels."""
        result = np.zeros((*values.shape[:-1], len(self.columns)))
        if len(self):
            result[..., self._present] = np.fmax.reduceat(values, self.starts[self._present], axis=-1)
        return result

    def any(self, flags: Flags | np.bool) -> Flags:
        return self.largest(flags.astype(float)) > 0

    def is_running(self, share: Floats) -> Flags:
        """Which channels stand for running rather than for rest, given the share of the time that each is active."""
        return np.where(self.is_state, share <= 0.5, self.sign > 0)

    def sources(self, old: "Channels", signals: Sources) -> Sources:
        """Each channel's index among the `old` ones, given each signal's."""
        origins = (
            (signals[signal], place) for signal, place in zip(self.signal.tolist(), self.place.tolist(), strict=True)
        )
        return [
            None if was is None or not old.counts[was] else int(old.starts[was]) + min(place, old.counts[was] - 1)
            for was, place in origins
        ]
