"""Streams from devices: one each, or one fleet for many that are alike."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from agent.config import Config, Fleet, Signal, Stream
from agent.loader.checks import mistakes_in
from agent.scan.battery import LOW_PERCENT
from agent.scan.channels import join_channels
from agent.scan.devices import Device, Member, devices_in
from agent.scan.fleets import fleets_among
from agent.scan.pairs import join_pairs
from agent.scan.period import period_for
from agent.scan.signals import leave_out_noise, signals_for
from agent.scan.survey import Survey
from agent.scan.vocabulary import FILLER_LEVELS, PART_LEVELS
from agent.text import printable

MAX_STREAMS = 200
MAX_WATCHED = 2_000  # signals, over all streams
MAX_NAME_CHARS = 48


@dataclass
class Planned:
    stream: Stream
    devices: list[Device]
    members: dict[str, Member]  # of the first device, by signal name


@dataclass
class Plan:
    devices: list[Device]
    streams: dict[str, Planned]


def plan(survey: Survey) -> Plan:
    devices = join_channels(devices_in(survey))
    for device in devices:
        leave_out_noise(device)
    signals = {member: signal for device in devices for member, signal in signals_for(device).items()}
    _leave_out_controls(devices, signals)
    devices = join_pairs(devices, {member for member, signal in signals.items() if signal.role == "watched"})
    planned = [each for group in fleets_among(devices) for each in _streams(*group, signals)]
    # If not all fit, those with the most live traffic come first.
    planned.sort(key=lambda each: -max(member.heard.pace.live for member in each.members.values()) * len(each.devices))
    chosen: list[Planned] = []
    room = MAX_WATCHED
    for each in planned:
        if len(chosen) >= MAX_STREAMS or len(each.members) > room:
            _leave_out(each, "the draft is full; narrow the scan with --topic")
        elif mistake := next(mistakes_in(Config(id="scan", streams={"scan": each.stream})), None):
            _leave_out(each, mistake[1])
        else:
            chosen.append(each)
            room -= len(each.members)
    return Plan(devices, dict(sorted(zip(_names(chosen), chosen, strict=True))))


def _leave_out_controls(devices: list[Device], signals: dict[Member, Signal]) -> None:
    """A lamp or a lone setpoint has nothing to watch. They stay only if there is nothing else."""
    is_anything_watched = any(signal.role == "watched" for signal in signals.values())
    for device in devices:
        if all(signals[member].role == "context" for member in device.kept):
            for member in device.kept:
                if is_anything_watched:
                    member.left_out = "a control, with no measurement beside it"
                else:
                    signals[member] = replace(signals[member], role="watched")


def _leave_out(planned: Planned, reason: str) -> None:
    names = {member.name for member in planned.members.values()}
    for device in planned.devices:
        for member in device.kept:
            if member.name in names:
                member.left_out = reason


def _streams(devices: list[Device], fleet: Fleet | None, signals: dict[Member, Signal]) -> Iterator[Planned]:
    """One stream, or several if the device has more signals than one may hold."""
    kept = devices[0].kept
    limited = _take_limits(devices, signals) if kept else []
    parts = -(-len(kept) // (Stream().max_signals - len(limited)))
    where = {tag: value for tag, value in devices[0].where if not fleet or tag not in fleet.fields}
    for part in range(parts):
        share = kept[part * len(kept) // parts : (part + 1) * len(kept) // parts]
        named = share + limited * (part == 0)
        members = dict(zip(_unique([printable(member.name) for member in named]), named, strict=True))
        chosen = {name: _in_fleet(signals[member], fleet) for name, member in members.items()}
        period = period_for(devices[0], share, [member for member in share if signals[member].role == "watched"])
        yield Planned(Stream(signals=chosen, period=period, fleet=fleet, where=where), devices, members)


def _take_limits(devices: list[Device], signals: dict[Member, Signal]) -> list[Member]:
    """Takes back what was left out of the models, but has a limit. In a fleet, any device may have shown it."""
    found = {m.name: (m, m.limit) for device in devices[::-1] for m in device.members if m.limit}
    for device in devices:
        for member in device.members:
            if member.left_out == "battery" and member.name in found:
                member.left_out = ""
    for member, limit in found.values():
        unit = "%" if limit.below == LOW_PERCENT else member.unit
        signals[member] = Signal(
            topic=member.source.topic, field=member.field, unit=unit, role="limits", alarm_if=(limit,)
        )
    return [member for member, _ in found.values()]


def _in_fleet(signal: Signal, fleet: Fleet | None) -> Signal:
    if not fleet or not fleet.segment:
        return signal
    levels = signal.topic.split("/")
    levels[fleet.segment - 1] = "+"
    return replace(signal, topic="/".join(levels))


def _names(streams: list[Planned]) -> list[str]:
    """The last level of each stream's title, with as many more as tell it from the others."""
    titles = [_levels(each) for each in streams]
    depths = [1] * len(titles)
    for _ in range(3):
        alike = defaultdict(list)
        for index, levels in enumerate(titles):
            alike[tuple(levels[-depths[index] :])].append(index)
        for name, indexes in alike.items():
            is_unclear = len({tuple(titles[index]) for index in indexes}) > 1 or "".join(name).isdigit()
            for index in indexes:
                depths[index] += is_unclear
    names = ["-".join(levels[-depth:])[-MAX_NAME_CHARS:] for levels, depth in zip(titles, depths, strict=True)]
    return _unique([name.strip("-_") or "stream" for name in names])


def _levels(planned: Planned) -> list[str]:
    titles = [device.title.split("/") for device in planned.devices]
    shared = [levels[0] for levels in zip(*titles, strict=False) if len(set(levels)) == 1]
    if len(titles) > 1:
        shared = [*shared, *planned.stream.where.values()] or [planned.devices[0].family.name or "fleet"]
    slugs = [re.sub(r"[^\w-]+", "_", level).strip("_") for level in shared if level not in FILLER_LEVELS]
    # `pump/data` is the pump.
    return [slug for slug in slugs if slug not in ("", "DDATA", "NDATA", *PART_LEVELS)] or slugs


def _unique(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        number, free = 1, name
        while free in taken:
            number += 1
            free = f"{name}-{number}"
        taken[free] = None
    return list(taken)
