"""What the default learner and the paper's have in common: FGRI drives either through these calls."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from agent.models.columns import Flags, Ints
from agent.models.fgri.library import Library
from agent.models.fgri.settings import Settings
from agent.models.fgri.terms import Array, Rows
from agent.models.fgri.window import Window
from agent.models.state import Stateful


class Roles(NamedTuple):
    categorical: Flags  # (d,)
    may_head: Flags  # (d,): which signals may stand after THEN


class Learner(Stateful, ABC):
    """It decides when to mine the window and how, and which rules the library takes, keeps and shows."""

    def __init__(self, window: Window, roles: Roles, settings: Settings) -> None:
        self.window, self.settings = window, settings
        self.categorical, self.may_head = roles
        self.library = Library(len(roles.categorical), self.room, settings)

    @property
    @abstractmethod
    def room(self) -> int:
        """The rules that the library must be able to hold, beside those on trial."""

    @abstractmethod
    def learn(self, block: Rows) -> None:
        """The window has just taken these rows, which no rule has seen yet."""

    @abstractmethod
    def places(self, live: Array, rows: Rows) -> Ints:
        """For each of these records: hidden, listed, or featured among the first ten."""

    @abstractmethod
    def inherit(self, old: "Learner", has_news: bool) -> None:
        """This learner is new, and has been given the window of `old`. The news is a signal or a setting."""

    @property
    def nbytes(self) -> int:
        return self.library.capacity * self.library.rules.itemsize
