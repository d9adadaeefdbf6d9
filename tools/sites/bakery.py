"""Eight autumn weeks of the MQTT traffic of a bakery and its shop, healthy or with sixteen faults.

Baking begins in the night. The bakery is closed on Wednesdays, busiest on Saturdays, and keeps short hours on Sundays.
The clocks go back on day 34. The seed picks the weather, the trade, a large order, the devices' settings and the time
of each fault.
"""

import numpy as np
from common import HOUR, MINUTE, Kind, Site, World, at, lag, on_change, regulate, total, whole

WEDNESDAY, SATURDAY, SUNDAY = 2, 5, 6
FULL_DAYS, BEFORE_FULL_DAYS = (0, 1, 3, 4), (0, 3, 4)

# Group, what happens, time of day it begins, length, deadline and grace; all in hours.
KINDS = {
    "oven_late": Kind("oven", "the timer fails, and it stays cold", (1.9, 2), (3.5, 4), 0.5, 2, True, FULL_DAYS),
    "oven_left_on": Kind("oven", "left on until the next night", (10, 10.1), (15, 15.5), 4.5, 3, True, FULL_DAYS),
    "prover_dry": Kind("prover", "warm, but no steam", (0, 0.4), (30, 31), 1.25, 1, False, BEFORE_FULL_DAYS),
    "mixer_runs_on": Kind("mixer", "its timer sticks, and it runs on", (5, 7), (2.5, 4), 0.5, 0.2, True, FULL_DAYS),
    "blast_weak": Kind("blast", "short of gas: the core stays warm", (8, 8.5), (31, 32), 3, 1, False, BEFORE_FULL_DAYS),
    "freezer_ajar": Kind("freezer", "the door is ajar overnight", (15, 17), (9, 11), 3.5, 4),
    "freezer_ajar_again": Kind("freezer", "it is ajar again", (15, 17), (9, 11), 3.5, 4, repeats="freezer_ajar"),
    "display_creep": Kind("display", "flour slowly chokes the condenser", (0, 24), (230, 280), 175, 3, False),
    "display_short_cycle": Kind("display", "starts every few minutes", (0, 24), (30, 60), 0.75, 0.5, False),
    "fan_belt": Kind("extraction", "full speed, but no draught", (5, 9), (26, 28), 0.25, 0.1, False, BEFORE_FULL_DAYS),
    "fan_when_closed": Kind("extraction", "runs on the closed day", (6, 10), (10, 14), 0.25, 0.1, True, (WEDNESDAY,)),
    "water_scalding": Kind("hotwater", "the thermostat welds shut", (18, 23), (20, 40), 2, 12),
    "washer_offline": Kind("dishwasher", "the meter drops off Wi-Fi", (0, 24), (8, 20), 0.25, 0.1),
    "water_leak": Kind("watermeter", "a valve passes 45 litres an hour", (20, 23), (48, 80), 2.5, 0.5),
    "gas_silent": Kind("gasmeter", "the reader dies without notice", (0, 24), (60, 110), 3.5, 1),
    "air_frozen": Kind("shopair", "the sensor repeats its last values", (0, 24), (30, 60), 3.25, 0.5),
}


class Bakery(World):
    def __init__(self, seed: int, days: int) -> None:
        super().__init__(seed, days, "2026-09-21", celsius=(14.5, 7), season=(0.01, -0.25), clock_change=(34, -1))
        self.broker_down = self.now_and_then("server reboot", 1 / 400, (2, 5))
        self.weekday = self.day % 7
        self.trading = self.weekday != WEDNESDAY
        weekend = [self.weekday == SATURDAY, self.weekday == SUNDAY]
        large_order = self.day == self.rng("large order").choice([11, 18, 25, 39, 46])  # a Friday
        self.busy = np.select(weekend, [1.25, 0.8], 1) * self.daily("trade", 0.85, 1.15) + 0.3 * large_order
        self.oven_timer = np.select(weekend, [2, 3.5], 2.5)
        self.begins = self.oven_timer + 1 + self.daily("arrival", -0.2, 0.2)
        self.baked = self.oven_timer + 5.5 + 3.5 * self.busy
        self.opens, self.closes = np.select(weekend, [7, 8], 7), np.select(weekend, [15, 13], 17)
        self.baking = self.trading & self.between(self.begins, self.baked)
        self.open = self.trading & self.between(self.opens, self.closes)
        self.leaves = self.closes + self.daily("tidying", 0.5, 1) + 1.5 * (self.weekday == 1)  # Tuesday's deep clean
        self.cleaning = self.trading & self.between(self.closes, self.leaves)
        self.staffed = self.baking | self.open | self.cleaning
        rush = 1 + np.exp(-((self.hour - 8.3) ** 2)) + 1.3 * np.exp(-((self.hour - 12.5) ** 2))
        self.custom = self.open * self.busy * rush * (1 - 0.4 * (self.rain > 0))
        self.delivery = np.isin(self.weekday, (1, 4)) & self.between(lorry := self.daily("lorry", 8, 11), lorry + 0.35)
        self.bakehouse = lag(14 + 0.4 * self.outdoor + 8 * self.baking + 2 * self.staffed, 2 * 3600)
        self.shop = lag(np.maximum(12 + 0.45 * self.outdoor + self.sun / 200, 19 * self.open) + self.baking, 3600)
        self.washing = self.now_and_then("racks", 1.5 * self.custom + 8 * self.cleaning, (3, 3))
        self.hot_taps = self.now_and_then("sink", 1.5 * self.staffed + 4 * self.cleaning, (0.5, 3))


