"""What the detector says."""

from typing import Any, Literal, NamedTuple

from agent.config import Severity
from agent.models.columns import Floats

Kind = Literal["stuck", "duration", "cycle", "pattern", "deviation"]


class Finding(NamedTuple):
    signal: str  # the prime suspect
    signals: list[str]
    observed: Any
    expected: Any
    rule: str
    text: str
    severity: Severity = "warning"
    since: float = 0.0  # the onset in epoch seconds, which lies before the moment that decided
    limit: float | None = None  # what `observed` has passed, where the check has one number for that
    present: Any = None  # as `observed`, but also when it is back within the limit
    worst: float | None = None


class Check(NamedTuple):
    """What one kind of alarm makes of one signal."""

    kind: str
    armed: bool
    score: float | None  # now, where 1 is the limit
    text: str  # what it would take to raise the alarm, or why nothing would
    is_tight: bool = False  # a plain fault would be enough
    peak: tuple[float, float] | None = None  # the highest score of late, and its time


class Change(NamedTuple):
    """A finding raises the alarm of its kind, or updates it. None clears it, as "recovered" or "adopted".

    A finding with the reason "ongoing" is no news: it only brings the alarm's numbers up to date.
    """

    row: int  # the first row that it holds for
    time: float
    kind: Kind
    finding: Finding | None
    reason: str = ""


class Verdicts(NamedTuple):
    """NaN where there is nothing to say."""

    expected: Floats  # (n, d)
    spread: Floats  # (n, d), the half-width of the normal band
    score: Floats  # (n,), where 1 is the limit
    changes: list[Change]
