"""Leaves out radio senders that only passed by, and merges a sensor that keeps changing its id."""

from collections import defaultdict
from itertools import pairwise
from statistics import median

from agent.scan.devices import Device
from agent.scan.survey import Cadence
from agent.scan.vocabulary import GAUGE

STEADY_REPORTS = 3  # a sender heard once is passing by if another was heard this often
PASSING_SHARE = 0.1  # and so is one heard for less of a long scan than this
LONG_SCAN_S = 600
SLOWEST_SENSOR_S = 300  # an id that comes again only after longer is a coincidence
MANY_IDS = 10  # of one model and channel: more than the neighbours have
STEP_SHARE, SMALLEST_STEP = 0.1, 1.0  # a sensor's readings carry on from one id to the next within this


def filter_radios(devices: list[Device], scan_s: float) -> None:
    radios = [device for device in devices if device.family.repeat_s]
    kinds = defaultdict(list)
    for device in radios:
        where = tuple(pair for pair in device.where if pair[0] != "id")
        kinds[_with_any_id(device.members[0].source.topic, _id(device)), where].append(device)
    most = max((_cadence(device).live for device in radios), default=0)
    whole = {f"/{value}/" for device in radios for tag, value in device.where if tag == "model"}
    for group in kinds.values():
        group.sort(key=lambda device: _cadence(device).last_s)
        is_one = _is_one_sensor(group)
        for device in group:
            if is_one and device is not group[-1]:
                device.leave_out("an earlier id of a sensor that changes it")
            elif "TPMS" in device.title or (not is_one and _is_passing(device, most, scan_s)):
                device.leave_out("a passing radio sender; scan for longer if it is yours")
            elif not device.where and any(model in device.title for model in whole):
                device.leave_out("also on the receiver's events topic")
            elif is_one:
                _forget_id(device, len(group))


def _cadence(device: Device) -> Cadence:
    return max((member.source.cadence for member in device.members), key=lambda cadence: cadence.live)


def _id(device: Device) -> str:
    """A receiver may also publish field by field, below the id."""
    return dict(device.where).get("id", "") if device.where else device.title.rpartition("/")[2]


def _with_any_id(topic: str, its_id: str) -> str:
    before, found, after = f"{topic}/".rpartition(f"/{its_id}/")
    return f"{before}/+/{after}"[:-1] if found else topic


def _is_passing(device: Device, most: int, scan_s: float) -> bool:
    cadence = _cadence(device)
    is_brief = scan_s >= LONG_SCAN_S and cadence.last_s - cadence.first_s < PASSING_SHARE * scan_s
    measures = any(GAUGE.search(member.snake_name) for member in device.members)
    return bool(cadence.live and is_brief) or (cadence.live <= 1 and (most >= STEADY_REPORTS or not measures))


def _is_one_sensor(group: list[Device]) -> bool:
    """Whether these ids are one sensor: they follow one another in time, and the readings are continuous."""
    cadences = [_cadence(device) for device in group]
    steady = [p.live >= STEADY_REPORTS and (p.interval_s or 0) <= SLOWEST_SENSOR_S for p in cadences]
    if len(group) < (2 if all(steady) else MANY_IDS) or not all(cadence.live for cadence in cadences):
        return False
    if any(steady[i] and cadences[i].first_s <= cadences[i - 1].last_s for i in range(1, len(cadences))):
        return False
    readings = defaultdict(list)
    for device in group:
        for member in device.members:
            if member.stats.numbers and GAUGE.search(member.snake_name):
                readings[member.name].append(member.stats.previous)
    return bool(readings) and all(map(_carries_on, readings.values()))


def _carries_on(values: list[float]) -> bool:
    steps = [abs(new - old) / max(STEP_SHARE * abs(old), SMALLEST_STEP) for old, new in pairwise(values)]
    return not steps or median(steps) <= 1


def _forget_id(device: Device, ids: int) -> None:
    its_id = _id(device)
    device.where = tuple(pair for pair in device.where if pair[0] != "id")
    parent = device.title.rpartition("/")[0]
    device.title = f"{parent}/{'-'.join(value for _, value in device.where)}" if device.where else parent
    device.advice = f"It had {ids} ids, so any id is taken for it. Add `id` to `where` if these are several sensors."
    for member in device.members:
        member.topic = _with_any_id(member.topic, its_id)
