"""Devices that the broker knows of, but that said nothing during the scan.

Drafting them does no harm, because a signal that has never come raises no alarm.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.config import Seconds, Signal, Stream
from agent.decode.families import is_skipped, route
from agent.scan.announcements import Announced
from agent.scan.battery import LOW_BATTERY
from agent.scan.period import UNKNOWN_PERIOD_S
from agent.scan.survey import FieldStats, Source, Survey
from agent.topics import has_wildcard, overlap

LISTEN_S = 600  # two of Tasmota's reports, and most others come more often
ZIGBEE_LISTEN_S = 3600  # a battery sensor checks in about once an hour
# The rules that tell the mains from a battery, or the air from a pipe, need a level to go by.
_TYPICAL = {"V": 230.0, "mV": 3000.0, "hPa": 1013.0}
_SERVICE = re.compile(r"(?:homeassistant|hass|rulewatch)/.*|.+/bridge/state", re.DOTALL)


class Template(NamedTuple):
    """How to draft a device of which only the last will is known. The daemon then finds its signals."""

    will: str  # a pattern for the will's topic
    topic: str  # made from that pattern's groups
    ignore: str  # the signals that a draft would not watch
    has_battery: bool = False


_TASMOTA_IGNORED = (
    "ENERGY.To* *.Yesterday* *.Period* *.Apparent* *.Reactive* *.Factor* *.Voltage* *.Current* *.DewPoint"
)
_TEMPLATES = (
    Template(
        r"(?P<device>zigbee2mqtt[^/]*/.+)/availability",
        "{device}",
        "battery_* voltage current energy pressure illuminance* device_temperature state* brightness color* action*"
        " *_lock *_behavior *_calibration power_outage_*",
        has_battery=True,
    ),
    Template(r"(?P<base>(?:.+/)?tele/(?P<device>.+))/LWT", "{base}/SENSOR", _TASMOTA_IGNORED),
    Template(r"(?P<device>.+)/tele/LWT", "{device}/tele/SENSOR", _TASMOTA_IGNORED),
    Template(
        r"(?P<device>shell(?:ies/|y)[^/]+)/online",
        "{device}/#",
        "*energy* *total* *current *voltage *freq *pf temperature* overtemperature *temperature.t? *output relay/?",
    ),
    Template(r"(?P<device>.*)/[^/]*", "{device}/#", "*total* *energy* *yield* *count* *battery*"),
)


class Unheard(NamedTuple):
    sources: list[Source]  # the topics whose signals are announced
    streams: dict[str, Stream]  # by device, where nothing but a last will is known
    offline: list[str]  # the devices whose last will says so; they may be long gone


def unheard_in(survey: Survey, filters: Sequence[str] = ("#",)) -> Unheard:
    """The known but quiet devices, of those that the `filters` cover."""
    wills = survey.announced.wills
    active = {topic for topic, _ in survey.sources}
    gone = {each for will in wills.values() if not will.online for each in will.filters}
    sources: dict[str, Source] = {}
    for (topic, field), signal in survey.announced.signals.items():
        if topic in active or topic in wills or signal.example is None or not _is_wanted(topic, filters):
            continue
        if gone.isdisjoint(_covers(topic)):
            sources.setdefault(topic, Source(topic, (), has_records=False)).fields[field] = _expected(signal)
    covered = {each for topic in (*active.difference(wills), *sources) for each in _covers(topic)}
    # A gateway's will also covers devices that have wills of their own, and is no device itself.
    covered.update(each for topic, will in wills.items() for each in _covers(topic) if each not in will.filters)
    unheard = Unheard(list(sources.values()), {}, [])
    for topic, will in sorted(wills.items()):
        if covered.isdisjoint(will.filters) and not (will.online and _SERVICE.fullmatch(topic)):
            device, stream = _stream_from_will(topic)
            if not any(overlap(each, stream.topics[0]) for each in filters):
                continue
            if will.online:
                unheard.streams[device] = stream
            else:
                unheard.offline.append(device)
    return unheard


def listen_s(topic: str) -> int:
    """How long a scan should be to hear the device."""
    return ZIGBEE_LISTEN_S if route(topic).family.name == "Zigbee2MQTT" else LISTEN_S


def _is_wanted(topic: str, filters: Sequence[str]) -> bool:
    return not has_wildcard(topic) and not is_skipped(topic) and any(overlap(each, topic) for each in filters)


def _covers(topic: str) -> Iterator[str]:
    """Every filter by which a last will could apply to the topic."""
    yield topic
    while topic:
        yield f"{topic}/#"
        topic = topic.rpartition("/")[0]


def _expected(signal: Announced) -> FieldStats:
    stats = FieldStats(value=signal.example)
    if type(signal.example) is float:
        stats.low = stats.high = stats.previous = signal.example or _TYPICAL.get(signal.unit, 0.0)
    return stats


def _stream_from_will(will_topic: str) -> tuple[str, Stream]:
    match, template = next(
        (match, template) for template in _TEMPLATES if (match := re.fullmatch(template.will, will_topic, re.DOTALL))
    )
    topic = template.topic.format(**match.groupdict())
    battery = Signal(topic=topic, field="battery", unit="%", role="limits", alarm_if=(LOW_BATTERY,))
    return match["device"], Stream(
        topics=(topic,),
        ignore=tuple(template.ignore.split()),
        signals={"battery": battery} if template.has_battery else {},
        period=Seconds(UNKNOWN_PERIOD_S) if topic.endswith("#") else None,
    )
