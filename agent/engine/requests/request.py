"""A request's arguments, and the streams and alarms that they name."""

from typing import Annotated

import msgspec

from agent.alarms import AGENT, AGENT_KINDS, KINDS
from agent.engine.site import Site
from agent.engine.stream import Stream
from agent.text import listing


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

    def named(self, site: Site) -> list[Stream]:
        """Every stream, if it names none."""
        if self.stream is None:
            return list(site.streams.values())
        if not (streams := site.registry.named(self.stream)) and self.stream not in site.router.blocks:
            from difflib import get_close_matches  # rarely needed, and not worth its memory until then

            close = get_close_matches(self.stream, site.streams, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"there are {listing(list(site.streams)) or 'none yet'}"
            raise Refused(f"there is no stream {self.stream!r}; {hint}")
        return streams

    def targets(self, site: Site) -> list[Stream]:
        """Of a command, which must name them unless there is only one."""
        streams = self.named(site)
        if self.stream is None and len(streams) > 1:
            raise Refused(f"say which stream: {listing(list(site.streams))}")
        if not streams:
            raise Refused("there is no device yet")
        return streams

    def kinds(self, known: tuple[str, ...] = KINDS) -> tuple[str, ...]:
        if self.kind not in (None, *known):
            raise Refused(f"there is no alarm kind {self.kind!r}; there are {', '.join(known)}")
        return (self.kind,) if self.kind else known

    def alarms(self, site: Site) -> list[tuple[str, str]]:
        if self.stream == AGENT:
            return [(AGENT, kind) for kind in self.kinds(AGENT_KINDS)]
        return [(stream.name, kind) for stream in self.targets(site) for kind in self.kinds()]
