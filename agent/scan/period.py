"""How often a stream's several topics are joined into a row."""

from statistics import median_low

from agent.config import Seconds
from agent.scan.devices import Device, Member
from agent.scan.electrics import powers

PERIODS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
UNKNOWN_PERIOD_S = 60
# A plug also reports when its load switches, which a scan of idle equipment never hears. A row holds only the latest
# value, so a run shorter than the period can be lost, and a pump or a compressor may run for little over a minute.
LONGEST_PLUG_PERIOD_S = 60
JITTER = 0.1


def period_for(device: Device, members: list[Member], watched: list[Member]) -> Seconds | None:
    if len({member.source for member in members}) == 1:
        return None
    # A state is sent when it changes, so its interval says nothing of how short a run may be.
    numbers = [member for member in watched or members if member.stats.is_numeric]
    intervals = [interval for member in numbers or watched or members if (interval := member.stats.cadence.interval_s)]
    has_plug = any(part.family.has_plugs and powers(part.kept) for part in device.parts or (device,))
    switches = has_plug or not numbers
    if switches or device.parts or members[0].where:
        fastest_s = min([*intervals, LONGEST_PLUG_PERIOD_S] if switches else intervals, default=UNKNOWN_PERIOD_S)
        return Seconds(max((p for p in PERIODS_S if p <= (1 + JITTER) * fastest_s), default=PERIODS_S[0]))
    # Otherwise at the pace of the typical signal, so that most of each row is new.
    typical_s = median_low(intervals) if intervals else UNKNOWN_PERIOD_S
    return Seconds(next((p for p in PERIODS_S if p >= (1 - JITTER) * typical_s), PERIODS_S[-1]))
