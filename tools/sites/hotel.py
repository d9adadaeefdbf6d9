"""Eight autumn weeks of the MQTT traffic of a 30-room hotel, healthy or with sixteen faults.

It is fullest on Friday and Saturday nights. The clocks go back on day 27. The seed picks the weather, the bookings,
a conference, two weddings, the devices' settings and the time of each fault.
"""

from functools import cached_property

import numpy as np
from common import DAY, HOUR, MINUTE, Kind, Series, Site, World, at, lag, on_change, regulate, total, whole

# Group, what happens, time of day it begins, length, deadline and grace; all in hours.
KINDS = {
    "cold_ajar": Kind("coldroom", "the door is left ajar after dinner", (21, 23), (7, 9), 1.5, 2),
    "cold_ajar_again": Kind("coldroom", "it is left ajar again", (21, 23), (7, 9), 1.5, 2, repeats="cold_ajar"),
    "no_defrost": Kind("freezer", "the defrosts stop, and the coil ices up", (0, 24), (50, 70), 2, 6),
    "dryer_runs_on": Kind("laundry", "the dryer's timer sticks, and it never stops", (13, 16), (15, 18), 2.5, 0.5),
    "lift_fan_dead": Kind("liftmotor", "the fan fails, and the room overheats", (7, 12), (30, 54), 3, 4),
    "burner_cycles": Kind(
        "boiler", "it short-cycles on a blocked strainer", (6, 18), (30, 54), 1.5, 1, also=("gasmeter",)
    ),
    "pressure_sinks": Kind("boiler", "a weeping valve lets the pressure sink", (0, 24), (130, 160), 60, 0.5, False),
    "return_cold": Kind("hotloop", "the pump seizes: hot flow, cold return", (0, 24), (24, 44), 1.5, 1.5),
    "hood_all_night": Kind("kitchenhood", "left at full speed all night", (22.4, 22.5), (7, 7.4), 2.5, 0.3),
    "float_stuck": Kind("sump", "the float sticks, and the pump runs dry", (0, 24), (10, 20), 0.3, 0.5),
    "charger_silent": Kind("evcharger", "it hangs without notice", (0, 24), (24, 50), 0.5, 0.2),
    "door_wedged": Kind("firedoor", "wedged open overnight", (15, 21), (11, 16), 1.2, 0.1),
    "cistern_runs": Kind("watermeter", "two cisterns run day and night", (20, 23), (50, 80), 7.5, 0.5, False),
    "pulses_lost": Kind("gasmeter", "the pulse reader falls off, and the count stands", (5, 18), (30, 60), 3, 0.5),
    "lounge_frozen": Kind("lounge", "the sensor repeats its last values", (0, 24), (36, 60), 4.5, 0.6),
    "lamps_dark": Kind("carpark", "the lamps stay off for two nights", (12, 14), (44, 46), 1.5, 0.2, False),
}