def oven(w: Bakery) -> None:
    """An electric deck oven that a timer preheats. Bread is baked first, and pastry later at a lower heat."""
    usual = w.trading & w.between(w.oven_timer, w.baked)
    on = (usual & ~w.fault("oven_late", shows=usual)) | w.fault("oven_left_on", shows=~usual)
    bread = w.between(w.oven_timer, w.oven_timer + 4.5 + w.daily("last loaf", -0.4, 0.4))
    setpoint = on * np.where(bread, 240, 195)
    leak = 0.22 + 1.3 * w.now_and_then("loading", 2.2 * w.busy * w.baking, (2, 4))
    deck, called = regulate(setpoint - 3, setpoint + 3, 210 * on, leak * w.bakehouse, leak, floor=15)
    heating = called & on
    payload = {
        "deck_temp": whole(lag(deck, 120) + w.noise("deck", 0.3)),
        "crown_temp": whole(lag(deck + 25 * heating, 200) + w.noise("crown", 0.4)),
        "set_temp": setpoint,
        "heating": heating,
    }
    w.send(w.every("oven", 90), "bakery/bakehouse/oven", payload)


def prover(w: Bakery) -> None:
    """It holds the dough cold from the afternoon, then warms and steams it for the morning's bake."""
    proving = w.trading & w.between(w.oven_timer - 1.5, w.baked - 2)
    eve = (w.weekday != WEDNESDAY - 1) & (w.hour >= 14)
    retarding = eve | (w.trading & (w.hour < w.oven_timer - 1.5))
    door = lag(w.now_and_then("trays", 2 * w.baking, (0.5, 1.5)), 200)
    goal = np.select([proving, retarding], [30, 3], w.bakehouse)
    celsius = lag(goal, 2000) + (proving | retarding) * 0.4 * np.sin(w.step / 23 + w.wander("cycle", 1)) - 4 * door
    steam = np.where(w.fault("prover_dry", shows=proving), 38, 80)
    humidity = lag(np.select([proving, retarding], [steam, 88], 55), 1200) - 20 * door + 1.2 * w.wander("steam", 0.3)
    fields = {"temperature": np.round(celsius + w.noise("prover", 0.05), 1), "humidity": whole(humidity)}
    phase, gone = np.select([proving, retarding], ["prove", "retard"], "off"), w.connect("bakery/prover/status")
    w.send_bare(w.every("prover", 240), "bakery/prover", fields, gone)
    w.send(w.every("prover", 3600, phase), "bakery/prover/phase", phase, gone)


def mixer(w: Bakery) -> None:
    """A spiral mixer: each batch is some minutes slow and then some fast. Its load depends on the dough."""
    r, load = w.rng("batches"), np.zeros(w.n)
    ready = 0
    for i in np.flatnonzero(w.baking & (r.random(w.n) * HOUR < 2 * w.busy)).tolist():
        if i >= ready:
            fast = i + int(r.uniform(3, 5) * MINUTE)
            done, dough = fast + int(r.uniform(4, 9) * MINUTE), r.uniform(0.75, 1.2)
            load[i:fast], load[fast:done], ready = 1100 * dough, 2600 * dough, done + 10 * MINUTE
    load = np.where(w.fault("mixer_runs_on", shows=load > 1500), 2300, load)
    w.shelly("shellypro-mixer", load * (1 + w.noise("dough", 0.05)), 120)


