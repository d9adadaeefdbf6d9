"""Eight summer weeks of the MQTT traffic of a small brewery and its taproom, healthy or with sixteen faults.

Cask ale is brewed on Tuesdays and takes a week. Thursday's brew goes into two tanks in turn and takes a fortnight. Beer
is packaged on Mondays and Wednesdays, and the taproom opens from Thursday to Sunday. The seed picks the weather, a hot
spell, the trade, a festival, each batch's pace, the devices' settings and the time of each fault.
"""

from functools import cached_property

import numpy as np
from common import DAY, HOUR, Kind, Series, Site, World, at, lag, on_change, regulate, total, whole

MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY = range(7)
BREW_DAYS, BREW_EVES = (TUESDAY, THURSDAY), (MONDAY, WEDNESDAY)
# A day on which the tank is filled, then the days after filling until it is chilled, emptied and filled again.
TANKS = {"fermenter1": (1, 4, 5.75, 7), "fermenter2": (3, 8, 12.75, 14), "fermenter3": (10, 8, 12.75, 14)}
CASK = ("fermenter1", "ispindel")  # both measure the same beer
FILLED_AT = 15  # o'clock

# Group, what happens, time of day it begins, length, deadline and grace; all in hours.
KINDS = {
    "no_boil": Kind("kettle", "two of three elements fail: no boil", (8, 8.5), (6, 6.5), 0.3, 3, False, BREW_DAYS),
    "liquor_cold": Kind("hotliquor", "it is not heated for the brew", (22, 23), (9, 10), 3.5, 4, True, BREW_EVES),
    "runaway": Kind("fermenter1", "the valve stays shut", (4, 10), (26, 32), 8, 15, True, (WEDNESDAY,), also=CASK),
    "stalled": Kind("ispindel", "the yeast stalls", (20, 22), (133, 135), 45, 2, False, (TUESDAY,), also=CASK),
    "probe_loose": Kind("fermenter2", "a loose probe jumps about", (0, 24), (20, 40), 1, 0.2),
    "tank_offline": Kind("fermenter3", "the controller drops off Wi-Fi", (0, 24), (8, 20), 0.25, 0.1),
    "chiller_trips": Kind("glycol", "it trips on high pressure", (13, 17), (9, 14), 1.8, 10, also=(*TANKS, *CASK)),
    "glycol_leak": Kind("glycol", "the loop slowly loses pressure", (0, 24), (170, 220), 68, 0.5, False),
    "cold_ajar": Kind("coldroom", "the door is ajar overnight", (17, 21), (11, 14), 3.5, 3),
    "cold_ajar_again": Kind("coldroom", "it is ajar again", (17, 21), (11, 14), 3.5, 3, repeats="cold_ajar"),
    "gas_leak": Kind("cellarair", "a CO2 line splits", (18, 23), (10, 14), 1, 4),
    "air_leak": Kind("compressor", "a hose leaks, and it runs all night", (17, 20), (48, 80), 1.4, 0.5, False),
    "pump_blocked": Kind("effluent", "hops block the pump, which runs on", (8, 10), (22, 26), 0.75, 1, True, BREW_DAYS),
    "hose_left_on": Kind("watermeter", "a hose runs all night", (17, 19), (12, 14), 4.5, 0.3, also=("effluent",)),
    "cooler_dead": Kind("taproom", "the circuit of the bar's coolers trips", (0, 24), (20, 40), 0.5, 0.3),
    "meter_stuck": Kind("watermeter", "the camera fogs: no new reading", (5, 7), (50, 80), 0.75, 0.5, True, BREW_EVES),
}


