"""What people and devices call things. The patterns are for names as `decode.fields.snake_case` spells them."""

import re


def any_word(*words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words)})(?![a-z])")


def lookup(pairs: str) -> dict[str, str]:
    """A dict from text such as `power:W voltage:V`."""
    return dict(pair.split(":") for pair in pairs.split())


_TEMPERATURE = "temp|temperature?s?"
_GAUGES = (
    f"{_TEMPERATURE}|hum|humidity|pressure|a?power|watts?|voltage|current|level|speed|flow|rate|rpm|freq|frequency"
    "|lux|illuminance|co2|moisture|load|soc|position|weight|vibration|distance|wind|depth"
)
_SETPOINTS = "setpoints?|set_?point|set_?temp|target|sp|soll|desired|limit_(?:relative|absolute)"

TEMPERATURE = any_word(_TEMPERATURE, "t_[cf]")
GAUGE = any_word(_GAUGES, "t_[cf]", "avg|mean|min|max")
QUANTITY = any_word(_GAUGES, _SETPOINTS, "energy|battery|state|mode")
ENERGY = any_word("a?energy|k?_?wh")
COUNTER = any_word(
    "total|totalizer|counter|pulses|starts|cycles|odometer|run_?hours|operating_hours|rain_(?:mm|in)|yield"
)
YIELD = any_word("yield_?(?:day|today|total)", "(?:daily|today|total)_yield")  # an inverter's energy
MAYBE_COUNTER = any_word("count|consumption|meter|volume|hours|runtime|rain|m3|litres|liters")
# People and schedules set these, so a change is no fault, but it explains the other signals' changes.
SETPOINT = any_word(_SETPOINTS, "brightness|color_temp|dimmer")
SWITCH = any_word("state|power|output|relay|switch|light|mode|preset|input|enabled?")
BATTERY = re.compile(
    r"(?:.*\.)?(?:battery(?:[_.](?:ok|(?:is_)?low|level|state|percent|percentage|pct|v|mv|m_v))?|batt?|v_?batt?)"
)
VOLTS = any_word("v|mv|m_v|v_?batt?")
# What Zigbee2MQTT's true and false stand for. Elsewhere a contact may well be the other way round.
ZIGBEE_STATES = {
    "contact": {"true": "closed", "false": "open"},
    "occupancy": {"true": "occupied", "false": "clear"},
    "water_leak": {"true": "wet", "false": "dry"},
}
# Topic levels that hold many devices, not the signals of one.
COLLECTION = re.compile(r"sensors?|devices?|home|house|haus|iot|mqtt|data|tele|telemetry|values|readings|rooms|site|")
# Topic levels below a device that are a part of it, and no name for it.
PART_LEVELS = frozenset(("status", "state", "main", "data", "telemetry", "json", "info", "diagnostics"))
SERIAL = re.compile(r"(?:.*_)?(?=(?:[a-z]*\d){4})[a-z\d]{6,}")
MAKE = re.compile(
    r"shell(?:y.*|ies)|sonoff.*|tasmota.*|esp(?:home|\d*)(?:[-_][\da-f]*)?|zigbee.*|zwave.*|aqara|tuya|homie|homeassistant"
)
# Topic levels below which a device describes itself.
INTERNALS = frozenset(("heap", "radio", "wifi", "statistics", "firmware"))
# Words in a device's name that say what measures, and not what is measured.
GADGET = re.compile(
    r"(?:smart)?plugs?|sockets?|outlets?|switch|relay|meters?|monitor|sensors?|probes?|thermometer|gauge|node|smart"
    rf"|{_TEMPERATURE}|humidity|pressure|power|energy|climate"
    rf"|{MAKE.pattern}"
)
# What a plug may drive on behalf of the thing that it is named after.
MACHINES = "pump|compressor|motor|fan|blower|heater|chiller"
# A name that ends in one of these is a place. A cold room is equipment.
PLACE = re.compile(
    r"(?:(?<!cold)(?<!cold_)(?<!cool)(?<!cool_)room|zimmer|(?<![a-z])(?:kitchen|living|lounge|dining|bed|bath|toilet|wc"
    r"|office|study|nursery|hall|hallway|corridor|landing|stairs|upstairs|downstairs|attic|loft|cellar|basement|garage"
    r"|utility|laundry|pantry|closet|porch|balcony|patio|terrace|garden|yard|shed|barn|workshop|shop|studio|gym|lab"
    r"|warehouse|store|lobby|reception|conservatory|floor|zone|area|building|house|home|flat|apartment|site|plant"
    r"|indoors?|outdoors?|inside|outside))$"
)
VAGUE = re.compile(
    r"(?:(?:main|test|demo|new|old|my|spare|device|unit|machine|system|water|air|heat|gas|light|door|window|wall|desk"
    r"|front|back|left|right|top|bottom|north|south|east|west)_?)+"
)
# Topic levels that add nothing to a signal's name.
FILLER_LEVELS = {"state", "value", "status", "sensor", "binary_sensor", "text_sensor", "SENSOR", "STATE"}
FILLER_LEVELS |= {"events", "event", "rpc", "up"}

# The unit that a name's ending gives. Of two signals that differ only in this, the one listed first is kept.
UNIT_ENDINGS = lookup(
    "c:°C celsius:°C f:°F fahrenheit:°F h_pa:hPa hpa:hPa k_pa:kPa kpa:kPa bar:bar psi:psi in_hg:inHg m_s:m/s km_h:km/h"
    " mi_h:mi/h mm:mm k_wh:kWh kwh:kWh wh:Wh k_w:kW kw:kW ppm:ppm rpm:rpm hz:Hz pct:% percent:%"
)
_UNIT_ENDING = re.compile(rf"(.*?)[_.]({'|'.join(UNIT_ENDINGS)})(\.\d+|)", re.DOTALL)


def quantity_in(name: str) -> str:
    """The last part of a name that is not an index."""
    return re.sub(r"\.\d+$", "", name).rpartition(".")[2]


def split_ending(name: str) -> tuple[str, str]:
    """A name without its unit, and that unit. A lone C or F is one only after a temperature: `current_c` is a phase."""
    match = _UNIT_ENDING.fullmatch(name)
    if not match or (len(match[2]) == 1 and not TEMPERATURE.search(name)):
        return name, ""
    return match[1] + match[3], UNIT_ENDINGS[match[2]]
