"""Eight summer weeks of the MQTT traffic of a small factory, healthy or with sixteen faults.

The factory machines and coats metal parts on weekdays. The seed picks the weather, the order book, overtime, the bank
holiday, the devices' settings and the time of each fault.
"""

import numpy as np
from common import HOUR, MINUTE, Kind, Series, Site, World, at, lag, on_change, regulate, total, whole

MON_THU, MON_WED = (0, 1, 2, 3), (0, 1, 2)

# Group, what happens, time of day it begins, length, deadline and grace; all in hours.
KINDS = {
    "lathe_bearing": Kind("lathe", "a spindle bearing runs ever hotter", (7, 9), (250, 270), 180, 2, False, (0,)),
    "lathe_alarm": Kind("lathe", "stands in ALARM for most of a shift", (8, 9.5), (5, 6), 0.75, 0.5, True, MON_THU),
    "oven_element": Kind("oven", "full heat, but short of the setpoint", (4, 5), (57, 58), 1.5, 1, False, MON_WED),
    "oven_left_on": Kind("oven", "left on all night", (14, 14.1), (17, 17.2), 6, 2, True, MON_THU),
    "chiller_short_cycle": Kind("chiller", "starts every few minutes", (8, 11), (28, 31), 0.75, 0.5, False, MON_WED),
    "hose_burst": Kind("airplant", "always loaded, yet the pressure is low", (8, 10), (4, 6), 0.6, 0.5, True, MON_THU),
    "air_on_sunday": Kind("airplant", "runs in the small hours of Sunday", (0, 2), (6, 9), 0.25, 8, True, (6,)),
    "filter_torn": Kind("extraction", "no pressure drop at full power", (8, 12), (26, 28), 0.25, 0.1, False, MON_WED),
    "sump_runs_on": Kind("sump", "the float jams, and the pump never stops", (0, 24), (8, 20), 0.3, 0.5),
    "store_warm": Kind("coldstore", "the compressor trips", (0, 24), (9, 15), 2.5, 3),
    "store_warm_again": Kind("coldstore", "it trips again", (0, 24), (9, 15), 2.5, 3, repeats="store_warm"),
    "store_probe": Kind("coldstore", "the coil probe reads 327.7", (0, 24), (20, 40), 0.3, 0.1),
    "rack_frozen": Kind("serverroom", "the sensor repeats its last values", (0, 24), (30, 60), 1, 0.5),
    "flush_missed": Kind("watermeter", "the softener skips two nightly flushes", (1, 1.5), (48, 48), 0.75, 1, False),
    "meter_offline": Kind("lighting", "the meter drops off Wi-Fi", (0, 24), (8, 20), 0.25, 0.1),
    "argon_silent": Kind("argon", "the gauge dies without notice", (0, 24), (60, 110), 5, 1),
}


class Factory(World):
    def __init__(self, seed: int, days: int) -> None:
        super().__init__(seed, days, "2026-05-11", celsius=(13, 19))
        self.holiday = int(self.rng("holiday").choice([14, 21, 28, 32]))  # a Monday or a Friday
        self.weekday = self.day % 7
        self.busy = np.clip(0.65 + 0.15 * self.wander("orders", 120) + self.daily("orders", -0.15, 0.15), 0.25, 1)
        regular = (self.weekday < 5) & (self.day != self.holiday)
        saturday = (self.weekday == 5) & (self.daily("saturday", 0, 1) < 0.25) & (self.day != self.holiday + 1)
        overtime = (self.daily("overtime", 0, 1) < 0.15) * self.daily("overtime length", 1, 3)
        self.opens = 7 + saturday + self.daily("opening", -0.2, 0.2)
        self.closes = np.select([saturday, self.weekday == 4], [12, 14.5], 16.5 + overtime)
        self.closes += self.daily("closing", -0.2, 0.3)
        self.regular, self.open = regular, (regular | saturday) & self.between(self.opens, self.closes)
        self.working = self.open & ~self.between(9.75, 10) & ~self.between(12.5, 13)
        self.indoor = lag(11 + 0.55 * self.outdoor + self.sun / 300 + 2 * self.open, 3 * 3600)


