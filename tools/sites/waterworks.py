"""Eight spring weeks of the MQTT traffic of a village's water and sewage stations, healthy or with sixteen faults.

The clocks go forward on day 27. The seed picks the weather, a festival weekend, two mains flushings, the devices'
settings and the time of each fault. Rain reaches the sewers, and the cellular links drop out now and then.
"""

from functools import cached_property

import numpy as np
from common import HOUR, MINUTE, Kind, Series, Site, World, at, lag, on_change, regulate, total, whole

SUPPLY = ("reservoir", "chlorine", "uvreactor")  # all of them follow the borehole

# Group, what happens, time of day it begins, length, deadline and grace; all in hours.
KINDS = {
    "duty_ragged": Kind("wetwell", "rags block the duty pump, and the standby takes over", (6, 20), (14, 26), 1, 1),
    "duty_ragged_again": Kind("wetwell", "it is blocked again", (6, 20), (14, 26), 1, 1, repeats="duty_ragged"),
    "short_cycles": Kind("wetwell", "fat on the stop float makes the pump short-cycle", (6, 18), (28, 50), 1.5, 0.5),
    "belt_snaps": Kind(
        "blower", "the belt snaps: full speed, but no pressure", (0, 24), (9, 16), 0.3, 2, also=("oxygen",)
    ),
    "diffusers_foul": Kind(
        "blower", "the diffusers foul, and the pressure creeps up", (0, 24), (130, 160), 60, 0.5, False
    ),
    "probe_frozen": Kind("oxygen", "the transmitter holds its last values", (0, 24), (26, 50), 1.5, 0.3),
    "never_stops": Kind(
        "borehole", "the contactor welds, and the tank overflows", (22, 24), (34, 50), 10, 30, also=SUPPLY
    ),
    "dosing_lost": Kind("chlorine", "the dosing pump loses its prime", (0, 24), (24, 40), 2.5, 20),
    "main_bursts": Kind(
        "district", "a main bursts", (20, 24), (50, 80), 6, 0.5, False, also=("borehole", "prv", *SUPPLY)
    ),
    "valve_open": Kind("prv", "it fails open, and the outlet follows the inlet", (0, 24), (20, 40), 0.75, 0.5),
    "heater_stuck": Kind("cabinet", "the thermostat welds shut", (0, 24), (40, 70), 2.5, 3),
    "panel_lost": Kind("solar", "the panel's fuse blows, and the battery runs down", (8, 11), (80, 110), 3, 48, False),
    "timer_dead": Kind("desludge", "the timed runs stop", (0, 24), (48, 72), 1.5, 12),
    "stray_runs": Kind(
        "desludge", "the timer resets, and runs every hour, also at night", (19, 22), (34, 58), 3, 1, False
    ),
    "lamp_out": Kind("uvreactor", "one of two lamps fails", (0, 24), (30, 60), 0.5, 0.3),
    "outfall_silent": Kind("outfall", "the node floods, and falls silent", (0, 24), (36, 70), 2, 0.5),
}


