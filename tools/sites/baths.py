"""Eight late-winter weeks of the MQTT traffic of a public pool with a sauna and a gym, healthy or with sixteen faults.

The baths open every day, with shorter hours at the weekend. The clocks go forward on day 41. The seed picks the
weather, the attendance, a week of school holidays, an evening gala, the devices' settings and the time of each fault.
"""

from functools import cached_property

import numpy as np
from common import HOUR, MINUTE, Kind, Series, Site, World, at, lag, on_change, regulate, total, whole

MONDAY, TUESDAY, THURSDAY, SATURDAY = 0, 1, 3, 5
WEEKDAYS = (0, 1, 2, 3, 4)
LOOP = ("sandfilter", "dosing", "poolheat")  # all of them need the water to circulate
DESIGN_FLOW = 140  # m³/h

# Group, what happens, time of day it begins, length, deadline and grace; all in hours.
KINDS = {
    "pump_trips": Kind("circulation", "the drive trips in the night", (23, 24), (6, 7), 1, 6, also=LOOP),
    "strainer_blocked": Kind("circulation", "full speed, but half the flow", (8, 14), (7, 10), 0.3, 1, also=LOOP),
    "sand_blinds": Kind("sandfilter", "too much flocculant blinds the bed", (0, 24), (110, 130), 90, 1, False),
    "chlorine_out": Kind("dosing", "the chlorine pump is air-locked", (7, 12), (18, 22), 7.5, 3),
    "chlorine_out_again": Kind("dosing", "it is air-locked again", (7, 12), (18, 22), 7.5, 3, repeats="chlorine_out"),
    "valve_open": Kind("poolheat", "the valve sticks open, and the pool overheats", (0, 24), (26, 36), 8, 56),
    "damper_shut": Kind("airhandler", "no fresh air, and the hall steams up", (8, 12), (28, 34), 1, 2),
    "overflow": Kind("balancetank", "the make-up valve stays open", (0, 24), (20, 30), 2.75, 48, also=("watermeter",)),
    "showers_cold": Kind("showers", "the charging pump seizes", (6, 10), (22, 28), 3.5, 2),
    "sauna_left_on": Kind("sauna", "it heats all night", (21, 21.1), (10, 11), 1.2, 4, True, WEEKDAYS),
    "sauna_weak": Kind("sauna", "two of three elements burn out", (9, 9.5), (35, 36), 0.3, 1, False, (0, 1, 2, 3)),
    "lamps_lost": Kind("floodlights", "two of three circuits trip", (8, 16), (28, 52), 0.35, 0.1, False),
    "water_leak": Kind("watermeter", "a shower runs day and night", (20, 23), (48, 80), 7.5, 0.5, False),
    "air_frozen": Kind("gymair", "the sensor repeats its last values", (0, 24), (30, 60), 3.25, 0.5),
    "door_open": Kind("plantdoor", "left open all night", (16, 20), (10, 13), 3.1, 0.1),
    "gate_silent": Kind("turnstile", "the counter hangs without notice", (0, 24), (30, 60), 1.25, 0.3),
}


