"""The plan as a commented config file."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator

import msgspec
import yaml

from agent.config import Config, Seconds
from agent.scan.devices import Member
from agent.scan.inventory import cadence, spread, unheard
from agent.scan.planned import Plan, Planned
from agent.text import listing, printable

MAX_LEFT_OUT = 20  # reasons in the closing comment, and devices named for each
MAX_COMMENT_LINES = 12
LONG_KEY_CHARS = 1000
_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_°][\w°/.+-]*")

HEADER = """\
# Drafted by `rulewatch scan`. It runs as it stands; delete what you do not care about.
#   rulewatch check -c FILE, then rulewatch run -c FILE
# A stream is a set of signals that belong together: each is predicted from the others.
#   period    joins several topics into one row this often; without it, each message is a row
#   rate      the signal is a counter, and its increase per this long is watched
#   role      a `context` signal only explains the others, and a `limits` signal has only its alarm_if
#   alarm_if  limits of your own, such as [{above: -12, for: 20m}]
#   fleet     each device gets its own models and alarms, also those that appear later
#   where     picks one sender among those that share a topic
#   topics    every field of these is a signal, unless `ignore` has it
"""
COMMANDS = "# allow_commands: true  # obey accept, shelve, reset and the like, from anyone whom the broker lets publish"
BY_WILL = "Known only by its last will, so its signals are found as they come. A longer scan gives a better entry."


def draft(settings: Config, plan: Plan) -> str:
    """`settings` supplies everything but the streams."""
    lines = [HEADER, f"id: {_yaml(settings.id)}"]
    lines.append(f"broker: {_yaml({'host': settings.broker.host} | _changed(settings.broker))}")
    lines.append(f"timezone: {_yaml(settings.timezone)}  # this machine's; daily patterns follow its clock changes")
    written = "id", "broker", "timezone", "streams"
    lines += [f"{key}: {_yaml(value)}" for key, value in _changed(settings).items() if key not in written]
    if not settings.allow_commands:
        lines.append(COMMANDS)
    lines += ["", "streams:"]
    lines += [line for name, planned in plan.streams.items() for line in (*entry(name, planned), "")]
    lines += [line for text in unheard(plan) for line in _comment(text, "")]
    lines += _left_out(plan)
    return "\n".join(lines).rstrip() + "\n"


def entry(name: str, planned: Planned) -> Iterator[str]:
    first = planned.devices[0]
    about = f"{len(planned.devices)} devices, such as {first.title}" if len(planned.devices) > 1 else first.title
    if first.parts:
        yield from _comment(f"Joined by their name: {', '.join(part.title for part in first.parts)}", "  ")
    if about != name:
        yield from _comment(f"{first.family.name}: {about}".removeprefix(": "), "  ")
    if planned.stream.fleet and len(planned.devices) > planned.stream.fleet.max_devices:
        yield from _comment(f"Only {planned.stream.fleet.max_devices} are watched until you raise max_devices.", "  ")
    for advice in dict.fromkeys(part.advice or part.family.advice for part in first.parts or (first,)):
        yield from _comment(advice, "  ")
    yield from _comment(_reasons(first.members) if planned.members else BY_WILL, "  ")
    yield f"  {_yaml(name)}:"
    for key, value in _changed(planned.stream).items():
        if key != "signals":
            yield f"    {key}: {_yaml(value)}"
    if planned.stream.signals:
        yield "    signals:"
    for signal, settings in planned.stream.signals.items():
        stats = planned.members[signal].stats if planned.members else None
        seen = printable(f"{spread(stats)}; {cadence(stats)}") if stats and stats.count else "not yet heard"
        yield f"      {_yaml(signal)}: {_yaml(settings)}  # {seen}"


def _reasons(members: list[Member]) -> str:
    names = defaultdict(list)
    for member in members:
        if member.left_out:
            names[member.left_out].append(member.name)
    distinct = {reason: list(dict.fromkeys(each)) for reason, each in names.items()}
    reasons = [f"{', '.join(each[:6])}{', ...' if each[6:] else ''} ({reason})" for reason, each in distinct.items()]
    return f"Left out: {'; '.join(reasons[:10])}" if reasons else ""


def _left_out(plan: Plan) -> Iterator[str]:
    titles = defaultdict(list)
    for device in plan.devices:
        if not device.kept:
            titles["; ".join(sorted({member.left_out for member in device.members})[:3])].append(device.title)
    if titles:
        yield "# Not in any stream (`rulewatch scan --json` lists every signal that was heard):"
    for reasons, names in list(titles.items())[:MAX_LEFT_OUT]:
        yield from _comment(f"  {listing(names, MAX_LEFT_OUT)}: {reasons}", "")


def _comment(text: str, indent: str) -> list[str]:
    lines = textwrap.wrap(printable(text), 116, break_on_hyphens=False, max_lines=MAX_COMMENT_LINES)
    return [f"{indent}# {line}" for line in lines]


def _changed(section: msgspec.Struct) -> dict[str, object]:
    """The settings that differ from their defaults."""
    return {
        field.encode_name: value
        for field in msgspec.structs.fields(section)
        if (value := getattr(section, field.name)) != field.default and value != {}
    }


def _key(name: str) -> str:
    """YAML needs a `?` before a key of over 1,024 characters."""
    text = _yaml(name)
    return text if len(text) < LONG_KEY_CHARS else f"? {text} "


def _yaml(value: object) -> str:
    if isinstance(value, msgspec.Struct):
        value = _changed(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, Seconds):
        size, unit = next(pair for pair in ((86400, "d"), (3600, "h"), (60, "m"), (1, "s")) if value % pair[0] == 0)
        return f"{value // size:.0f}{unit}"
    if not isinstance(value, str):
        return str(value).lower()
    if _PLAIN.fullmatch(value):
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=value.isprintable(), width=1 << 30).rstrip("\n")
