"""The commands that change who is told, and whether a stream learns."""

from agent.alarms import AGENT
from agent.engine.requests.request import Refused, Request
from agent.engine.site import Site
from agent.engine.stream import Stream
from agent.events import Json, Now
from agent.text import duration, listing, parse_duration

LONGEST_SHELF_S = 30 * 86400.0


def ack(site: Site, request: Request, now: Now) -> Json:
    done = [f"{name} {kind}" for name, kind in request.alarms(site) if site.board.acknowledge(name, kind, now.wall)]
    if not done:
        raise Refused("no alarm there is waiting to be acknowledged")
    return {"text": f"acknowledged {listing(done)}"}


def shelve(site: Site, request: Request, now: Now) -> Json:
    try:
        for_s = parse_duration(request.for_) if isinstance(request.for_, str) else request.for_
    except ValueError as error:
        raise Refused(str(error)) from None
    if not 0 < for_s <= LONGEST_SHELF_S:
        raise Refused(f"a shelf lasts more than no time, and {duration(LONGEST_SHELF_S)} at most")
    keys = request.alarms(site)
    for name, kind in keys:
        site.board.shelve(name, kind, for_s, now)
    site.deadlines.no_later(AGENT, now.mono + for_s)
    names = list(dict.fromkeys(name for name, _ in keys))
    return {"text": f"{listing(names)}: {request.kind or 'all'} alarms are shelved for {duration(for_s)}"}


def freeze(site: Site, request: Request, _: Now) -> Json:
    streams = request.targets(site)
    for stream in streams:
        stream.freeze(True)
    return done(streams, "still watched, but not learning until `resume`")


def resume(site: Site, request: Request, now: Now) -> Json:
    for key in request.alarms(site):
        site.board.unshelve(*key, now.wall)
    if request.stream == AGENT:
        return {"text": "nothing of the agent's is shelved"}
    streams = request.targets(site)
    for stream in streams:
        if stream.frozen:
            stream.freeze(False)
    return done(streams, "learning, with nothing shelved")


def done(streams: list[Stream], what: str) -> Json:
    return {"text": f"{listing([stream.name for stream in streams])}: {what}"}