class Hotel(World):
    def __init__(self, seed: int, days: int) -> None:
        super().__init__(seed, days, "2026-09-28", celsius=(12, 4), season=(-0.02, -0.26), clock_change=(27, -1))
        self.broker_down = self.now_and_then("server reboot", 1 / 400, (2, 6))
        self.weekday = self.day % 7
        r = self.rng("bookings")
        weddings, conference = (r.choice([5, 12, 19]), r.choice([26, 33, 40, 47])), 7 * r.integers(1, 8) + 1
        night = np.arange(days + 2)
        full = np.array([0.55, 0.65, 0.65, 0.6, 0.8, 0.88, 0.38])[night % 7] * r.uniform(0.8, 1.15, days + 2)
        full[np.isin(night, (*weddings, conference, conference + 1))] = 1
        tonight = np.maximum(self.local - 13 * HOUR, 0) // DAY
        self.full = lag(full[tonight], 3600)
        self.party = lag(np.isin(tonight, weddings) & ((self.hour >= 16) | (self.hour < 1)), 1200)
        self.morning = self.peak(7.3 + 1.1 * (self.weekday >= 5), 1.1)
        self.about = (
            self.full * (0.015 + 0.22 * self.between(6.5, 23) + self.morning + 0.8 * self.peak(19, 2.2))
            + 0.6 * self.party
        )
        self.breakfast = self.between(self.daily("cook", 6, 6.3), self.daily("breakfast ends", 10, 10.6))
        self.dinner = self.between(
            self.daily("prep", 16, 16.7), self.daily("dinner ends", 21.7, 22.4) + 0.8 * np.isin(self.day, weddings)
        )
        self.lunch = (self.weekday >= 5) & self.between(10, self.daily("lunch ends", 14, 14.7))
        self.cooking = self.breakfast | self.lunch | self.dinner
        self.showers = self.pulses(
            "showers", self.chance("showers", 17 * self.full * (self.morning + 0.25 * self.peak(19, 3))), (4, 11)
        )
        self.dark = lag(self.sun, 200) < 8

    def peak(self, hour, width: float) -> Series:
        return np.exp(-(((self.hour - hour) / width) ** 2))

    def chance(self, name: str, per_hour) -> Series:
        return np.flatnonzero(self.rng(name + " starts").random(self.n) * HOUR < per_hour)

    @cached_property
    def burner(self) -> tuple[Series, Series, Series]:
        """Flow temperature, flame, and load in kW. The engineer turns it off for an hour's service on one Wednesday."""
        service = (self.day == self.rng("service").choice([9, 16])) & self.between(10, 11.2)
        load = (
            np.maximum(17 - lag(self.outdoor, 7000), 1) * np.where(self.between(5.5, 23), 1.5, 1)
            + 5
            + 4 * lag(self.showers, 1200)
        )
        goal, load = 68 - 0.6 * lag(self.outdoor, 9000), np.minimum(load, 52)
        mass = np.where(self.fault("burner_cycles"), 0.085, 0.62)  # kWh a degree
        flow, flame = regulate(goal - 5, goal + 5, 62 * ~service / mass, -load / mass, floor=30)
        return flow, flame & ~service, load


def coldroom(w: Hotel) -> None:
    """A walk-in chiller on a Tasmota meter with a probe. Deliveries hold its door open on Tuesday and Friday."""
    van = w.daily("van", 8, 11)
    door = w.now_and_then("cook's visits", 4 * w.cooking, (0.3, 1.5)) | (
        np.isin(w.weekday, (1, 4)) & w.between(van, van + 0.25)
    )
    leak = 0.3 + 1.0 * door + 1.3 * (w.fault("cold_ajar") | w.fault("cold_ajar_again"))
    air, on = regulate(4.5, 2.5, -14, leak * (18 + 0.2 * w.outdoor + 2 * lag(w.cooking, 3000)), leak)
    watts = on * (w.pick("chiller", 720, 880) + 9 * air + 4 * w.outdoor) * (1 + w.noise("chiller", 0.01)) + 38
    probe = {"Id": "0316A279C4FF", "Temperature": np.round(lag(air, 150) + w.noise("chiller probe", 0.04), 1)}
    w.tasmota("coldroom", watts, 0.78, {"DS18B20": probe, "TempUnit": "C"})


def freezer(w: Hotel) -> None:
    """A controller behind a Modbus gateway. It defrosts every six hours by its own clock."""
    due = (w.step + at(0, w.pick("defrost", 0, 6))) % (6 * HOUR) < whole(w.daily("defrost", 18, 25) * MINUTE)
    missed = w.fault("no_defrost", shows=due)
    defrost, ice = due & ~missed, np.minimum(np.cumsum(missed) / at(2.5), 1) * missed
    leak = 0.13 + 0.45 * w.now_and_then("frozen goods", 1.5 * w.cooking, (0.3, 2))
    air, on = regulate(-18.5, -21, -12 * (1 - 0.64 * ice) * ~defrost, leak * (19 + 0.2 * w.outdoor) + 4 * defrost, leak)
    on &= ~defrost
    coil = lag(np.where(defrost, 12, air - on * (7 + 6 * ice)), 300)
    payload = {
        "pb1_air": np.round(lag(air, 120) + w.noise("pb1", 0.05), 1),
        "pb2_evap": np.round(coil + w.noise("pb2", 0.1), 1),
        "setpoint": -21.0,
        "comp": whole(on * 1),
        "defrost": whole(defrost * 1),
    }
    w.send(w.every("freezer", 120), "modbus/stores/freezer", payload, loss=0.006)


