"""Signals that explain the others, and whose own changes are no fault of the equipment."""

from agent.decode.fields import snake_case
from agent.scan.devices import Device, Member
from agent.scan.electrics import electric, other_words, powers
from agent.scan.vocabulary import (
    AMENITY,
    MACHINES,
    RAIN,
    ROOM,
    SETPOINT,
    SETTING,
    SWITCH,
    TEMPERATURE,
    YIELD,
    any_word,
    own_words,
    quantity_in,
)

MAINS_V = (90, 135), (195, 265)  # other supplies overlap with PV strings and drives, so their names must say so
LOWEST_MAINS_V = MAINS_V[0][0]
AIR_PRESSURE_HPA = 750, 1100  # from 2,500 m up to the highest on record
_HPA_PER_UNIT = {"": 1, "hPa": 1, "mbar": 1, "Pa": 0.01, "kPa": 10, "inHg": 33.86, "mmHg": 1.333}

_MAINS = any_word("mains|grid|ac|line|phase|l[123]")
_DIRECT = any_word("dc|pv|solar|string|panel|mppt|batt?|battery|bms|cell|pack|soc|bus")
_GENERATOR = any_word("generator|genset|alternator")
_GENERATED = any_word(_GENERATOR.pattern, "out|output|motor")
_INVERTER = any_word("inverter", YIELD.pattern)
_ACTUATOR = any_word(MACHINES, "valve|solenoid")
_THERMOSTAT_RELAY = "running_state"  # Zigbee's, which says `heat` or `idle`
_PLUG = any_word("(?:smart)?plug|socket|outlet")
_INSIDE = any_word("internal|device|chip|esp|esp32|mcu|pcb|board|heat_?sink|inverter|plug|relay")
_TEMPERATURE_WORDS = any_word(TEMPERATURE.pattern, "c|f|celsius")
_INSIDE_TEMPERATURE_WORDS = any_word(_TEMPERATURE_WORDS.pattern, _INSIDE.pattern)
_LIGHT = any_word("illuminance|illumination|lux")
_PRESSURE = any_word("pressure")
_BAROMETER = any_word("baro|barometer|barometric|atmospheric|sea_?(?:level|pressure)|bm[ep]")
_HUMIDITY = any_word("hum|humidity")


def context_of(device: Device) -> set[Member]:
    """Controls and rain. Also the mains, other weather and internal temperatures, if something is left to watch."""
    kept = device.kept
    is_amenity, is_measured = _is_amenity(device), any(map(_is_measurement, kept))
    always = {member for member in kept if is_rain(member) or _is_control(member, is_amenity, is_measured)}
    numbers = [member for member in kept if member.stats.is_numeric]
    mains = _mains(device, numbers)
    context = {*always, *mains, *_own_temperatures(device, numbers, bool(mains)), *_weather(numbers)}
    return context if len(context) < len(kept) else always


def is_rain(member: Member) -> bool:
    return bool(RAIN.fullmatch(quantity_in(member.snake_name)))


def _is_control(member: Member, is_amenity: bool, is_measured: bool) -> bool:
    """Whether it only explains other signals. A machine's state is watched, and so is a relay that stands alone."""
    name, is_settable = member.snake_name, member.purpose == "control"
    if SETPOINT.search(name):
        return True
    if member.stats.is_numeric:
        return is_settable
    if not SWITCH.search(name) and not (is_settable and _ACTUATOR.search(name)):
        return is_settable
    if is_measured and (isinstance(member.stats.value, bool) or name == _THERMOSTAT_RELAY):
        return True  # a fault shows in what is measured, whereas a thermostat's relay also follows the weather
    return is_amenity or bool(SETTING.search(name) or AMENITY.search(name))


def _is_measurement(member: Member) -> bool:
    """Whether it can show what a relay does. The relay's own temperature cannot."""
    name = member.snake_name
    is_internal = TEMPERATURE.search(name) and (_INSIDE.search(name) or SWITCH.search(name))
    return member.stats.is_numeric and not (is_internal or member.purpose == "control" or SETPOINT.search(name))


def _is_amenity(device: Device) -> bool:
    """Whether it is a lamp or the like. A relay that is named only after a room is that room's light switch."""
    title = snake_case(device.title)
    if AMENITY.search(title) or any(member.snake_name == "brightness" for member in device.members):
        return True
    is_room = ROOM.search("_".join(filter(str.isalpha, own_words(title))))
    return bool(is_room) and not _ACTUATOR.search(_all_names(device))


def _all_names(device: Device) -> str:
    return snake_case(" ".join([device.title, *(member.name for member in device.members)]))


def _mains(device: Device, numbers: list[Member]) -> list[Member]:
    """The supply's voltage and frequency: not a battery's or a PV string's, nor what the device itself makes."""
    if not device.family.has_plugs and _GENERATOR.search(snake_case(device.title)):
        return []
    names = _all_names(device)
    may_be_direct = not device.family.has_plugs and (_DIRECT.search(names) or _INVERTER.search(names))
    alternating = {each.circuit for each in map(electric, device.members) if each.quantity in ("side", "frequency")}

    def is_mains(member: Member) -> bool:
        name, volts = member.snake_name, member.stats.high
        if _DIRECT.search(name) or _GENERATED.search(name) or volts < LOWEST_MAINS_V:
            return False
        if _MAINS.search(name):
            return True
        is_usual = any(low <= volts <= high for low, high in MAINS_V)
        return is_usual and (not may_be_direct or electric(member).circuit in alternating)

    voltages = [member for member in numbers if electric(member).quantity == "voltage" and is_mains(member)]
    frequencies = {("frequency", electric(member).circuit) for member in voltages}
    is_grid_tied = device.family.has_plugs or YIELD.search(names)  # a drive's `frequency` is its motor's speed
    return voltages + [member for member in numbers if is_grid_tied and electric(member) in frequencies]


def _own_temperatures(device: Device, numbers: list[Member], is_on_mains: bool) -> list[Member]:
    """The internal temperatures of a plug or an inverter. Those of an oven or a motor must stay watched."""
    circuits = {electric(power).circuit for power in powers(numbers)}
    if not circuits:
        return []
    names = _all_names(device)
    is_electronics = device.family.has_plugs or _PLUG.search(snake_case(device.title)) or _INVERTER.search(names)

    def is_own(name: str) -> bool:
        if _INSIDE.search(snake_case(name)) and not other_words(name, _INSIDE_TEMPERATURE_WORDS):
            return bool(is_electronics or is_on_mains)
        is_bare = other_words(name, _TEMPERATURE_WORDS) in {frozenset(), *circuits}
        return bool(is_bare and is_electronics and not _HUMIDITY.search(names))

    return [member for member in numbers if TEMPERATURE.search(member.snake_name) and is_own(member.name)]


def _weather(numbers: list[Member]) -> list[Member]:
    measures_air = any(_HUMIDITY.search(member.snake_name) for member in numbers)

    def is_barometric(member: Member) -> bool:
        name, (low, high) = member.snake_name, AIR_PRESSURE_HPA
        hpa = member.stats.high * _HPA_PER_UNIT.get(member.unit, 0)
        # A pipe may well stand at 1,000 of some unit, so the value alone is not enough.
        is_of_air = measures_air or member.unit == "hPa" or _BAROMETER.search(name)
        return bool((_PRESSURE.search(name) or "baro" in name) and is_of_air and low <= hpa <= high)

    return [m for m in numbers if m.unit == "lx" or _LIGHT.search(m.snake_name) or is_barometric(m)]
