"""What people and devices call things. The patterns are for names as `decode.fields.snake_case` spells them."""

import re
from collections.abc import Container

from agent.decode.fields import snake_case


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
DAILY = any_word("today|daily")
# Not `rain_tank_level` or `rain_pump`.
RAIN = re.compile(
    r"(?:(?:hour|dai|week|month|year)ly|today|total|event)?_?(?:rain(?:fall)?|precip(?:itation)?)"
    r"(?:_?(?:rate|today|total|counter|mm|in|\d*h))*"
)
# People and schedules set these, so a change is no fault, but it explains the other signals' changes.
SETPOINT = any_word(_SETPOINTS, "brightness|color_temp|dimmer")
SETTING = any_word("mode|preset|input|enabled?")
SWITCH = any_word("state|power|output|relay|switch|light", SETTING.pattern)
# What people switch as they please.
AMENITY = any_word(
    "(?<!grow_)(?:light|lamp)s?|lighting|bulb|leds?|dimmer|brightness|ceiling|tv|television|speaker|stereo|charger"
    "|cover|blinds?|curtains?|lock|scene|input_boolean"
)
# Fields whose text, if it never changes, says what or where the device is.
NAMEPLATE = re.compile(r"media|medium|meter|manufacturer|vendor|brand|product|type|kind|location|room|site|label")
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
# A name that ends in one of these is a room, or some other place. A cold room is equipment.
ROOM = re.compile(
    r"(?:(?<!cold)(?<!cold_)(?<!cool)(?<!cool_)room|zimmer|(?<![a-z])(?:kitchen|living|lounge|dining|bath|toilet|wc"
    r"|office|study|hall|hallway|corridor|landing|stairs|upstairs|downstairs|attic|loft|cellar|basement|garage"
    r"|utility|laundry|pantry|closet|porch|balcony|patio|terrace|studio|gym|lobby|reception|conservatory))$"
)
PLACE = re.compile(
    rf"{ROOM.pattern}|(?<![a-z])(?:bed|nursery|garden|yard|shed|barn|workshop|shop|lab|warehouse|store|floor|zone|area"
    r"|building|house|home|flat|apartment|site|plant|indoors?|outdoors?|inside|outside)$"
)
VAGUE = re.compile(
    r"(?:(?:main|test|demo|new|old|my|spare|device|unit|machine|system|water|air|heat|gas|light|door|window|wall|desk"
    r"|front|back|left|right|top|bottom|north|south|east|west)_?)+"
)
# Topic levels that add nothing to a signal's name.
FILLER_LEVELS = {"state", "value", "status", "sensor", "binary_sensor", "text_sensor", "SENSOR", "STATE"}
FILLER_LEVELS |= {"events", "event", "rpc", "up"}

# By what is measured, the unit that a name's ending gives. Of twins in two units, the one listed first is kept.
_ENDINGS = {
    TEMPERATURE: "c:°C celsius:°C degc:°C f:°F fahrenheit:°F degf:°F",
    any_word("pressure"): "h_pa:hPa hpa:hPa mbar:mbar k_pa:kPa kpa:kPa pa:Pa bar:bar psi:psi in_hg:inHg",
    any_word("wind|speed"): "m_s:m/s km_h:km/h mi_h:mi/h",
    any_word("flow"): "lpm:L/min l_min:L/min lph:L/h l_h:L/h m3h:m³/h m3_h:m³/h gpm:gpm",
    any_word("volume"): "m3:m³ litres:L liters:L",
    any_word("distance|depth|rain"): "mm:mm cm:cm",
    any_word("weight"): "kg:kg",
    ENERGY: "k_wh:kWh kwh:kWh wh:Wh",
    any_word("power"): "k_w:kW kw:kW w:W",
    any_word("voltage"): "v:V volts:V",
    any_word("current"): "a:A amps:A",
    any_word("illuminance"): "lux:lx",
    any_word("co2"): "ppm:ppm",
    any_word("freq|frequency"): "rpm:rpm hz:Hz",
    any_word("humidity|level"): "pct:% percent:%",
}
UNIT_ENDINGS = lookup(" ".join(_ENDINGS.values()))
_DIMENSIONS = {unit: dimension for dimension, endings in _ENDINGS.items() for unit in lookup(endings).values()}
_UNIT_ENDING = re.compile(rf"(.*?)([_.])({'|'.join(UNIT_ENDINGS)})(\.\d+|)", re.DOTALL)
_LETTERED = any_word("a?power|voltage|current|energy|phase|channel")
_OTHER_LETTERS = lookup("a:bc c:ab f:ab v:uw w:uv")


def own_words(title: str) -> list[str]:
    """The words that say what is measured or switched: `shelly1pm-well_pump` has `well` and `pump`."""
    return [word for word in re.findall(r"[^\W_]+", snake_case(title)) if not GADGET.fullmatch(word)]


def quantity_in(name: str) -> str:
    """The last part of a name that is not an index."""
    return re.sub(r"\.\d+$", "", name).rpartition(".")[2]


def split_ending(name: str, siblings: Container[str]) -> tuple[str, str]:
    """A name without its unit, and that unit. `siblings` are the names of the device's signals."""
    match = _UNIT_ENDING.fullmatch(name)
    if not match:
        return name, ""
    stem, mark, ending, index = match.groups()
    unit = UNIT_ENDINGS[ending]
    # A lone letter may also name a phase or a probe, as in `current_c`, or `tank_c` beside `tank_b`.
    if others := _OTHER_LETTERS.get(ending):
        dimension = _DIMENSIONS[unit]
        fits = dimension.search(stem) or (dimension is TEMPERATURE and not _LETTERED.search(stem))
        if not fits or any(stem + mark + letter + index in siblings for letter in others):
            return name, ""
    return stem + index, unit


def dimension_of(name: str, unit: str) -> re.Pattern[str] | None:
    """The words for what a signal measures, by the unit that its name ends in, or else by the name itself."""
    return _DIMENSIONS.get(unit) or next((words for words in _ENDINGS if words.search(name)), None)
