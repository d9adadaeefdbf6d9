"""Finding devices that are alike, and that one stream block can serve."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from agent.config import Fleet
from agent.scan.devices import Device, Member

MIN_FLEET = 3
MAX_LEVELS = 12  # a device's name is not looked for further down a topic

Group = tuple[list[Device], Fleet | None]


def fleets_among(devices: list[Device]) -> Iterator[Group]:
    """Every device that has signals to keep, once: in a fleet, or alone."""
    # Radio senders stay alone, because a fleet would take in every stranger of the same model.
    free = [device for device in devices if device.kept and not device.senders and not device.family.repeat_s]
    served: set[Device] = set()
    for group, fleet in (*_by_tags(free, devices), *_by_level(free, devices)):
        if served.isdisjoint(group):
            served.update(group)
            yield group, fleet
    for device in devices:
        if device.kept and device not in served:
            yield [device], Fleet(fields=device.senders) if device.senders else None


def _by_tags(free: list[Device], devices: list[Device]) -> Iterator[Group]:
    """Senders of one measurement on one topic."""

    def kind(device: Device) -> Hashable:
        return device.members[0].source.topic, device.where[0]

    alike = defaultdict(list)
    for device in free:
        if len(device.where) > 1:
            fields = frozenset(member.field for member in device.kept)
            alike[kind(device), fields, tuple(tag for tag, _ in device.where[1:])].append(device)
    heard = Counter(kind(device) for device in devices if device.where)
    for (shared, _, tags), group in alike.items():
        if len(group) == heard[shared] >= MIN_FLEET:
            yield group, Fleet(fields=tags)


def _by_level(free: list[Device], devices: list[Device]) -> Iterator[Group]:
    """Devices whose topics differ in one level, if a `+` there would take in nothing else that was heard."""
    members = [member for device in devices for member in device.members]
    for index in range(min(max((m.source.topic.count("/") + 1 for m in members), default=0), MAX_LEVELS)):
        matched = Counter(_opened(member, index) for member in members)
        alike = defaultdict(list)
        for device in free:
            kept = device.kept
            names = {tuple(member.source.topic.split("/")[index : index + 1]) for member in kept}
            if len(names) == 1 and () not in names:
                alike[frozenset((member.name, _opened(member, index)) for member in kept), device.where].append(device)
        for (signals, _), group in alike.items():
            # A filter of nothing but `+` would take in any topic that comes later.
            is_narrow = all(matched[signal] == len(group) and signal[0].strip("+/") for _, signal in signals)
            if len(group) >= MIN_FLEET and is_narrow:
                yield group, Fleet(segment=index + 1)


def _opened(member: Member, index: int) -> tuple[str, str]:
    levels = member.source.topic.split("/")
    levels[index : index + 1] = ["+"]
    return "/".join(levels), member.field
