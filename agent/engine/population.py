"""The streams that exist: the config's own, and each fleet's devices, which come and go within a cap."""

from collections import Counter
from collections.abc import Callable

from agent import config
from agent.align.waiting import WaitingRoom
from agent.engine.routing import Router
from agent.engine.stream import Stream

ESTABLISHED_MESSAGES = 10
STRANGER_EXPIRY_S = 2 * 86400.0


class Population:
    def __init__(
        self, agent: config.Config, router: Router, tally: Counter[str], gone: Callable[[Stream], None]
    ) -> None:
        self.agent, self.router, self.tally, self.gone = agent, router, tally, gone
        self.streams: dict[str, Stream] = {}
        self.periodic: dict[str, Stream] = {}  # those whose rows the agent's own clock closes
        self.devices: Counter[str] = Counter()
        self._waiting = WaitingRoom()
        for name in router.blocks:
            self.place_for(name)

    def named(self, name: str) -> list[Stream]:
        """One stream, or all devices of a fleet."""
        return [stream for stream in self.streams.values() if name in (stream.name, stream.block)]

    def new_stream(self, name: str) -> Stream | None:
        """An empty stream of this name, if the config has room for it."""
        block, colon, device = name.partition(":")
        settings = self.router.blocks.get(block)
        if settings is None or bool(colon) != bool(settings.fleet) or not self.router.owns(name):
            return None
        if settings.fleet and self.devices[block] >= settings.fleet.max_devices and name not in self.streams:
            return None
        return Stream(block, device if colon else None, self.agent, self.tally)

    def add(self, stream: Stream) -> None:
        self.devices[stream.block] += stream.name not in self.streams
        self.streams[stream.name] = stream
        if stream.settings.period and not stream.settings.device_time:
            self.periodic[stream.name] = stream

    def place_for(self, name: str) -> Stream | None:
        if name not in self.streams and (stream := self.new_stream(name)):
            self.add(stream)
        return self.streams.get(name)

    def admit(self, block: str, name: str) -> Stream | None:
        """A device that is new. In a full fleet it must keep recurring, and can only displace a stranger."""
        if not self.router.owns(name):
            return None
        if stream := self.place_for(name):
            return stream
        if self._waiting.recurs(name):
            strangers = [stream for stream in self.named(block) if not _established(stream)]
            if strangers:
                self.remove(max(strangers, key=lambda stream: (-stream.aligner.messages, stream.idle_s)))
                return self.place_for(name)
        self.tally["devices_over_limit"] += 1
        return None

    def age(self, listened_s: float) -> None:
        """Expire devices. Only time spent listening counts, so an outage or a clock jump costs no learning."""
        for stream in list(self.streams.values()):
            stream.idle_s += listened_s
            fleet = stream.settings.fleet
            if fleet and stream.idle_s > (
                fleet.expire if _established(stream) else min(fleet.expire, STRANGER_EXPIRY_S)
            ):
                self.tally["devices_expired"] += 1
                self.remove(stream)

    def remove(self, stream: Stream) -> None:
        del self.streams[stream.name]
        self.periodic.pop(stream.name, None)
        self.devices[stream.block] -= 1
        self.gone(stream)


def _established(stream: Stream) -> bool:
    return stream.aligner.messages >= ESTABLISHED_MESSAGES
