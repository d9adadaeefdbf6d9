"""What was heard, in bounded memory: a few figures for each field of each sender."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from agent.align.cadence import BURST_GAP_S, LONGEST_BURST, PAUSE_S
from agent.config import Limits
from agent.decode import Availability, Decoder, Rebirth, Sample, Unreadable
from agent.decode.families import Family
from agent.decode.fields import is_identity
from agent.decode.labels import identity
from agent.decode.senml import qualified
from agent.decode.values import DecimalMark, split_unit
from agent.events import Message, Value
from agent.scan.units import Announcements

MAX_SOURCES = 20_000
MAX_SIGNALS = 50_000
MAX_PROBLEMS = 100
MAX_LABELS = Limits().categories
GAPS_KEPT = 15
# What 1-Wire probes, and 16-bit fields in tenths or hundredths, read with no sensor attached.
SENTINELS = frozenset((-127.0, 327.67, -327.68, 655.35, 3276.7, -3276.8, 6553.5, -999.0, -9999.0))
# Home-made firmware often puts several devices on one topic, and says in such a field which one speaks.
SENDER_FIELDS = frozenset(("sensor", "node", "room", "location", "station", "machine"))

Tags = tuple[tuple[str, str], ...]


@dataclass(slots=True)
class Pace:
    """How often something arrives. A retained message is old news, and says nothing about that."""

    live: int = 0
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
class Heard:
    """One field of one sender."""

    value: Value = None  # the latest that there was
    ended: bool = False  # and then the sender said that there is none
    unit: str = ""
    pace: Pace = field(default_factory=Pace)
    count: int = 0
    numbers: int = 0
    low: float = math.inf
    high: float = -math.inf
    previous: float = math.nan
    rises: int = 0
    falls: int = 0
    resets: int = 0  # falls by more than half, as a counter's when it starts again
    sentinel: float | None = None
    labels: tuple[Value, ...] = ()  # the distinct values of text or of an id, to one more than a category may have

    @property
    def is_numeric(self) -> bool:
        return 2 * self.numbers >= self.count

    def add(self, value: Value, sender: str) -> None:
        """`sender` is the value as an id, if the field may be one."""
        self.value = value
        self.count += 1
        if type(value) is float:
            self.numbers += 1
            self.low, self.high = min(self.low, value), max(self.high, value)
            if value in SENTINELS and not abs(value - self.previous) < 50:
                self.sentinel = value
            if value > self.previous:
                self.rises += 1
            elif 0 <= value < self.previous / 2:
                self.resets += 1
            elif value < self.previous:
                self.falls += 1
            self.previous = value
        label = sender or value
        if type(label) is not float and len(self.labels) <= MAX_LABELS and label not in self.labels:
            self.labels += (label,)


@dataclass(slots=True, eq=False)
class Source:
    """A topic, or one of the senders that share it."""

    topic: str
    tags: Tags
    named: bool  # its fields are the names of records, as in SenML, and may belong to several devices
    family: Family | None = None  # if its fields have told it
    pace: Pace = field(default_factory=Pace)
    fields: dict[str, Heard] = field(default_factory=dict)

    def config_fields(self) -> Iterator[tuple[str, Heard]]:
        """As a config should name them. Of a SenML name's several units, the agent may meet another one first."""
        shared = {name.partition(" (")[0] for name in self.fields if " (" in name} if self.named else ()
        for name, heard in self.fields.items():
            yield qualified(name, heard.unit) if name in shared and heard.unit else name, heard


def may_name_sender(name: str) -> bool:
    return name in SENDER_FIELDS or is_identity(name)


class Survey:
    def __init__(self, decimal_mark: DecimalMark = None) -> None:
        self.decimal_mark = decimal_mark
        self.sources: dict[tuple[str, Tags], Source] = {}
        self.announced = Announcements()
        self.problems: dict[str, str] = {}  # by topic, why a message could not be read
        self.pace = Pace()
        self.messages = self.unreadable = self.signal_count = self.overflow = 0
        self._decoder = Decoder(Limits(), decimal_mark)

    def add(self, message: Message) -> None:
        self.messages += 1
        self.pace.add(message)
        self.announced.add(message)
        try:
            decoded = self._decoder.decode(message.topic, message.payload, *message.at)
        except Unreadable as error:
            self._problem(message.topic, str(error))
            return
        if isinstance(decoded, Rebirth):
            self._problem(message.topic, "a Sparkplug birth is awaited; restart the edge node during a scan")
        elif not isinstance(decoded, Availability):
            for sample in decoded:
                self._add_sample(sample, message)

    def signals(self) -> Iterator[tuple[Source, str, Heard]]:
        for _, source in sorted(self.sources.items()):
            for name, heard in source.fields.items():
                yield source, name, heard

    def _problem(self, topic: str, cause: str) -> None:
        self.unreadable += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.setdefault(topic, cause)

    def _add_sample(self, sample: Sample, message: Message) -> None:
        key = sample.topic, tuple(sample.tags.items())
        source = self.sources.get(key) or Source(*key, named=sample.units is not None)
        source.family = sample.family
        source.pace.add(message)
        if sample.readings == {"": None}:
            for each in source.fields.values():
                each.ended = True
        for name, value in sample.readings.items():
            heard = source.fields.get(name)
            if heard is None and value is not None:
                heard = self._new_field(source, name, sample, message)
            if heard is not None:
                heard.ended = value is None
                if value is not None:
                    heard.pace.add(message)
                    sent = sample.sent.get(name, "") if sample.sent else ""
                    heard.add(value, identity(value, sent) if may_name_sender(name) else "")

    def _new_field(self, source: Source, name: str, sample: Sample, message: Message) -> Heard | None:
        if self.signal_count >= MAX_SIGNALS or (not source.fields and len(self.sources) >= MAX_SOURCES):
            self.overflow += 1
            return None
        self.signal_count += 1
        self.sources[source.topic, source.tags] = source
        heard = source.fields[name] = Heard(unit=(sample.units or {}).get(name, ""))
        if not name and (quantity := split_unit(message.payload.decode(errors="replace").strip())):
            heard.unit = quantity[1].replace("\ufffd", "°")
        return heard