def _jobs(w: Factory) -> tuple[Series, Series]:
    """The spindle load of the job in hand, or 0 between parts; and whether the lathe is being set up."""
    r, load, setup, i = w.rng("jobs"), np.zeros(w.n), np.zeros(w.n, bool), 0
    while i < w.n:
        minutes, level = r.uniform(2, 9), r.uniform(25, 65)
        ready = i + int(r.uniform(15, 50) * MINUTE)
        setup[i:ready], i = True, ready
        for _ in range(r.integers(12, 60)):
            done = i + int(minutes * MINUTE)
            load[i:done] = level
            i = done + int((0.5 + r.exponential(0.7) / w.busy[min(i, w.n - 1)] ** 2) * MINUTE)
    return load, setup


def lathe(w: Factory) -> None:
    """A CNC lathe that says nothing while it is switched off. It has a brief alarm every few days."""
    job, setup = _jobs(w)
    alarm = w.now_and_then("tool broken", 0.05 * w.working, (2, 20)) | w.fault("lathe_alarm")
    cutting = (job > 0) & w.working & w.between(w.opens + 0.15, w.closes - 0.2) & ~alarm
    load = cutting * job * np.clip(1 + w.noise("cut", 0.2), 0.1, 2)
    heat = lag(cutting * (9 + 0.12 * job) + 3 * w.open, 2400) * (1 + 2.5 * w.creep("lathe_bearing", 9))
    finished = np.diff(cutting * 1, prepend=0) < 0
    payload = {
        "execution": np.select([alarm, cutting, setup & w.working], ["ALARM", "ACTIVE", "SETUP"], "READY"),
        "spindle_load": whole(load),
        "spindle_temperature": np.round(w.indoor + heat + w.noise("spindle", 0.1), 1),
        "parts_total": 48210 + np.cumsum(finished & (job == 0)),
    }
    w.send(w.every("lathe", 30), "works/shop/lathe", payload, gone=~w.open)


def oven(w: Factory) -> None:
    """A curing oven with a recipe for each day. Its gateway shares its isolator, so it goes offline each evening."""
    usual = w.regular & w.between(w.opens + 0.3, w.closes - 0.3)
    left_on = w.fault("oven_left_on", shows=~usual)
    on, weak = usual | left_on, w.fault("oven_element", shows=usual)
    recipe = np.array([180, 190, 200])[w.daily("recipe", 0, 3).astype(int)]
    setpoint = np.where(left_on, recipe[left_on.argmax()], recipe)
    leak = 0.9 + 5 * w.now_and_then("oven door", 1.5 * w.busy * w.working, (1, 3))
    celsius, heating = regulate(setpoint - 1, setpoint + 1, on * np.where(weak, 120, 330), leak * w.indoor, leak)
    fields = {
        "temperature": np.round(lag(celsius, 60) + w.noise("oven", 0.2), 1),
        "setpoint": setpoint,
        "heat_pct": whole(100 * lag(heating, 150)),
    }
    w.send_bare(w.every("oven", 60), "works/oven", fields, w.connect("works/oven/status", off=~on))
    w.excuse("oven", at(0, 15), at(1, 8), "the first time that it is switched off")


def chiller(w: Factory) -> None:
    """It cools the laser's water, and stays on at night, when only its own pump warms the water."""
    load = 2 + 0.1 * w.indoor + lag(w.working * w.busy * np.clip(28 + 7 * w.wander("laser", 0.5), 0, 45), 200)
    quick = np.where(w.fault("chiller_short_cycle"), 5, 1)
    supply, on = regulate(20, 17, -quick * (58 - 0.4 * w.outdoor), quick * load)
    payload = {
        "supply_temperature": np.round(lag(supply, 30) + w.noise("supply", 0.04), 1),
        "return_temperature": np.round(lag(supply + load / 9, 120) + w.noise("return", 0.04), 1),
        "power_kw": np.round(0.55 + on * (2.4 + 0.04 * w.outdoor) + w.noise("chiller", 0.02), 2),
    }
    w.send(w.every("chiller", 60), "works/utilities/chiller", payload)


