"""What `cycle` says."""

from typing import NamedTuple

from agent.detect import wording
from agent.models.columns import Column
from agent.text import duration


class Running(NamedTuple):
    """How a channel has run in one window."""

    share: float
    starts: float


def odd_share(
    column: Column, place: int, now: Running, usual: float, window_s: float, lasted_s: float
) -> tuple[str, str]:
    """The text and the rule."""
    name, state = column.name, wording.running(column, place)
    text = f"{name} has been {state} {now.share:.0%} of the time over {duration(window_s)}, where {usual:.0%} is usual."
    text += f" This has lasted {duration(lasted_s)}." if lasted_s > window_s else ""
    return text, f"{name} is {state} about {usual:.0%} of the time"


def many_starts(
    column: Column, place: int, now: Running, usual: float, window_s: float, lasted_s: float
) -> tuple[str, str]:
    """The text and the rule."""
    normally = f"about {usual:.0f} times" if usual >= 1.5 else "about once" if usual >= 0.5 else "less than once"
    often = f"{now.starts:.0f} times in {duration(window_s)}"
    if lasted_s > window_s:
        often = f"too often for {duration(lasted_s)}, lately {often}"
    started = f"changed to {wording.label(column, place)}" if column.categorical else "started"
    text = f"{column.name} has {started} {often}, where {normally} is usual."
    return text, f"{column.name} {to_start(column, place)} {normally} in {duration(window_s)}"


def to_start(column: Column, place: int) -> str:
    return f"changes to {wording.label(column, place)}" if column.categorical else "starts"
