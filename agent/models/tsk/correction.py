"""Correction by recent error: in a time series, the last errors tell much about the next."""

import numpy as np

from agent.models.columns import Floats
from agent.models.state import Stateful
from agent.models.tsk.arrays import TINY
from agent.models.tsk.tune import K

LAGS = 32
SPANS = np.array([1, 2, 4, 12, LAGS])
MEANS = (np.arange(LAGS, 0, -1)[:, None] <= SPANS) / SPANS  # (LAGS, spans): the mean of the last errors, oldest first
MEMORY_ROWS = 2000


class Correction(Stateful):
    """Predicts the rules' next error from means of their last errors, and from the step in their prediction.

    The weights are fitted at the end of each block. On rows in random order they stay near zero.
    """

    saved = ("raw", "errors", "size", "moments", "kernel", "damping")

    def __init__(self, block: int) -> None:
        self.raw = np.zeros(LAGS + block)  # the rules' predictions: LAGS earlier ones, then this block's
        self.errors = np.zeros(LAGS + block)
        self.size = LAGS
        self.moments = np.zeros((len(SPANS) + 2, len(SPANS) + 2))
        self.kernel = np.zeros(LAGS)
        self.damping = 0.0

    def predict(self, raw: Floats) -> Floats:
        """Each row as if it were the next."""
        offset = self.errors[self.size - LAGS : self.size] @ self.kernel
        corrected: Floats = raw + self.damping * (raw - self.raw[self.size - 1]) + offset
        return corrected

    def learn(self, raw: Floats, errors: Floats) -> Floats:
        """Returns the corrected predictions of consecutive rows, all within one block."""
        start, end = self.size, self.size + len(raw)
        self.raw[start:end], self.errors[start:end], self.size = raw, errors, end
        offsets = np.correlate(self.errors[start - LAGS : end - 1], self.kernel)
        corrected: Floats = raw + self.damping * (raw - self.raw[start - 1 : end - 1]) + offsets
        return corrected

    def close_block(self, raw: Floats, errors: Floats) -> None:
        """Takes the last rows again as the updated rules see them, or an error just learned would count twice."""
        rows = self.size - LAGS
        if len(raw) == LAGS:
            running = np.concatenate(([0], self.errors[: self.size].cumsum()))
            table = np.empty((len(SPANS) + 2, rows))
            ends = np.arange(LAGS, self.size)
            table[:-2] = (running[ends] - running[ends - SPANS[:, None]]) / SPANS[:, None]
            table[-2] = self.raw[LAGS : self.size] - self.raw[LAGS - 1 : self.size - 1]
            table[-1] = self.errors[LAGS : self.size]
            moments = table @ table.T
            # Each row counts alike, whatever the size of its block's errors.
            self.moments *= np.exp(-rows / K.cmem)
            self.moments += moments * (rows / (max(moments[0, 0], moments[-1, -1]) + TINY))
            system = self.moments[:-1, :-1]
            weights = np.linalg.solve(system + np.diag(K.cridge + K.crel * system.diagonal()), self.moments[:-1, -1])
            # Applied only as far as it has explained more than chance would.
            explained = weights @ self.moments[:-1, -1] / (self.moments[-1, -1] + TINY)
            weights *= max(0, 1 - K.cchance / (explained * self.moments[-1, -1] + TINY))
            self.kernel[:], self.damping = MEANS @ weights[:-1], float(weights[-1])
        self.raw[LAGS - len(raw) : LAGS], self.errors[LAGS - len(raw) : LAGS], self.size = raw, errors, LAGS
