"""Eight spring weeks of the MQTT traffic of a plant nursery, healthy or with sixteen faults.

The timers run every day, and the staff work from Monday to Saturday. The clocks go forward on day 27. The seed picks
the weather, the day the crop is hardened off, the devices' settings and the time of each fault.
"""

import numpy as np
from common import HOUR, MINUTE, Kind, Series, Site, World, at, lag, on_change, regulate, total, whole

HEATED = ("glasshouse", "boiler", "carbon")
WATERED = ("booster", "reservoir")

# Group, what happens, time of day it begins, length, deadline and grace; all in hours.
KINDS = {
    "lockout": Kind("boiler", "the burner locks out for the night", (21, 24), (7, 9), 1.75, 2, also=HEATED),
    "lockout_again": Kind("boiler", "it locks out again", (21, 24), (7, 9), 1.75, 2, repeats="lockout", also=HEATED),
    "vents_open": Kind("glasshouse", "the vents stand open all night", (21, 23), (8, 9), 0.5, 2, also=HEATED),
    "air_frozen": Kind("propagator", "the sensor repeats its last values", (0, 24), (30, 60), 3.25, 0.5),
    "mist_stuck": Kind("misting", "the valve stays open", (9, 15), (5, 9), 0.6, 0.2, also=("propagator", *WATERED)),
    "watering_missed": Kind("irrigation", "the timer skips a day", (5, 6), (23, 23), 0.5, 2, False, also=WATERED),
    "filter_clogs": Kind("irrigation", "algae slowly choke the flow", (0, 24), (230, 270), 115, 1, False),
    "acid_empty": Kind("dosing", "the acid runs out, and the pH stays high", (5, 6), (28, 52), 0.75, 18),
    "lamps_left_on": Kind("growlights", "a contactor welds: lit day and night", (5, 6), (29, 33), 0.5, 0.1),
    "lamps_lost": Kind("growlights", "one of two circuits trips", (0, 2), (58, 82), 0.25, 0.1, False),
    "gas_at_night": Kind("carbon", "it doses all night", (21, 23), (7, 8), 0.25, 4),
    "level_silent": Kind("reservoir", "the gauge dies without notice", (0, 24), (60, 110), 3.5, 1),
    "pump_short_cycle": Kind("booster", "waterlogged vessel: brief runs", (5, 6), (54, 60), 0.4, 0.5, False),
    "store_offline": Kind("seedstore", "the controller drops off Wi-Fi", (0, 24), (8, 20), 0.25, 0.1),
    "mat_dead": Kind("hotbench", "the relay is on, yet the mat gives no heat", (19, 21), (10, 11), 2.25, 3),
    "cups_seized": Kind("fineoffset", "the anemometer reads 0", (0, 24), (60, 110), 6, 0.2),
}


