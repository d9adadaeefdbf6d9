"""`silent` alarms, and the one `outage` alarm that stands for many streams falling silent together."""

from collections.abc import Callable
from math import inf

from agent.alarms import AGENT, Board
from agent.align.rhythm import SHORTEST_SILENCE_S
from agent.align.signal import Signal
from agent.detect import Finding
from agent.engine.stream import Stream
from agent.events import Now
from agent.text import duration, listing

OUTAGE_STREAMS = 3
OVERDUE = 0.4  # of a signal's patience: it has missed a report, though not yet enough of them for an alarm


def review(streams: dict[str, Stream], board: Board, now: Now, before_change: Callable[[], None]) -> None:
    """Bring the alarms in line with who has been heard. Rows so far must be judged `before_change`."""
    lapsed = {name: signals for name, stream in streams.items() if (signals := _lapsed(stream, now.mono))}
    changed = [name for name in lapsed if any(not signal.rhythm.silent for signal in lapsed[name])]
    returned = [n for n, s in streams.items() if n not in lapsed and board.faulty(n, "silent") and s.aligner.messages]
    outage = board.faulty(AGENT, "outage")
    if not (lapsed or returned or outage):
        return
    if changed or returned:
        before_change()
    for name in returned:
        board.clear(name, "silent", "recovered", now.wall)

    members = _review_outage(streams, board, now, changed)
    for name, signals in lapsed.items():
        if name not in members and (signals := _lapsed(streams[name], now.mono)):
            for signal in signals:
                signal.rhythm.silent = True
            board.report(name, "silent", _finding(streams[name], signals, now), now.wall)


def _review_outage(streams: dict[str, Stream], board: Board, now: Now, changed: list[str]) -> set[str]:
    """Raise, extend or clear the outage alarm. Returns the streams that it speaks for."""
    outage = board.faulty(AGENT, "outage")
    named = outage["signals"] if outage else []
    covered = [name for name in named if name in streams and not board.faulty(name, "silent")]
    members = [name for name in covered if _dark(streams[name], now.mono)]
    over = outage is not None and 2 * len(members) <= len(named)
    # What is still missing is probably on its way back: a stream's slower signals, and at the end the other streams.
    for name in set(covered).difference(() if over else members):
        if any(signal.rhythm.silent for signal in streams[name].aligner.columns):
            streams[name].aligner.forgive_silence(now)
    if over:
        board.clear(AGENT, "outage", "recovered", now.wall)
        return set()
    if changed and (joining := _joining(streams, board, now, members, changed)):
        members += joining
        quiet_s = now.mono - max(_heard_s(streams[name]) for name in members)
        text = f"{len(members)} streams fell silent together, so their gateway may be down: {listing(members)}"
        board.report_trouble("outage", text, now.wall, members, quiet_s)
    for name in members:
        for signal in _overdue(streams[name], now.mono):
            signal.rhythm.silent = True
    return set(members)


def _joining(streams: dict[str, Stream], board: Board, now: Now, members: list[str], changed: list[str]) -> list[str]:
    """Dark streams that went together and are enough for an outage, or that went with the present one."""
    dark = {
        name: _went_between(stream)
        for name, stream in streams.items()
        if name not in members
        and not board.faulty(name, "silent")
        and (name, "silent") not in board.shelved_until_s
        and _dark(stream, now.mono)
    }

    def went_with(others: list[str]) -> list[str]:
        spans = [_went_between(streams[name]) for name in others]
        first_s, last_s = min((s[0] for s in spans), default=inf), max((s[1] for s in spans), default=-inf)
        return [name for name, (heard_s, due_s) in dark.items() if heard_s <= last_s and due_s >= first_s]

    together = went_with([name for name in changed if name in dark])
    return together if len(together) >= OUTAGE_STREAMS else went_with(members)


def _watched(stream: Stream) -> list[Signal]:
    return [signal for signal in stream.aligner.columns if signal.settings.role == "watched"]


def _heard_s(stream: Stream) -> float:
    return max((signal.rhythm.heard_s for signal in _watched(stream)), default=-inf)


def _went_between(stream: Stream) -> tuple[float, float]:
    """A dark stream went after it was last heard, and before it was overdue."""
    heard_s = _heard_s(stream)
    return heard_s, heard_s + OVERDUE * min(signal.patience_s() for signal in _watched(stream))


def _lapsed(stream: Stream, now_s: float) -> list[Signal]:
    return [
        signal
        for signal in stream.aligner.columns
        if signal.rhythm.silent
        or (
            now_s - signal.rhythm.heard_s > SHORTEST_SILENCE_S
            and signal.settings.role == "watched"
            and signal.rhythm.quiet_s(now_s) > signal.patience_s()
        )
    ]


def _overdue(stream: Stream, now_s: float) -> list[Signal]:
    return [s for s in _watched(stream) if s.rhythm.silent or s.rhythm.quiet_s(now_s) > OVERDUE * s.patience_s()]


def _dark(stream: Stream, now_s: float) -> bool:
    """A signal is overdue, and no other has been heard since it was due."""
    overdue, heard_s = _overdue(stream, now_s), _heard_s(stream)
    return bool(overdue) and all(heard_s - s.rhythm.heard_s <= OVERDUE * s.patience_s() for s in overdue)


def _finding(stream: Stream, signals: list[Signal], now: Now) -> Finding:
    first = min(signals, key=lambda signal: signal.rhythm.heard_s)
    names = [signal.name for signal in signals]
    quiet_s, usual_s = now.mono - first.rhythm.heard_s, first.rhythm.span_s / max(first.rhythm.gaps, 1)
    who = f"any of its {len(names)} signals" if 1 < len(names) == len(stream.aligner.columns) else listing(names)
    text = f"no usable reading from {who} for {duration(quiet_s)}"
    rule = f"{first.name} reports " + (
        f"about every {duration(usual_s)}" if usual_s > 0.4 else "several times a second"
    )
    return Finding(first.name, names, round(quiet_s, 1), round(usual_s, 3), rule, text, "major", now.wall - quiet_s)
