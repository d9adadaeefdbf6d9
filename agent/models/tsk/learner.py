"""What the default learner and the paper's have in common: a Bank drives either through these calls."""

from abc import ABC, abstractmethod

from agent.models.columns import Flags, Floats, Ints
from agent.models.state import Stateful
from agent.models.tsk.rulebase import Evaluation, RuleBase
from agent.models.tsk.settings import Settings
from agent.models.tsk.window import Window


class Learner(Stateful, ABC):
    def __init__(self, rules: RuleBase, window: Window, categorical: Flags, allowed: Flags, settings: Settings) -> None:
        self.rules, self.window, self.settings = rules, window, settings
        self.categorical, self.allowed = categorical, allowed

    @abstractmethod
    def block_rows(self, age: int) -> int:
        """The rows to wait for before the next update, when the youngest target has had `age`."""

    @abstractmethod
    def learn(self, block: Evaluation, x: Floats, y: Floats, trust: Floats) -> None:
        """Updates the consequents from inputs (F, n), targets (T, n) and the weight of each (T, n)."""

    @abstractmethod
    def adapt(self) -> bool:
        """Changes the structure, if it is time. Returns whether any premise may have changed."""

    @abstractmethod
    def retracted(self, t: int, rule: int, heirs: Ints) -> None:
        """A rule has drifted, and its heirs now cover its region. The default rule is its own heir."""

    @abstractmethod
    def restart(self, targets: Ints) -> None:
        """These targets' rules were replaced from outside."""

    @abstractmethod
    def shift(self, inputs: Floats) -> None:
        """The inputs (F,) read this much higher from now on."""

    @property
    @abstractmethod
    def nbytes(self) -> int: ...