class Brewery(World):
    def __init__(self, seed: int, days: int) -> None:
        super().__init__(seed, days, "2026-06-01", celsius=(15, 19), season=(0.29, 0.26))
        hot_from = self.pick("hot spell", 10, 45)
        self.outdoor += 6 * lag((self.day >= hot_from) & (self.day < hot_from + 4), 50000)
        self.broker_down = self.now_and_then("server reboot", 1 / 400, (2, 5))
        self.weekday = self.day % 7
        self.staffed = (self.weekday <= FRIDAY) & self.between(self.daily("in", 6.5, 7.2), self.daily("out", 16, 17.5))
        # Hours since mashing in, and negative on other days.
        self.brew_h = np.where(np.isin(self.weekday, BREW_DAYS), self.hour - self.daily("mash", 7.2, 8), -1)
        begins = self.daily("packaging", 9, 10)
        self.packaging = np.isin(self.weekday, BREW_EVES) & self.between(begins, begins + self.daily("run", 3, 5))
        self.hosing = self.now_and_then("hosing", 0.5 * self.staffed + 3 * self.brewing(7, 8.5), (2, 9))
        festival = self.day == self.rng("festival").choice([12, 19, 26, 33, 40, 47])  # a Saturday
        opens, closes = np.where(self.weekday >= SATURDAY, 12, 16), np.where(self.weekday == SUNDAY, 19, 23)
        self.open = (self.weekday >= THURSDAY) & self.between(opens, closes)
        trade = self.daily("trade", 0.7, 1.2) * (1 + 0.03 * (self.outdoor - 18)) * (1 + festival)
        self.custom = self.open * trade * (0.5 + np.exp(-(((self.hour - 19.5) / 2.5) ** 2)))
        self.indoor = lag(9 + 0.6 * self.outdoor + 4 * self.brewing(3, 7), 3 * 3600)

    def brewing(self, hours: float, until: float) -> Series:
        return (self.brew_h >= hours) & (self.brew_h < until)

    def batch(self, tank: str) -> tuple[Series, Series, Series, Series]:
        """Days since filling, whether the tank is full, the share fermented, and the yeast's heat in K/h."""
        filled, _, emptied, cycle = TANKS[tank]
        count, steps = np.divmod(self.step - at(filled, FILLED_AT), cycle * DAY)
        age, pace = steps / DAY, self.rng(tank + " yeast").uniform(0.85, 1.15, 20)[count] * (1.6 if cycle > 7 else 1.2)
        done = 1 - np.exp(-((age / pace / 1.3) ** 2))
        if tank == "fermenter1":
            done = np.where(self.fault("stalled", shows=done > 0.25), np.minimum(done, 0.25), done)
        heat = 20 * HOUR * np.diff(done, prepend=done[0]).clip(0, 1e-4)  # a whole fermentation is worth 20 K
        return age, age < emptied, done, heat

    @cached_property
    def coolant(self) -> tuple[Series, Series]:
        """The glycol's temperature and the chiller's state. It falls behind while the wort is cooled."""
        able = ~self.fault("chiller_trips")
        load = 1 + 13 * self.brewing(6, 7)
        for filled, chilled, _, cycle in TANKS.values():
            days = (self.step - at(filled, FILLED_AT)) / DAY % cycle
            load = load + 1.2 * np.exp(-((days - 1.3) ** 2)) + 2 * ((days > chilled) & (days < chilled + 1))
        celsius, called = regulate(-2, -4, -(15 - 0.15 * self.outdoor) * able, load + 0.08 * self.indoor, 0.08)
        return celsius, called & able

    def beer(self, tank: str) -> tuple[Series, Series, Series]:
        """A tank's temperature, setpoint and glycol valve. Once emptied it is washed hot, and then stands idle."""
        age, full, _, heat = self.batch(tank)
        _, chilled, emptied, cycle = TANKS[tank]
        goal = np.where(age < chilled, 19, 2 if cycle > 7 else 8)
        able = full & ~self.fault("runaway") if tank == "fermenter1" else full
        washing, filling = (age > emptied + 0.2) & (age < emptied + 0.23), age < 0.03
        leak = np.select([washing, filling, full], [6, 8, 0.006], 0.5)
        towards = np.select([washing, filling], [68, 19], self.indoor)
        cooling = 0.06 * np.minimum(self.coolant[0] - 15, 0) * able  # warm glycol does nothing
        celsius, called = regulate(goal + 0.3, goal - 0.2, cooling, heat + leak * towards, leak)
        return celsius, goal, called & full

    @cached_property
    def water(self) -> Series:
        """Litres an hour that go down the drain."""
        rinsing = self.packaging & self.now_and_then("rinsing", 12, (1, 2))
        glasses = self.now_and_then("glasses", 5 * self.custom, (1, 2))
        return np.asarray(1100 * self.hosing + 700 * rinsing + 400 * glasses + 450 * self.fault("hose_left_on"))


