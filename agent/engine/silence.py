"""`silent` alarms, and the one `outage` alarm that stands for many streams falling silent together."""

from collections.abc import Callable

from agent.alarms import AGENT, Board
from agent.alarms.wording import listing
from agent.align.rhythm import SHORTEST_SILENCE_S
from agent.align.signal import Signal
from agent.detect import Finding
from agent.engine.stream import Stream
from agent.events import Now
from agent.text import duration

OUTAGE_STREAMS = 3
OVERDUE = 0.4  # of a signal's patience: it has missed a report, though not yet enough of them for an alarm


def review(streams: dict[str, Stream], board: Board, now: Now, before_change: Callable[[], None]) -> None:
    """Bring the alarms in line with who has been heard. Rows so far must be judged `before_change`."""
    lapsed = {name: signals for name, stream in streams.items() if (signals := _lapsed(stream, now.mono))}
    changed = [name for name in lapsed if any(not signal.rhythm.silent for signal in lapsed[name])]
    returned = [name for name in streams if name not in lapsed and board.faulty(name, "silent")]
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
    members = [name for name in named if name in streams and _dark(streams[name], now.mono)]
    if outage and 2 * len(members) <= len(named):
        # The rest are probably on their way back, so they get a fresh start.
        for name in members:
            streams[name].aligner.forgive_silence(now)
        board.clear(AGENT, "outage", "recovered", now.wall)
        return set()
    newly = [name for name in changed if name not in members and _dark(streams[name], now.mono)]
    if newly:
        dark = [
            n for n in streams if n not in members and not board.faulty(n, "silent") and _dark(streams[n], now.mono)
        ]
        if len(dark) >= OUTAGE_STREAMS:
            members += dark
            quiet_s = min(signal.rhythm.quiet_s(now.mono) for name in dark for signal in streams[name].signals)
            text = f"{len(members)} streams fell silent together, so their gateway may be down: {listing(members)}"
            finding = Finding("", members, None, None, "", text, "major", now.wall - quiet_s)
            board.report(AGENT, "outage", finding, now.wall)
    for name in members:
        for signal in _watched(streams[name]):
            signal.rhythm.silent |= signal.rhythm.quiet_s(now.mono) > OVERDUE * signal.patience_s()
    return set(members)


def _watched(stream: Stream) -> list[Signal]:
    return [signal for signal in stream.aligner.columns if signal.settings.role == "watched"]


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


def _dark(stream: Stream, now_s: float) -> bool:
    """Every signal that keeps a rhythm is overdue."""
    regular = [signal for signal in _watched(stream) if signal.patience_s() < float("inf")]
    return bool(regular) and all(s.rhythm.silent or s.rhythm.quiet_s(now_s) > OVERDUE * s.patience_s() for s in regular)


def _finding(stream: Stream, signals: list[Signal], now: Now) -> Finding:
    first = min(signals, key=lambda signal: signal.rhythm.heard_s)
    names = [signal.name for signal in signals]
    quiet_s, usual_s = now.mono - first.rhythm.heard_s, first.rhythm.span_s / max(first.rhythm.gaps, 1)
    who = f"any of its {len(names)} signals" if 1 < len(names) == len(stream.signals) else listing(names)
    text = f"no usable reading from {who} for {duration(quiet_s)}"
    rule = f"{first.name} reports " + (
        f"about every {duration(usual_s)}" if usual_s > 0.4 else "several times a second"
    )
    return Finding(first.name, names, round(quiet_s, 1), round(usual_s, 3), rule, text, "major", now.wall - quiet_s)
