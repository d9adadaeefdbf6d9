"""Units that devices announce apart from their readings."""

import re

import msgspec

from agent.decode.decoder import MAX_TOPIC_CHARS
from agent.decode.values import bounded
from agent.events import Message

MAX_UNITS = 20_000
MAX_ANNOUNCEMENT_BYTES = 16 * 1024
# Homie's attribute of a property, and Home Assistant's of a state: the ending, and the one of the readings' topic.
_UNIT_TOPICS = {"/$unit": "", "/unit_of_measurement": "/state"}
_TEMPLATE = re.compile(r"\{\{\s*value_json((?:\.\w+|\['[^']+'\])+)\s*\}\}")
_STEP = re.compile(r"\.(\w+)|\['([^']+)'\]")


class _Discovery(msgspec.Struct):
    """Home Assistant's discovery message, whose keys may be long or short."""

    base: str = msgspec.field(default="", name="~")
    state_topic: str = ""
    stat_t: str = ""
    value_template: str = ""
    val_tpl: str = ""
    unit_of_measurement: str = ""
    unit_of_meas: str = ""


class Announcements:
    def __init__(self) -> None:
        self.units: dict[tuple[str, str], str] = {}  # by topic and field

    def add(self, message: Message) -> None:
        if len(self.units) >= MAX_UNITS or len(message.payload) > MAX_ANNOUNCEMENT_BYTES:
            return
        for ending, readings in _UNIT_TOPICS.items():
            if message.topic.endswith(ending):
                unit = message.payload.decode(errors="replace").strip('"')
                self._keep(message.topic.removesuffix(ending) + readings, "", unit)
        if message.topic.endswith("/config"):
            self._add_discovery(message.payload)

    def _add_discovery(self, payload: bytes) -> None:
        try:
            entity = msgspec.json.decode(payload, type=_Discovery)
        except (ValueError, RecursionError):
            return
        template = entity.value_template or entity.val_tpl
        path = _TEMPLATE.fullmatch(template)
        # Any other template may convert the value, and then the unit is not the reading's.
        if path or not template:
            field = ".".join(map("".join, _STEP.findall(path[1]))) if path else ""
            topic = (entity.state_topic or entity.stat_t).replace("~", entity.base, 1)
            self._keep(topic, field, entity.unit_of_measurement or entity.unit_of_meas)

    def _keep(self, topic: str, field: str, unit: str) -> None:
        if bounded(unit) and len(topic) + len(field) <= MAX_TOPIC_CHARS:
            self.units[topic, field] = unit
