"""Requests on `request/<verb>`: one table of handlers, and one envelope for their answers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, NamedTuple

import msgspec

from agent.alarms import AGENT, AGENT_KINDS, KINDS
from agent.config import LinkName
from agent.engine import answers
from agent.engine.explain import explain as explanation
from agent.engine.publish.outgoing import encode
from agent.engine.stream import Stream
from agent.events import Json, Level, Message, Now, Publication
from agent.text import duration, listing, parse_duration

if TYPE_CHECKING:
    from agent.engine.engine import Engine

LARGEST_REQUEST_BYTES = 4096
PAGE_BYTES = 100_000
LONGEST_SHELF_S = 30 * 86400.0
# Answers are paid for from a budget, so that endless requests cannot crowd out the sensors.
BUDGET_BYTES, BUDGET_BYTES_A_SECOND, REQUEST_FEE_BYTES = 64_000_000, 1_000_000, 50_000


class Refused(Exception):
    pass


class Envelope(msgspec.Struct):
    transaction: Annotated[str, msgspec.Meta(max_length=256)] | int | None = None


class Request(Envelope, rename={"for_": "for"}, forbid_unknown_fields=True):
    stream: str | None = None
    kind: str | None = None
    for_: str | Annotated[float, msgspec.Meta(gt=0)] = "1h"
    after: str = ""
    recent: bool = False


class Desk:
    def __init__(self, engine: "Engine") -> None:
        self.engine = engine
        self._budget, self._budget_at_s = float(BUDGET_BYTES), float("-inf")

    def answer(self, verb: str, message: Message, link: LinkName) -> None:
        outgoing = self.engine.outgoing
        if message.retain:
            outgoing.complain(message.topic, f"ignored a retained request on {message.topic}", message.at.mono)
            return
        if not (verb.isascii() and verb.isidentifier() and len(verb) < 32):
            return
        reply: Json = {"transaction": None}
        try:
            if len(message.payload) > LARGEST_REQUEST_BYTES:
                raise Refused(f"a request may have {LARGEST_REQUEST_BYTES} bytes at most")
            payload = message.payload or b"{}"
            reply["transaction"] = msgspec.json.decode(payload, type=Envelope).transaction
            handler = self._handler(verb, link, message.at.mono)
            reply |= {"ok": True, "data": handler(self.engine, msgspec.json.decode(payload, type=Request), message.at)}
        except (Refused, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            reply |= {"ok": False, "error": str(error)}
            outgoing.tally["requests_refused"] += 1
        if reply["ok"] and VERBS[verb].changes_state:
            outgoing.log(Level.INFO, f"{verb}: {reply['data']['text']}")
        response = encode(reply)
        self._budget -= len(response)
        outgoing.send(Publication(f"{outgoing.prefix}/response/{verb}", response, False, (link,)))

    def _handler(self, verb: str, link: LinkName, now_s: float) -> "Handler":
        agent = self.engine.config
        if verb not in VERBS:
            raise Refused(f"there is no request {verb!r}; there are {', '.join(VERBS)}")
        if VERBS[verb].changes_state and not agent.allow_commands:
            raise Refused(f"{verb} changes the agent's state, which its config forbids; set `allow_commands: true`")
        if VERBS[verb].changes_state and link != agent.commands_on:
            raise Refused(f"this agent takes commands on its `{agent.commands_on}` connection only; see `commands_on`")
        self._budget = min(BUDGET_BYTES, self._budget + (now_s - self._budget_at_s) * BUDGET_BYTES_A_SECOND)
        self._budget_at_s = now_s
        if self._budget < REQUEST_FEE_BYTES:
            raise Refused("the agent is getting too many requests; try again in a few seconds")
        self._budget -= REQUEST_FEE_BYTES
        return VERBS[verb].handler


def _named(engine: "Engine", name: str | None) -> list[Stream]:
    if name is None:
        return list(engine.streams.values())
    if not (streams := engine.registry.named(name)) and name not in engine.router.blocks:
        from difflib import get_close_matches  # rarely needed, and not worth its memory until then

        close = get_close_matches(name, engine.streams, 1)
        hint = f"did you mean {close[0]!r}?" if close else f"there are {listing(list(engine.streams)) or 'none yet'}"
        raise Refused(f"there is no stream {name!r}; {hint}")
    return streams


def _targets(engine: "Engine", request: Request) -> list[Stream]:
    streams = _named(engine, request.stream)
    if request.stream is None and len(streams) > 1:
        raise Refused(f"say which stream: {listing(list(engine.streams))}")
    if not streams:
        raise Refused("there is no device yet")
    return streams


def _keys(engine: "Engine", request: Request) -> list[tuple[str, str]]:
    if request.stream == AGENT:
        return [(AGENT, kind) for kind in _kinds(request, AGENT_KINDS)]
    return [(stream.name, kind) for stream in _targets(engine, request) for kind in _kinds(request, KINDS)]


def _kinds(request: Request, kinds: tuple[str, ...]) -> tuple[str, ...]:
    if request.kind not in (None, *kinds):
        raise Refused(f"there is no alarm kind {request.kind!r}; there are {', '.join(kinds)}")
    return (request.kind,) if request.kind else kinds


def _done(streams: list[Stream], what: str) -> Json:
    return {"text": f"{listing([stream.name for stream in streams])}: {what}"}


def status(engine: "Engine", _: Request, now: Now) -> Json:
    return engine.status(now)


def alarms(engine: "Engine", request: Request, _: Now) -> Json:
    names = {AGENT} if request.stream == AGENT else {stream.name for stream in _named(engine, request.stream)}
    lists = {"raised": engine.board.raised(), "history": engine.history()}
    return {
        key: [r for r in records if request.stream is None or r["stream"] in names] for key, records in lists.items()
    }


def rules(engine: "Engine", request: Request, _: Now) -> Json:
    return _page(engine, request, lambda stream: engine.describe(stream, request.recent))


def explain(engine: "Engine", request: Request, now: Now) -> Json:
    return _page(engine, request, lambda stream: explanation(stream, engine.board, engine.connected, now))


def _page(engine: "Engine", request: Request, entry: Callable[[Stream], Json]) -> Json:
    page: Json = {}
    size = 0
    for stream in sorted(_named(engine, request.stream), key=lambda stream: stream.name):
        if size > PAGE_BYTES:
            return {"streams": page, "next": next(reversed(page))}
        if stream.name > request.after:
            page[stream.name] = entry(stream)
            size += len(encode(page[stream.name]))
    return {"streams": page, "next": None}


def ack(engine: "Engine", request: Request, now: Now) -> Json:
    done = [f"{name} {kind}" for name, kind in _keys(engine, request) if engine.board.acknowledge(name, kind, now.wall)]
    if not done:
        raise Refused("no alarm there is waiting to be acknowledged")
    return {"text": f"acknowledged {listing(done)}"}


def shelve(engine: "Engine", request: Request, now: Now) -> Json:
    try:
        for_s = parse_duration(request.for_) if isinstance(request.for_, str) else request.for_
    except ValueError as error:
        raise Refused(str(error)) from None
    if not 0 < for_s <= LONGEST_SHELF_S:
        raise Refused(f"a shelf lasts more than no time, and {duration(LONGEST_SHELF_S)} at most")
    keys = _keys(engine, request)
    for name, kind in keys:
        engine.board.shelve(name, kind, for_s, now)
    engine.deadlines.no_later(AGENT, now.mono + for_s)
    names = list(dict.fromkeys(name for name, _ in keys))
    return {"text": f"{listing(names)}: {request.kind or 'all'} alarms are shelved for {duration(for_s)}"}


def accept(engine: "Engine", request: Request, now: Now) -> Json:
    if request.kind == "limit":
        raise Refused("a limit that you set cannot be accepted; shelve its alarm, or edit `alarm_if`")
    return answers.accept(engine, _targets(engine, request), _kinds(request, KINDS), now)


def freeze(engine: "Engine", request: Request, _: Now) -> Json:
    streams = _targets(engine, request)
    for stream in streams:
        stream.freeze(True)
    return _done(streams, "still watched, but not learning until `resume`")


def resume(engine: "Engine", request: Request, now: Now) -> Json:
    for key in _keys(engine, request):
        engine.board.unshelve(*key, now.wall)
    streams = [] if request.stream == AGENT else _targets(engine, request)
    for stream in streams:
        stream.freeze(False)
    return (
        _done(streams, "learning, with nothing shelved") if streams else {"text": "nothing of the agent's is shelved"}
    )


def reset(engine: "Engine", request: Request, now: Now) -> Json:
    return {"text": answers.reset(engine, _targets(engine, request), now)}


def undo(engine: "Engine", request: Request, now: Now) -> Json:
    try:
        return {"text": answers.undo(engine, _named(engine, request.stream), now)}
    except ValueError as error:
        raise Refused(str(error)) from None


Handler = Callable[["Engine", Request, Now], Json]


class Verb(NamedTuple):
    handler: Handler
    changes_state: bool


VERBS = {handler.__name__: Verb(handler, False) for handler in (status, alarms, rules, explain)} | {
    handler.__name__: Verb(handler, True) for handler in (ack, shelve, accept, freeze, resume, reset, undo)
}