def blast(w: Bakery) -> None:
    """A blast chiller cools a batch of fillings to 3 °C, and holds it. It says nothing while it is switched off."""
    loaded = w.daily("fillings", 9, 10.5)
    on = w.trading & w.between(loaded, loaded + w.daily("holding", 2.6, 3.4))
    hours = total(on * 1.0, reset=~on)
    weak = w.fault("blast_weak", shows=on)
    coldest, pace = np.where(weak, 14, -12), w.daily("batch", 1.15, 1.6)
    core = np.maximum(coldest + (w.daily("filled at", 62, 78) - coldest) * np.exp(-pace * hours), 3)
    chilling = core > 3
    air = lag(np.where(on, np.where(chilling, coldest + 0.15 * core, 2), w.bakehouse), 300)
    payload = {
        "cycle": np.where(chilling, "chill", "hold"),
        "probes": {"core": np.round(core + w.noise("core", 0.08), 1), "air": np.round(air + w.noise("blast", 0.2), 1)},
    }
    w.send(w.every("blast", 30), "bakery/bakehouse/blast_chiller", payload, gone=~on)
    w.excuse("blast", at(0, 11), at(3, 11), "its first night and first closed day")


def freezer(w: Bakery) -> None:
    """A walk-in that defrosts every six hours, stands open for deliveries, and now and then misreads a probe."""
    defrost = (w.step / HOUR + 1.3) % 6 < 0.35  # its own clock knows no summer time
    door = w.now_and_then("fetching", 1.2 * w.staffed, (0.3, 2)) | w.delivery
    leak = 0.13 + 0.75 * door + 0.55 * (w.fault("freezer_ajar") | w.fault("freezer_ajar_again"))
    air, called = regulate(-18, -21, -(17 - 0.1 * w.outdoor) * ~defrost, leak * w.bakehouse + 7 * defrost, leak)
    cooling = called & ~defrost
    coil = np.round(lag(np.where(defrost, 9, air - 7 * cooling), 300) + w.noise("coil", 0.08), 1)
    payload = {
        "room": np.round(lag(air, 180) + w.noise("walk-in", 0.05), 1),
        "evaporator": np.where(w.now_and_then("misread", 1 / 300, (1, 3)), -99.9, coil),
        "compressor": cooling * 1,
        "defrost": defrost * 1,
    }
    w.send(w.every("freezer", 120), "bakery/stores/freezer", payload)


def display(w: Bakery) -> None:
    """The cake counter, on a Tasmota plug with a probe. It is lit by day, and off while it is cleaned on Tuesdays."""
    able = ~((w.weekday == 1) & w.between(w.closes + 0.2, w.closes + 0.9))
    leak = 0.45 + 0.2 * w.open + 0.08 * w.custom
    push = -22 * (1 - 0.75 * w.creep("display_creep", 9))
    band = np.where(w.fault("display_short_cycle"), 0.15, 1.2)
    air, called = regulate(4 + band, 4 - band, push * able, leak * w.shop, leak)
    running = called & able
    watts = running * (w.pick("counter", 330, 420) + 3 * w.shop + w.noise("counter", 4)) + able * (14 + 28 * w.open)
    probe = {"Id": "0316A2797B1C", "Temperature": np.round(lag(air, 240) + w.noise("cakes", 0.05), 1)}
    w.tasmota("display", watts, 0.74, {"DS18B20": probe, "TempUnit": "C"})


def extraction(w: Bakery) -> None:
    """The canopy's fan, on a drive that the bakers turn up for steam. It runs on for a while after the last bake."""
    on = (w.trading & w.between(w.begins, w.baked + w.daily("run-on", 0.3, 1))) | w.fault("fan_when_closed")
    hertz = on * np.where(w.now_and_then("steam", 0.6 * w.baking, (8, 25)), 50, 35)
    air = (hertz / 50) ** 2 * ~w.fault("fan_belt", shows=on)
    grease = total(on * 1.0, reset=(w.weekday == 1) & (w.hour > 19))
    payload = {
        "frequency_hz": hertz,
        "current_a": np.round(on * (1.1 + 2.6 * air * hertz / 50 + w.noise("drive", 0.03)), 2),
        "duct_pa": whole(air * (210 + 0.6 * grease) * (1 + w.noise("duct", 0.03)) + w.noise("draught", 0.7)),
    }
    w.send(w.every("extraction", 180, hertz), "bakery/bakehouse/extraction", payload)


def hotwater(w: Bakery) -> None:
    """A cylinder on ESPHome. Early each Monday it heats to 70 °C against legionella."""
    goal = np.where((w.weekday == 0) & w.between(1, 3), 70, 60)
    goal = np.where(w.fault("water_scalding"), 88, goal)  # where the safety cut-out opens
    drawn = 1.1 * w.hot_taps + 0.2 * w.washing
    celsius, on = regulate(goal - 5, goal, 19, drawn * (8 + 0.4 * lag(w.outdoor, 400000)) + 0.02 * 18, drawn + 0.02)
    gone = w.connect("hotwater/status")
    reading = np.round((lag(celsius, 240) + w.noise("cylinder", 0.04)) * 16) / 16
    w.send(w.every("hotwater", 120), "hotwater/sensor/temperature/state", reading, gone)
    w.send(w.every("hotwater", 1800, on), "hotwater/binary_sensor/element/state", np.where(on, "ON", "OFF"), gone)