def kettle(w: Brewery) -> None:
    """A 1,000-litre electric copper. It is filled, boiled, run off and washed, and reports faster during a brew."""
    full, washing = w.brewing(1.5, 7), w.brewing(7.5, 8.1)
    asked = np.select([w.brewing(2, 4.2), w.brewing(4.2, 5.5)], [36, 24], 0)
    kw = asked * (1 - 2 / 3 * w.fault("no_boil", shows=asked > 0)) * (w.mains / 231) ** 2
    leak = np.select([w.brewing(1.5, 2.5), full, washing], [5, 0.08, 6], 0.7)
    towards = np.select([w.brewing(1.5, 2.5), washing], [66, 70], w.indoor)
    celsius, _ = regulate(99.8 * full, 100 * full, 0.8 * kw, leak * towards, leak, floor=15)
    payload = {"wort_c": np.round(lag(celsius, 60) + w.noise("wort", 0.08), 1), "element_kw": np.round(kw, 1)}
    beat = w.every("kettle", 60)
    w.send(np.union1d(beat[w.brewing(0, 9)[beat]], beat[::10]), "brewery/brewhouse/kettle", payload)
    w.excuse("kettle", at(1, 7), at(1, 22), "its first brew")


def hotliquor(w: Brewery) -> None:
    """Kept warm for washing, and heated to 78 °C in the night before a brew. The wort cooler refills it hot."""
    for_brew = np.isin(w.weekday, BREW_DAYS) & (w.brew_h < 2.5)
    goal, able = np.where(for_brew, 78, 55), ~w.fault("liquor_cold", shows=for_brew)
    drawn = 0.25 * w.brewing(2.5, 4) + 0.15 * w.packaging + 0.012
    recovered = 1.2 * w.brewing(6, 7)
    celsius, called = regulate(goal - 2, goal, 9 * able, drawn * 15 + recovered * 68, drawn + recovered)
    gone, reading = w.connect("hotliquor/status"), np.round(lag(celsius, 200) + w.noise("liquor", 0.04), 1)
    reading = np.where(w.now_and_then("failed read", 1 / 200, (2, 4)), np.nan, reading)
    w.send(w.every("hotliquor", 180), "hotliquor/sensor/temperature/state", reading, gone)
    w.send(w.every("hotliquor", 1800, called), "hotliquor/switch/heater/state", np.where(called, "ON", "OFF"), gone)
    w.excuse("hotliquor", at(1), at(2), "its first brew")


def fermenter(w: Brewery, tank: str, error: Series | float = 0, off: Series | bool = False) -> None:
    celsius, goal, cooling = w.beer(tank)
    payload = {
        "beerTemp": np.round(lag(celsius, 300) + w.noise(tank, 0.02) + error, 2),
        "beerSet": goal,
        "state": np.select([cooling, w.batch(tank)[1]], ["cooling", "idle"], "off"),
    }
    w.send(w.every(tank, 240), f"brewpi/{tank}/json", payload, w.connect(f"brewpi/{tank}/status", off=off))
    w.excuse(tank, 0, at(TANKS[tank][3]), "each stage of a batch is new the first time")


def fermenter1(w: Brewery) -> None:
    fermenter(w, "fermenter1")


def fermenter2(w: Brewery) -> None:
    fermenter(w, "fermenter2", error=w.fault("probe_loose") * w.noise("loose probe", 5))


def fermenter3(w: Brewery) -> None:
    fermenter(w, "fermenter3", off=w.fault("tank_offline"))


