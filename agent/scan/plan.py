"""Streams from devices: one each, or one fleet for many that are alike."""

from collections.abc import Iterator

from msgspec.structs import replace

from agent.config import Config, Fleet, Signal, Stream
from agent.decode.families import route
from agent.loader import MAX_BYTES
from agent.loader.checks import mistakes_in
from agent.scan.battery import LOW_PERCENT
from agent.scan.channels import join_channels
from agent.scan.devices import Device, Member, devices_in
from agent.scan.draft import entry
from agent.scan.fleets import fleets_among, with_wildcard
from agent.scan.names import stream_names, title_of, unique, use_announced_name
from agent.scan.pairs import join_pairs
from agent.scan.period import period_for
from agent.scan.planned import Plan, Planned
from agent.scan.radios import filter_radios
from agent.scan.signals import leave_out_unwanted, signals_for
from agent.scan.survey import Survey
from agent.scan.unheard import Unheard, listen_s
from agent.text import printable
from agent.topics import overlap

MAX_STREAMS = 200
MAX_WATCHED = 2_000  # signals, over all streams
MAX_ENTRY_BYTES = MAX_BYTES * 3 // 4  # of all streams; the rest of a config is for their names and the closing comments
MAX_SIGNAL_CHARS = 90  # a key in YAML has 1,024 at most, and one character may take 11


def plan(survey: Survey, unheard: Unheard | None = None) -> Plan:
    expected, by_will, offline = unheard or Unheard([], {}, [])
    devices = join_channels(devices_in([*survey.sources.values(), *expected], survey.announced))
    filter_radios(devices, survey.listened_s)
    doubts = survey.decoder.senders.doubts()
    for device in devices:
        key = doubts.get(device.members[0].topic)
        if key and not any(member.field == key and member.stats.has_fractions for member in device.members):
            device.advice = f"`{key}` varies. If it names several senders, add `fleet: {{fields: [{key}]}}`."
        if device.title in by_will:
            device.leave_out("a last will")
        use_announced_name(device, survey.announced.names)
        leave_out_unwanted(device, survey.wall_s)
    signals = {member: signal for device in devices for member, signal in signals_for(device).items()}
    _leave_out_mere_context(devices, signals)
    awaited = {d.title: listen_s(m.topic) for d in devices for m in d.kept if not m.stats.count}
    awaited |= {title: listen_s(stream.topics[0]) for title, stream in by_will.items()}
    devices = join_pairs(devices, {member for member, signal in signals.items() if signal.role == "watched"})
    planned = [each for group in fleets_among(devices) for each in _streams(*group, signals)]
    # If not all fit, those with the most live traffic come first.
    planned.sort(key=lambda each: -max(m.stats.cadence.live for m in each.members.values()) * len(each.devices))
    chosen = _within_limits([*planned, *_not_in_fleets(by_will, planned)])
    names = stream_names([title_of(each.devices, each.stream.where) for each in chosen])
    streams = dict(sorted(zip(names, chosen, strict=True)))
    return Plan(devices, streams, dict(sorted(awaited.items())), offline, survey.listened_s)


def _not_in_fleets(by_will: dict[str, Stream], planned: list[Planned]) -> Iterator[Planned]:
    """A device that a fleet will take in needs no stream of its own."""
    streams = (each.stream for each in planned[:MAX_STREAMS])
    fleets = {signal.topic for stream in streams if stream.fleet for signal in stream.signals.values()}
    for title, stream in by_will.items():
        if not any(overlap(topic_filter, stream.topics[0]) for topic_filter in fleets):
            yield Planned(stream, [Device(title, route(stream.topics[0]).family)], {})


def _within_limits(planned: list[Planned]) -> list[Planned]:
    chosen: list[Planned] = []
    room, bytes_left = MAX_WATCHED, MAX_ENTRY_BYTES
    for each in planned:
        has_room = len(chosen) < MAX_STREAMS and len(each.members) <= room and bytes_left > 0
        if not has_room or (bytes_left := bytes_left - len("\n".join(entry("", each)).encode())) < 0:
            _leave_out(each, "the draft is full; narrow the scan with --topic")
        elif mistake := next(mistakes_in(Config(id="scan", streams={"scan": each.stream})), None):
            _leave_out(each, mistake[1])
        else:
            chosen.append(each)
            room -= len(each.members)
    return chosen


def _leave_out_mere_context(devices: list[Device], signals: dict[Member, Signal]) -> None:
    """Leaves out devices that have only context, such as lamps, unless the scan found nothing else to watch."""
    is_anything_watched = any(signal.role == "watched" for signal in signals.values())
    for device in devices:
        if all(signals[member].role == "context" for member in device.kept):
            for member in device.kept:
                if is_anything_watched:
                    member.left_out = "set by people or the weather, with nothing to watch beside it"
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
        names = unique([printable(member.name[-MAX_SIGNAL_CHARS:]) for member in named])
        members = dict(zip(names, named, strict=True))
        chosen = {name: _for_fleet(signals[member], fleet) for name, member in members.items()}
        period = period_for(devices[0], share, [member for member in share if signals[member].role == "watched"])
        yield Planned(Stream(signals=chosen, period=period, fleet=fleet, where=where), devices, members)


def _take_limits(devices: list[Device], signals: dict[Member, Signal]) -> list[Member]:
    """Brings batteries back with `role: limits`. In a fleet, a limit found on any device applies to all."""
    found = {m.name: (m, m.limit) for device in devices[::-1] for m in device.members if m.limit}
    for device in devices:
        for member in device.members:
            if member.left_out == "battery" and member.name in found:
                member.left_out = ""
    for member, limit in found.values():
        unit = "%" if limit.below == LOW_PERCENT else member.unit
        signals[member] = member.signal(unit=unit, role="limits", alarm_if=(limit,))
    return [member for member, _ in found.values()]


def _for_fleet(signal: Signal, fleet: Fleet | None) -> Signal:
    return replace(signal, topic=with_wildcard(signal.topic, fleet.segment - 1)) if fleet and fleet.segment else signal
