"""What the detector says about rows."""

from typing import Any, Literal, NamedTuple

from agent.models.columns import Floats

Kind = Literal["deviation", "pattern", "stuck"]
Severity = Literal["warning", "major", "critical"]


class Finding(NamedTuple):
    signal: str  # the prime suspect
    signals: list[str]
    observed: Any
    expected: Any
    rule: str
    text: str
    severity: Severity
    since: float  # the onset in epoch seconds, which lies before the row that decided


class Change(NamedTuple):
    """A finding raises the alarm of its kind, or updates it. None clears it, as "recovered" or "adopted"."""

    row: int
    kind: Kind
    finding: Finding | None
    reason: str = ""


class Verdicts(NamedTuple):
    """NaN where there is nothing to say."""

    expected: Floats  # (n, d)
    spread: Floats  # (n, d), the half-width of the normal band
    score: Floats  # (n,), where 1 is the limit for a deviation
    changes: list[Change]