def laundry(w: Hotel) -> None:
    """A tumble dryer on a Shelly. A full night brings more loads, and its heater cycles near the end of each."""
    r, watts = w.rng("loads"), np.zeros(w.n)
    for day in range(w.days):
        i = int(np.searchsorted(w.day, day)) + at(0, r.uniform(9.3, 10.3))
        for _ in range(round(1 + 5 * w.full[at(day, 6)])):
            run = watts[i : i + int(r.uniform(38, 58) * MINUTE)]
            k = np.arange(len(run))
            run += 380 + 5200 * ((k < 0.6 * len(run)) | ((k // 18 % 2 == 0) & (k < 0.88 * len(run))))
            i += len(run) + int(r.uniform(10, 35) * MINUTE)
    watts = np.where(w.fault("dryer_runs_on"), 380 + 5200 * (w.step % 47 < 19), watts)
    w.shelly("shellypro-laundry", watts * (w.mains / 231) ** 2 * (1 + w.noise("dryer", 0.005)) + 2.1, 120)


def liftmotor(w: Hotel) -> None:
    """ESPHome in the machine room of a hydraulic lift. Each journey warms the oil, and a fan airs the room."""
    trips = np.zeros(w.n)
    trips[w.chance("journeys", 38 * w.about + 9 * w.between(9.5, 14))] = 1
    rate = lag(trips * HOUR, 2400)
    dead = w.fault("lift_fan_dead")
    room = lag(18 + 0.3 * w.outdoor + 0.12 * rate + dead * (11 + 0.25 * rate), 3600) + 0.3 * w.wander("shaft", 2)
    fields = {
        "room_temperature/state": np.round(room + w.noise("room", 0.05), 1),
        "oil_temperature/state": np.round(room + 3 + 0.5 * rate + w.noise("oil", 0.06), 1),
        "trips/state": whole(np.cumsum(trips) + 184200),
    }
    w.send_bare(w.every("liftmotor", 300), "liftmotor/sensor", fields, w.connect("liftmotor/status"))


def boiler(w: Hotel) -> None:
    """An on-off gas boiler on a heating curve, through an EMS gateway, which also reports when the flame changes."""
    flow, flame, load = w.burner
    bar = (
        w.pick("fill", 1.6, 1.8)
        + 0.008 * (lag(flow, 1500) - 62)
        + 0.015 * w.wander("vessel", 30)
        - 0.95 * w.creep("pressure_sinks", 6)
    )
    payload = {
        "curflowtemp": np.round(lag(flow, 30) + w.noise("flow", 0.1), 1),
        "rettemp": np.round(lag(flow - 4 - load / 4, 200) + w.noise("return", 0.1), 1),
        "burngas": np.where(flame, "on", "off"),
        "syspress": np.round(bar + w.noise("bar", 0.008), 2),
        "outdoortemp": np.round(w.outdoor + w.noise("north wall", 0.06), 1),
        "burnstarts": 40211 + np.cumsum(np.diff(flame * 1, prepend=0) > 0),
    }
    w.send(w.every("boiler", 180, flame), "ems-esp/boiler_data", payload, w.connect("ems-esp/boiler/status"))
    day = int(w.rng("service").choice([9, 16]))
    w.excuse("boiler", at(day, 10), at(day, 13), "its yearly service")
    w.excuse("gasmeter", at(day, 10), at(day, 13), "the boiler's yearly service")


def hotloop(w: Hotel) -> None:
    """The hot-water loop, on two probes of a Shelly add-on. It is disinfected early each Monday."""
    goal = np.where((w.weekday == 0) & w.between(2, 3.5), 70, 62)
    stored, _ = regulate(goal - 3, goal, 26, -2 - 3.3 * w.showers - 2 * w.cooking)
    flow = lag(stored, 200)
    back = np.where(w.fault("return_cold"), 24, flow - 5.5 + 0.06 * w.outdoor - 0.3 * lag(w.showers, 300))
    gone = w.connect("shellyplus1-hotloop/online", "true", "false")
    for number, x in ((100, flow), (101, lag(back, 1500))):
        x = np.round(x + w.noise(f"loop {number}", 0.04), 1)
        payload = {"id": number, "tC": x, "tF": np.round(x * 1.8 + 32, 1)}
        w.send(on_change(600, (x, 0.5)), f"shellyplus1-hotloop/status/temperature:{number}", payload, gone)
    w.excuse("hotloop", at(0, 2), at(0, 7), "its first disinfection")


def kitchenhood(w: Hotel) -> None:
    """A three-speed extract fan on Tasmota."""
    speed = np.where(w.dinner & (w.hour > w.daily("service", 17.7, 18.4)), 3, np.where(w.dinner, 1, 2 * w.cooking))
    speed = np.where(w.fault("hood_all_night"), 3, speed)
    w.tasmota("kitchenhood", np.array([0, 260, 610, 1180])[speed] * w.mains / 231 * (1 + w.noise("fan", 0.012)), 0.82)
    w.excuse("kitchenhood", at(5, 10), at(5, 24), "its first weekend lunch")


def sump(w: Hotel) -> None:
    """A cellar pump on a first-generation Shelly. It runs for a minute or two, more often after rain."""
    seep = 50 + 8 * w.wander("water table", 40).clip(-3, 3) + 70 * lag(np.minimum(w.rain, 3), 20000)
    _, on = regulate(140, 20, -5200, seep)
    stuck = w.fault("float_stuck")
    watts = np.where(stuck, 290, 430 * on) * w.mains / 231 * (1 + w.noise("sump", 0.012))
    fields = {"power": np.round(watts, 2), "energy": whole(91000 + 60 * total(watts))}
    w.send_bare(
        w.every("sump", 180, watts > 50),
        "shellies/sump/relay/0",
        fields,
        w.connect("shellies/sump/online", "true", "false"),
    )


def evcharger(w: Hotel) -> None:
    """A wallbox for guests. On some nights nobody uses it, and cars differ."""
    r, kw, plugged, i = w.rng("cars"), np.zeros(w.n), np.zeros(w.n, bool), 0
    for start in w.chance("arrivals", 0.42 * w.full * w.peak(18, 2.5) + 0.02 * w.between(10, 15)).tolist():
        rate, need, stay = (
            r.choice([3.6, 7.2, 10.9, 10.9]),
            r.uniform(12, 52),
            r.uniform(11, 15) if w.hour[start] > 15 else 2.5,
        )
        if start > i:
            i = start + at(0, stay)
            plugged[start:i] = True
            run = kw[start : min(i, start + at(0, need / rate))]
            run += rate * np.minimum(1, 0.2 + (len(run) - np.arange(len(run))) / 150)
    kw *= w.mains / 231 * (1 + w.noise("car", 0.003))
    payload = {
        "car": np.where(kw > 0, "charging", np.where(plugged, "complete", "idle")),
        "power_w": whole(1000 * kw),
        "eto_wh": whole(3120400 + 1000 * total(kw)),
        "board_c": np.round(w.outdoor + 9 + lag(1.6 * kw, 1500) + w.noise("board", 0.1), 1),
    }
    w.send(w.every("evcharger", 300, kw > 0, plugged), "evcharger/204711/status", payload, w.fault("charger_silent"))


def firedoor(w: Hotel) -> None:
    """A Zigbee contact on a corridor door, which housekeeping now and then holds open with a trolley."""
    trolley = w.now_and_then("trolley", 0.12 * w.between(9.5, 14), (5, 25))
    is_open = w.now_and_then("passing", 5 * w.about, (0.17, 0.5)) | trolley | w.fault("door_wedged")
    w.zigbee("firedoor", on_change(3300, (is_open, 1)), {"contact": ~is_open, "battery_low": False})


def watermeter(w: Hotel) -> None:
    """A LoRaWAN meter through The Things Stack."""
    flushes = w.pulses("flushes", w.chance("flushes", 40 * w.about), (1, 1))
    kitchen = w.now_and_then("sinks", 7 * w.cooking, (1, 4)) + 1.5 * w.now_and_then(
        "washer", 3 * w.between(8.5, 15), (3, 5)
    )
    litres = 500 * w.showers + 360 * flushes + 600 * kitchen + 330 * w.fault("cistern_runs")
    summed = total(litres)
    decoded = {"total_l": whole(8412000 + summed), "flow_lph": whole(4 * (summed - summed[np.maximum(w.step - 90, 0)]))}
    uplink = {"f_port": 2, "f_cnt": 9100 + w.step // 90, "decoded_payload": decoded}
    w.send(w.every("watermeter", 900), "v3/hotel@ttn/devices/watermeter/up", {"uplink_message": uplink}, loss=0.04)


def gasmeter(w: Hotel) -> None:
    """An ESPHome pulse reader that counts the boiler and the range, in hundredths of a cubic metre."""
    m3h = (6.3 * w.burner[1] + w.cooking * (0.9 + 0.8 * w.full) * np.exp(0.25 * w.wander("range", 0.4))) * ~w.fault(
        "pulses_lost"
    )
    m3 = np.floor(100 * total(m3h)) / 100
    fields = {
        "total/state": np.round(27140 + m3, 2),
        "rate/state": np.round(12 * (m3 - m3[np.maximum(w.step - 30, 0)]), 2),
    }
    w.send_bare(w.every("gasmeter", 300), "gasmeter/sensor", fields, w.connect("gasmeter/status"))


def lounge(w: Hotel) -> None:
    """A Zigbee climate sensor. The fire is lit on some evenings."""
    fire = (w.daily("fire", 0, 1) < 0.4) & w.between(17, 22)
    celsius = lag(18.6 + 2.2 * w.between(6, 23) + 1.2 * w.about + 1.8 * fire + w.sun / 300, 4500) + 0.2 * w.wander(
        "draught", 1
    )
    humidity = (
        41 + 0.9 * lag(w.outdoor, 40000) + lag(6 * w.about, 2400) - 1.2 * (celsius - 20) + 1.4 * w.wander("damp", 3)
    )
    celsius, humidity = (w.freeze("lounge_frozen", np.round(x, 2)) for x in (celsius, humidity))
    w.zigbee("lounge", on_change(1800, (celsius, 0.2), (humidity, 1)), {"temperature": celsius, "humidity": humidity})


def carpark(w: Hotel) -> None:
    """Lamps on a dusk switch, dimmed in the small hours."""
    on = w.dark & ~w.fault("lamps_dark", shows=w.dark)
    watts = on * w.pick("lamps", 420, 520) * np.where(w.between(0.5, 5), 0.5, 1) * (1 + w.noise("lamps", 0.004))
    w.shelly("shellypm-carpark", watts, 300)


DEVICES = (
    *(coldroom, freezer, laundry, liftmotor, boiler, hotloop, kitchenhood),
    *(sump, evcharger, firedoor, watermeter, gasmeter, lounge, carpark),
)
GROUPS = {device.__name__: (device.__name__,) for device in DEVICES}


def simulate(seed: int, faults: bool, days: int = 56, only: set[str] | None = None) -> Site:
    hotel = Hotel(seed, days)
    if faults:
        hotel.plan_faults(KINDS)
    return hotel.run(DEVICES, KINDS, only)
