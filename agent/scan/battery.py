"""A battery's level says nothing about the other signals, so it gets a limit and stays out of the models."""

from agent.config import AlarmIf, Seconds
from agent.scan import vocabulary
from agent.scan.devices import Device, Member
from agent.scan.electrics import powers

LOW_PERCENT = 20.0  # weeks are left for a coin cell
LOW_S = Seconds(6 * 3600)  # a cell reads low for a while in the cold, or after much sending
LOW_BATTERY = AlarmIf(below=LOW_PERCENT, for_=LOW_S, severity="warning")
HIGHEST_VOLTS = 13  # a lower number with no unit may be a voltage


def leave_out_batteries(device: Device) -> None:
    batteries = [member for member in device.kept if vocabulary.BATTERY.fullmatch(member.snake_name)]
    if batteries:
        # Zigbee devices report their cell's millivolts as `voltage`.
        batteries += [m for m in device.kept if m.name == "voltage" and 1000 < m.stats.high < 5000]
    if len(batteries) == len(device.kept):
        return
    for member in batteries:
        member.left_out = "battery"
    # An inverter's battery is meant to run empty.
    if not powers(device.kept):
        limits = [(member, limit) for member in batteries if (limit := _low(member))]
        for member, limit in sorted(limits, key=lambda found: found[1].below is None)[:1]:
            member.limit = limit


def _low(member: Member) -> AlarmIf | None:
    """The low-battery limit, or None if the value's meaning is in doubt. A low voltage depends on the chemistry."""
    name, stats = member.snake_name, member.stats
    is_flag = isinstance(stats.value, bool) or (stats.is_numeric and stats.high <= 1)
    if name.endswith("_low") and is_flag:
        return AlarmIf(is_="true", for_=LOW_S, severity="warning")
    if name.endswith("_ok") and is_flag:  # rtl_433 gives 0 to 1
        return AlarmIf(below=LOW_PERCENT / 100, for_=LOW_S, severity="warning")
    if not stats.is_numeric:
        is_level = {str(label).lower() for label in stats.labels} <= {"ok", "low", "medium", "middle", "high", "full"}
        return AlarmIf(is_="low", for_=LOW_S, severity="warning") if is_level else None
    says_percent = member.unit == "%" or name.endswith(("percent", "percentage", "pct"))
    fits_percent = not member.unit and not vocabulary.VOLTS.search(name) and HIGHEST_VOLTS < stats.high <= 100
    return LOW_BATTERY if says_percent or fits_percent else None