class Waterworks(World):
    def __init__(self, seed: int, days: int) -> None:
        super().__init__(seed, days, "2026-03-02", celsius=(4, 11), season=(-0.1, 0.19), clock_change=(27, 1))
        self.broker_down = self.now_and_then("server reboot", 1 / 450, (2, 6))
        self.weekday = self.day % 7
        weekend, r = self.weekday >= 5, self.rng("calendar")
        festival = weekend & (self.day // 7 == r.integers(1, 8))
        shape = (
            0.16
            + 0.55 * lag(self.between(6, 22.7), 2000)
            + 0.95 * self.peak(7.3 + 1.6 * weekend, 1.2)
            + 0.7 * self.peak(19, 1.9)
        )
        gardens = 0.04 * np.maximum(lag(self.outdoor, 20000) - 11, 0) * self.peak(18.5, 2)
        busy = self.daily("use", 0.93, 1.07) * (1 + 0.07 * weekend + 0.22 * festival)
        self.used = 11 * (shape + gardens) * busy * np.exp(0.07 * self.wander("taps", 0.3))  # m³/h
        self.flush_days = int(r.choice([8, 10, 15, 17])), int(r.choice([30, 37, 44, 51]))
        self.flushing = np.isin(self.day, self.flush_days) & self.between(
            hour := self.daily("hydrant", 9.5, 13), hour + 0.5
        )
        wet = np.minimum(self.rain, 4)
        self.sewage = 0.85 * lag(self.used, 2000) + 0.8 + 3.5 * lag(wet, 2400) + 3 * lag(wet, 70000)
        self.visit = (self.weekday == 3) & self.between(
            hour := self.daily("visit", 8.5, 11), hour + self.daily("stay", 0.15, 0.3)
        )

    def peak(self, hour, width: float) -> Series:
        return np.exp(-(((self.hour - hour) / width) ** 2))

    def modem(self, station: str) -> Series:
        """When a station's cellular link is down."""
        return self.now_and_then(station + " modem", 1 / 150, (1, 8))

    def chirpstack(self, name: str, eui: str, period_s: int, fields: dict, gone=False) -> None:
        payload = {
            "deviceInfo": {"deviceName": name, "devEui": eui},
            "fCnt": 3000 + self.step * 10 // period_s,
            "object": fields,
            "rssi": whole(self.pick(name + " rssi", -112, -88) + self.noise(name + " rssi", 2.5)),
        }
        self.send(self.every(name, period_s), f"lora/{name}/{eui}/event/up", payload, gone, loss=0.04)

    @cached_property
    def drawn(self) -> Series:
        return self.used + 0.7 + 14 * self.flushing + 6 * self.fault("main_bursts")

    @cached_property
    def store(self) -> tuple[Series, Series]:
        """The reservoir's level in m, at 70 m³ a metre, and the borehole pump. It fills up on the night tariff."""
        cheap, stuck = (self.hour >= 22) | (self.hour < 6), self.fault("never_stops")
        level, on, levels, calls = 3.2, False, [], []
        for night, welded, out in zip(cheap.tolist(), stuck.tolist(), self.drawn.tolist(), strict=True):
            on = welded or level < ((3.7 if night else 2.7) if on else (3.3 if night else 2.2))
            level = min(4.1, level + (27 * on - out) / 70 / HOUR)
            levels.append(level)
            calls.append(on)
        return np.array(levels), np.array(calls)

    @cached_property
    def aeration(self) -> tuple[Series, Series, Series]:
        """The blower's speed in Hz, its share of full air, and the oxygen. It rests four times a day to denitrify."""
        snapped, resting = self.fault("belt_snaps", shows=self.hour % 6 < 5), self.hour % 6 >= 5.25
        load = lag(self.used, 7000) / 11 * np.exp(0.06 * self.wander("strength", 5))
        hertz = np.where(snapped, 50, np.clip(27 + 13 * load + 0.5 * self.wander("loop", 0.2), 25, 50)) * ~resting
        goal = 2.2 - 0.35 * load + 0.13 * self.wander("sludge", 0.3)
        return hertz, hertz / 50 * ~snapped, lag(np.where(resting | snapped, 0.08, goal), 600)


def wetwell(w: Waterworks) -> None:
    """A sewage pumping station's RTU. The standby pump helps at a high level, and is exercised on Thursday's visit."""
    ragged, fat = w.fault("duty_ragged") | w.fault("duty_ragged_again"), w.fault("short_cycles")
    level, duty, standby, trace = 0.8, False, False, []
    for inflow, blocked, fouled, test in zip(
        w.sewage.tolist(), ragged.tolist(), fat.tolist(), w.visit.tolist(), strict=True
    ):
        duty = level > ((1.18 if fouled else 0.5) if duty else 1.3)
        standby = level > (0.9 if standby else 1.7) or (test and level > 0.6)
        level += (inflow - duty * (1 if blocked else 46) - 44 * standby) / 4.5 / HOUR
        trace += level, duty, standby
    level, duty, standby = np.reshape(trace, (-1, 3)).T
    (
        w.fault("duty_ragged", shows=duty > 0),
        w.fault("duty_ragged_again", shows=duty > 0),
        w.fault("short_cycles", shows=duty > 0),
    )
    payload = {
        "level_m": np.round(level + w.noise("sonar", 0.008), 2),
        "duty": {
            "run": whole(duty),
            "amps": np.round(duty * (7.9 - 0.3 * level + 1.9 * ragged + w.noise("p1", 0.08)), 1),
        },
        "standby": {"run": whole(standby), "amps": np.round(standby * (7.6 - 0.3 * level + w.noise("p2", 0.08)), 1)},
    }
    w.send(w.every("wetwell", 120, duty, standby), "rtu/mill-lane/wetwell", payload, w.modem("mill lane"))
    w.excuse("wetwell", at(3, 8.5), at(3, 12), "the first test of the standby pump")


def blower(w: Waterworks) -> None:
    """A lobe blower's drive, through a Modbus gateway."""
    hertz, air, _ = w.aeration
    mbar = (air > 0) * (
        345 + 85 * air**2 + 3 * w.wander("depth", 10) + 130 * w.creep("diffusers_foul", 6) + w.noise("mbar", 2)
    )
    payload = {
        "freq_hz": np.round(hertz, 1),
        "power_kw": np.round(hertz / 50 * (0.7 + mbar / 80) * (1 + w.noise("drive", 0.01)), 2),
        "discharge_mbar": whole(mbar),
        "discharge_c": np.round(w.outdoor + 6 + lag(mbar / 9, 900) + w.noise("pipe", 0.15), 1),
    }
    w.send(w.every("blower", 120), "modbus/stw/blower", payload, w.modem("works"))


def oxygen(w: Waterworks) -> None:
    """An optical probe in the aeration tank, a topic for each value. It is lifted out and wiped on Thursdays."""
    mg = np.maximum(w.aeration[2] + 7 * lag(w.visit, 60) + w.noise("optode", 0.025), 0)
    celsius = 8 + 0.4 * lag(w.outdoor, 90000) + 0.04 * w.outdoor + w.noise("liquor", 0.02)
    fields = {
        "do_mgl": w.freeze("probe_frozen", np.round(mg, 2)),
        "temp_c": w.freeze("probe_frozen", np.round(celsius, 1)),
    }
    w.send_bare(w.every("oxygen", 180), "stw/aeration/oxygen", fields, w.modem("works"))
    w.excuse("oxygen", at(3, 8.5), at(3, 12), "its first wipe")


def borehole(w: Waterworks) -> None:
    """A submersible pump with a flow meter and a depth gauge. The water table sinks while it runs."""
    on = w.store[1]
    depth = 18 + 0.25 * w.wander("aquifer", 200) + 5 * lag(on, 900) + 1.2 * lag(on, 20000)
    flow = on * (27 - 0.25 * (depth - 23)) * (1 + w.noise("magflow", 0.008))
    payload = {
        "running": on,
        "flow_m3h": np.round(flow, 1),
        "motor_a": np.round(on * (14.2 * 231 / w.mains + w.noise("motor", 0.07)), 1),
        "depth_m": np.round(depth + w.noise("dip", 0.015), 2),
        "total_m3": np.round(412800 + total(flow), 1),
    }
    w.send(w.every("borehole", 300, on), "rtu/spring-hill/borehole", payload, w.modem("spring hill"))


def reservoir(w: Waterworks) -> None:
    """A LoRaWAN level gauge, which now and then misses its echo and says 0."""
    mm = whole(1000 * w.store[0] + w.noise("ripple", 4)) * (w.rng("echo").random(w.n) > 0.001)
    w.chirpstack(
        "reservoir",
        "a84041f2c1830d11",
        900,
        {"level_mm": mm, "bat_v": np.round(3.58 + 0.002 * w.outdoor - w.day / 4000, 3)},
    )


def chlorine(w: Waterworks) -> None:
    """An analyser after the contact tank, which sends numbers as text. The drum is refilled on every other Thursday."""
    on, lost = w.store[1], w.fault("dosing_lost", shows=w.store[1])
    dose = (0.52 + 0.025 * w.wander("demand", 12)) * ~lost
    residual, _ = regulate(0.5, 0.5, 0, on * dose * 1.2, np.where(on, 1.2, 0.015))
    drum = 190 - total(0.9 * on * ~lost, reset=w.visit & (w.day // 7 % 2 == 1))
    payload = {
        "free_mgl": np.round(np.maximum(residual + w.noise("cell", 0.007), 0), 2).astype(str),
        "strokes_min": whole(on * (62 + w.noise("strokes", 0.6))).astype(str),
        "drum_l": whole(drum + w.noise("drum", 0.25)).astype(str),
    }
    w.send(w.every("chlorine", 300), "rtu/spring-hill/chlorine", payload, w.modem("spring hill"))
    w.excuse("chlorine", at(10, 8.5), at(10, 14), "the first refill")


def uvreactor(w: Waterworks) -> None:
    """Two lamps that burn all the time, on ESPHome. They dim with age, and warm the water while it stands."""
    on, lit = w.store[1], 1 - 0.5 * w.fault("lamp_out")
    celsius = 10.5 + lag(~on * 14 * lit, 2500) * lag(~on, 100)
    watts_m2 = lit * (88 - 0.03 * w.day - 0.25 * (celsius - 10) + 0.9 * w.wander("clarity", 15)) + w.noise("uv", 0.3)
    fields = {
        "intensity/state": np.round(watts_m2, 1),
        "chamber_temperature/state": np.round(celsius + w.noise("chamber", 0.06), 1),
    }
    w.send_bare(
        w.every("uvreactor", 300), "uvreactor/sensor", fields, w.connect("uvreactor/status", off=w.modem("spring hill"))
    )


def district(w: Waterworks) -> None:
    """The village's bulk meter on LoRaWAN, with its mean flow of the last quarter of an hour."""
    m3 = total(w.drawn)
    flow = 4 * (m3 - m3[np.maximum(w.step - 15 * MINUTE, 0)])
    flow[: 15 * MINUTE] = w.drawn[: 15 * MINUTE]
    w.chirpstack(
        "district", "70b3d57ed0054a9c", 900, {"flow_m3h": np.round(flow, 2), "index_m3": np.round(288400 + m3, 2)}
    )
    for day in w.flush_days:
        for group in ("district", "prv"):
            w.excuse(group, at(day, 8.5), at(day, 15), "a hydrant is flushed")


def prv(w: Waterworks) -> None:
    """A pressure-reducing valve's logger. The outlet is set lower at night."""
    inlet = 6.1 + 0.098 * w.store[0] - 0.0011 * w.drawn**2
    outlet = np.where(
        w.fault("valve_open"), inlet - 0.25, lag(np.where(w.between(5.5, 23), 3.4, 2.8), 300) - 0.008 * w.drawn
    )
    fields = {
        "inlet_bar": np.round(inlet + w.noise("p in", 0.015), 2),
        "outlet_bar": np.round(outlet + w.noise("p out", 0.02), 2),
    }
    w.send(w.every("prv", 600), "loggers/church-road/prv", fields, w.modem("church road"), loss=0.02)


def cabinet(w: Waterworks) -> None:
    """A kiosk's frost heater on a Tasmota meter with a climate sensor. It idles in mild weather."""
    stuck = w.fault("heater_stuck")
    celsius, on = regulate(
        np.where(stuck, 90, 9), np.where(stuck, 91, 13), 30, 1.1 * (w.outdoor + 3 + w.sun / 110), 1.1
    )
    humidity = np.clip(
        (78 + 5 * w.wander("damp", 8) + 6 * lag(w.rain > 0, 5000)) * np.exp(-0.05 * lag(celsius - w.outdoor, 600)),
        8,
        99,
    )
    probe = {"Temperature": np.round(lag(celsius, 150) + w.noise("kiosk", 0.05), 1), "Humidity": np.round(humidity, 1)}
    w.tasmota("cabinet", on * 250 * (w.mains / 231) ** 2, 1.0, {"SI7021": probe, "TempUnit": "C"})


def solar(w: Waterworks) -> None:
    """A Victron charger that keeps the radio repeater's 12 V battery full."""
    lost = w.fault("panel_lost")
    offered, load = 0.17 * w.sun * ~lost, 6.5 + 0.25 * w.noise("radio", 1)
    charge, trace = 0.9, []
    for sun, used in zip(offered.tolist(), load.tolist(), strict=True):
        taken = min(sun, used + 900 * (1 - charge))
        charge += (taken - used) / 1200 / HOUR
        trace += charge, taken
    charge, watts = np.reshape(trace, (-1, 2)).T
    volts = 11.5 + 1.3 * charge + lag(np.clip((watts - load) / 45, -0.1, 0.7) + 0.8 * (offered > watts + 1), 400)
    panel = np.where(offered > 0.1, 17 + 0.7 * np.log1p(offered) + 1.5 * (offered > watts + 1), 0.02)
    for path, x in (("Dc/0/Voltage", volts + w.noise("bank", 0.006)), ("Yield/Power", watts), ("Pv/V", panel)):
        w.send(
            w.every("solar", 300),
            f"N/c0619ab1/solarcharger/279/{path}",
            {"value": np.round(np.maximum(x, 0), 2)},
            w.modem("mast"),
        )


def desludge(w: Waterworks) -> None:
    """A Shelly on the pump that draws off sludge for 12 minutes at 06, 10, 14 and 18 h, and sometimes by hand."""
    timed = np.isin(w.hour.astype(int), (6, 10, 14, 18)) & (w.hour % 1 < 0.2)
    by_hand = w.now_and_then("by hand", 0.02 * w.between(8, 15) * (w.weekday < 5), (4, 15))
    hourly = w.hour % 1 < 0.2
    on = ((timed | by_hand) & ~w.fault("timer_dead", shows=timed)) | (hourly & w.fault("stray_runs", shows=hourly))
    w.shelly("shellypro-desludge", on * (1150 + 35 * w.wander("solids", 10) + w.noise("mono", 14)), 240)


def outfall(w: Waterworks) -> None:
    """A LoRaWAN sonde in the treated water, which is cloudier after rain."""
    ntu = (2.5 + 0.22 * lag(w.sewage, 9000)) * np.exp(0.15 * w.wander("floc", 4) + w.noise("ntu", 0.04))
    fields = {
        "turbidity_ntu": np.round(ntu, 1),
        "water_c": np.round(7 + 0.45 * lag(w.outdoor, 50000) + w.noise("sonde", 0.04), 1),
    }
    w.chirpstack("outfall", "24e124126d217474", 1200, fields, w.fault("outfall_silent"))


def raingauge(w: Waterworks) -> None:
    """A tipping bucket with a thermometer, through rtl_433."""
    payload = {
        "time": w.clock,
        "model": "Fineoffset-WH0530",
        "battery_ok": 1,
        "temperature_C": np.round(w.outdoor + w.sun / 700 + w.noise("screen", 0.07), 1),
        "rain_mm": np.round(612 + 0.3 * np.floor(total(w.rain) / 0.3), 1),
    }
    w.send(w.every("raingauge", 240), "rtl_433/raingauge/events", payload, loss=0.05)


def hatch(w: Waterworks) -> None:
    """A Zigbee contact on the inlet screen's cover, which is raked on weekday mornings."""
    raked = (w.weekday < 5) & w.between(hour := w.daily("rake", 7.5, 10), hour + w.daily("raking", 0.08, 0.3))
    is_open = raked | w.now_and_then("call-outs", 0.006 * w.between(7, 19), (10, 40))
    w.zigbee("hatch", on_change(3300, (is_open, 1)), {"contact": ~is_open})


DEVICES = (
    *(wetwell, blower, oxygen, borehole, reservoir, chlorine, uvreactor, district),
    *(prv, cabinet, solar, desludge, outfall, raingauge, hatch),
)
GROUPS = {device.__name__: (device.__name__,) for device in DEVICES}


def simulate(seed: int, faults: bool, days: int = 56, only: set[str] | None = None) -> Site:
    works = Waterworks(seed, days)
    if faults:
        works.plan_faults(KINDS)
    return works.run(DEVICES, KINDS, only)
