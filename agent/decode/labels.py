"""Values as names: of a device, and of a state. Nothing else turns a value into text for either.

Reading `"007"` or a 19-digit id as a number loses what tells it from others, so a sample keeps the text as `sent`.
"""

from agent.decode.values import EXACT_INTEGERS, PADDING, scalar
from agent.events import Value


def identity(value: Value, sent: str = "") -> str:
    """An id is the text that was sent. It is empty if there is none."""
    if sent or value is None:
        return sent.strip(PADDING)
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < EXACT_INTEGERS else f"{value:.15g}"
    return str(value).lower() if isinstance(value, bool) else value


def has_identity(wanted: str, value: Value, sent: str = "") -> bool:
    """Text must be the very text. A JSON number has no spelling, and `true` stands for any word that means it."""
    if wanted == identity(value, sent):
        return True
    if isinstance(value, bool):
        return wanted == identity(value)
    return isinstance(value, float) and not sent and "." in wanted and scalar(wanted) == value


def category(number: float, sent: str = "") -> str:
    """A state is what was meant, so that `1.0` is `1`. But a string of digits is a code, and stays as it is."""
    return identity(number, sent if sent.isdigit() else "")


def folded(value: Value) -> Value:
    """For comparing a state with what the user wrote: `Open` also means OPEN, `on` true, and `3` the category 3."""
    if not isinstance(value, str):
        return value
    meant = scalar(value)
    if isinstance(meant, float) and meant >= EXACT_INTEGERS and value.isdigit():
        return value
    return meant.casefold() if isinstance(meant, str) else meant
