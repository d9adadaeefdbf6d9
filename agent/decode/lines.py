"""Influx line protocol, and the `name=value` and `name:number` lists of home-made firmware."""

import re

from agent.decode.results import NO_TAGS, Oversize, Sample, Unreadable, check_count, check_name
from agent.decode.stamps import epoch
from agent.decode.values import DecimalMark, bounded, finite, scalar
from agent.events import Readings, Value

MAX_TAGS = 32

# Every quantifier is possessive, so that no input can cause backtracking.
_NAME = r"(?:[^\\,= \n]++|\\.)++"
_VALUE = r'"(?:[^"\\]++|\\.)*+"|[^\s,"]++'
_LINE = re.compile(
    rf"({_NAME})((?:,{_NAME}={_NAME})*+) ++({_NAME}=(?:{_VALUE})(?:,{_NAME}=(?:{_VALUE}))*+)"
    r"(?: ++(-?[0-9]{1,19}))?[ \r]*+(?:\n|\Z)"
)
_GAP = re.compile(r"(?:\s++|#[^\n]*+)*+")
_TAG = re.compile(rf",({_NAME})=({_NAME})")
_FIELD = re.compile(rf"({_NAME})=({_VALUE})")
_NAME_ESCAPE = re.compile(r"\\([,= ])")
_TEXT_ESCAPE = re.compile(r'\\(["\\])')
_BOOLEANS = dict.fromkeys(("t", "T", "true", "True", "TRUE"), True)
_BOOLEANS |= dict.fromkeys(("f", "F", "false", "False", "FALSE"), False)

_PAIR = re.compile(r"([^\W\d][\w.-]*+)=((?:[^\s,;&=]|,(?=[0-9]))*+)(?:[\s,;&]++|\Z)")
_LABEL = re.compile(r"(?<=\w): *+")


def influx(text: str, topic: str) -> list[Sample] | None:
    """A sample a line, or None if the text does not begin as line protocol."""
    found: list[Sample] = []
    fields = position = 0
    while (gap := _GAP.match(text, position)) and gap.end() < len(text):
        line = _LINE.match(text, gap.end())
        if not line:
            if not found:
                return None
            raise Unreadable("one of its lines is not Influx line protocol")
        measurement, tag_set, field_set, stamp = line.groups()
        tags = {"_measurement": _name(measurement)}
        tags |= {_name(key): _name(value) for key, value in _TAG.findall(tag_set)}
        if len(tags) > MAX_TAGS + 1:
            raise Oversize(f"a line has more than {MAX_TAGS} tags")
        readings: Readings = {}
        sent: dict[str, str] = {}
        for key, written in _FIELD.findall(field_set):
            name = _name(key)
            readings[name] = _value(written)
            if written[-1] in "iu":
                sent[name] = written[:-1]
        fields += len(readings)
        check_count(fields)
        sample = Sample(readings, tags, epoch(int(stamp)) if stamp else None, topic, sent)
        last = found[-1] if found else None
        # Some writers give each field of one point its own line.
        if last and (last.tags, last.stamp) == (tags, sample.stamp) and last.readings.keys().isdisjoint(readings):
            last.readings.update(readings)
            if sent:
                last.sent = {**(last.sent or {}), **sent}
        else:
            found.append(sample)
        position = line.end()
    return found or None


def pairs(text: str, topic: str, decimal_mark: DecimalMark) -> Sample | None:
    """The values of text such as `t=21.5;h=40`, or None if it is something else."""
    readings: Readings = {}
    sent: dict[str, str] = {}
    position = 0
    while position < len(text):
        pair = _PAIR.match(text, position)
        if not pair:
            return None
        readings[check_name(pair[1])] = scalar(pair[2], decimal_mark)
        sent[pair[1]] = pair[2]
        check_count(len(readings))
        position = pair.end()
    return Sample(readings, NO_TAGS, None, topic, sent)


def labelled(text: str, topic: str, decimal_mark: DecimalMark) -> Sample | None:
    """The values of text such as `t1:21 t2:22`. None without any number, as it is then a state or an address."""
    found = pairs(_LABEL.sub("=", text), topic, decimal_mark)
    return found if found and float in map(type, found.readings.values()) else None


def _name(text: str) -> str:
    return check_name(_NAME_ESCAPE.sub(r"\1", text) if "\\" in text else text)


def _value(text: str) -> Value:
    if text[0] == '"':
        return bounded(_TEXT_ESCAPE.sub(r"\1", text[1:-1]))
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    try:
        return finite(float(text[:-1] if text[-1] in "iu" else text))
    except ValueError:
        raise Unreadable("it looks like Influx line protocol, but a value is no number, boolean or string") from None
