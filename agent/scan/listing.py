"""Every signal that was heard, for programs and for people."""

from agent.events import Json, Value
from agent.scan.plan import Plan
from agent.scan.survey import Heard, Survey
from agent.text import duration

LABELS_SHOWN = 3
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
            "value": heard.value,
            "ended": heard.ended,
            "tags": dict(member.source.tags),
            "type": kind(heard),
            "unit": member.unit,
            "count": heard.count,
            "interval_s": heard.pace.interval_s,
            "min": heard.low if heard.numbers else None,
            "max": heard.high if heard.numbers else None,
            "stream": None if member.left_out else streams[device, member.name],
            "left_out": member.left_out or None,
        }
        for device in plan.devices
        for member in device.members
        if (heard := member.heard)
    ]
    return {
        "signals": signals,
        "messages": survey.messages,
        "unreadable": survey.unreadable,
        "problems": [{"topic": topic, "cause": cause} for topic, cause in survey.problems.items()],
        "overflow": survey.overflow,
    }


def kind(heard: Heard) -> str:
    return "numeric" if heard.is_numeric else "categorical"


def shown(value: Value) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if len(text) <= TEXT_SHOWN else f"{text[: TEXT_SHOWN - 1]}…"


def pace(heard: Heard) -> str:
    if interval_s := heard.pace.interval_s:
        return f"every {duration(interval_s)}"
    return {0: "retained", 1: "once"}.get(heard.pace.live, "in one burst")


def spread(heard: Heard) -> str:
    if heard.is_numeric:
        return shown(heard.low) if heard.low == heard.high else f"{shown(heard.low)} to {shown(heard.high)}"
    return ", ".join(map(shown, heard.labels[:LABELS_SHOWN])) + (", ..." if heard.labels[LABELS_SHOWN:] else "")
