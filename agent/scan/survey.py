"""What was heard, in bounded memory: a few figures for each field of each sender."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from agent.align.cadence import BURST_GAP_S, LONGEST_BURST, PAUSE_S
from agent.config import Limits
from agent.decode import Availability, Decoder, Rebirth, Sample, Unreadable
from agent.decode.families import Family
from agent.decode.senders import MAX_SENDERS
from agent.decode.senml import qualified
from agent.decode.values import DecimalMark, split_unit
from agent.events import Message, Value
from agent.scan.announcements import Announcements

MAX_SOURCES = 20_000
MAX_SIGNALS = 50_000
MAX_PROBLEMS = 100
MAX_LABELS = Limits().categories
GAPS_KEPT = 15
# What 1-Wire probes, and 16-bit fields in tenths or hundredths, read with no sensor attached.
SENTINELS = frozenset((-127.0, 327.67, -327.68, 655.35, 3276.7, -3276.8, 6553.5, -999.0, -9999.0))
SENTINEL_JUMP = 50  # a value this near to the one before is a true reading
MAX_KEPT_READINGS = 100_000  # of topics that may yet turn out to be shared
KEPT_SAMPLES = 2 * MAX_SENDERS  # of each
_OWN_WILL = re.compile(r"(.+)/(?:connection|connected|will)")  # topics that some makers use for a last will

Tags = tuple[tuple[str, str], ...]


@dataclass(slots=True)
class Cadence:
    """How often something arrives. Retained messages do not count."""

    live: int = 0  # how many messages were not retained
    first_s: float = 0.0
    last_s: float = 0.0
    gaps_s: list[float] = field(default_factory=list)

    def add(self, message: Message) -> None:
        if message.retain:
            return
        if not self.live:
            self.first_s = message.at.mono
        elif message.at.mono > self.last_s:
            self.gaps_s.append(message.at.mono - self.last_s)
            del self.gaps_s[:-GAPS_KEPT]
        self.live += 1
        self.last_s = message.at.mono

    @property
    def interval_s(self) -> float | None:
        pauses, apart_s = sum(gap > PAUSE_S for gap in self.gaps_s), [gap for gap in self.gaps_s if gap >= BURST_GAP_S]
        if pauses and len(self.gaps_s) - len(apart_s) <= LONGEST_BURST * pauses:
            return median(apart_s)  # each report is a few messages in a row
        return median(self.gaps_s) if self.gaps_s else None


@dataclass(slots=True)
class FieldStats:
    """One field of one sender. With a `count` of 0 it is only announced, and the values are examples."""

    value: Value = None  # the latest that there was
    ended: bool = False  # the sender has since said that there is no value
    unit: str = ""
    cadence: Cadence = field(default_factory=Cadence)
    count: int = 0
    numbers: int = 0
    low: float = math.inf
    high: float = -math.inf
    previous: float = math.nan
    rises: int = 0
    falls: int = 0
    resets: int = 0  # falls by more than half, as a counter's when it starts again
    has_fractions: bool = False
    says_on_off: bool = False  # its booleans are sent as these words
    sentinel: float | None = None
    labels: tuple[Value, ...] = ()  # the distinct values of text, to one more than a category may have

    @property
    def is_numeric(self) -> bool:
        return 2 * self.numbers >= self.count if self.count else type(self.value) is float

    def add(self, value: Value, sent: str) -> None:
        self.value = value
        self.count += 1
        self.says_on_off |= type(value) is bool and sent.strip().lower() in ("on", "off")
        if type(value) is float:
            self.numbers += 1
            self.has_fractions |= not value.is_integer()
            self.low, self.high = min(self.low, value), max(self.high, value)
            if value in SENTINELS and not abs(value - self.previous) < SENTINEL_JUMP:
                self.sentinel = value
            if value > self.previous:
                self.rises += 1
            elif 0 <= value < self.previous / 2:
                self.resets += 1
            elif value < self.previous:
                self.falls += 1
            self.previous = value
        elif len(self.labels) <= MAX_LABELS and value not in self.labels:
            self.labels += (value,)


@dataclass(slots=True, eq=False)
class Source:
    """A topic, or one of the senders that share it."""

    topic: str
    tags: Tags
    has_records: bool  # its fields are the names of records, as in SenML, and may belong to several devices
    family: Family | None = None  # if its fields identified it
    is_keyed: bool = False  # its tags are plain fields, which a topic with one sender may have as well
    cadence: Cadence = field(default_factory=Cadence)
    fields: dict[str, FieldStats] = field(default_factory=dict)

    def config_fields(self) -> Iterator[tuple[str, FieldStats]]:
        """The fields as a config should name them. A SenML name with several units gets its unit, to be unambiguous."""
        shared = {name.partition(" (")[0] for name in self.fields if " (" in name} if self.has_records else ()
        for name, stats in self.fields.items():
            yield qualified(name, stats.unit) if name in shared and stats.unit else name, stats


@dataclass(slots=True)
class SharedTopic:
    """A topic whose messages have keys. Its first samples are kept, to be sorted by sender once a key is proven."""

    proven: int = 0  # keys
    senders: set[Tags] = field(default_factory=set)
    samples: list[tuple[Sample, Message]] = field(default_factory=list)  # the first ones


def _tags(sample: Sample) -> Tags:
    return tuple(zip(sample.sender.keys, sample.sender.ids, strict=True) if sample.sender else sample.tags.items())


class Survey:
    """Takes messages, and keeps their `sources` by topic and sender.

    >>> from agent.events import Now
    >>> survey = Survey()
    >>> for second, payload in (0, b"4.5"), (30, b"5.1"):
    ...     survey.add(Message("fridge/temp", payload, retain=False, at=Now(second, second)))
    >>> stats = survey.sources["fridge/temp", ()].fields[""]
    >>> stats.low, stats.high, stats.cadence.interval_s
    (4.5, 5.1, 30)
    """

    def __init__(self, decimal_mark: DecimalMark = None) -> None:
        self.sources: dict[tuple[str, Tags], Source] = {}
        self.announced = Announcements()
        self.problems: dict[str, str] = {}  # by topic, why a message could not be read
        self.cadence = Cadence()
        self.messages = self.unreadable = self.signal_count = self.overflow = 0
        self.wall_s = 0.0  # of the latest message
        self.decoder = Decoder(Limits(), decimal_mark)
        self._topics: dict[str, SharedTopic] = {}
        self._room = MAX_KEPT_READINGS

    @property
    def listened_s(self) -> float:
        return self.cadence.last_s - self.cadence.first_s

    def add(self, message: Message) -> None:
        self.messages += 1
        self.cadence.add(message)
        self.wall_s = message.at.wall
        self.announced.add(message)
        try:
            decoded = self.decoder.decode(message.topic, message.payload, *message.at)
        except Unreadable as error:
            self._problem(message.topic, str(error))
            return
        if isinstance(decoded, Rebirth):
            self._problem(message.topic, "a Sparkplug birth is awaited; restart the edge node during a scan")
        elif isinstance(decoded, Availability):
            self.announced.add_will(message.topic, decoded)
        else:
            for sample in decoded:
                self._regroup(sample, message)
                self._add_sample(sample, message)
            # Such a topic is a last will, and also a state that the daemon can read.
            if (match := _OWN_WILL.fullmatch(message.topic)) and message.payload.lower() in (b"connected", b"online"):
                self.announced.add_will(message.topic, Availability(True, (f"{match[1]}/#",)))

    def _problem(self, topic: str, cause: str) -> None:
        self.unreadable += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.setdefault(topic, cause)

    def _regroup(self, sample: Sample, message: Message) -> None:
        """Once a key is proven to name senders, what was heard on its topic before is sorted by it."""
        senders, mono_s = self.decoder.senders, message.at.mono
        is_on_trial = sample.topic in senders.topics_on_trial or senders.interleaving.is_due(sample.topic, mono_s)
        if not is_on_trial and not sample.sender:
            if sample.topic in self._topics and not any(self._topics[sample.topic].senders):
                self._room += sum(len(each.readings) for each, _ in self._topics.pop(sample.topic).samples)
            return
        if sample.topic not in self._topics and len(self._topics) >= MAX_SOURCES:
            return
        topic = self._topics.setdefault(sample.topic, SharedTopic())
        if (proven := len(senders.proven.get(sample.topic, ()))) > topic.proven:
            for tags in topic.senders:
                if mixed := self.sources.pop((sample.topic, tags), None):
                    self.signal_count -= len(mixed.fields)
            for earlier, its_message in topic.samples:
                sure = earlier.sender.keys[: earlier.sender.sure] if earlier.sender else ()
                earlier.sender = senders.sender(earlier, sure)
                self._add_sample(earlier, its_message)
            topic.proven, topic.senders = proven, {_tags(earlier) for earlier, _ in topic.samples}
        if len(self.sources) < MAX_SOURCES:
            topic.senders.add(_tags(sample))
        if len(topic.samples) < KEPT_SAMPLES and self._room > 0:
            self._room -= len(sample.readings)
            topic.samples.append((sample, message._replace(payload=b"")))

    def _add_sample(self, sample: Sample, message: Message) -> None:
        key = sample.topic, _tags(sample)
        is_keyed = bool(sample.sender and key[1])
        source = self.sources.get(key) or Source(*key, has_records=sample.units is not None, is_keyed=is_keyed)
        source.family = sample.family
        source.cadence.add(message)
        if sample.readings == {"": None}:
            for each in source.fields.values():
                each.ended = True
        sent = sample.sent or ({"": message.payload.decode(errors="replace")} if "" in sample.readings else {})
        for name, value in sample.readings.items():
            stats = source.fields.get(name)
            if stats is None and sample.places and (place := sample.places.get(name)) in source.fields:
                stats = source.fields[name] = source.fields.pop(place)  # it was a lone record
            if stats is None and value is not None:
                stats = self._new_field(source, name, sample)
            if stats is not None:
                stats.ended = value is None
                if value is not None:
                    stats.cadence.add(message)
                    stats.add(value, sent.get(name, ""))

    def _new_field(self, source: Source, name: str, sample: Sample) -> FieldStats | None:
        if self.signal_count >= MAX_SIGNALS or (not source.fields and len(self.sources) >= MAX_SOURCES):
            self.overflow += 1
            return None
        self.signal_count += 1
        self.sources[source.topic, source.tags] = source
        stats = source.fields[name] = FieldStats(unit=(sample.units or {}).get(name, ""))
        if quantity := not stats.unit and split_unit((sample.sent or {}).get(name, "").strip()):
            stats.unit = quantity[1].replace("\ufffd", "°")
        return stats
