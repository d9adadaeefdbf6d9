"""The commands that change what a stream takes as normal: `accept` and `reset`, and `undo`, which takes them back.

Each first hands the driver a copy of the stream, marked with its verb. The engine itself keeps none.
"""

from typing import TYPE_CHECKING

from agent.alarms import KINDS
from agent.engine.stream import Stream
from agent.events import Json, Now
from agent.sections import unseal
from agent.text import duration, listing

if TYPE_CHECKING:
    from agent.engine.engine import Engine

LEARNED_KINDS = tuple(kind for kind in KINDS if kind != "limit")
MOST_TOLD = 4
FRESH_S = 3600.0  # after so long, a fault that was accepted may be over, and must show itself again


def accept(engine: "Engine", streams: list[Stream], kinds: tuple[str, ...], now: Now) -> Json:
    """Alarms that have just cleared are meant only if none is raised."""
    raised = {stream: [kind for kind in kinds if engine.board.faulty(stream.name, kind)] for stream in streams}
    meant = raised if any(raised.values()) else {s: [kind for kind in kinds if s.can_accept(kind)] for s in streams}
    told = [
        _accept(engine, stream, learned, now)
        for stream, own in meant.items()
        if (learned := [kind for kind in own if kind in LEARNED_KINDS])
    ]
    if told:
        sentences = [*_some(told, "streams"), "A worse fault still alarms, and `undo` takes this back."]
    else:
        sentences = [
            f"{listing([stream.name for stream in streams])}: there is no alarm to accept, so nothing has changed."
        ]
    if stays := [stream.name for stream, own in raised.items() if "limit" in own]:
        sentences.append(f"The limit alarm of {listing(stays)} stays raised, because you set that limit.")
    return {"text": " ".join(sentences), "changed": bool(told)}


def _accept(engine: "Engine", stream: Stream, kinds: list[str], now: Now) -> str:
    which = f"{' and '.join(kinds)} alarm{'s' * (len(kinds) > 1)}"
    which += "" if engine.board.faulty(stream.name, kinds[0]) else " that had cleared"
    _keep_copy(engine, stream, "accept", now)
    changes = [sentence for kind in kinds for sentence in stream.accept(kind, now)]
    for kind in kinds:
        engine.board.clear(stream.name, kind, "accepted", now.wall)
    engine.review_soon(stream)
    return " ".join([f"{stream.name}: what was seen in the {which} now counts as normal.", *_some(changes, "checks")])


def _some(sentences: list[str], things: str) -> list[str]:
    rest = len(sentences) - MOST_TOLD
    return [*sentences[:MOST_TOLD], f"{rest} more {things} have changed."] if rest > 1 else sentences


def reset(engine: "Engine", streams: list[Stream], now: Now) -> str:
    for stream in streams:
        _keep_copy(engine, stream, "reset", now)
        stream.reset(now)
        engine.review_soon(stream)
        for kind in LEARNED_KINDS:
            engine.board.clear(stream.name, kind, "reset", now.wall)
        engine.announcer.restart_summary(stream, engine.board)
    return f"{listing([stream.name for stream in streams])}: learning from scratch; `undo` brings the old models back"


def undo(engine: "Engine", streams: list[Stream], now: Now) -> str:
    """Of the latest command that reached any of the streams. Raises ValueError if there is none to take back."""
    marks = {stream.name: _mark(copy) for stream in streams if (copy := _last_copy(engine, stream))}
    time, verb = max(marks.values(), default=(0.0, "undo"))
    if verb == "undo":
        raise ValueError("there is no accept or reset to take back")
    names = [name for name, mark in marks.items() if mark == (time, verb)]
    for name in names:
        if copy := _last_copy(engine, newer := engine.streams[name]):
            present = _copy(engine, newer, "undo", now)
            engine.restore(name, copy, now)
            engine.outgoing.output.discarded.append((name, present))
            _take_over(engine, newer, is_fresh=now.wall - time <= FRESH_S, now=now)
    ago = duration(max(now.wall - time, 0))
    return f"{listing(names)}: the {verb} of {ago} ago is taken back, and with it what was learned since"


def _take_over(engine: "Engine", newer: Stream, is_fresh: bool, now: Now) -> None:
    stream = engine.streams[newer.name]
    stream.carry_on(newer)
    for kind, finding in stream.findings.items() if is_fresh else ():
        engine.board.report(stream.name, kind, finding, now.wall)
    engine.recovery.expect(stream)
    engine.announcer.reintroduce(stream, engine.board)


def _keep_copy(engine: "Engine", stream: Stream, verb: str, now: Now) -> None:
    engine.outgoing.output.discarded.append((stream.name, _copy(engine, stream, verb, now)))


def _copy(engine: "Engine", stream: Stream, verb: str, now: Now) -> Json:
    piece = engine.piece(stream.name, now)
    unseal(piece)["stream"]["kept_before"] = verb
    return piece


def _last_copy(engine: "Engine", stream: Stream) -> Json | None:
    waiting = [piece for name, piece in engine.outgoing.output.discarded[::-1] if name == stream.name]
    copies = (copy for group in (waiting, engine.copies(stream.name)) for copy in group)
    return next((copy for copy in copies if "kept_before" in unseal(copy)["stream"]), None)


def _mark(copy: Json) -> tuple[float, str]:
    own = unseal(copy)["stream"]
    return own["saved_at"][1], own["kept_before"]
