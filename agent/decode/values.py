"""One piece of text as a number, a boolean, a category or nothing."""

import re
from math import isfinite
from typing import Literal

from agent.events import Value

DecimalMark = Literal[".", ","] | None
MAX_TEXT_CHARS = 64
EXACT_INTEGERS = 2**53  # from here on, a float stands for several
PADDING = " \t\r\n\0\xa0"

_MISSING = ("", "null", "nil", "undefined", "unavailable", "unknown", "n/a", "na", "nan", "-nan", "ovf")
_INFINITE = ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity")
_WORDS: dict[str, Value] = {"on": True, "true": True, "off": False, "false": False}
_WORDS |= dict.fromkeys(_MISSING + _INFINITE)

# An exponent after leading zeros is a hexadecimal id, such as 00417e02.
_PLAIN = re.compile(r"[-+]?(?!0\d+[eE])(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_QUANTITY = re.compile(r"([-+]?[0-9][0-9.,]*+)(\s?)((?:[^\W\d]|[%‰°℃℉\ufffd])[\w%°/·\ufffd]{0,7})?")
# Without a space or a fraction before them, other letters make a name or a code: 2nd, 4G, 1B.
_UNIT = re.compile(r"[%‰°℃℉\ufffd].*|[mk]?(?:V|A|W|Wh|VA|Hz|Pa|bar|g|m|s|l|L)|C|F|K|hPa|cm|ppm|ppb|lx|lux|rpm|dBm?|psi")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[-+]?(?:\d+|\d{1,3}(?:\.\d{3})+),\d+")
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:,\d{3})+\.\d+")


def scalar(text: str, decimal_mark: DecimalMark = None) -> Value:
    text = text.strip(PADDING)
    # Python's None is a failed read, but a lower-case "none" is a state, as in "fault: none".
    if len(text) > MAX_TEXT_CHARS or text == "None":
        return None
    if _PLAIN.fullmatch(text):
        return finite(float(text))
    word = text.lower()
    if word in _WORDS:
        return _WORDS[word]
    if quantity := split_unit(text):
        digits = quantity[0]
        if _EITHER_WAY.fullmatch(digits):
            return None if decimal_mark is None else float(digits.replace(",", "." if decimal_mark == "," else ""))
        if _DECIMAL_COMMA.fullmatch(digits):
            return float(digits.replace(".", "").replace(",", "."))
        if _PLAIN.fullmatch(digits) or _GROUPED.fullmatch(digits):
            return float(digits.replace(",", ""))
    return text if text.strip("-?*#_.") else None


def split_unit(text: str) -> tuple[str, str] | None:
    """The digits and the unit of text such as `-3,5 °C`."""
    match = _QUANTITY.fullmatch(text.replace("−", "-"))
    if not match:
        return None
    digits, space, unit = match.groups("")
    if unit and not space and digits.lstrip("+-").isdigit() and not _UNIT.fullmatch(unit):
        return None
    return digits, unit


def is_ambiguous(text: str) -> bool:
    """Whether the comma could mark either decimals or thousands."""
    quantity = split_unit(text)
    return bool(quantity and _EITHER_WAY.fullmatch(quantity[0]))


def why_refused(text: str) -> str:
    """Why text that was meant as a value gave none. Empty for the words that say that there is none."""
    if len(text) > MAX_TEXT_CHARS:
        return f"text of over {MAX_TEXT_CHARS} characters"
    return f"numbers such as {text}, which need decimal_mark" if is_ambiguous(text) else ""


def spelling(item: object) -> str:
    """A parsed item as it was sent, if its value may not show that."""
    if type(item) is int:
        return "" if -EXACT_INTEGERS < item < EXACT_INTEGERS else str(item)
    return item if type(item) is str else ""


def finite(number: float) -> float | None:
    try:
        return float(number) if isfinite(number) else None
    except OverflowError:  # an integer of more than 308 digits
        return None


def bounded(text: str) -> str | None:
    """Text that is known not to be a number."""
    return text if 0 < len(text) <= MAX_TEXT_CHARS else None


def value_of(item: object, decimal_mark: DecimalMark = None) -> Value:
    """Any parsed item as a value. Containers have none."""
    if type(item) is float or type(item) is int:
        return finite(item)
    if type(item) is bool:
        return item
    return scalar(item, decimal_mark) if isinstance(item, str) else None