def airplant(w: Factory) -> None:
    """A screw compressor that the first one in switches on. The line leaks down overnight."""
    on = w.open | w.fault("air_on_sunday")
    tools = w.working * w.busy * np.clip(1.3 + 0.4 * w.wander("air", 0.3), 0.2, 2.2)
    blasting = w.now_and_then("blasting", 0.15 * w.working, (4, 12))
    leak = 0.25 + tools + 1.5 * blasting + 6.5 * w.fault("hose_burst")
    bar, called = regulate(6.5, 7.8, 34 * on, 0, leak)
    loaded = called & on
    idling = on & (lag(loaded, 200) > 0.1)  # the motor runs on for some minutes after it unloads
    amps = np.select([loaded, idling], [15 + 0.9 * bar, 7.5], 0) * (1 + w.noise("motor", 0.012))
    payload = {
        "pressure_bar": np.round(abs(bar + w.noise("line", 0.01)), 2),
        "current": np.round(amps, 1),
        "oil_temperature": whole(w.indoor + lag(45 * idling + 18 * loaded, 900)),
        "phase": np.select([loaded, idling, on], ["load", "unload", "standby"], "stopped"),
        "run_hours": np.round(8140 + total(idling), 2),
    }
    w.send(w.every("airplant", 120, loaded), "works/utilities/airplant", payload)


def extraction(w: Factory) -> None:
    """The coating booth's fan. Its filter clogs through the week, and is cleaned after Friday's shift."""
    on = w.regular & w.working
    dust = total(on * w.busy, reset=(w.weekday == 4) & (w.hour > 20))
    torn = w.fault("filter_torn", shows=on)
    pascal = on * np.where(torn, 70, w.pick("filter", 380, 450) + 16 * dust) * (1 + w.noise("filter", 0.02))
    kw = on * (4.1 - pascal / 1500 + w.noise("fan", 0.03))
    fields = {"filter_pressure": whole(pascal), "power_kw": np.round(abs(kw), 2)}
    w.send_bare(w.every("extraction", 180, on), "works/extraction", fields)


def sump(w: Factory) -> None:
    """A pump in the yard's pit. Ground water starts it a few times a day, and rain far more often."""
    inflow = 5 + w.wander("ground", 90).clip(-2, 2) + 45 * lag(w.rain, 2400) + 40 * lag(w.rain, 40000)  # cm an hour
    jammed = w.fault("sump_runs_on")
    level, called = regulate(40, 10, -600, inflow - 600 * jammed, floor=0)
    watts = (called | jammed) * w.pick("sump", 420, 560) * np.where(level < 2, 0.7, 1) * (1 + w.noise("sump", 0.015))
    w.tasmota("sump", watts, 0.88)


def coldstore(w: Factory) -> None:
    """Adhesives and powder are kept cool. It defrosts every eight hours, and its coil probe misreads now and then."""
    defrost = (w.hour + 5) % 8 < 0.4
    door = w.now_and_then("store door", 0.8 * w.working, (0.5, 3)) | w.now_and_then("stock", 0.02 * w.working, (10, 20))
    tripped = w.fault("store_warm") | w.fault("store_warm_again")
    leak, able = 0.28 + 1.3 * door, ~defrost & ~tripped
    air, called = regulate(6, 3.5, -15 * able, leak * w.indoor + 2 * defrost, leak)
    cooling = called & able
    coil = np.round(lag(air - 9 * cooling + 10 * defrost, 200) + w.noise("coil", 0.06), 1)
    payload = {
        "air_temperature": np.round(lag(air, 180) + w.noise("store", 0.04), 1),
        "coil_temperature": np.where(w.now_and_then("coil", 1 / 300, (1, 3)) | w.fault("store_probe"), 327.7, coil),
        "cooling": cooling,
        "defrost": defrost,
    }
    w.send(w.every("coldstore", 120), "works/stores/coldstore", payload)