def dishwasher(w: Bakery) -> None:
    """A hood dishwasher on a Shelly EM. Its tank is heated when the shop opens, and kept hot until the staff leave."""
    on = w.open | w.cleaning
    leak = 0.25 + 1.2 * w.washing
    _, called = regulate(57, 62, 110 * on, leak * 18, leak)
    watts = (on * (12 + 2900 * called * (w.mains / 231) ** 2) + 720 * w.washing) * (1 + w.noise("washer", 0.006))
    fields = {"power": np.round(watts, 2), "total": np.round(3.1e6 + total(watts), 1)}
    gone = w.connect("shellies/dishwasher/online", "true", "false", off=w.fault("washer_offline"))
    w.send_bare(w.every("dishwasher", 300, watts > 100), "shellies/dishwasher/emeter/0", fields, gone)


def watermeter(w: Bakery) -> None:
    """A wireless M-Bus meter through wmbusmeters. The softener flushes every fourth night."""
    litres = 330 * w.hot_taps + 70 * w.washing + 480 * w.now_and_then("dough water", 1.5 * w.busy * w.baking, (1, 4))
    litres += 240 * ((w.day % 4 == 1) & w.between(1, 1.5)) + 45 * w.fault("water_leak")
    payload = {
        "media": "cold water",
        "id": "76348799",
        "total_m3": np.round(1843 + total(litres) / 1000, 3),
        "flow_temperature_c": whole(8 + 0.4 * lag(w.outdoor, 400000) + 4 * lag(litres == 0, 9000)),
        "timestamp": w.clock,
    }
    w.send(w.every("watermeter", 600), "wmbusmeters/watermeter", payload, loss=0.03)


def gasmeter(w: Bakery) -> None:
    """A LoRaWAN pulse reader. Gas feeds the hob, and heats the shop more and more as the autumn goes on."""
    hob = w.now_and_then("hob", 0.7 * w.busy * w.baking, (10, 40))
    heating = (w.trading & w.between(w.opens - 1, w.closes)) * np.maximum(14 - lag(w.outdoor, 7200), 0)
    reading = {"volume_m3": np.round(20764 + total(0.9 * hob + 0.13 * heating), 2), "battery": 3.6}
    uplink = {"f_port": 1, "f_cnt": 15200 + w.step // (HOUR // 2), "decoded_payload": reading}
    payload = {"end_device_ids": {"device_id": "gasmeter"}, "uplink_message": uplink}
    w.send(w.every("gasmeter", 1800), "v3/bakery@ttn/devices/gasmeter/up", payload, w.fault("gas_silent"), loss=0.04)


def shopair(w: Bakery) -> None:
    """A Zigbee sensor behind the till. Customers raise the CO2, and mopping the humidity."""
    celsius = w.shop + 0.4 * lag(w.custom, 1800) + 0.2 * w.wander("shop", 1)
    humidity = 50 + 1.2 * (lag(w.outdoor, 30000) - 10) - 1.5 * (celsius - 19) + 12 * lag(w.cleaning, 1800)
    humidity += 2 * w.wander("shop damp", 4)
    ppm = 430 + lag(230 * w.custom * np.exp(0.3 * w.wander("queue", 0.3)) + 90 * w.staffed, 2000) + w.noise("ndir", 5)
    celsius, humidity = (w.freeze("air_frozen", np.round(x, 1)) for x in (celsius, humidity))
    ppm = w.freeze("air_frozen", whole(ppm))
    steps = on_change(1800, (celsius, 0.3), (humidity, 2), (ppm, 50))
    w.zigbee("shopair", steps, {"temperature": celsius, "humidity": humidity, "co2": ppm})


def backdoor(w: Bakery) -> None:
    """A Zigbee contact. The door is propped open for deliveries, and when the bakehouse is hot."""
    airing = w.now_and_then("airing", 0.3 * w.baking * (w.bakehouse > 28), (20, 70))
    is_open = w.now_and_then("bins", 0.8 * w.staffed, (0.2, 3)) | w.delivery | airing
    w.zigbee("backdoor", on_change(3000, (is_open, 1)), {"contact": ~is_open, "tamper": False})


DEVICES = (
    *(oven, prover, mixer, blast, extraction, freezer, display),
    *(hotwater, dishwasher, watermeter, gasmeter, shopair, backdoor),
)
GROUPS = {device.__name__: (device.__name__,) for device in DEVICES}


def simulate(seed: int, faults: bool, days: int = 56, only: set[str] | None = None) -> Site:
    bakery = Bakery(seed, days)
    if faults:
        bakery.plan_faults(KINDS)
    return bakery.run(DEVICES, KINDS, only)
