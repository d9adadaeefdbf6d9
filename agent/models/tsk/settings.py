"""What a rule system may use, and how it learns."""

from dataclasses import dataclass
from typing import Literal

LIMITS = {
    "max_rules": (1, 256),
    "max_literals": (1, 32),
    "max_inputs": (1, 128),
    "window": (64, 1 << 20),
    "min_block": (1, 1 << 18),
    "max_block": (1, 1 << 18),
    "searches": (1, 256),
    "k": (2, 32),
    "alpha": (0.01, 0.99),
    "delta": (1e-9, 0.5),
    "tau": (0, 1),
}


@dataclass(frozen=True)
class Settings:
    """For TSK and Bank. A curve takes many rules, unless their number is capped.

    >>> import numpy as np
    >>> from agent.models import TSK
    >>> X = np.random.default_rng(0).uniform(0, 10, (1000, 1))
    >>> model = TSK(n_features=1, settings=Settings(max_rules=3))
    >>> predictions = model.learn(X, np.sin(X[:, 0]))
    >>> len(model.rules())
    3
    """

    # Least squares is the default learner; "global" and "local" are the paper's, named after their split tests.
    learner: Literal["least-squares", "global", "local"] = "least-squares"
    max_rules: int = 32
    max_literals: int | None = 8  # in one premise; None leaves it to max_rules
    max_inputs: int = 16  # in one target's consequents; with more on offer they are chosen online
    window: int = 4096  # rows kept: the newest, and an ever thinner sample of the older ones
    compact: bool = False  # whether they are kept in single precision, for as long as that blurs no value
    reach: float = 0.15  # how far inputs and predictions may leave the range seen, in widths of that range

    correction: bool = True  # whether TSK adds what its recent errors foretell; a Bank never does

    drift_delta: float = 0.002  # ADWIN's tolerance of false alarms
    drift_ratio: float = 1.5  # how many times its former size a rule's error must reach; inf turns retraction off

    # The default learner alone.
    min_block: int = 1  # rows between updates: at least this many,
    block_growth: float = 0.5  # otherwise this share of the rows so far,
    max_block: int = 1024  # but no more than this, nor than a quarter of the window
    significance: float = 0.0  # an input must explain this many times what chance would; 0 takes all that fit
    forgetting: float = 0.9999  # what is left of a rule's record after one more row that it covers
    review_growth: float = 0.45  # the rules are reviewed whenever the record has grown by this share
    serial_patience: float = 4.0  # or up to this many times that, as far as neighbouring errors are alike
    searches: int = 6  # rules of one target that a review tries to split

    # The paper's learner alone, in the paper's letters.
    k: int = 5  # fuzzy sets a feature
    alpha: float = 0.15  # overlap of neighbouring sets
    upsilon: float = 0.2  # the least peak membership that a premise may keep on one feature
    lambda_: float = 0.999  # what is left of the histogram's counts after one more row
    delta: float = 0.01  # Hoeffding test: 1 − confidence,
    tau: float = 0.05  # and the ε below which a tie is broken
    eta: float = 0.1  # learning rate, before it is divided by the number of inputs
    grace: int = 80  # rows between split tests

    def __post_init__(self) -> None:
        if self.learner not in ("least-squares", "global", "local"):
            raise ValueError(f"learner must be least-squares, global or local, not {self.learner!r}")
        for name, (least, most) in LIMITS.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise ValueError(f"{name} must be from {least} to {most}, not {value}")

    @property
    def longest_premise(self) -> int:
        """Each split adds a rule and at most one literal to a premise, so none can outgrow the number of rules."""
        return self.max_literals or max(self.max_rules - 1, 1)

    @property
    def longest_block(self) -> int:
        return min(self.max_block, self.window // 4)


PRESETS = {
    "default": Settings(),
    "paper-global": Settings("global", max_literals=None, max_inputs=64, window=512, drift_ratio=1.0, correction=False),
    "paper-local": Settings("local", max_literals=None, max_inputs=64, window=512, drift_ratio=1.0, correction=False),
}
