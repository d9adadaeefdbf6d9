"""The list of every signal that was heard, as JSON and as text."""

from collections.abc import Iterator

from agent.events import Json, Value
from agent.scan.planned import Plan
from agent.scan.survey import FieldStats, Survey
from agent.text import duration, exact_duration, listing

LABELS_SHOWN = 3
DEVICES_SHOWN = 30
TEXT_SHOWN = 12  # characters


def as_json(survey: Survey, plan: Plan) -> Json:
    streams = {
        (device, member.name): name
        for name, planned in plan.streams.items()
        for device in planned.devices
        for member in planned.members.values()
    }
    signals = [
        {
            "topic": member.source.topic,
            "field": member.field,
            "value": stats.value,
            "ended": stats.ended,
            "tags": dict(member.source.tags),
            "type": kind(stats),
            "unit": member.unit,
            "count": stats.count,
            "interval_s": stats.cadence.interval_s,
            "min": stats.low if stats.numbers else None,
            "max": stats.high if stats.numbers else None,
            "stream": None if member.left_out else streams[device, member.name],
            "left_out": member.left_out or None,
        }
        for device in plan.devices
        for member in device.members
        if (stats := member.stats).count
    ]
    return {
        "signals": signals,
        "messages": survey.messages,
        "unreadable": survey.unreadable,
        "problems": [{"topic": topic, "cause": cause} for topic, cause in survey.problems.items()],
        "overflow": survey.overflow,
        "unheard": [{"device": device, "listen_s": seconds} for device, seconds in plan.unheard.items()],
        "offline": plan.offline,
    }


def unheard(plan: Plan) -> Iterator[str]:
    """Which devices are known but were not heard, and what to do about it."""
    for seconds in sorted(set(plan.unheard.values())):
        names = listing([name for name, each in plan.unheard.items() if each == seconds], DEVICES_SHOWN)
        advice = f"To hear them, listen for {exact_duration(seconds)}: --seconds {seconds}."
        if plan.listened_s >= seconds:
            advice = "They may report only changes, or be gone."
        yield f"Known but not yet heard: {names}. {advice}"
    if plan.offline:
        yield f"Offline, and so left out: {listing(plan.offline, DEVICES_SHOWN)}."


def kind(stats: FieldStats) -> str:
    return "numeric" if stats.is_numeric else "categorical"


def shown(value: Value, says_on_off: bool = False) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 10**TEXT_SHOWN else f"{value:.6g}"
    if says_on_off and isinstance(value, bool):
        return "on" if value else "off"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if len(text) <= TEXT_SHOWN else f"{text[: TEXT_SHOWN - 1]}…"


def cadence(stats: FieldStats) -> str:
    if interval_s := stats.cadence.interval_s:
        return f"every {duration(interval_s)}"
    return {0: "retained", 1: "once"}.get(stats.cadence.live, "in one burst")


def spread(stats: FieldStats) -> str:
    if stats.is_numeric:
        return shown(stats.low) if stats.low == stats.high else f"{shown(stats.low)} to {shown(stats.high)}"
    labels = (shown(label, stats.says_on_off) for label in stats.labels[:LABELS_SHOWN])
    return ", ".join(labels) + (", ..." if stats.labels[LABELS_SHOWN:] else "")
