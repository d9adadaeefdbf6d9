"""Who speaks for silent signals: each stream's own `silent` alarm, or one `outage` for many that went together."""

from math import inf

from agent.alarms import AGENT, Board
from agent.align.signal import Signal
from agent.detect.monitors.silent import allowed_s, is_offline
from agent.detect.tuning import MISSED_REPORT, OUTAGE_STREAMS
from agent.engine.stream import Stream
from agent.events import Now
from agent.text import listing


def report(streams: dict[str, Stream], changed: dict[str, list[Signal]], board: Board, now: Now) -> list[str]:
    """Bring the alarms in line with `changed`: the streams whose signals have returned, or just run out of time.

    Returns the streams that were given a fresh start, and so have new deadlines.
    """
    for name, lapsed in changed.items():
        streams[name].silent.mark(lapsed)
        if not streams[name].silent.missing and streams[name].has_been_heard:
            board.clear(name, "silent", "recovered", now.wall)

    outage = board.faulty(AGENT, "outage")
    named = outage["signals"] if outage else []
    covered = [name for name in named if name in streams and not board.faulty(name, "silent")]
    members = [name for name in covered if _is_dark(streams[name], now)]
    if outage and 2 * len(members) <= len(named):
        board.clear(AGENT, "outage", "recovered", now.wall)
        members = []
    # What is still missing is probably on its way back: a stream's slower signals, and at the end the other streams.
    forgiven = [name for name in covered if name not in members and streams[name].silent.missing]
    for name in forgiven:
        streams[name].silent.forgive(now)

    lapsing = [name for name, lapsed in changed.items() if lapsed and name not in forgiven]
    if lapsing and (joining := _joining(streams, board, now, members, lapsing)):
        members += joining
        quiet_s = now.mono - max(_went_between(streams[name])[0] for name in members)
        text = f"{len(members)} streams fell silent together, so their gateway may be down: {listing(members)}"
        board.report_trouble("outage", text, now.wall, members, quiet_s)
        for name in joining:
            streams[name].silent.mark(_overdue(streams[name], now))
    for name in changed:
        if name not in members and (stream := streams[name]).silent.missing:
            board.report(name, "silent", stream.silent.finding(stream.expected, now), now.wall)
    return forgiven


def _joining(streams: dict[str, Stream], board: Board, now: Now, members: list[str], lapsing: list[str]) -> list[str]:
    """Dark streams that went together and are enough for an outage, or that went with the present one."""
    dark = {
        name: _went_between(stream)
        for name, stream in streams.items()
        if name not in members
        and not board.faulty(name, "silent")
        and (name, "silent") not in board.shelved_until_s
        and _is_dark(stream, now)
    }

    def went_with(others: list[str]) -> list[str]:
        spans = [_went_between(streams[name]) for name in others]
        first_s, last_s = min((s[0] for s in spans), default=inf), max((s[1] for s in spans), default=-inf)
        return [name for name, (heard_s, due_s) in dark.items() if heard_s <= last_s and due_s >= first_s]

    together = went_with([name for name in lapsing if name in dark])
    return together if len(together) >= OUTAGE_STREAMS else went_with(members)


def _overdue(stream: Stream, now: Now) -> list[Signal]:
    return stream.silent.overdue(stream.expected, now)


def _last_sign_s(signal: Signal) -> float:
    return signal.cadence.ended_s if is_offline(signal) else signal.cadence.heard_s


def _went_between(stream: Stream) -> tuple[float, float]:
    """A dark stream went after it was last heard, and before it was overdue."""
    watched = [signal for signal in stream.expected if signal.is_expected]
    heard_s = max(map(_last_sign_s, watched), default=-inf)
    return heard_s, heard_s + MISSED_REPORT * min(map(allowed_s, watched), default=0)


def _is_dark(stream: Stream, now: Now) -> bool:
    """A signal is overdue, and no other has been heard since it was due."""
    overdue, heard_s = _overdue(stream, now), _went_between(stream)[0]
    return bool(overdue) and all(heard_s - _last_sign_s(s) <= MISSED_REPORT * allowed_s(s) for s in overdue)
