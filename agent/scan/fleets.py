"""Finding devices that are alike, and that one stream block can serve."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from agent.config import Fleet
from agent.scan.devices import Device, Member
from agent.scan.names import shared_name
from agent.scan.survey import Tags

MIN_FLEET = 3
SMALL_FLEET = 10  # devices; a larger one is worth more as one block than their own names and partners are
MAX_LEVELS = 12  # a device's name is not looked for further down a topic

Group = tuple[list[Device], Fleet | None]


def fleets_among(devices: list[Device]) -> Iterator[Group]:
    """Groups the devices that have signals to keep. Each comes once, in a fleet or alone."""
    # Radio senders stay alone, because a fleet would take in every stranger of the same model.
    free = [device for device in devices if device.kept and not device.family.repeat_s]
    served: set[Device] = set()
    for group, fleet in (*_by_tags(free, devices), *_by_level(free, devices)):
        if served.isdisjoint(group):
            served.update(group)
            yield group, fleet
    yield from (([device], None) for device in devices if device.kept and device not in served)


def _by_tags(free: list[Device], devices: list[Device]) -> Iterator[Group]:
    """Fleets of like senders on one topic. A format's first tag, such as Influx's measurement, names no device."""

    def kind(device: Device) -> tuple[str, Tags]:
        source = device.members[0].source
        return source.topic, () if source.is_keyed else device.where[:1]

    alike = defaultdict(list)
    for device in free:
        if tags := tuple(tag for tag, _ in device.where[len(kind(device)[1]) :]):
            alike[kind(device), frozenset((member.field, member.where) for member in device.kept), tags].append(device)
    on_topic = Counter(kind(device) for device in devices if device.where)
    for (shared, _, tags), group in alike.items():
        # Two senders are enough if a key names them, since more are likely to come.
        if len(group) == on_topic[shared] >= (MIN_FLEET if shared[1] else 2):
            yield group, Fleet(fields=tags)


def _by_level(free: list[Device], devices: list[Device]) -> Iterator[Group]:
    """Devices whose topics differ in one level, if a `+` there would take in nothing else that was heard."""
    members = [member for device in devices for member in device.members]
    for index in range(min(max((m.source.topic.count("/") + 1 for m in members), default=0), MAX_LEVELS)):
        matched = Counter(_fleet_key(member, index) for member in members)
        alike = defaultdict(list)
        for device in free:
            kept = device.kept
            names = {tuple(member.source.topic.split("/")[index : index + 1]) for member in kept}
            if len(names) == 1 and () not in names:
                layout = frozenset((member.name, _fleet_key(member, index)) for member in kept)
                alike[layout, device.where].append(device)
        for (signals, _), group in alike.items():
            # A filter of nothing but `+` would take in any topic that comes later.
            is_narrow = all(matched[signal] == len(group) and signal[0].strip("+/") for _, signal in signals)
            # A few plugs on assorted appliances have only their make in common.
            if len(group) >= MIN_FLEET and is_narrow and (len(group) > SMALL_FLEET or shared_name(group)):
                yield group, Fleet(segment=index + 1)


def _fleet_key(member: Member, index: int) -> tuple[str, str, Tags]:
    return with_wildcard(member.source.topic, index), member.field, member.where


def with_wildcard(topic: str, index: int) -> str:
    levels = topic.split("/")
    return "/".join([*levels[:index], "+", *levels[index + 1 :]])
