"""A simulated pump: a variable-speed drive follows demand, against a valve that is open or throttled."""

import math
import random

UNITS = {"speed": "rpm", "valve": "", "flow": "m³/h", "pressure": "bar", "power": "kW", "motor_temp": "°C"}
NOISE = {"speed": 4.0, "flow": 0.25, "pressure": 0.02, "power": 0.04, "motor_temp": 0.15}  # standard deviations

FULL_SPEED_RPM = 2900
SHUT_OFF_BAR = 6.0  # at full speed, against a closed valve
STATIC_BAR = 0.8  # the height that the water is lifted
PUMP_DROOP = 0.0007  # bar per (m³/h)²
PIPE_RESISTANCE = {"open": 0.0008, "throttled": 0.004}  # bar per (m³/h)²


class Plant:
    """The same seed gives the same readings. `offsets` adds a fault to a sensor and leaves the pump itself alone."""

    def __init__(self, seed: int = 0) -> None:
        self.offsets: dict[str, float] = {}
        self._random = random.Random(seed)
        self._step = 0
        self._wander = 0.0
        self._valve = "open"
        self._valve_moves_at = 40
        self._motor_temp = 45.0

    def read(self) -> dict[str, float | str]:
        """Advance a step, and read every sensor."""
        self._step += 1
        self._wander = 0.95 * self._wander + self._random.gauss(0, 0.02)
        if self._step >= self._valve_moves_at:
            self._valve = "throttled" if self._valve == "open" else "open"
            self._valve_moves_at += self._random.randint(25, 70)
        speed = 0.75 + 0.25 * math.tanh(0.9 * math.sin(self._step / 21) + 3 * self._wander)

        # The pump runs where its curve, shut-off·speed² − droop·flow², meets the pipe's, static + resistance·flow².
        resistance = PIPE_RESISTANCE[self._valve]
        flow = math.sqrt((SHUT_OFF_BAR * speed**2 - STATIC_BAR) / (PUMP_DROOP + resistance))
        pressure = STATIC_BAR + resistance * flow**2
        power = 1.5 * speed**3 + flow * pressure / 36 / 0.75
        self._motor_temp += 0.08 * (28 + 4.5 * power - self._motor_temp)

        return {
            "speed": self._measure("speed", speed * FULL_SPEED_RPM),
            "valve": self._valve,
            "flow": self._measure("flow", flow),
            "pressure": self._measure("pressure", pressure),
            "power": self._measure("power", power),
            "motor_temp": self._measure("motor_temp", self._motor_temp),
        }

    def _measure(self, signal: str, truth: float) -> float:
        return round(truth + self.offsets.get(signal, 0.0) + self._random.gauss(0, NOISE[signal]), 3)
