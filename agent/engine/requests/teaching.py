"""The commands that change what a stream takes as normal: `accept` and `reset`, and `undo`, which takes them back.

Each first hands the driver a copy of the stream, marked with its verb.
"""

from agent.alarms import KINDS
from agent.engine import pieces
from agent.engine.requests.controls import done
from agent.engine.requests.request import Refused, Request
from agent.engine.site import Site
from agent.engine.stream import Stream
from agent.events import Json, Now
from agent.sections import unseal
from agent.text import duration, listing

LEARNED_KINDS = tuple(kind for kind in KINDS if kind != "limit")
MOST_TOLD = 4
FRESH_S = 3600.0  # after so long, a fault that was accepted may be over, and must show itself again


def accept(site: Site, request: Request, now: Now) -> Json:
    """Alarms that have just cleared are meant only if none is raised."""
    if request.kind == "limit":
        raise Refused("a limit that you set cannot be accepted; shelve its alarm, or edit `alarm_if`")
    streams, kinds = request.targets(site), request.kinds()
    raised = {stream: [kind for kind in kinds if site.board.faulty(stream.name, kind)] for stream in streams}
    meant = raised if any(raised.values()) else {s: [kind for kind in kinds if s.can_accept(kind)] for s in streams}
    told = [
        _accept(site, stream, learned, now)
        for stream, own in meant.items()
        if (learned := [kind for kind in own if kind in LEARNED_KINDS])
    ]
    if told:
        sentences = [*_some(told, "streams"), "A worse fault still alarms, and `undo` takes this back."]
    else:
        sentences = [done(streams, "there is no alarm to accept, so nothing has changed.")["text"]]
    if stays := [stream.name for stream, own in raised.items() if "limit" in own]:
        sentences.append(f"The limit alarm of {listing(stays)} stays raised, because you set that limit.")
    return {"text": " ".join(sentences), "changed": bool(told)}


def _accept(site: Site, stream: Stream, kinds: list[str], now: Now) -> str:
    which = f"{' and '.join(kinds)} alarm{'s' * (len(kinds) > 1)}"
    which += "" if site.board.faulty(stream.name, kinds[0]) else " that had cleared"
    site.copies.keep(stream.name, _copy(site, stream, "accept", now))
    changes = [sentence for kind in kinds for sentence in stream.accept(kind, now)]
    for kind in kinds:
        site.board.clear(stream.name, kind, "accepted", now.wall)
    site.review_soon(stream, now)
    return " ".join([f"{stream.name}: what was seen in the {which} now counts as normal.", *_some(changes, "checks")])


def _some(sentences: list[str], things: str) -> list[str]:
    rest = len(sentences) - MOST_TOLD
    return [*sentences[:MOST_TOLD], f"{rest} more {things} have changed."] if rest > 1 else sentences


def reset(site: Site, request: Request, now: Now) -> Json:
    streams = request.targets(site)
    for stream in streams:
        site.copies.keep(stream.name, _copy(site, stream, "reset", now))
        stream.reset(now)
        site.review_soon(stream, now)
        for kind in LEARNED_KINDS:
            site.board.clear(stream.name, kind, "reset", now.wall)
        site.publisher.restart_summary(stream)
    return done(streams, "learning from scratch; `undo` brings the old models back")


def undo(site: Site, request: Request, now: Now) -> Json:
    """Of the latest command that reached any of the streams."""
    try:
        marks = {stream.name: _mark(copy) for stream in request.named(site) if (copy := _last_copy(site, stream.name))}
        time, verb = max(marks.values(), default=(0.0, "undo"))
        if verb == "undo":
            raise Refused("there is no accept or reset to take back")
        names = [name for name, mark in marks.items() if mark == (time, verb)]
        streams = [_take_back(site, name, now.wall - time <= FRESH_S, now) for name in names]
    except ValueError as error:
        raise Refused(str(error)) from None
    ago = duration(max(now.wall - time, 0))
    return done(streams, f"the {verb} of {ago} ago is taken back, and with it what was learned since")


def _take_back(site: Site, name: str, is_fresh: bool, now: Now) -> Stream:
    present = _copy(site, site.streams[name], "undo", now)
    stream = pieces.bring_back(site, name, _last_copy(site, name) or {}, now)
    site.copies.keep(name, present)
    for kind, finding in stream.findings.items() if is_fresh else ():
        site.board.report(name, kind, finding, now.wall)
    site.recovery.expect(stream)
    site.publisher.reintroduce(stream)
    return stream


def _copy(site: Site, stream: Stream, verb: str, now: Now) -> Json:
    piece = pieces.piece(site, stream.name, now)
    unseal(piece)["stream"]["kept_before"] = verb
    return piece


def _last_copy(site: Site, name: str) -> Json | None:
    return next((copy for copy in site.copies.kept(name) if "kept_before" in unseal(copy)["stream"]), None)


def _mark(copy: Json) -> tuple[float, str]:
    own = unseal(copy)["stream"]
    return own["saved_at"][1], own["kept_before"]