def ispindel(w: Brewery) -> None:
    """A hydrometer that floats in the cask ale, jostled by its gas. Between batches it lies in sanitiser."""
    _, full, done, heat = w.batch("fermenter1")
    gravity = np.where(full, 1.043 - 0.033 * done, 1) + w.noise("bubbles", 1) * (0.0001 + 0.001 * heat)
    fields = {
        "gravity": np.round(gravity, 4),
        "tilt": np.round(25 + 720 * (gravity - 1), 2),
        "temperature": np.round(lag(np.where(full, w.beer("fermenter1")[0] + 0.3, w.indoor), 600) * 16) / 16,
        "battery": np.round(4.12 - 0.006 * w.step / DAY + w.noise("cell", 0.004), 2),
    }
    w.send_bare(w.every("ispindel", 900), "ispindel/iSpindel000", fields, w.now_and_then("steel walls", 0.03, (15, 30)))
    w.excuse("ispindel", 0, at(7), "each stage of a batch is new the first time")


def glycol(w: Brewery) -> None:
    """The chiller in the yard, through a Modbus gateway. Its head pressure follows the weather."""
    celsius, running = w.coolant
    loop = 2.1 + 0.008 * celsius + 0.025 * w.wander("valves", 0.5) - 1.3 * w.creep("glycol_leak", 8)
    payload = {
        "supply_c": np.round(lag(celsius, 120) + w.noise("supply", 0.04), 1),
        "loop_bar": np.round(loop + w.noise("loop", 0.01), 2),
        "head_bar": np.round(5.5 + 0.3 * w.outdoor + 7 * lag(running, 90) + w.noise("head", 0.08), 1),
        "running": running,
    }
    w.send(w.every("glycol", 120), "brewery/yard/glycol", payload)
    w.excuse("glycol", at(1, 13), at(1, 18), "its first brew")


def coldroom(w: Brewery) -> None:
    """The keg store, on Tasmota. It defrosts three times a day, and stands open while the van is loaded on Fridays."""
    defrost = (w.step / HOUR + 2.6) % 8 < 0.4
    loading = (w.weekday == FRIDAY) & w.between(van := w.daily("van", 8, 10), van + w.daily("loading", 0.3, 0.7))
    door = w.now_and_then("kegs", 0.8 * w.staffed + 3 * w.packaging + 0.6 * w.custom, (0.5, 3)) | loading
    leak = 0.16 + 1.3 * door + 2 * (w.fault("cold_ajar") | w.fault("cold_ajar_again"))
    air, called = regulate(5, 3, -(13 - 0.1 * w.outdoor) * ~defrost, leak * w.indoor + 2 * defrost, leak)
    watts = 110 + (called & ~defrost) * (900 + 16 * w.outdoor + w.noise("condenser", 9)) + 1800 * defrost
    probe = {"Id": "0417C1D05AFF", "Temperature": np.round(lag(air, 200) + w.noise("store", 0.05), 1)}
    w.tasmota("coldroom", watts, 0.8, {"DS18B20": probe, "TempUnit": "C"})


def cellarair(w: Brewery) -> None:
    """A Zigbee sensor among the tanks. Working yeast and purging raise the CO2, and the open shutter lowers it."""
    gas = 900 * w.batch("fermenter2")[3] + 900 * w.batch("fermenter3")[3] + 350 * w.packaging + 60 * w.staffed
    gas += 400 * np.exp(-(((w.step / DAY % 7 - 2.9) / 0.8) ** 2))  # the cask ale is at its height on Wednesday
    gas = (gas + 40 + 4500 * w.fault("gas_leak")) * np.where(w.staffed, 0.6, 1) * np.exp(0.12 * w.wander("draught", 3))
    ppm = whole(425 + lag(gas, 3000) + w.noise("ndir", 6))
    celsius = np.round(11 + 0.35 * w.indoor + 0.1 * w.wander("cellar", 1), 1)
    humidity = np.round(60 + 3 * w.wander("cellar damp", 8) + 25 * lag(w.hosing, 3000), 1)
    steps = on_change(1800, (celsius, 0.3), (humidity, 2), (ppm, 50))
    w.zigbee("cellarair", steps, {"temperature": celsius, "humidity": humidity, "co2": ppm})


