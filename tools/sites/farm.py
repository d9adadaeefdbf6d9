"""Eight spring weeks of the MQTT traffic of a dairy farm with a greenhouse, healthy or with sixteen faults.

The farm works every day. The seed picks the weather, the day the herd goes out to grass, the devices' settings and the
time of each fault.
"""

import numpy as np
from common import HOUR, Kind, Series, Site, World, at, lag, on_change, regulate, total, whole

# Group, what happens, time of day it begins, length, deadline and grace; all in hours.
KINDS = {
    "milk_warm": Kind("milktank", "the chiller trips, and the milk stays warm", (14, 15), (17, 18), 5, 3),
    "milk_warm_again": Kind("milktank", "the chiller trips again", (14, 15), (15, 16.5), 5, 3, repeats="milk_warm"),
    "vacuum_left_on": Kind("vacuum", "the pump runs on all night", (17.5, 17.6), (11.3, 11.6), 1.25, 0.1),
    "vacuum_leak": Kind("vacuum", "split pipe: full speed, yet low vacuum", (2, 4), (42, 66), 0.25, 0.1, steady=False),
    "heater_dead": Kind("waterheater", "the element is burnt out", (21, 23), (48, 72), 5, 12),
    "heater_probe": Kind("waterheater", "the probe reads -127", (0, 24), (20, 40), 0.4, 0.1),
    "watering_missed": Kind("irrigation", "the timer skips a day", (4, 5), (25, 25), 2.5, 24, False, also=("soil",)),
    "watering_at_night": Kind("irrigation", "runs hourly at night", (22, 23), (5, 6), 0.25, 24, False, also=("soil",)),
    "climate_frozen": Kind("greenhouse", "the sensor repeats its last values", (0, 24), (30, 60), 2.5, 0.5),
    "boiler_short_cycle": Kind("boiler", "air lock: it fires every few minutes", (0, 2), (50, 76), 0.75, 0.5, False),
    "float_stuck": Kind("borehole", "the pump never starts, and the tank drains", (4, 9), (14, 20), 4, 4),
    "soil_silent": Kind("soil", "the sensor dies without notice", (0, 24), (60, 110), 5, 1),
    "fan_belt": Kind("barnfan", "the belt snaps: same speed, little power", (0, 24), (30, 60), 0.25, 0.1),
    "silo_offline": Kind("silo", "the weigher drops off Wi-Fi", (0, 24), (8, 20), 0.25, 0.5),
    "fence_creep": Kind("fence", "weeds slowly drain the voltage", (0, 24), (230, 280), 135, 0.2, False),
    "door_open": Kind("door", "the door stands open all night", (19, 20.5), (9, 10), 3, 1),
}


