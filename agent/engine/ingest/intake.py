"""Messages to streams: decode each, find whose it is, and hand over its readings."""

from collections.abc import Mapping
from math import inf

from agent.align import Source
from agent.align.roster import never_a_signal
from agent.config import Config
from agent.decode import Availability, BirthAwaited, Decoder, Oversize, Rebirth, Sample, Unreadable
from agent.engine.deadlines import Deadlines
from agent.engine.ingest.registry import Registry
from agent.engine.ingest.routing import Device, Route, device_from_payload, source_of
from agent.engine.outgoing import Outgoing
from agent.engine.stream import Stream
from agent.events import Message, Now, Publication, Readings
from agent.text import listing
from agent.topics import matches

EARLY_READINGS = 2048
LOOK_S = 0.5  # a busy stream looks for the return of its silent signals this often


class Intake:
    def __init__(self, agent: Config, registry: Registry, outgoing: Outgoing, deadlines: Deadlines) -> None:
        self.decoder = Decoder(agent.limits, agent.decimal_mark, registry.router.blocks.values())
        self.asks_for_births = agent.sparkplug_rebirth
        self.registry, self.router, self.outgoing = registry, registry.router, outgoing
        self.deadlines = deadlines
        self.touched: dict[str, Stream] = {}  # those that may have rows waiting
        self._early: dict[tuple[Device, str], Sample] = {}  # retained, by device and topic, until the device joins

    def interrupt(self) -> None:
        """Messages may have been missed."""
        self.decoder.sparkplug.interrupt()

    def take_over(self, other: "Intake") -> None:
        """After a reload, in which no message was missed: keep what a checkpoint must not hold."""
        self.decoder.sparkplug.take_over(other.decoder.sparkplug, self.router.routes)

    def message(self, message: Message) -> None:
        topic, payload, retained, at = message
        try:
            decoded = self.decoder.decode(topic, payload, at.mono, at.wall)
        except Unreadable as error:
            self._unreadable(topic, error, at)
            return
        if isinstance(decoded, Availability):
            self._notice(decoded, at)
            for sample in decoded.samples:
                self.readings(topic, sample.readings, at, retained, sample, is_notice=True)
        elif isinstance(decoded, Rebirth):
            self._unreadable(topic, BirthAwaited(), at)
            if self.asks_for_births:
                self.outgoing.send(Publication(decoded.topic, decoded.payload, False, ("broker",), qos=0))
        else:
            for sample in decoded:
                if sample.flaw:
                    self._unreadable(topic, Unreadable(sample.flaw), at, whole=False)
                self.readings(sample.topic, sample.readings, at, retained, sample)

    def _notice(self, notice: Availability, at: Now) -> None:
        for name, stream in self.registry.streams.items():
            if stream.aligner.take_notice(notice.filters, notice.online, at):
                self.touched[name] = stream
                stream.revision += 1
                self.deadlines.no_later(name, at.mono)

    def readings(
        self, topic: str, common: Readings, at: Now, retained: bool, sample: Sample | None, is_notice: bool = False
    ) -> list[Stream]:
        """Returns the streams that found nothing new in them."""
        sent, envelope, places = (sample.sent, sample.envelope, sample.places) if sample else (None, None, None)
        unmoved = []
        for route in self.router.routes(topic):
            _, settings, device, reads_identity, source, named, picks = route
            if is_notice and not named.topic:
                continue
            readings = common | {f: v for f, v in envelope.items() if f in named.fields} if envelope else common
            if reads_identity:
                device = device_from_payload(route, readings, sample)
            if sample and (sample.tags or sample.sender or picks):
                source = source_of(route, readings, sample, self.decoder.joined)
            if device is None:
                continue
            name = self.registry.name_of(device) if device.id_lengths else device.name
            stream = self.registry.streams.get(name) or self._newcomer(route, device, readings, sent, at, retained)
            if stream is None:
                continue
            stream.id_lengths = device.id_lengths
            stamp = sample.time if sample and settings.device_time else None
            self.touched[name] = stream
            aligner = stream.aligner
            news = aligner.take(source, readings, at, stamp, retained, sent, places)
            # The message may have ended a silence, begun a period, or shown what to expect from now on.
            wait_s = aligner.next_look_s
            if stream.silent.missing:
                wait_s = LOOK_S if at.mono - stream.heard_s < LOOK_S else 0.0
            self.deadlines.no_later(name, at.mono + wait_s)
            if aligner.closes_s < inf and not settings.device_time:
                self.deadlines.no_later(stream.rows_deadline, aligner.closes_s)
            if stream.limit.thresholds:
                self.deadlines.no_later(name, stream.limit.take(at, stamp))
                stream.revision += not retained
            if news:
                stream.heard_s = at.mono
            else:
                unmoved.append(stream)
                if not retained and not stream.aligner.messages:
                    stream.hint = f"the last message on {topic} had {listing([repr(field) for field in readings], 8)}"
        return unmoved

    def _newcomer(
        self, route: Route, device: Device, readings: Readings, sent: Mapping[str, str] | None, at: Now, retained: bool
    ) -> Stream | None:
        """A device joins its fleet with a live reading: a retained one may be all that is left of it."""
        name, topic = self.registry.name_of(device), route.source.topic
        named = {
            signal.field: readings[signal.field]
            for signal in route.settings.signals.values()
            if readings.get(signal.field) is not None and matches(signal.topic, topic)
        }
        if retained:
            if named and len(self._early) < EARLY_READINGS:
                texts = {field: sent[field] for field in named if sent and field in sent}
                self._early[device, topic] = Sample(named, {}, None, topic, texts)
            return None
        usable = named or (
            any(matches(topic_filter, topic) for topic_filter in route.settings.topics)
            and any(raw is not None and not never_a_signal(route.settings, topic, f) for f, raw in readings.items())
        )
        if not usable:
            return None
        if (stream := self.registry.admit(route.block, name, at.mono)) is None:
            if self.router.owns(name):
                text = f"{name} is not watched, because its fleet is full; raise `max_devices`, or lower `expire`"
                self.outgoing.complain(route.block, text, at.mono)
            return None
        for key in [key for key in self._early if key[0] == device]:
            early = self._early.pop(key)
            stream.aligner.take(Source(early.topic), early.readings, at, None, retained=True, sent=early.sent)
        return stream

    def _unreadable(self, topic: str, error: Unreadable, at: Now, whole: bool = True) -> None:
        oversize = isinstance(error, Oversize)
        self.outgoing.tally.update(("dropped", "oversize") if oversize else ("errors", "unreadable"))
        self.outgoing.complain(topic, f"unreadable message on {topic}: {error}", at.mono)
        for route in self.router.routes(topic):
            if stream := self.registry.streams.get(route.name or ""):
                stream.hint = f"the last message on {topic} was unreadable ({error})"[:300]
                if whole and not route.reads_identity:  # otherwise it may be another device's
                    stream.aligner.roster.note_unreadable(topic, str(error), at.mono, isinstance(error, BirthAwaited))
                    self.deadlines.no_later(stream.name, at.mono + stream.aligner.next_look_s)
