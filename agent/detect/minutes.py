"""Each signal's latest minutes, and what they have shown of its sensor."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import Columnar, tally
from agent.models.columns import Floats
from agent.models.state import schema

BLOCK, LONGEST_WINDOW = 360, 1440  # minutes
KEPT = BLOCK + LONGEST_WINDOW


class Minutes(Columnar):
    saved = schema("values", "quiet", "longest", "heard", "spacing", "step")

    def __init__(self, width: int) -> None:
        self.values = np.full((KEPT, width), np.nan, np.float32)  # the latest last
        self.quiet = np.zeros(width, np.intp)
        self.longest, self.heard = np.zeros((2, width))  # in this block: the longest gap, and minutes with a reading
        self.spacing = np.full((2, width), np.nan)  # a block's longest gap and its mean one, usually
        self.step = np.full(width, np.inf)  # the smallest change seen

    def extend(self, values: Floats, news: Floats) -> None:
        self.values[: -len(values)] = self.values[len(values) :]
        self.values[-len(values) :] = values
        heard = news > 0
        quiet = np.vstack((self.quiet, tally(~heard & (values == values), heard, self.quiet)))
        np.maximum(self.longest, ((quiet[:-1] + 1) * heard).max(axis=0), out=self.longest)
        self.quiet, self.heard = quiet[-1], self.heard + heard.sum(axis=0)

    def end_block(self) -> None:
        known = (self.values[-BLOCK:] == self.values[-BLOCK:]).sum(axis=0)
        spacing = np.array((self.longest, known / np.maximum(self.heard, 1)))
        settled = np.where(
            self.spacing == self.spacing, self.spacing + (spacing - self.spacing) / tuning.SPACING_BLOCKS, spacing
        )
        np.copyto(self.spacing, settled, where=known > 0)
        self.longest[:] = self.heard[:] = 0
        steps = np.abs(np.diff(self.values[-BLOCK - 1 :], axis=0))
        np.minimum(self.step, steps.min(axis=0, where=steps > 0, initial=np.inf), out=self.step)