def compressor(w: Brewery) -> None:
    """Air for the keg washer and the valves, counted in bar an hour. It is never switched off."""
    used = 0.35 + 1.2 * w.staffed + 16 * w.packaging * w.now_and_then("keg washer", 20, (1, 2))
    bar, running = regulate(6.5, 8.5, 42, -(used + 7 * w.fault("air_leak")))
    w.shelly("shellypm-compressor", running * (1650 + 60 * bar) * (1 + w.noise("piston", 0.01)), 300)


def effluent(w: Brewery) -> None:
    """A sump with a float-switched pump, which reports on change. Rain from the yard drains into it too."""
    inflow = (w.water + 1800 * w.brewing(8.1, 8.3) + 60 * w.rain + 4) / 10  # cm an hour
    _, usual = regulate(70, 25, -600, inflow)
    blocked = w.fault("pump_blocked", shows=usual)
    level, running = regulate(70, 25, -600 * ~blocked, inflow * ~blocked + 120 * blocked, 0.9 * blocked)
    level = whole(level + w.noise("foam", 0.3))
    amps = np.round(running * (np.where(blocked, 2.3, 3.9) + w.noise("impeller", 0.05)), 1)
    w.send_bare(on_change(900, (level, 8), (running, 1)), "brewery/yard/effluent", {"level_cm": level, "pump_a": amps})


def watermeter(w: Brewery) -> None:
    """A camera reads the dial every five minutes, and now and then repeats the last reading with an error."""
    litres = w.water + 700 * w.brewing(2.5, 4) + 1300 * w.brewing(6, 7) + 900 * w.brewing(7.5, 7.9)
    steps, m3, rate = w.every("watermeter", 300), np.round(7312 + total(litres) / 1000, 3), np.zeros(w.n)
    misread = (w.rng("misread").random(w.n) < 0.004) | w.fault("meter_stuck")
    read = steps[np.maximum.accumulate(np.arange(len(steps)) * ~misread[steps])]
    m3[steps] = m3[read]
    rate[steps[1:]] = np.round(np.diff(m3[steps]) / 5, 4)
    payload = {"value": m3.astype(str), "rate": rate.astype(str), "error": np.where(misread, "Neg. Rate", "no error")}
    w.send(steps, "watermeter/main/json", payload, w.connect("watermeter/connection", "connected", "connection lost"))


def taproom(w: Brewery) -> None:
    """A Shelly 3EM on the bar's board, with a phase each for the coolers, the lights and the glasswasher."""
    _, cooling = regulate(4, 2, -14, 3 + 0.1 * w.indoor + 3 * w.custom)
    cleaners = (w.weekday == MONDAY) & w.between(9, w.daily("cleaners", 10.5, 11.5))
    phases = (
        (140 + 520 * cooling) * ~w.fault("cooler_dead"),
        45 + 650 * (w.open | cleaners) + 380 * (w.open & (w.sun < 30)),
        3 + 2700 * w.now_and_then("glasswasher", 5 * w.custom + 2 * w.open, (2, 4)),
    )
    steps, gone = w.every("taproom", 300), w.connect("shellies/taproom/online", "true", "false")
    for phase, watts in enumerate(phases):
        reading = np.round(watts * (w.mains / 231) ** 2 * (1 + w.noise(f"phase {phase}", 0.01)), 2)
        w.send(steps, f"shellies/taproom/emeter/{phase}/power", reading, gone)
    w.excuse("taproom", at(3, 16), at(3, 24), "the first time that it opens")


DEVICES = (
    *(kettle, hotliquor, fermenter1, fermenter2, fermenter3, ispindel, glycol),
    *(coldroom, cellarair, compressor, effluent, watermeter, taproom),
)
GROUPS = {device.__name__: (device.__name__,) for device in DEVICES}


def simulate(seed: int, faults: bool, days: int = 56, only: set[str] | None = None) -> Site:
    brewery = Brewery(seed, days)
    if faults:
        brewery.plan_faults(KINDS)
    return brewery.run(DEVICES, KINDS, only)