class Nursery(World):
    def __init__(self, seed: int, days: int) -> None:
        super().__init__(seed, days, "2026-03-02", celsius=(4.5, 10), season=(-0.1, 0.18), clock_change=(27, 1))
        self.broker_down = self.now_and_then("server reboot", 1 / 400, (2, 5))
        self.staffed = (self.day % 7 < 6) & self.between(8, np.where(self.day % 7 == 5, 12.5, 16.5))
        self.wind = 2.2 * np.exp(0.45 * self.wander("wind", 14) + 0.3 * self.wander("gusts", 0.4))
        self.wind += lag(self.sun, 3600) / 400
        self.light = lag(self.sun, 900)
        self.hardening_day = int(self.pick("hardening off", 12, 19))

    def climate(self) -> tuple[Series, Series, Series, Series]:
        """The main house's temperature, heating setpoint, vent opening, and call for heat in kelvins of lift."""
        setpoint = np.where(self.between(6, 19), 18, 15) - 1.5 * (self.day >= self.hardening_day)
        gain = 1 + self.light / 30
        wanted_lift = np.maximum(21 + 0.25 * (self.outdoor + gain - 21) - self.outdoor, 0.1)
        vents = np.clip((gain / wanted_lift - 1) / 2.5, 0, np.where((self.rain > 0.3) | (self.wind > 7), 0.15, 1))
        vents = np.maximum(vents, 0.1 * self.between(7, 7.4))  # a purge of the night's damp air
        vents = lag(np.where(self.fault("vents_open"), 1, vents), 120)
        loss = (0.9 + 0.035 * self.wind) * (1 + 2.5 * vents)
        call = np.clip((lag(setpoint, 1200) - self.outdoor) * loss - gain, 0, 24)
        celsius = lag(self.outdoor + (gain + call * ~self.locked_out()) / loss, 1200)
        return celsius + 0.2 * self.wander("draught", 0.4), setpoint, vents, call

    def locked_out(self) -> Series:
        return self.now_and_then("no flame", 1 / 250, (3, 8)) | self.fault("lockout") | self.fault("lockout_again")

    def watering(self) -> Series:
        """Two rounds a day on a timer, and a third after a bright morning. Rounds lengthen as the crop grows."""
        hours = (self.pick("watering", 30, 36) + 3 * (self.day // 14)) / 60
        bright = total(self.sun * (self.hour < 12), reset=self.hour == 0) > 1500
        timer = self.between(7, 7 + hours) | self.between(15, 15 + hours) | (bright & self.between(12, 12 + hours))
        return timer & ~self.fault("watering_missed", shows=timer)

    def drip_flow(self) -> Series:
        """Litres a minute. Each round waters three zones in turn."""
        zone = np.select([self.hour % 1 < 0.17, self.hour % 1 < 0.34], [42, 36], 47)
        return self.watering() * zone * (1 + 0.015 * self.wander("drippers", 40)) * (1 - 0.6 * self.clogging())

    def clogging(self) -> Series:
        return self.creep("filter_clogs", 9)

    def mist(self) -> Series:
        """A minute's burst each half hour by day, and each quarter in bright sun."""
        burst = (self.local % (30 * MINUTE) < MINUTE) | ((self.local % (15 * MINUTE) < MINUTE) & (self.light > 350))
        return (burst & self.between(7, 19)) | self.fault("mist_stuck", shows=burst)

    def draw(self) -> Series:
        """Litres a minute from the reservoir."""
        hose = self.now_and_then("hose", 0.5 * self.staffed, (4, 25))
        return self.drip_flow() + 14 * self.mist() + 18 * hose + 0.05


def fineoffset(w: Nursery) -> None:
    """A radio weather station through rtl_433, which misses one packet in twenty."""
    humidity = 80 - 3.5 * (w.outdoor - lag(w.outdoor, 86400)) + 14 * lag(w.rain > 0, 2400) + 5 * w.wander("damp", 9)
    wind = np.maximum(w.wind * (1 + w.noise("cups", 0.15)), 0) * (w.wind > 0.7) * ~w.fault("cups_seized", w.wind > 1)
    payload = {
        "time": w.clock,
        "model": "Fineoffset-WH65B",
        "id": 174,
        "battery_ok": 1,
        "temperature_C": np.round(w.outdoor + w.light / 900 + w.noise("screen", 0.05), 1),
        "humidity": whole(np.clip(humidity, 25, 99)),
        "wind_avg_m_s": np.round(wind, 1),
        "wind_max_m_s": np.round(wind * (1.3 + abs(w.noise("gust", 0.25))), 1),
        "rain_mm": np.round(412.5 + total(w.rain) // 0.3 * 0.3, 1),
        "light_lux": whole(w.sun * 12) * 10,
    }
    w.send(w.every("weather", 180), "rtl_433/nursery/events", payload, loss=0.05)


def glasshouse(w: Nursery) -> None:
    """The main house's climate computer. The grower lowers the setpoints once, to harden the crop off."""
    celsius, setpoint, vents, call = w.climate()
    humidity = 86 - 0.7 * lag(call, 1800) - w.light / 40 - 12 * lag(vents, 600) + 9 * lag(w.watering(), 2400)
    payload = {
        "temperature": np.round(celsius + w.noise("aspirator", 0.05), 1),
        "humidity": whole(np.clip(humidity + 2 * w.wander("crop", 4), 25, 99)),
        "heating_setpoint": setpoint,
        "vent_pct": whole(vents * 50) * 2,
    }
    w.send(w.every("glasshouse", 120), "nursery/climate/glasshouse", payload)
    w.excuse("glasshouse", at(w.hardening_day), at(w.hardening_day + 2), "the setpoints are lowered")


def boiler(w: Nursery) -> None:
    """It keeps its water warm, and hotter the more heat the house needs. It sometimes lights only at the second try."""
    call, able = lag(w.climate()[3], 600), ~w.locked_out()
    goal, leak = 50 + 1.1 * call, 0.3 + 0.055 * call
    flow, called = regulate(goal - 4, goal + 4, 115 * able, 16 * leak, leak)
    burning = called & able
    payload = {
        "flow_c": np.round(lag(flow, 40) + w.noise("flow", 0.08), 1),
        "return_c": np.round(lag(flow - 1 - (flow - 16) * 0.013 * call, 300) + w.noise("return", 0.08), 1),
        "flue_c": whole(lag(0.8 * flow + 95 * burning, 100)),
        "burner": burning * 1,
        "starts": 31740 + np.cumsum(np.diff(burning * 1, prepend=0) > 0),
    }
    w.send(w.every("boiler", 120), "nursery/plantroom/boiler", payload)


def carbon(w: Nursery) -> None:
    """CO2 is dosed by day while the vents are shut, and the crop breathes some out at night. It speaks SenML."""
    vents = w.climate()[2]
    allowed = (w.between(8, 16) & (vents < 0.12)) | w.fault("gas_at_night")
    airing = 0.35 + 0.04 * w.wind + 14 * vents
    ppm, called = regulate(750, 900, 1500 * allowed, 425 * airing + 45 - 0.35 * w.light, airing, floor=250)
    ppm = whole(lag(ppm, 120) + w.noise("ndir", 6))
    head = np.char.add('[{"bn":"carbon/","n":"co2","u":"ppm","v":', ppm.astype(str))
    tail = np.where(called & allowed, '},{"n":"valve","vb":true}]', '},{"n":"valve","vb":false}]')
    w.send(w.every("carbon", 180), "nursery/carbon/senml", np.char.add(head, tail))


def propagator(w: Nursery) -> None:
    """A Zigbee sensor among the cuttings, in a shaded house with a heater of its own."""
    wet = lag(w.mist(), 900)
    celsius = lag(np.maximum(19.5 + 0.08 * w.outdoor, 9 + 0.6 * w.outdoor + w.light / 50), 1500) - 4 * wet
    celsius += 0.3 * w.wander("cuttings", 0.7)
    humidity = 84 - 1.6 * (celsius - 20) + 90 * wet + 2.5 * w.wander("fog", 3)
    celsius, humidity = (w.freeze("air_frozen", np.round(x, 1)) for x in (celsius, np.minimum(humidity, 99.9)))
    steps = on_change(1800, (celsius, 0.3), (humidity, 3))
    w.zigbee("propagator", steps, {"temperature": celsius, "humidity": humidity})


def misting(w: Nursery) -> None:
    """A relay on the mist line's valve, which reports when it switches and every ten minutes."""
    is_open, gone = w.mist(), w.connect("tele/misting/LWT", "Online", "Offline")
    w.send(w.every("misting", 600, is_open), "stat/misting/POWER", np.where(is_open, "ON", "OFF"), gone)


def irrigation(w: Nursery) -> None:
    """A flow meter and a gauge behind the drip line's filter. They report often only while water flows."""
    flow, running = w.drip_flow(), w.watering()
    bar = running * (2.1 * (1 - 0.7 * w.clogging()) - flow / 200 + w.noise("drip gauge", 0.03))
    payload = {
        "flow_lpm": np.round(flow * (1 + w.noise("paddle", 0.015)), 1),
        "pressure_bar": np.round(abs(bar), 2),
        "today_litres": whole(total(60 * flow, reset=w.hour == 0)),
    }
    steps = np.union1d(w.every("irrigation", 600, running), np.flatnonzero(running & (w.step % MINUTE == 0)))
    w.send(steps, "nursery/water/irrigation", payload)


def dosing(w: Nursery) -> None:
    """Feed and acid go into a mixing tank while it waters. The probes are put in buffers every other Tuesday."""
    running = w.watering()
    upset = lag(running, 60) - lag(running, 300)  # raw water arrives before the pumps catch up
    empty = lag(w.fault("acid_empty", shows=running), 600)
    ph = 5.8 + 0.05 * w.wander("ph", 8) + 0.4 * upset + 0.15 * lag(~running, 20000) + 1.4 * empty
    ec = 1.7 + 0.004 * w.day + 0.03 * w.wander("ec", 12) - 0.3 * upset - 0.1 * empty
    start = w.daily("calibration", 9, 11)
    first, second = ((w.day % 14 == 8) & w.between(start + k / 10, start + (k + 1) / 10) for k in (0, 1))
    fields = {
        "ph": np.round(np.select([first, second], [7, 4], ph) + w.noise("ph", 0.01), 2),
        "ec": np.round(np.where(first | second, 1.41, ec) + w.noise("ec", 0.006), 2),
        "water_temperature": np.round(lag(9 + 0.5 * w.outdoor, 30000) - 1.5 * lag(running, 2400), 1),
    }
    w.send_bare(w.every("dosing", 300), "homie/dosing/tank", fields, w.connect("homie/dosing/$state", "ready", "lost"))


def growlights(w: Nursery) -> None:
    """Lamps over the seedlings lengthen the day from 04:00 to 08:00, and again in the evening after a dull day."""
    dull = total(w.sun * (w.hour < 17), reset=w.hour == 0) < 2200
    timer = w.between(4, 8) | (dull & w.between(17, 20))
    lit = timer | w.fault("lamps_left_on", shows=~timer)
    circuits = 2 - w.fault("lamps_lost", shows=timer)
    watts = lit * circuits * w.pick("lamps", 1500, 1800) * (0.8 + 0.2 * lag(lit, 100)) * w.mains / 231
    w.shelly("shellypro-growlights", watts * (1 + w.noise("lamps", 0.004)), 300)


def reservoir(w: Nursery) -> None:
    """A LoRaWAN gauge over the rain tank, which a borehole tops up. A cobweb gives a false echo now and then."""
    net = 1.6 * w.rain - w.draw() * 60 / 400  # % an hour, of 40 m³
    level, _ = regulate(45, 70, 4, net, leak=0.0005)
    mm = whole(2500 - 22 * np.minimum(level, 100) + w.noise("ripple", 3))
    reading = {"distance_mm": np.where(w.now_and_then("cobweb", 1 / 300, (30, 30)), 280, mm), "battery_v": 3.62}
    payload = {"deviceInfo": {"deviceName": "reservoir"}, "fCnt": 7300 + w.step // (HOUR // 2), "object": reading}
    topic = "application/nursery/device/reservoir/event/up"
    w.send(w.every("reservoir", 1800), topic, payload, w.fault("level_silent"), loss=0.04)


def booster(w: Nursery) -> None:
    """The pump that holds the pressure for the drip line, the mist and the hoses."""
    draw = w.draw()
    litres_per_bar = np.where(w.fault("pump_short_cycle", shows=draw > 30), 12, w.pick("vessel", 110, 140))
    bar, on = regulate(2.8, 4, 85 * 60 / litres_per_bar, -draw * 60 / litres_per_bar, floor=0)
    w.tasmota("booster", on * (900 + 60 * bar) * (1 + w.noise("booster", 0.012)), 0.86)


def seedstore(w: Nursery) -> None:
    """A cold room on ESPHome. It defrosts twice a day, stands open for deliveries, and at times reads nan."""
    defrost = (w.hour + 1) % 12 < 0.4
    delivery = w.now_and_then("seed delivery", 0.025 * w.staffed, (10, 25))
    leak = 0.3 + 1.2 * (delivery | w.now_and_then("store door", 0.5 * w.staffed, (0.5, 3)))
    air, called = regulate(6, 4, -11 * ~defrost, leak * lag(12 + 0.5 * w.outdoor, 9000) + 3 * defrost, leak)
    cooling = called & ~defrost
    fields = {
        "temperature/state": np.round(lag(air, 200) + w.noise("seeds", 0.04), 1),
        "humidity/state": np.round(38 - 6 * lag(cooling, 900) + 14 * lag(leak - 0.3, 900) + w.noise("dry", 0.3), 1),
    }
    misread, gone = w.now_and_then("i2c", 1 / 150, (2, 5)), w.connect("seedstore/status", off=w.fault("store_offline"))
    fields = {name: np.where(misread, np.nan, values) for name, values in fields.items()}
    w.send_bare(w.every("seedstore", 240), "seedstore/sensor", fields, gone)
    w.send(w.every("seedstore", 1800, cooling), "seedstore/switch/cooling/state", np.where(cooling, "ON", "OFF"), gone)


def hotbench(w: Nursery) -> None:
    """A heat mat under the seed trays, on home-made firmware that sends numbers as text. Watering chills the probe."""
    around = lag(np.maximum(13 + 0.1 * w.outdoor, 6 + 0.6 * w.outdoor + w.light / 60), 1800)
    leak, dead = 0.4 + 2 * w.now_and_then("can", 0.2 * w.staffed, (3, 6)), w.fault("mat_dead")
    soil, on = regulate(21.5, 22.5, 6.5 * ~dead, leak * around, leak)
    celsius = np.round(lag(soil, 240) + w.noise("trays", 0.03), 1).astype(str)
    payload = {"soil": celsius, "relay": np.where(on, "on", "off"), "rssi": whole(-71 + w.noise("bench link", 2))}
    w.send(w.every("hotbench", 300), "nursery/hotbench", payload, w.connect("nursery/hotbench/status"))


DEVICES = (
    *(fineoffset, glasshouse, boiler, carbon, propagator, growlights, seedstore, hotbench),
    *(misting, irrigation, dosing, reservoir, booster),
)
GROUPS = {device.__name__: (device.__name__,) for device in DEVICES}


def simulate(seed: int, faults: bool, days: int = 56, only: set[str] | None = None) -> Site:
    nursery = Nursery(seed, days)
    if faults:
        nursery.plan_faults(KINDS)
    return nursery.run(DEVICES, KINDS, only)