def serverroom(w: Factory) -> None:
    """A Zigbee sensor by the rack. The air conditioner cycles, and works harder by day and during the backup."""
    heat = 3.5 + 0.8 * w.open + 1.2 * w.between(23, 24) + 0.3 * w.wander("servers", 3)
    air, on = regulate(22.5, 20.5, -11, heat + 0.2 * w.indoor, 0.2)
    humidity = 42 + 0.7 * (lag(w.outdoor, 40000) - 15) - 6 * lag(on, 600) + w.noise("rack damp", 0.2)
    celsius, humidity = (w.freeze("rack_frozen", np.round(x, 1)) for x in (lag(air, 300), humidity))
    w.zigbee("serverroom", on_change(1800, (celsius, 0.25)), {"temperature": celsius, "humidity": humidity})


def watermeter(w: Factory) -> None:
    """A pulse counter, read every quarter of an hour. A clock flushes the softener every night."""
    flush = w.between(2, 2.6)
    litres = 360 * w.now_and_then("taps", 7 * w.open, (0.5, 1.5)) + 280 * (flush & ~w.fault("flush_missed", flush))
    litres += 700 * w.now_and_then("rinse tank", 0.12 * w.busy * w.working, (15, 30))
    litres += 500 * (w.open & (w.weekday == 4) & (w.hour > w.closes - 0.7))  # the floor is washed on Fridays
    w.send(w.every("watermeter", 900), "works/watermeter/total_litres", 2_318_000 + whole(total(litres)))


def lighting(w: Factory) -> None:
    """A Shelly EM on the board for lights and sockets. Cleaners come twice a week, and yard lamps follow dusk."""
    cleaners = np.isin(w.weekday, (1, 3)) & w.between(18, w.daily("cleaners", 19.3, 20.2))
    kettle = w.now_and_then("kettle", 0.4 * w.open + 6 * (w.open & ~w.working), (2, 4))
    shop = w.open * (2300 + 900 * (lag(w.sun, 1800) < 250) + 150 * w.wander("sockets", 0.5))
    watts = w.daily("standby", 240, 300) + 350 * (w.sun == 0) + shop + 1500 * cleaners + 2000 * kettle
    watts *= 1 + w.noise("board", 0.01)
    fields = {"power": np.round(watts, 2), "voltage": np.round(w.mains, 2), "total": np.round(9e6 + total(watts), 1)}
    gone = w.connect("shellies/lighting/online", "true", "false", off=w.fault("meter_offline"))
    w.send_bare(w.every("lighting", 300), "shellies/lighting/emeter/0", fields, gone)


def argon(w: Factory) -> None:
    """A LoRaWAN gauge on the welders' gas tank, through ChirpStack. A lorry fills the tank every other Wednesday."""
    filled = (w.day % 14 == 9) & w.between(w.daily("lorry", 8, 15), 15.2)
    level = 92 - total(0.03 + 0.7 * w.working * w.busy, reset=filled) + w.noise("gauge", 0.15)
    bar = 13 + 0.06 * lag(w.outdoor, 20000) - 1.2 * lag(w.working * w.busy, 9000) + w.noise("tank", 0.03)
    reading = {"level": np.round(level, 1), "pressure_bar": np.round(bar, 2)}
    payload = {"deviceInfo": {"deviceName": "argon"}, "fCnt": 900 + w.step // HOUR, "fPort": 1, "object": reading}
    w.send(w.every("argon", 3600), "application/works/device/argon/event/up", payload, w.fault("argon_silent"), 0.04)


def shutter(w: Factory) -> None:
    """A Zigbee contact on the loading bay's door, which stands open for hours in hot weather."""
    lorries = w.now_and_then("lorries", 0.7 * w.busy * w.working, (4, 25))
    is_open = w.open & (lorries | w.now_and_then("airing", 0.5 * (w.outdoor > 23), (60, 180)))
    w.zigbee("shutter", on_change(3000, (is_open, 1)), {"contact": ~is_open, "tamper": False})


DEVICES = lathe, oven, chiller, airplant, extraction, sump, coldstore, serverroom, watermeter, lighting, argon, shutter
GROUPS = {device.__name__: (device.__name__,) for device in DEVICES}


def simulate(seed: int, faults: bool, days: int = 56, only: set[str] | None = None) -> Site:
    factory = Factory(seed, days)
    if faults:
        factory.plan_faults(KINDS, factory.holiday)
    return factory.run(DEVICES, KINDS, only)