class Baths(World):
    def __init__(self, seed: int, days: int) -> None:
        super().__init__(seed, days, "2026-02-16", celsius=(3, 9), season=(-0.17, 0.12), clock_change=(41, 1))
        self.broker_down = self.now_and_then("server reboot", 1 / 400, (2, 5))
        self.weekday = self.day % 7
        weekend = self.weekday >= SATURDAY
        gala = (self.day == self.rng("gala").choice([12, 19, 26, 33, 47])) & (self.hour >= 18)  # a Saturday
        self.opens, self.closes = np.where(weekend, 8, 6.5), np.where(weekend & ~gala, 18, 21.5)
        self.open = self.between(self.opens, self.closes)
        self.leaves = self.closes + self.daily("mopping", 0.6, 1.2)
        self.cleaning = self.between(self.closes, self.leaves)
        self.staffed = self.between(self.opens - self.daily("arrival", 0.5, 0.8), self.leaves)
        no_school = weekend | (self.day // 7 == self.rng("school holidays").integers(2, 7))
        families = self.peak(11, 1.8) * 45 + self.peak(15, 1.8) * 50
        term = self.peak(7.3, 0.8) * 20 + self.peak(10.3, 1) * 25 + self.peak(16.7, 1.3) * 45 + self.peak(19.5, 1) * 22
        crowd = (9 + np.where(no_school, families, term) + 55 * gala) * self.daily("attendance", 0.8, 1.2)
        self.bathers = lag(self.open * crowd * np.exp(0.18 * self.wander("bathers", 0.7)), 400)
        washed_at = self.daily("backwash", 21.6, 21.9)
        self.backwash = np.isin(self.weekday, (MONDAY, THURSDAY)) & self.between(washed_at, washed_at + 0.15)
        self.showering = self.rng("showering").poisson(self.bathers / 12) + self.cleaning  # heads that are running

    def peak(self, hour: float, width: float) -> Series:
        return np.exp(-(((self.hour - hour) / width) ** 2))

    @cached_property
    def loop(self) -> tuple[Series, Series, Series]:
        """The pump's speed in Hz, the flow as a share of the design flow, and the dirt in the filter."""
        emptying_strainer = (self.weekday == TUESDAY) & self.between(6, 6 + self.daily("strainer", 0.15, 0.35))
        hertz = np.where(self.between(5.5, 22.5), 46, 36) * ~(emptying_strainer | self.fault("pump_trips"))
        dirt = total(0.003 + self.bathers / 2600, reset=self.backwash)
        flow = hertz / 46 * (1 - 0.06 * dirt + 0.15 * self.backwash) * (1 - 0.5 * self.fault("strainer_blocked"))
        return hertz, flow, dirt

    @cached_property
    def make_up(self) -> tuple[Series, Series]:
        """The balance tank's level in cm, and its valve. A cubic metre is 5 cm, and bathers displace water into it."""
        stuck = self.fault("overflow")
        lost = 0.9 + 0.05 * self.bathers + 330 * self.backwash
        level, filling = regulate(np.where(stuck, 214, 110), np.where(stuck, 215, 125), 42, -lost)
        return np.minimum(level + 0.33 * self.bathers, 210), filling | stuck


def circulation(w: Baths) -> None:
    """The main pump's drive, through a Modbus gateway. It slows at night, and stops while its strainer is emptied."""
    hertz, flow, _ = w.loop
    payload = {
        "speed_hz": hertz,
        "power_kw": np.round((hertz / 46) ** 2 * (3.1 * hertz / 46 + 5.2 * flow) * (1 + w.noise("shaft", 0.008)), 2),
        "flow_m3h": np.round(DESIGN_FLOW * flow * (1 + w.noise("flowmeter", 0.012)), 1),
        "heatsink_c": whole(27 + 0.2 * w.outdoor + lag(hertz**2 / 110, 900)),
    }
    w.send(w.every("circulation", 120, hertz), "baths/plant/circulation", payload)
    w.excuse("circulation", at(0, 21.5), at(1, 7), "its first night and first stop")


def sandfilter(w: Baths) -> None:
    """Two gauges on ESPHome. The loss across the bed grows until the backwash on Monday and Thursday."""
    _, flow, dirt = w.loop
    outlet = 0.28 + 0.5 * flow**2 * ~w.backwash
    inlet = outlet + flow**1.5 * (0.2 + 0.2 * dirt + 0.6 * w.creep("sand_blinds", 4) + 0.25 * w.backwash)
    steps, gone = w.every("sandfilter", 300), w.connect("sandfilter/status")
    for name, bar in (("inlet", inlet), ("outlet", outlet)):
        w.send(steps, f"sandfilter/sensor/{name}_pressure/state", np.round(bar + w.noise(name, 0.005), 2), gone)
    w.excuse("sandfilter", at(0, 21.5), at(1, 7), "its first backwash, night and stop")


def dosing(w: Baths) -> None:
    """A controller that sends numbers as text. It doses only with flow, and its probes are rinsed on Fridays."""
    flowing = w.loop[1] > 0.2
    primed = ~(w.fault("chlorine_out") | w.fault("chlorine_out_again"))
    demand = 0.07 + 0.007 * w.bathers
    chlorine, dosing_chlorine = regulate(1.15, 1.3, 1.3 * flowing * primed, 0, demand)
    ph, dosing_acid = regulate(7.3, 7.2, -0.3 * flowing, 0.012 + 0.0009 * w.bathers)
    rinsed = (w.weekday == 4) & w.between(hour := w.daily("rinse", 13, 15), hour + 0.12)
    chlorine = lag(chlorine, 500) * lag(np.where(flowing & ~rinsed, 1, 0.15), 200) + 0.02 * w.wander("cell", 6)
    ph = lag(ph, 500) + 0.4 * lag(rinsed, 100) + w.noise("glass", 0.005)
    redox = 745 + 55 * np.log(np.maximum(chlorine, 0.05)) - 60 * (ph - 7.25) - lag(w.bathers, 5000) / 4
    payload = {
        "free_cl": np.round(np.maximum(chlorine + w.noise("cell", 0.01), 0), 2).astype(str),
        "ph": np.round(ph, 2).astype(str),
        "orp": whole(redox + w.noise("redox", 1)).astype(str),
        "relays": {"cl": dosing_chlorine & flowing, "acid": dosing_acid & flowing},
    }
    w.send(w.every("dosing", 180), "baths/plant/dosing", payload)
    w.excuse("dosing", at(1, 6), at(1, 7), "the first time that the flow stops")
    w.excuse("dosing", at(4, 13), at(4, 16), "its first rinse")


def poolheat(w: Baths) -> None:
    """A plate exchanger heats 450 m³, a degree more for Saturday's toddlers. Cold make-up water follows a backwash."""
    goal = 28.5 + ((w.weekday == 4) & (w.hour >= 20)) + ((w.weekday == SATURDAY) & (w.hour < 13))
    goal, flowing = np.where(w.fault("valve_open"), 32.5, goal), w.loop[1] > 0.2  # up to its limit stat
    lost = 0.06 + 0.0012 * w.bathers - 0.001 * w.outdoor + 2 * lag(w.backwash, 3600)
    water, called = regulate(goal - 0.15, goal + 0.15, 0.5 * flowing, -lost)
    lift = lag(called * flowing * 1.9 / np.maximum(w.loop[1], 0.2), 150)
    returned = np.round(water + w.noise("pool", 0.03), 1)
    fields = {
        "return_temp": np.where(w.now_and_then("probe reset", 1 / 400, (3, 5)), 85, returned),
        "supply_temp": np.round(water + lift + w.noise("exchanger", 0.05), 1),
    }
    w.send_bare(w.every("poolheat", 300), "baths/poolheat", fields, gone := w.connect("baths/poolheat/status"))
    w.send(w.every("poolheat", 3600, called), "baths/poolheat/valve", np.where(called, "ON", "OFF"), gone)
    w.excuse("poolheat", at(4, 20), at(6, 6), "its first warm Saturday")


def airhandler(w: Baths) -> None:
    """It dries the hall with outdoor air, of which it needs more in mild weather. At night it allows more humidity."""
    wet = 0.5 + 0.35 * w.open + 0.011 * w.bathers + 0.3 * w.cleaning
    drying = 1 - 0.03 * lag(w.outdoor, 3600) - 0.1 * (w.rain > 0)
    fresh = np.clip(lag(32 * wet / drying - 8 * ~w.staffed, 600) + 1.5 * w.wander("damper", 0.3), 10, 100)
    shut = w.fault("damper_shut")
    humidity = lag(np.where(shut, 74 + 9 * wet, np.where(w.staffed, 52, 60) + 3.5 * wet), 1800)
    hall = lag(np.where(w.staffed, 30, 28.5) + w.sun / 450, 2400) + 0.15 * w.wander("hall", 1)
    payload = {
        "hall": {"t": np.round(hall, 1), "rh": np.round(humidity + 0.7 * w.wander("hall damp", 0.5), 1)},
        "outside": {"t": np.round(w.outdoor + w.noise("intake", 0.08), 1)},
        "damper_pct": whole(fresh * ~shut),
        "mode": np.where(w.staffed, "day", "night"),
    }
    w.send(w.every("airhandler", 180), "bms/airhandler/1", payload)


def balancetank(w: Baths) -> None:
    """An ultrasonic gauge through Home Assistant's statestream. Now and then it hears no echo."""
    level, filling = w.make_up
    level = whole(level + lag(w.noise("ripples", 1), 60) * (0.5 + w.bathers / 30))
    no_echo = w.now_and_then("no echo", 1 / 100, (0.5, 4))
    state = np.where(no_echo, "unavailable", level.astype(str))
    w.send(on_change(1200, (level, 3), (no_echo, 1)), "homeassistant/sensor/balancetank_level/state", state)
    valve = np.where(filling, "on", "off")
    w.send(on_change(3600, (filling, 1)), "homeassistant/switch/balancetank_fill/state", valve, loss=0)
    w.excuse("balancetank", at(0, 21.5), at(1, 1), "its first backwash")


def showers(w: Baths) -> None:
    """A calorifier and its mixing valve, on Tasmota. It is pasteurised at 70 °C early each Sunday."""
    goal, drawn = np.where((w.weekday == 6) & w.between(2, 4), 71, 62), 0.02 + 0.085 * w.showering
    stored, _ = regulate(goal - 4, goal, 42 * ~w.fault("showers_cold"), drawn * (8 + 0.3 * w.outdoor), drawn)
    mixed = np.minimum(stored - 1, 40.5 - 4 * lag(w.showering == 0, 2400) + 0.3 * w.wander("mixer", 0.2))
    payload = {
        "Time": w.clock,
        "DS18B20-1": {"Id": "01193A6C21F4", "Temperature": np.round(lag(stored, 120) + w.noise("store", 0.05), 1)},
        "DS18B20-2": {"Id": "3C01D607A9E2", "Temperature": np.round(lag(mixed, 120) + w.noise("mixed", 0.05), 1)},
        "TempUnit": "C",
    }
    w.send(w.every("showers", 300), "tele/showers/SENSOR", payload, w.connect("tele/showers/LWT", "Online", "Offline"))
    w.excuse("showers", at(6, 2), at(6, 10), "the first time that it is pasteurised")


def sauna(w: Baths) -> None:
    """A 15 kW stove that staff switch on in the morning. Water is thrown on it each hour."""
    usual = w.between(w.daily("sauna on", 9.5, 10), w.closes - 0.5)
    on = usual | w.fault("sauna_left_on")
    elements = 3 - 2 * w.fault("sauna_weak", shows=on)
    leak = 0.75 + 1.2 * w.now_and_then("sauna door", 0.15 * w.bathers * usual, (0.2, 0.7))
    cabin, called = regulate(86 * on, 91 * on, 27 * elements * on, leak * 24, leak, floor=24)
    steam = lag(usual & (w.hour >= 12) & (w.hour % 1 < 0.08), 400)
    payload = {
        "temperature": np.round(lag(cabin, 150) - 4 * steam + w.noise("cabin", 0.15), 1),
        "humidity": whole(48 * np.exp((24 - cabin) / 36) + 35 * steam + w.noise("steam", 0.4)),
        "heater_kw": np.round((called & on) * elements * 5 * (w.mains / 231) ** 2, 1),
    }
    w.send(w.every("sauna", 120), "baths/spa/sauna", payload, w.connect("baths/spa/sauna/status"))
    w.excuse("sauna", at(0, 21), at(1, 12), "its first night")


def floodlights(w: Baths) -> None:
    """The hall's lamps, which dim a little in sunshine and to a half for the cleaners."""
    level = np.where(w.open, 1 - 0.25 * np.minimum(lag(w.sun, 900) / 450, 1), 0.5 * w.staffed)
    watts = w.pick("lamps", 3300, 3900) * level * (1 - 2 / 3 * w.fault("lamps_lost", shows=w.open))
    w.shelly("shellypro-floodlights", watts * (1 + w.noise("lamps", 0.003)), 240)


def watermeter(w: Baths) -> None:
    """A LoRaWAN meter on the main, through ChirpStack. It counts the showers, the toilets and the pool's make-up."""
    litres = 420 * w.showering + 9 * w.bathers + 8400 * w.make_up[1] + 480 * w.fault("water_leak")
    payload = {
        "deviceInfo": {"deviceName": "watermeter", "devEui": "70b3d5a9f0021c47"},
        "fCnt": 48100 + w.step // (15 * MINUTE),
        "object": {"volume_m3": np.round(61420 + total(litres) / 1000, 2), "flow_lph": whole(lag(litres, 200))},
    }
    w.send(w.every("watermeter", 900), "application/7/device/70b3d5a9f0021c47/event/up", payload, loss=0.04)


def gymair(w: Baths) -> None:
    """A Zigbee sensor in the gym, which is fullest after work and during three evening classes a week."""
    classes = np.isin(w.weekday, (0, 2, 3)) & w.between(18.5, 19.5)
    usual = 4 + 8 * w.peak(7.3, 1) + 5 * w.peak(12.5, 1) + 13 * w.peak(18, 1.6)
    people = w.open * usual * np.exp(0.25 * w.wander("members", 0.8)) + 14 * classes
    celsius = lag(16.5 + 1.5 * w.staffed + 0.1 * people + 0.1 * w.outdoor + w.sun / 400, 3000)
    humidity = 38 + 0.9 * lag(w.outdoor, 30000) + lag(0.5 * people, 1800) + 1.5 * w.wander("gym damp", 4)
    celsius, humidity = (w.freeze("air_frozen", np.round(x, 1)) for x in (celsius, humidity))
    ppm = w.freeze("air_frozen", whole(430 + lag(34 * people, 1500) + w.noise("ndir", 5)))
    steps = on_change(1800, (celsius, 0.3), (humidity, 2), (ppm, 50))
    w.zigbee("gymair", steps, {"temperature": celsius, "humidity": humidity, "co2": ppm})


def plantdoor(w: Baths) -> None:
    """A Zigbee contact. The door is propped open for Wednesday's chemicals, and for the odd repair."""
    delivery = (w.weekday == 2) & w.between(lorry := w.daily("lorry", 8, 13), lorry + w.daily("unloading", 0.3, 0.8))
    repair = w.now_and_then("repairs", 0.012 * w.between(8, 15), (20, 70))
    is_open = w.now_and_then("rounds", 0.6 * w.staffed, (0.2, 1.5)) | delivery | repair | w.fault("door_open")
    w.zigbee("plantdoor", on_change(3000, (is_open, 1)), {"contact": ~is_open, "tamper": False})


def turnstile(w: Baths) -> None:
    """It counts the day's entries, and reports every five minutes while the baths are open and seldom otherwise."""
    entries = w.rng("entries").poisson(1.3 * w.bathers * w.open / HOUR) * HOUR
    payload = {"entries_today": whole(total(entries, reset=w.hour == 0)), "locked": ~w.open}
    steps = np.union1d((beat := w.every("turnstile", 300))[w.open[beat]], beat[::3])
    w.send(steps, "baths/foyer/turnstile", payload, w.fault("gate_silent"))


DEVICES = (
    *(circulation, sandfilter, dosing, poolheat, airhandler, balancetank, showers),
    *(sauna, floodlights, watermeter, gymair, plantdoor, turnstile),
)
GROUPS = {device.__name__: (device.__name__,) for device in DEVICES}


def simulate(seed: int, faults: bool, days: int = 56, only: set[str] | None = None) -> Site:
    baths = Baths(seed, days)
    if faults:
        baths.plan_faults(KINDS)
    return baths.run(DEVICES, KINDS, only)
