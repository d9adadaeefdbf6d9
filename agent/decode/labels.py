"""Turns a value into the name of a device or of a state.

Reading `"007"` or a 19-digit id as a number loses what tells it from others, so a sample keeps the text as `sent`.
"""

from collections.abc import Collection

from agent.decode.results import forget_oldest
from agent.decode.values import EXACT_INTEGERS, PADDING, scalar
from agent.events import Value

MAX_JOINED = 4096


def identity(value: Value, sent: str = "") -> str:
    """An id is the text that was sent. It is empty if there is none."""
    if sent or value is None:
        return sent.strip(PADDING)
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < EXACT_INTEGERS else f"{value:.15g}"
    return str(value).lower() if isinstance(value, bool) else value


def has_identity(wanted: str, value: Value, sent: str = "") -> bool:
    """Text must match exactly. A JSON number matches any spelling, and `true` any word that is read as true."""
    if wanted == identity(value, sent) or (isinstance(value, bool) and wanted == identity(value)):
        return True
    return isinstance(value, float) and not sent and "." in wanted and scalar(wanted) == value


def category(number: float, sent: str = "") -> str:
    """The label of a numeric state. `1.0` becomes `1`, but a string of digits such as `007` is a code and stays."""
    return identity(number, sent if sent.isdigit() else "")


def folded(value: Value) -> Value:
    """For comparing a state with what the user wrote: `Open` also means OPEN, `on` true, and `3` the category 3."""
    if not isinstance(value, str):
        return value
    meant = scalar(value)
    if isinstance(meant, float) and meant >= EXACT_INTEGERS and value.isdigit():
        return value
    return meant.casefold() if isinstance(meant, str) else meant


class JoinedIds:
    """`a-b` and `c` give the same name as `a` and `b-c`. The first to come keeps it, and others add their lengths."""

    def __init__(self, first: dict[str, str]) -> None:
        self.first = first  # by each name that could be split in another way, the lengths of its ids

    def name(self, ids: Collection[str]) -> str:
        name = "-".join(ids)
        if len(ids) < 2 or name.count("-") < len(ids):
            return name
        lengths = ".".join([str(len(each)) for each in ids])
        if name not in self.first:
            forget_oldest(self.first, MAX_JOINED - 1)
        return name if self.first.setdefault(name, lengths) == lengths else f"{name}~{lengths}"
