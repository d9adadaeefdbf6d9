"""How a stream looks from outside: its entry in the status."""

from math import isnan

from agent.alarms import Board
from agent.align.signal import NO_BIRTH
from agent.decode import BirthAwaited
from agent.detect.detector import WARMUP_S
from agent.engine.ingest.routing import filters
from agent.engine.stream import Stream
from agent.events import Json
from agent.text import duration, listing


def stream_entry(stream: Stream, board: Board, connected: bool) -> Json:
    return {
        "rows": stream.rows,
        "phase": stream.phase,
        "progress": progress(stream),
        "waiting_for": _waiting_for(stream) if connected else "the connection to the broker",
        "signals": [column.name for column in stream.columns],
        "armed": stream.armed,
        "score": latest_score(stream),
        "alarms": [record["kind"] for record in board.raised(stream.name)],
    }


def empty_fleet_entry(topics: list[str]) -> Json:
    waiting_for = f"a first device on {listing(topics)}"
    return {
        "rows": 0,
        "phase": "waiting",
        "progress": 0.0,
        "waiting_for": waiting_for,
        "signals": [],
        "armed": {},
        "score": None,
        "alarms": [],
    }


def progress(stream: Stream) -> float:
    """Through the warm-up, rounded down so that 1 means done."""
    return int(1000 * stream.detector.progress + 1e-9) / 1000 if stream.detector else 0.0


def latest_score(stream: Stream) -> float | None:
    scores = stream.recent.describe([], 1)["score"]
    return round(scores[0], 2) if scores and scores[0] is not None else None


def _waiting_for(stream: Stream) -> str | None:
    signals = stream.aligner.roster.signals
    reasons = []
    # Once there are rows to fill, a retained value will do.
    if unheard := [s for s in signals if not s.cadence.reports and (isnan(s.value) or not stream.aligner.messages)]:
        wanted = [
            f"{s.name} ({f'field {s.settings.field} ' if s.settings.field else ''}on {s.settings.topic})"
            for s in unheard
        ]
        reasons.append(f"a first live reading of {listing(wanted, 3)}")
    if not signals:
        reasons.append(f"a message with a usable field on {listing(filters(stream.settings))}")
    if not stream.aligner.messages and stream.hint:
        reasons.append(stream.hint)
    elif unborn := [signal.name for signal in signals if signal.cadence.cause == NO_BIRTH]:
        reasons.append(f"readable data for {listing(unborn)} ({BirthAwaited()})")
    if silent := list(stream.silent.missing):
        reasons.append(f"the return of {listing(silent)}")
    if stream.is_clock_doubted:
        reasons.append("the machine's clock to be set, before anything is judged by the time of day")
    if stream.frozen and progress(stream) < 1:
        reasons.append("`resume`, to go on with the warm-up")
    elif stream.phase == "warmup" and stream.settings.warmup:
        reasons.append(f"{stream.settings.warmup - stream.rows} more rows of warm-up")
    elif stream.phase == "warmup" and stream.detector:
        reasons.append(f"at most {duration((1 - stream.detector.progress) * WARMUP_S)} more of warm-up")
    if not stream.rows and not reasons:
        reasons.append("the end of the first period" if stream.aligner.messages else "a second reading of a counter")
    return "; ".join(reasons) or None
