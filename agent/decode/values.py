"""One piece of text as a number, a boolean, a category or nothing. Payloads and the cells of files both come here."""

import re
from functools import lru_cache
from math import isfinite
from typing import Literal

from agent.decode.units import is_known, is_usual
from agent.events import Value

DecimalMark = Literal[".", ","] | None
MAX_TEXT_CHARS = 64
EXACT_INTEGERS = 2**53  # from here on, a float stands for several
DIGITS = "0123456789.-"
PADDING = " \t\r\n\0\xa0"

_STATES = {"on": True, "true": True, "off": False, "false": False}
_MISSING = frozenset(
    {"null", "nil", "undefined", "unavailable", "unknown", "n/a", "na", "n.a.", "nan", "-nan", "ovf", "\\n", "<na>"}
    | {"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"}
    | {"#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!"}
)
_BLANKS = "-–—?*#_.,"  # what a display shows in place of digits

# An exponent after leading zeros is a hexadecimal id, such as 00417e02.
_PLAIN = re.compile(r"[-+]?(?!0\d+[eE])(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_UNIT = r"(?:(?:°|%|deg|in|mm) |(?<= )1/)?(?:[^\W\d]|[%‰°℃℉€$£/\ufffd])(?:[\w%°/·^\ufffd]| / ){0,15}(?:\(\w\))?"
_DIGITS = r"(?:[0-9]{1,3}(?:[ '’\xa0\u202f][0-9]{3})++(?![0-9])|[.,]?[0-9])[0-9.,]*+(?:[eE][-+]?[0-9]{1,3})?+"
_QUANTITY = re.compile(rf"(?:([-+]) ?)?[€$£]?({_DIGITS})(\s*+)({_UNIT})?")
# Right after a whole number, these letters make a name or a code: 2nd, 4G, 3fa, 1x20.
_CODE = re.compile(r"\w\w?|[a-fA-F]+|[^/]*[0-9_].*")
_SPACING = re.compile(r"[ '’\xa0\u202f]")
_NEGATIVE = re.compile(r"\(([€$£]?[0-9][^()]*)\)|([0-9][0-9.,]*)-")  # as accountants write it: (70) and 70-
_ASCII = {ord("−"): "-"} | {0xFEE0 + code: chr(code) for code in range(33, 127)}  # and the full-width forms
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")


def scalar(text: str, decimal_mark: DecimalMark = None) -> Value:
    """A lone point always marks decimals, since one `decimal_mark` has to serve all of a site's devices."""
    text = text.strip(PADDING)
    if len(text) > MAX_TEXT_CHARS:
        return None
    if _PLAIN.fullmatch(text):
        return finite(float(text))
    return _worded(text, decimal_mark)


@lru_cache(maxsize=1024)  # states recur
def _worded(text: str, decimal_mark: DecimalMark) -> Value:
    if (state := _STATES.get(text.lower())) is not None:
        return state
    if not (quantity := split_unit(text)):
        return None if is_missing(text) else text
    digits = quantity[0]
    if " " in digits and decimal_mark is None:
        return text  # perhaps a list
    value = number(digits, decimal_mark if "," in digits else ".")
    return text if value is None and not is_ambiguous(text) else value


def is_missing(text: str) -> bool:
    """Whether the text says that there is no value, as `N/A` and `--.- °C` do."""
    text = text.strip(PADDING)
    rest = text.lstrip(_BLANKS)
    if not rest or (len(text) - len(rest) > 1 and is_known(rest.lstrip())):
        return True
    # Python's None is a failed read, but a lower-case "none" is a state, as in "fault: none".
    return text == "None" or text.lower() in _MISSING


@lru_cache(maxsize=256)  # a reading is split for its value, and then for its unit
def split_unit(text: str) -> tuple[str, str] | None:
    """The digits and the unit of text such as `-3,5 °C`."""
    text = text if text.isascii() else text.translate(_ASCII)
    if not (match := _QUANTITY.fullmatch(text)) and (negative := _NEGATIVE.fullmatch(text)):
        match = _QUANTITY.fullmatch(f"-{negative[1] or negative[2]}")
    if not match:
        return None
    sign, digits, space, unit = match.groups("")
    if not space and "." not in digits and "," not in digits and _CODE.fullmatch(unit) and not is_usual(unit):
        return None
    return sign + digits, unit


def known_unit(text: str) -> str:
    """The unit after a number, if it surely is one."""
    quantity = text.strip(DIGITS) and split_unit(text.strip(PADDING))
    return quantity[1] if quantity and is_known(quantity[1]) else ""


def proven_mark(digits: str) -> DecimalMark:
    """The decimal mark that these digits show: 2,5 and 1.234.567 prove the comma, and 1,234 nothing."""
    if grouped := _GROUPED.fullmatch(digits):
        return None if digits.count(grouped[1]) == 1 else "," if grouped[1] == "." else "."
    point, comma = digits.rfind("."), digits.rfind(",")
    return None if point == comma else "." if point > comma else ","


def number(digits: str, decimal_mark: DecimalMark) -> float | None:
    """`decimal_mark` only settles what the digits leave open. None if it stays open, or for a date or a version."""
    if decimal_mark != "," and _PLAIN.fullmatch(digits):  # only for speed
        return finite(float(digits))
    mark = proven_mark(digits) or decimal_mark or ("," not in digits and ".")
    if not mark:
        return None
    whole, point, fraction = _SPACING.sub("", digits).partition(mark)
    if _GROUPED.fullmatch(whole):
        whole = whole.replace(",", "").replace(".", "")
    plain = f"{whole}.{fraction}" if point else whole
    return finite(float(plain)) if _PLAIN.fullmatch(plain) else None


def is_ambiguous(text: str) -> bool:
    """Whether the comma could mark either decimals or thousands."""
    quantity = split_unit(text)
    return bool(quantity and "," in quantity[0] and not proven_mark(quantity[0]))


@lru_cache(maxsize=256)
def packing(text: str) -> str | None:
    """The separator of packed text such as `52.0;41.0;-;on`. None unless two of its parts are numbers."""
    separator = next((each for each in ";|," if each in text), None)
    numbers = sum(bool(split_unit(part.strip())) for part in text.split(separator)) if separator else 0
    return separator if numbers > 1 else None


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
    """The text as a state, or None if it is empty or too long."""
    return text if 0 < len(text) <= MAX_TEXT_CHARS else None


def value_of(item: object) -> Value:
    """Any parsed item as a value. Containers have none."""
    if type(item) is float or type(item) is int:
        return finite(item)
    return scalar(item) if type(item) is str else item if type(item) is bool else None
