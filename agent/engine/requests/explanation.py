"""The answer to "is it really watching this?" and "why did it not alarm?"."""

from math import inf

from agent.alarms import KINDS, Board
from agent.align.signal import Signal
from agent.detect import Check
from agent.engine.publish.status import stream_entry
from agent.engine.stream import Stream
from agent.events import Json, Now
from agent.text import duration, iso, listing

OWN_LIMIT = "For a limit that you are sure of, add `alarm_if`."
RELATED = "Signals that move with it, put in the same stream, would show smaller faults."
DEAD_SENSOR = "If its sensor dies, nothing may notice; `max_silence` would."


def explain(stream: Stream, board: Board, connected: bool, now: Now) -> Json:
    status, notes = stream_entry(stream, board, connected), []
    if status["waiting_for"]:
        notes.append(f"It is waiting for {status['waiting_for']}.")
    if shelved := [kind for kind in KINDS if (stream.name, kind) in board.shelved_until_s]:
        left_s = max(board.shelved_until_s[stream.name, kind] for kind in shelved) - now.mono
        which = "All its" if len(shelved) == len(KINDS) else f"Its {listing(shelved)}"
        notes.append(f"{which} alarms are shelved for another {duration(left_s)}; `resume` ends that.")
    if stream.frozen:
        notes.append("It is frozen, and learns nothing until `resume`.")
    raised = [record["text"] for record in board.raised(stream.name)]
    return {"phase": stream.phase, "notes": notes, "alarms": raised, "signals": signals(stream, now)}


def signals(stream: Stream, now: Now) -> list[Json]:
    return [_signal(stream, signal, now) for signal in stream.aligner.roster.signals]


def _signal(stream: Stream, signal: Signal, now: Now) -> Json:
    checks = [each.check(now.mono) for each in stream.limit.thresholds if each.signal is signal]
    if stream.detector and signal in stream.signals:
        checks += stream.detector.checks(stream.signals.index(signal), now.wall)
    watch, advice = _verdict(stream, signal, checks)
    if signal.is_expected:
        checks.append(stream.silent.check(signal, stream.expected, now))
        if not checks[-1].armed and watch != "not yet":
            advice.append(DEAD_SENSOR)
    value = signal.present(now.mono)
    return {
        "signal": signal.name,
        "value": float(f"{value:.7g}") if isinstance(value, float) else value,
        "unit": signal.column.unit,
        "watch": watch,
        "advice": " ".join(advice) or None,
        "checks": [_check(check) for check in checks],
    }


def _verdict(stream: Stream, signal: Signal, checks: list[Check]) -> tuple[str, list[str]]:
    if not signal.cadence.reports and signal.value != signal.value:
        return "not yet", [f"No usable reading has come on {signal.settings.topic}."]
    if any(check.is_tight for check in checks) or (signal.settings.role == "limits" and signal.max_silence_s < inf):
        return "well", []
    if signal.settings.role == "context":
        return "context", ["It only helps to explain the other signals, and raises no alarm itself."]
    if stream.is_young(signal):
        return "not yet", ["Its usual levels are still being learned.", OWN_LIMIT]
    if any(check.armed and check.kind == "duration" for check in checks):
        return "weakly", [
            "It varies so widely that some changes would have to be extreme or very long to alarm.",
            OWN_LIMIT,
            RELATED,
        ]
    return "weakly", ["No change of its level or state would raise an alarm.", OWN_LIMIT]


def _check(check: Check) -> Json:
    return {
        "kind": check.kind,
        "armed": check.armed,
        "score": None if check.score is None else round(check.score, 2),
        "peak": check.peak and {"score": round(check.peak[0], 2), "time": iso(check.peak[1])},
        "text": check.text,
    }