class Farm(World):
    def __init__(self, seed: int, days: int) -> None:
        super().__init__(seed, days, "2026-03-30", celsius=(7, 14))
        self.grazing = lag(self.day >= self.pick("turnout", 12, 35), 3 * 86400)
        self.milking, self.rinsing = np.zeros((2, self.n), bool)
        sunday = self.day % 7 == 6
        for name, hour in (("morning", 5.5 + 0.5 * sunday), ("evening", 16.25)):
            late = 0.8 * (self.daily(name + " delay", 0, 1) > 0.93)  # a calving, or silage to bring in
            start = hour + late + self.daily(name, -0.2, 0.2)
            end = start + self.daily(name + " length", 1.7, 2.15)
            self.milking |= self.between(start, end)
            self.rinsing |= self.between(end + 0.15, end + 0.55)
        self.unheated = lag(self.outdoor + 2 + self.sun / 30, 1800)  # the greenhouse, shut and without its boiler
        self.heated_to = lag(np.where(self.between(6, 20), 19, 17), 1800)

    def watering(self) -> Series:
        """Three slots a day on a timer, which the grower lengthens as the crop grows."""
        hours = (self.pick("watering", 12, 16) + 2 * (self.day // 16)) / 60
        timer = self.between(6, 6 + hours) | self.between(12, 12 + hours) | self.between(18, 18 + hours)
        hourly = self.hour % 1 < hours
        stray = hourly & self.fault("watering_at_night", shows=self.hour % 1 == 0)
        return (timer & ~self.fault("watering_missed", shows=timer)) | stray


def milktank(w: Farm) -> None:
    """Milk comes in pre-cooled and is chilled. The tanker empties the tank each morning, and a hot wash follows."""
    tanker = w.daily("tanker", 9.6, 11.5)
    inflow = w.milking * w.pick("yield", 650, 850) * (1 + 0.08 * w.grazing + 0.1 * w.wander("cows", 0.3))
    litres = total(inflow, reset=w.between(tanker, 14))
    washing, mass = w.between(tanker + 0.2, tanker + 0.8), litres + 150
    hot = w.between(tanker + 0.35, tanker + 0.65)
    tripped = w.fault("milk_warm", shows=w.milking) | w.fault("milk_warm_again", shows=w.milking)
    able = (litres > 200) & ~tripped
    # Each term draws the temperature to its own: the milk's, the room's and the wash water's.
    milk, room, wash = inflow / mass, 30 / mass, 15 * washing
    drift = milk * (16 + 0.2 * w.outdoor) + room * (10 + 0.5 * w.outdoor) + wash * np.where(hot, 68, 16)
    celsius, called = regulate(4.2, 3.2, -9000 / mass * able, drift, milk + room + wash)
    cooling = called & able
    payload = {
        "temperature": np.round(lag(celsius, 90) + w.noise("milk", 0.03), 1),
        "litres": whole(lag(litres, 180) * (1 + w.noise("dipstick", 0.001))),
        "compressor": cooling,
        "agitator": cooling | washing | ((litres > 200) & (w.hour % 0.5 < 0.05)),
        "programme": np.select([washing, litres > 200], ["wash", "cool"], "idle"),
    }
    w.send(w.every("milktank", 60), "farm/dairy/milktank", payload)


def vacuum(w: Farm) -> None:
    """The parlour's pump varies its speed to hold the vacuum. It reports often only while it runs."""
    timetable = w.milking | w.rinsing
    running = timetable | w.fault("vacuum_left_on", shows=~timetable)
    air = np.select([w.rinsing, w.milking], [0.85, 0.5 + 0.06 * w.wander("clusters", 0.15)], 0.3)
    air = air + 0.12 * w.now_and_then("cluster off", 5 * w.milking, (0.3, 1)) + 0.8 * w.fault("vacuum_leak", running)
    hertz = running * (20 + 30 * np.minimum(air, 1) + w.noise("drive", 0.4))
    kpa = running * (w.pick("vacuum", 42, 46) / np.maximum(air, 1) - 3 * w.rinsing + w.noise("vacuum", 0.25))
    payload = {
        "vacuum_kpa": np.round(abs(kpa), 1),
        "speed_hz": np.round(abs(hertz), 1),
        "current": np.round(abs(hertz * (0.08 + kpa / 350)), 1),
    }
    steps = np.union1d(w.every("vacuum", 600, running), np.flatnonzero(running & (w.step % 3 == 0)))
    w.send(steps, "farm/parlour/vacuum", payload)


def waterheater(w: Farm) -> None:
    """It heats on a timer before each milking, and the rinse draws it down. Its probe misreads now and then."""
    timer = w.between(0.5, 5.5) | w.between(11.5, 16)
    able = timer & ~w.fault("heater_dead", shows=timer)
    drawn = 2.4 * w.rinsing + 1.2 * w.now_and_then("bucket", 0.25 * w.between(7, 19), (2, 5))
    celsius, called = regulate(76, 82, 16 * able, 11 * drawn + 0.012 * 14, drawn + 0.012)
    misread = w.now_and_then("misread", 1 / 300, (3, 5)) | w.fault("heater_probe")
    probe = np.where(misread, -127, np.round(lag(celsius, 200) + w.noise("cylinder", 0.05), 1))
    watts = (called & able) * w.pick("element", 2800, 3300) * (w.mains / 231) ** 2
    w.tasmota("waterheater", watts, 1, {"DS18B20": {"Id": "01144A0CB2AA", "Temperature": probe}, "TempUnit": "C"})


def irrigation(w: Farm) -> None:
    """The drip line's pump. The grower adds a run by hand on some bright afternoons."""
    running = w.watering() | w.now_and_then("by hand", 0.2 * w.between(13, 17) * (w.sun > 600), (5, 15))
    watts = running * w.pick("drip pump", 520, 700) * w.mains / 231 * (1 + w.noise("drip pump", 0.01))
    w.shelly("shellypmmini-irrigation", watts, 180)


def soil(w: Farm) -> None:
    """A LoRaWAN probe in a greenhouse bed, through The Things Stack. It loses one uplink in twenty-five."""
    wet = lag(w.watering() * 1.0 - 0.03, 20 * 3600)
    moisture = 33 + 130 * lag(np.minimum(wet, 0.05), 1800) - lag(w.sun, 12 * 3600) / 70 + w.noise("soil", 0.08)
    celsius = lag(np.clip(w.unheated, w.heated_to, 26), 6 * 3600) - 1.5
    reading = {"moisture": np.round(moisture, 1), "temperature": np.round(celsius, 1), "battery": 3.6}
    uplink = {"f_port": 2, "f_cnt": 4100 + w.step // HOUR, "decoded_payload": reading}
    payload = {"end_device_ids": {"device_id": "soil-1"}, "uplink_message": uplink}
    w.send(w.every("soil", 3600), "v3/farm@ttn/devices/soil-1/up", payload, w.fault("soil_silent"), loss=0.04)


def greenhouse(w: Farm) -> None:
    """A Zigbee sensor among the plants. The boiler keeps the night warm, and roof vents shed most of the sun's heat."""
    vented = np.where(w.unheated > 23, 23 + 0.3 * (w.unheated - 23), w.unheated)
    celsius = np.maximum(vented, w.heated_to) + 0.25 * w.wander("draught", 0.5) + w.noise("air", 0.03)
    humidity = 82 - 2.2 * (celsius - 17) - lag(w.sun, 1500) / 90 + 3 * w.wander("damp", 5) + w.noise("damp", 0.2)
    celsius, humidity = (w.freeze("climate_frozen", np.round(x, 1)) for x in (celsius, np.clip(humidity, 25, 99)))
    steps = on_change(1800, (celsius, 0.3), (humidity, 2))
    w.zigbee("greenhouse", steps, {"temperature": celsius, "humidity": humidity})


def boiler(w: Farm) -> None:
    """It cycles while the greenhouse needs heat. Once in a while it fails to light, and tries again within minutes."""
    demand = np.maximum(w.heated_to - w.unheated, 0)
    wanted = demand > 0.3
    locked = w.now_and_then("no flame", wanted / 200, (2, 6))
    quick = np.where(w.fault("boiler_short_cycle", shows=demand > 2), 6, 1)  # little water is left in circulation
    leak = quick * (0.12 + 0.085 * demand)
    flow, called = regulate(58, 70, 120 * quick * (wanted & ~locked), 18 * leak, leak)
    burning = called & wanted & ~locked
    gone = w.connect("farm/boiler/status")
    fields = {
        "flow_temperature": np.round(lag(flow, 30) + w.noise("flow", 0.08), 1),
        "return_temperature": np.round(lag(flow - (flow - 18) * 0.016 * demand, 300) + w.noise("return", 0.08), 1),
    }
    w.send_bare(w.every("boiler", 120), "farm/boiler", fields, gone)
    w.send(w.every("boiler", 600, burning), "farm/boiler/burner", np.where(burning, "ON", "OFF"), gone)
    w.send(w.every("boiler", 600, locked), "farm/boiler/fault_code", np.where(locked, "F28", "none"), gone)


def borehole(w: Farm) -> None:
    """A float switch keeps the header tank filled. Cows drink most after milking and in warm weather."""
    thirst = (1 + 0.03 * (w.outdoor - 10)) * (1 - 0.2 * w.grazing) * np.exp(0.2 * w.wander("thirst", 1))
    hosing = w.now_and_then("hosing", 0.1 * w.between(8, 17), (15, 45))
    draw = thirst * (1 + 3 * w.between(5, 21) + 7 * lag(w.milking, 3600)) + 6 * w.rinsing + 7 * hosing  # % an hour
    stuck = w.fault("float_stuck")
    level, called = regulate(65, 92, w.pick("borehole", 26, 32) * ~stuck, -draw, floor=0)
    pumping = called & ~w.fault("float_stuck", shows=called)
    payload = {
        "level_pct": np.round(abs(level + w.noise("ripple", 0.2)), 1),
        "pump_current": np.round(pumping * (6.4 + w.noise("borehole", 0.05)), 1),
    }
    w.send(w.every("borehole", 300, pumping), "farm/yard/borehole", payload)


def barnfan(w: Farm) -> None:
    """A belt-driven fan that never stops, and speeds up as the barn warms."""
    herd = 1 - w.grazing * w.between(8.5, 15.5)
    celsius = lag(3 + 0.85 * w.outdoor + 3 * herd + w.sun / 400, 2400) + w.noise("barn", 0.05)
    speed = whole(np.clip(40 + 5 * (celsius - 12), 40, 100))
    air = 1400 * (speed / 100) ** 2.6 * (1 + 0.025 * w.wander("wind", 0.5) + w.noise("fan", 0.01))
    watts = 45 + 0.4 * speed + air * ~w.fault("fan_belt")
    payload = {"temperature": np.round(celsius, 1), "speed_pct": speed, "power": whole(watts)}
    w.send(w.every("barnfan", 120), "farm/barn/barnfan", payload)


def silo(w: Farm) -> None:
    """Load cells under the feed silo, on ESPHome. Cows are fed in the parlour, and a lorry tops the silo up."""
    r = w.rng("lorry")
    lorries = [at(day + int(r.integers(3)), r.uniform(9, 15)) for day in range(7, w.days, 11)]
    eaten = total(w.milking * (150 - 35 * w.grazing), reset=w.pulses("lorry", lorries, (0, 0)) > 0)
    kg = lag(w.pick("silo", 9500, 11000) - eaten, 400) + 1.5 * w.outdoor + w.noise("wind", 4)
    gone = w.connect("silo/status", off=w.fault("silo_offline"))
    w.send(w.every("silo", 900), "silo/sensor/weight/state", whole(kg), gone)


def fence(w: Farm) -> None:
    """The electric fence loses voltage to rain and dew, and is switched off for minutes to move a wire."""
    wet = lag(np.minimum(w.rain, 1), 3600) + 0.3 * lag(w.between(2, 7), 5400)
    kv = (w.pick("energiser", 7, 8.5) - 1.3 * wet + 0.12 * w.wander("wire", 30)) * (1 - 0.7 * w.creep("fence_creep", 8))
    off = w.now_and_then("moving wire", 0.02 * w.between(8, 18), (5, 25))
    w.send(w.every("fence", 600), "farm/fence/kilovolts", np.round(np.where(off, 0, kv + w.noise("fence", 0.07)), 1))


def door(w: Farm) -> None:
    """A Zigbee contact. The door is busiest at milking, and is sometimes propped open to dry the floor."""
    passing = w.now_and_then("door", 0.02 + 0.5 * w.between(7, 19) + 3 * w.milking, (0.2, 2))
    propped = w.now_and_then("propped", 0.04 * w.between(8, 16), (20, 80))
    is_open = passing | propped | w.fault("door_open")
    w.zigbee("dairy_door", on_change(3000, (is_open, 1)), {"contact": ~is_open, "tamper": False})


DEVICES = milktank, vacuum, waterheater, irrigation, soil, greenhouse, boiler, borehole, barnfan, silo, fence, door
GROUPS = {device.__name__: (device.__name__,) for device in DEVICES}


def simulate(seed: int, faults: bool, days: int = 56, only: set[str] | None = None) -> Site:
    farm = Farm(seed, days)
    if faults:
        farm.plan_faults(KINDS)
    return farm.run(DEVICES, KINDS, only)
