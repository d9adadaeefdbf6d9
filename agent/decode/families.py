"""All that is known of device families, as one table. Patterns match a whole topic, and earlier rows win."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from agent.events import Readings
from agent.topics import matches


@dataclass(frozen=True)
class Family:
    name: str
    data: str = ""  # topics with readings; the group `device` is what one device's topics share
    skipped: str = ""  # commands, logs and inventories
    notices: tuple[tuple[str, ...], ...] = ()  # an availability topic's pattern, then the filters it applies to
    companions: tuple[str, ...] = ()  # further filters to subscribe to, made from the groups of `data`
    marks: tuple[str, ...] = ()  # fields that identify the family on any topic; the first holds text
    extra_mark: str = ""  # a pattern that some field must fit too, if two families have the same marks
    identity: tuple[str, ...] = ()  # fields that name the device
    values: str = ""  # a pattern for the fields that are readings, if not all are
    reception: tuple[str, ...] = ()  # fields that describe the receiver, in a message that has the first of them
    no_values: str = ""  # what to tell the user when a message has none of them
    one_sender: bool = False  # fields such as `id` only repeat what the topic says
    repeat_s: float = 0  # the same readings again within this long are the same transmission
    protobuf: bool = False
    by_exception: bool = False  # it sends only changes, and announces a device's death
    # For drafting a config:
    wrapper: str = ""  # the start of every field path, which a signal's name can do without
    units: str = ""  # the units that the family always uses, as `quantity:unit`
    codes: str = ""  # words for its topic levels, as `level:word`
    housekeeping: str = ""  # a pattern for further signals that are not worth watching
    has_plugs: bool = False  # a device of it that measures power is a plug or meter on the mains, and reports changes
    advice: str = ""


_ENTITY = "(?:sensor|binary_sensor|text_sensor|switch|number|select|climate|cover|fan|light|lock|valve)"
# Statestream's topics have the shape of ESPHome's, so only the usual names of its base topic tell them apart.
_STATESTREAM = r"(?:[^/]*(?:homeassistant|hass|statestream)[^/]*|ha(?:[_-][^/]*)?|home|states)"
_ELECTRIC = "power:W voltage:V current:A"
_TASMOTA = Family(
    "Tasmota",
    units=f"total:kWh {_ELECTRIC}",
    housekeeping=r"sleep|vcc|energy\.(today|yesterday|period)(\..*)?|.*\.dew_point",
    has_plugs=True,
)
_NO_CODEC = "the network server decoded nothing; give the device a payload formatter (codec) there"

FAMILIES = (
    Family(
        "Sparkplug B",
        data=r"(?P<device>spBv1\.0/(?P<group>[^/]+)/(?:[ND](?:BIRTH|DATA|DEATH)|\+)/(?P<node>[^/]+)(?P<rest>/[^/]+)?)",
        skipped=r"spBv1\.0/(?:STATE/.*|[^/]+/[ND]CMD/.*)",
        companions=(
            "spBv1.0/{group}/NBIRTH/{node}",
            "spBv1.0/{group}/NDEATH/{node}",
            "spBv1.0/{group}/DBIRTH/{node}{rest}",
            "spBv1.0/{group}/DDEATH/{node}{rest}",
        ),
        protobuf=True,
        by_exception=True,
        advice="Aliased data is read from the node's next birth on; `sparkplug_rebirth: true` would ask for one.",
    ),
    Family(
        "rulewatch", skipped=r"rulewatch/[^/]+/(?:status|(?:alarms|summaries|values|homeassistant|request|response)/.+)"
    ),
    Family(
        "Zigbee2MQTT",
        data=r"(?P<device>(?P<base>zigbee2mqtt[^/]*)/.+)",
        skipped=r"zigbee2mqtt[^/]*/(?:bridge/.*|.+/[sg]et/[^/]+)"
        r"|.+/bridge/(?:info|devices|groups|logging|event|extensions|definitions|health|(?:request|response)/.+)",
        notices=((r"(.+)/bridge/state", "{0}/#"), (r"(zigbee2mqtt[^/]*/.+)/availability", "{0}")),
        companions=("{device}/availability", "{base}/bridge/state"),
        units=f"temperature:°C local_temperature:°C pressure:hPa energy:kWh {_ELECTRIC}",
        housekeeping=r"action(_.*)?|elapsed|color\..*|.*_(calibration|precision|sensitivity|timeout|behavior|lock)"
        r"|power_outage_(memory|count)|indicator_mode|countdown",
        has_plugs=True,
    ),
    replace(
        _TASMOTA,
        data=r"(?P<base>(?:[^/]+/)*?)(?:tele|stat)/(?P<device>.+)/[^/]+",
        skipped=r"(?:.+/)?(?:cmnd/.+|tele/(?:.+/)?(?:INFO\d|HASS_STATE)|stat/(?:.+/)?(?:RESULT|STATUS\d*|LOGGING))"
        r"|tasmota/discovery/.+",
        notices=((r"((?:[^/]+/)*?)tele/(.+)/LWT", "{0}tele/{1}/#", "{0}stat/{1}/#"),),
        companions=("{base}tele/{device}/LWT",),
    ),
    replace(
        _TASMOTA,  # with the device's name before the prefix
        data=r"(?P<device>.+)/(?:tele|stat)/[^/]+",
        notices=((r"(.+)/tele/LWT", "{0}/#"),),
        companions=("{device}/tele/LWT",),
    ),
    Family(
        "Shelly",
        data=r"(?P<device>shellies/[^/]+)/.+",
        skipped=r"shellies/(?:[^/]+/)?(?:announce|info|settings)",
        companions=("{device}/online",),
        units=f"energy:Wmin returned_energy:Wmin total:Wh total_returned:Wh {_ELECTRIC}",
        housekeeping=r"(input_event|longpush|overtemperature|overpower_value|temperature_status)(\..*)?",
        has_plugs=True,
    ),
    Family(
        "Shelly",  # generation 2 and later
        data=r"(?P<device>.+)/(?:events/rpc|status/[a-z0-9]+:\d+)",
        skipped=r".+/(?:(?<!events/)rpc|command/[a-z0-9]+:\d+)|shelly[^/]*/(?:announce|status/[a-z]+)",
        companions=("{device}/online",),
        one_sender=True,
        wrapper="params.",
        units=f"apower:W total:Wh freq:Hz {_ELECTRIC}",
        has_plugs=True,
    ),
    Family(
        "rtl_433",
        data=r"(?P<device>(?:[^/]+/)*?(?i:rtl[_-]?433).*?)(?:/(?!events$)[^/]+)?",
        skipped=r"rtl_433/[^/]+/states",
        marks=("model", "id", "time"),
        extra_mark=r"mic|mod|battery_ok|(?:temperature|pressure|rain|wind).*_(?:C|F|[hk]Pa|PSI|mm|in|km_h|m_s|mi_h)",
        identity=("model", "id", "channel", "type"),
        values=r"(?!(?:time|mic|protocol|subtype|sequence_num)$).*",
        reception=("mod", "freq", "freq1", "freq2", "noise"),
        repeat_s=3,
        advice="Many such sensors take a new id with a new battery.",
    ),
    Family(
        "",  # plain JSON that names its sender in the same way, and whose every other field counts
        marks=("model", "id", "time"),
        identity=("model", "id", "channel", "type"),
        values=r".*",
    ),
    Family(
        "Home Assistant",
        data=rf"(?P<device>{_STATESTREAM}/(?:{_ENTITY}|input_[a-z]+|weather|water_heater|humidifier)/[^/]+)/[^/]+",
        skipped=rf"{_STATESTREAM}/(?:automation|script|update|button|calendar|media_player|device_tracker)/[^/]+/[^/]+",
        housekeeping=r"supported_.*|(min|max)(_.*)?|.*step|.*_(modes|list)(\..*)?|options\..*|attribution|restored",
    ),
    Family("ESPHome", data=rf"(?P<device>.+)/{_ENTITY}/[^/]+/state", companions=("{device}/status",)),
    Family("ESPHome", skipped=r"esphome/(?:discover|ping)(?:/.+)?"),
    Family(
        "Homie",
        data=r"(?P<device>homie/(?:5/)?[^/]+)/[^/]+/[^/]+",
        skipped=r".+/\$.*",
        notices=((r"(.+)/\$(?:state|online)", "{0}/#"),),
        companions=("{device}/$state",),
    ),
    Family(
        "The Things Stack",
        data=r"(?P<device>v3/[^/]+/devices/[^/]+)/up",
        skipped=r"v3/[^/]+/devices/[^/]+/(?:join|(?:down|service|location)/.+)",
        identity=("end_device_ids.device_id",),
        values=r"uplink_message\.decoded_payload\..*",
        wrapper="uplink_message.decoded_payload.",
        no_values=_NO_CODEC,
    ),
    Family(
        "ChirpStack",
        data=r"(?P<device>application/[^/]+/device/[^/]+)/event/up",
        skipped=r"application/[^/]+/device/[^/]+/(?:command/.+|event/(?!up$|status$|[+#]$).+)"
        r"|(?:[^/]+/)?gateway/[0-9a-f]{16}/(?:event|command|state)/.+",
        identity=("deviceInfo.devEui", "deviceInfo.deviceName"),
        values=r"object\..*",
        wrapper="object.",
        no_values=_NO_CODEC,
    ),
    Family(
        "ChirpStack",
        data=r"(?P<device>application/[^/]+/device/[^/]+)/event/status",
        identity=("deviceInfo.devEui", "deviceInfo.deviceName"),
        values=r"margin|batteryLevel",
        housekeeping="margin",
    ),
    Family(
        "Victron",
        data=r"(?P<device>N/[^/]+/[^/]+/\d+)/.+",
        skipped=r"[WR]/[0-9a-f]{12}/.+|[WR]/[^/]+/[^/]+/\d+/.+"
        r"|N/[^/]+/(?:keepalive|heartbeat|full_publish_completed|settings/.+|[^/]+/\d+/Mgmt/.+)",
        values=r"value",
        advice="Data flows only while some other client sends keep-alives.",
    ),
    Family(
        "Z-Wave JS",
        data=r"(?P<device>zwave[^/]*/.+)/(?:[^/]+/(?:endpoint_)?\d+(?:/[^/]+){1,2}|lastActive|nodeinfo|status)",
        skipped=r"zwave[^/]*/(?:_CLIENTS|_EVENTS|driver)/.+",
        one_sender=True,
        units=f"energy:kWh {_ELECTRIC}",
        codes="status:node endpoint_0: 0: 49: 50:meter 128:battery"
        " 65537:energy 66049:power 66561:voltage 66817:current",
        # The command classes for settings, by name or number.
        housekeeping=r"(node|nodeinfo|last_active|configuration|version|manufacturer_specific|wake_up|112"
        r"|114|132|134)(\..*)?|.*\.(duration|target_value|reset|previous_value|delta_time)(\..*)?",
        has_plugs=True,
    ),
    Family("thin-edge.io", skipped=r"te/(?:[^/]*/){4}(?:a|e|cmd|twin|status)/.*"),
    Family(
        "",  # conventions that many share
        data=r"(?P<device>(?P<parent>.*/)?[^/]*)",
        skipped=r".+/(?:set|get|cmd|command|config|debug)",
        notices=((r"(.+)/(?:availability|available|status|online|LWT|lwt)", "{0}/#"),),
        companions=("{device}/availability", "{parent}availability", "{parent}status"),
    ),
)
GENERIC = FAMILIES[-1]
_MARKED = [family for family in FAMILIES if family.marks]

_PLAIN_WORDS = {"online": True, "offline": False}
# A machine's `status` may well be "ready" or 0, so the further words count only on a topic that is only for
# availability. A sleeping Homie device is expected back, so its values still hold.
_ALL_WORDS = _PLAIN_WORDS | dict.fromkeys(("true", "1", "connected", "ready", "sleeping"), True)
_ALL_WORDS |= dict.fromkeys(("false", "0", "disconnected", "lost", "unavailable"), False)
_NOTICE_ONLY_LEVELS = ("availability", "LWT", "lwt", "online", "$online", "$state")


class Route(NamedTuple):
    """What a topic's name says about its messages."""

    family: Family
    device: str
    skipped: bool
    speaks_for: tuple[str, ...]  # the filters that an availability notice on this topic applies to


