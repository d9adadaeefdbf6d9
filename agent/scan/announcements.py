"""What a broker retains about its devices: discovery messages, device lists and last wills."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec

from agent.config import Limits
from agent.decode import Availability, Decoder, Unreadable
from agent.decode.decoder import MAX_TOPIC_CHARS
from agent.decode.values import bounded
from agent.events import Json, Message, Value
from agent.scan.vocabulary import lookup

MAX_ANNOUNCED = 50_000  # of each kind
MAX_FEATURE_DEPTH = 4
MAX_WAITING, MAX_TASMOTA_BYTES = 5_000, 4096  # discovery messages that await their other half

# Topics that carry a unit, in Homie and in Home Assistant: their ending, and that of the topic with the readings.
_UNIT_TOPICS = {"/$unit": "", "/unit_of_measurement": "/state"}
_TASMOTA = re.compile(r"tasmota/discovery/([^/]+)/(config|sensors)")
_SHORT_KEYS = lookup(
    "stat_t:state_topic val_tpl:value_template unit_of_meas:unit_of_measurement dev_cla:device_class dev:device"
    " stat_cla:state_class ent_cat:entity_category cmd_t:command_topic cmps:components p:platform"
)
_PLATFORMS: dict[str, Value] = {"sensor": 0.0, "number": 0.0, "binary_sensor": False, "switch": False, "select": ""}
_EXAMPLES: dict[str, Value] = {"numeric": 0.0, "binary": False, "enum": ""}  # by Zigbee2MQTT's types
_STEP = re.compile(r"""\.(\w++)(?!\()|\[\s*['"]?([^'"\]]++)['"]?\s*\]""")
_PATH = re.compile(rf"value_json((?:{_STEP.pattern})++)")
# A template that does more than this may convert the value, and then the unit is not the reading's.
_VERBATIM = re.compile(r"(?:\{\{\s*value\s*(?:\|\s*(?:float|int|round|default|is_defined)(?:\([^()]*\))?\s*)*\}\})?")

Purpose = Literal["reading", "total", "control", "bookkeeping"]


class Announced(NamedTuple):
    """What a discovery message says about one signal."""

    unit: str = ""
    purpose: Purpose = "reading"
    example: Value = None  # a value of its type, if it is announced with one


class Announcements:
    def __init__(self) -> None:
        self.signals: dict[tuple[str, str], Announced] = {}  # by topic and field
        self.names: dict[str, str] = {}  # of devices, by the topics of their readings
        self.wills: dict[str, Availability] = {}  # by topic
        self._tasmota: dict[tuple[str, str], Json] = {}  # by address and kind: either message may come first

    def add(self, message: Message) -> None:
        topic, payload = message.topic, message.payload
        for ending, readings in _UNIT_TOPICS.items():
            if topic.endswith(ending):
                unit = payload.decode(errors="replace").strip('"')
                self._keep(topic.removesuffix(ending) + readings, "", Announced(unit))
        if not topic.endswith(("/config", "/sensors", "/bridge/devices")):
            return
        # Anyone may publish anything on these topics, so a malformed message is ignored.
        with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError, Unreadable):
            document = msgspec.json.decode(payload)
            if match := _TASMOTA.fullmatch(topic):
                self._add_tasmota(match[1], match[2], document)
            elif topic.endswith("/bridge/devices"):
                self._add_zigbee(topic.removesuffix("/bridge/devices"), document)
            elif topic.endswith("/config"):
                self._add_home_assistant(topic, _spelled_out(document))

    def add_will(self, topic: str, will: Availability) -> None:
        if topic in self.wills or len(self.wills) < MAX_ANNOUNCED:
            self.wills[topic] = will

    def _add_home_assistant(self, topic: str, config: Json) -> None:
        """One entity, or a device with its `components`."""
        platform = next((level for level in topic.split("/") if level in _PLATFORMS), "")
        for component in config.get("components", {"": {}}).values():
            entity: Json = {"platform": platform} | config | _spelled_out(component)
            state_topic = (entity.get("state_topic") or "").replace("~", entity.get("~", "~"), 1)
            template = (entity.get("value_template") or "").strip()
            paths = {".".join(map("".join, _STEP.findall(match[1]))) for match in _PATH.finditer(template)}
            if entity["platform"] in _PLATFORMS and len(paths) == ("value_json" in template):
                unit = entity.get("unit_of_measurement") if _VERBATIM.fullmatch(_PATH.sub("value", template)) else ""
                example = "" if entity.get("device_class") == "enum" else _PLATFORMS[entity["platform"]]
                name = (entity.get("device") or {}).get("name")
                self._keep(state_topic, "".join(paths), Announced(unit or "", _purpose(entity), example), name)

    def _add_zigbee(self, base: str, devices: list[Json]) -> None:
        for device in devices:
            exposes = [] if device.get("disabled") else (device.get("definition") or {}).get("exposes", [])
            for field, signal in _exposed(exposes, "", MAX_FEATURE_DEPTH):
                self._keep(f"{base}/{device['friendly_name']}", field, signal, device.get("description"))

    def _add_tasmota(self, address: str, kind: str, document: Json) -> None:
        """`config` says where the device publishes, and `sensors` holds a sample of its messages."""
        other = self._tasmota.pop((address, "sensors" if kind == "config" else "config"), None)
        if other is None:
            if len(self._tasmota) < MAX_WAITING and len(msgspec.json.encode(document)) <= MAX_TASMOTA_BYTES:
                self._tasmota[address, kind] = document
            return
        config, sensors = (document, other) if kind == "config" else (other, document)
        parts = {"prefix": config["tp"][2], "topic": config["t"], "hostname": config.get("hn"), "id": address[-6:]}
        base = re.sub(r"%(\w+)%", lambda match: parts[match[1]], config["ft"]).removesuffix("/")
        if config.get("rl", [0])[0] and not any(config["rl"][1:]):
            self._keep(f"{base}/STATE", "POWER", Announced(example=False), config.get("dn"))
        samples = Decoder(Limits()).decode(f"{base}/SENSOR", msgspec.json.encode(sensors["sn"]), 0.0)
        for field, value in samples[0].readings.items() if isinstance(samples, list) else ():
            self._keep(f"{base}/SENSOR", field, Announced(example=value), config.get("dn"))

    def _keep(self, topic: str, field: str, signal: Announced, name: object = None) -> None:
        if topic and len(topic) + len(field) <= MAX_TOPIC_CHARS and len(self.signals) < MAX_ANNOUNCED:
            known = self.signals.get((topic, field), Announced())
            self.signals[topic, field] = Announced(
                known.unit or bounded(signal.unit.strip()) or "",
                signal.purpose if known.purpose == "reading" else known.purpose,
                signal.example if known.example is None else known.example,
            )
            if isinstance(name, str) and bounded(name):
                self.names[topic] = name


def _spelled_out(config: Json) -> Json:
    return {_SHORT_KEYS.get(key, key): value for key, value in config.items()}


def _purpose(entity: Json) -> Purpose:
    category = entity.get("entity_category")
    # A battery or a chip's temperature is `diagnostic` too, but has a unit.
    is_tally = category == "diagnostic" and entity["platform"] == "sensor" and not entity.get("unit_of_measurement")
    if is_tally or category == "config" or entity.get("device_class") in ("timestamp", "signal_strength", "data_size"):
        return "bookkeeping"
    if entity.get("command_topic"):
        return "control"
    return "total" if entity.get("state_class") == "total_increasing" else "reading"


def _exposed(features: list[Any], prefix: str, depth_left: int) -> Iterator[tuple[str, Announced]]:
    """Zigbee2MQTT's `access` has bit 1 for what is published, and bit 2 for what can be set."""
    for feature in features if depth_left else ():
        field, access = prefix + feature.get("property", ""), feature.get("access", 0)
        if "features" in feature:
            yield from _exposed(feature["features"], f"{field}." if "property" in feature else prefix, depth_left - 1)
        elif access & 1 and feature.get("type") in _EXAMPLES:
            purpose: Purpose = "control" if access & 2 else "reading"
            purpose = "bookkeeping" if feature.get("category") == "config" else purpose
            yield field, Announced(feature.get("unit") or "", purpose, _EXAMPLES[feature["type"]])