_compiled = partial(re.compile, flags=re.DOTALL)
_DATA = [(_compiled(family.data), family) for family in FAMILIES if family.data]
_SKIPPED = _compiled("|".join(family.skipped for family in FAMILIES if family.skipped))
_NOTICES = [(_compiled(pattern), filters) for family in FAMILIES for pattern, *filters in family.notices]


def route(topic: str) -> Route:
    match, family = _family_of(topic)
    return Route(family, match["device"], is_skipped(topic), _speaks_for(topic))


def is_skipped(topic: str) -> bool:
    """Whether it carries commands, logs or settings, and so gives no readings unless the config names it."""
    return bool(_SKIPPED.fullmatch(topic))


def marked_family(fields: Readings) -> Family | None:
    for family in _MARKED:
        is_marked = all(mark in fields for mark in family.marks) and isinstance(fields[family.marks[0]], str)
        if is_marked and (not family.extra_mark or any(map(_compiled(family.extra_mark).fullmatch, fields))):
            return family
    return None


def notice_words(topic: str) -> dict[str, bool]:
    return _ALL_WORDS if topic.rpartition("/")[2] in _NOTICE_ONLY_LEVELS else _PLAIN_WORDS


def companions(topic_filter: str) -> list[str]:
    """The filters that bring the availability notices, births and deaths for this one's devices."""
    found: list[str] = []
    stem = topic_filter.removesuffix("#")
    # A final `#` may stand for any of the levels that a family's pattern names.
    for tail in [""] if stem == topic_filter else ["+", "+/+", "+/+/+", "+/state"]:
        match, family = _family_of(stem + tail)
        if family is not GENERIC or not tail:
            found += [template.format(**match.groupdict("")) for template in family.companions]
    return [extra for extra in dict.fromkeys(found) if "/" in extra and not matches(topic_filter, extra)]


def _family_of(topic: str) -> tuple[re.Match[str], Family]:
    return next((match, family) for pattern, family in _DATA if (match := pattern.fullmatch(topic)))


def _speaks_for(topic: str) -> tuple[str, ...]:
    for pattern, filters in _NOTICES:
        if match := pattern.fullmatch(topic):
            return tuple(template.format(*match.groups()) for template in filters)
    return ()
