"""Which stream and signal each column of a table feeds, as if its rows were the sensors' messages."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from msgspec.structs import replace

from agent.align.signal import kept_unit
from agent.config import Config, Signal, Stream
from agent.errors import UsageError
from agent.replay.files import listed
from agent.replay.table.values import Field
from agent.topics import has_wildcard, matches

MAX_SIGNALS = 256
ANY_DEVICE = "history"  # stands for a wildcard where the true name does not matter

Place = tuple[str, str]  # a topic, and a field path in its payload


@dataclass
class Wiring:
    config: Config  # cut down to the streams that the table feeds
    fields: list[Field]
    topics: dict[str, dict[str, int]]  # for each topic and field path, the index into `fields`
    as_written: bool = False  # states keep their spelling, since no daemon will load these models
    ids: set[str] = field(default_factory=set)  # the columns that name a fleet's devices
    notes: list[str] = field(default_factory=list)


def without_config(name: str, fields: Sequence[Field], timezone: str) -> Wiring:
    """One stream, with every column as a signal."""
    if len(fields) > MAX_SIGNALS:
        raise UsageError(
            f"there are {len(fields):,} signals, and a stream takes {MAX_SIGNALS}; "
            "leave some out with --ignore, or share them among streams in a config"
        )
    name = re.sub(r"[^\w.-]+", "_", name).lstrip("_.")[:64] or "history"
    topic = f"history/{name}"
    signals = {
        f.name: Signal(topic=topic, field=f.name, unit=f.unit, type="numeric" if f.numeric else "categorical")
        for f in fields
    }
    config = Config(id="replay", streams={name: Stream(signals=signals, max_signals=MAX_SIGNALS)}, timezone=timezone)
    return Wiring(config, list(fields), {topic: {field.name: i for i, field in enumerate(fields)}}, as_written=True)


def with_config(config: Config, fields: Sequence[Field], device: str | None) -> Wiring:
    """Each column goes to the signal that it is named after. The rest go to the stream with `topics`, if any."""
    names = [field.name for field in fields]
    config = replace(config, streams={name: _by_columns(stream) for name, stream in config.streams.items()})
    claims = _claims(config, names)
    fed = list(dict.fromkeys(stream for claim in claims.values() for stream, _ in claim))
    fed = fed or [name for name, stream in config.streams.items() if stream.topics]
    open_streams = [name for name in fed if config.streams[name].topics]
    if len(open_streams) > 1:
        raise UsageError(f"the columns could feed any of the streams {listed(open_streams)}; choose with --stream")
    places = {name: _place(claim[0][1].topic, claim[0][1].field, device) for name, claim in claims.items()}
    for name in open_streams:
        places |= _under_topics(config.streams[name], [column for column in names if column not in places], device)
    if not places:
        signals = [signal for stream in config.streams.values() for signal in stream.signals]
        raise UsageError(f"no column is named after a signal. Columns: {listed(names)}. Signals: {listed(signals)}")
    # Ids and codes are text, also where they look like numbers.
    ids = {key for name in fed if (fleet := config.streams[name].fleet) for key in fleet.fields}
    texts = ids | {name for name, claim in claims.items() if claim[0][1].type == "categorical" or claim[0][1].labels}
    fields = [dataclasses.replace(field, numeric=False) if field.name in texts else field for field in fields]
    fields = [_in_unit_of(claims[field.name][0][1], field) if field.name in claims else field for field in fields]
    if absent := sorted(ids.difference(names)):
        raise UsageError(f"the fleet tells its devices apart by {absent[0]!r}, but there is no such column")
    used = [field for field in fields if field.name in places or field.name in ids]
    keys = {column.name: index for index, column in enumerate(used) if column.name in ids}
    topics: dict[str, dict[str, int]] = defaultdict(dict)
    for index, column in enumerate(used):
        if place := places.get(column.name):
            topics[place[0]][place[1]] = index
    # A table has already been cut down to one sender, unless it has the columns that tell a fleet's devices apart.
    streams = {name: replace(config.streams[name], where={}) for name in fed}
    wiring = Wiring(replace(config, streams=streams), used, {t: paths | keys for t, paths in topics.items()}, ids=ids)
    if spare := [field.name for field in fields if field not in used]:
        wiring.notes.append(f"no signal in the config for {listed(spare)}")
    claimed = [signal for claim in claims.values() for _, signal in claim]
    if unfed := [name for s in streams.values() for name, signal in s.signals.items() if signal not in claimed]:
        wiring.notes.append(f"no column for {listed(unfed)}")
    return wiring


def _by_columns(stream: Stream) -> Stream:
    """Signals that `where` tells apart share one field, but in a table each has its own column."""
    signals = {name: replace(s, where={}, field=name) if s.where else s for name, s in stream.signals.items()}
    return replace(stream, signals=signals)


def named_columns(config: Config) -> frozenset[str]:
    """The columns that a config asks for by name, as signals or as what tells a fleet's devices apart."""
    streams = config.streams.values()
    signals = {each for stream in streams for name, signal in stream.signals.items() for each in (name, signal.field)}
    return frozenset(signals.union(*(stream.fleet.fields for stream in streams if stream.fleet)))


def _in_unit_of(signal: Signal, column: Field) -> Field:
    """As in the daemon, numbers that bring a unit are converted to the config's."""
    return dataclasses.replace(column, unit=kept_unit(signal, column.unit)) if column.unit else column


def _claims(config: Config, columns: Sequence[str]) -> dict[str, list[tuple[str, Signal]]]:
    """The streams and signals that each column stands for. The `_aliases` are tried in order, the closest first."""
    claims: dict[str, list[tuple[str, Signal]]] = {}
    free = [(s, name, signal) for s, stream in config.streams.items() for name, signal in stream.signals.items()]
    for closeness in range(5):
        known = defaultdict(list)
        for stream, name, signal in free:
            known[_aliases(name, signal)[closeness]].append((stream, signal))
        for column in columns:
            # An entity's id starts with its domain, as in sensor.flow_temp.
            found = known.get(column) or known.get(_slug(re.sub(r"^[a-z_]+\.", "", column)) if closeness == 4 else None)
            if column in claims or not found:
                continue
            if len({(signal.topic, signal.field) for _, signal in found}) > 1:
                raise UsageError(
                    f"the column {column!r} fits {len(found)} signals, in {listed({s: 0 for s, _ in found})}; "
                    "choose a stream with --stream, or give one signal the column's name"
                )
            claims[column] = found
        taken = {(stream, id(signal)) for claim in claims.values() for stream, signal in claim}
        free = [(stream, name, signal) for stream, name, signal in free if (stream, id(signal)) not in taken]
    return claims


def _aliases(name: str, signal: Signal) -> tuple[str | None, ...]:
    statestream = re.search(r"([^/]+)/([^/]+)/state$", signal.topic)
    entity = ".".join(statestream.groups()) if statestream else ""
    return name, signal.field, f"{signal.topic}/{signal.field}".removesuffix("/"), entity, _slug(name) or name


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _place(topic_filter: str, path: str, device: str | None) -> Place:
    if has_wildcard(topic_filter) and device is None:
        raise UsageError(f"{topic_filter!r} has a wildcard; say what stands there for these rows with --device")
    return "/".join(device or "" if level in ("+", "#") else level for level in topic_filter.split("/")), path


def _under_topics(stream: Stream, columns: Sequence[str], device: str | None) -> dict[str, Place]:
    """Undoes the engine's naming: a field path, after the levels that tell the stream's topics apart."""
    first = stream.topics[0]
    if len(stream.topics) == 1 and (stream.fleet or not has_wildcard(first) or device not in (None, ANY_DEVICE)):
        bare = list(columns) == [first.rpartition("/")[2]]
        return {column: _place(first, "" if bare else column, device) for column in columns}
    levels = zip(*(topic_filter.split("/") for topic_filter in stream.topics), strict=False)
    shared = takewhile(lambda level: len(set(level)) == 1 and level[0] not in ("+", "#"), levels)
    prefix = "".join(f"{level[0]}/" for level in shared)
    places: dict[str, Place] = {}
    for column in columns:
        above, _, path = column.rpartition("/")
        for place in [(prefix + above, path)] * bool(above) + [(prefix + column, "")]:
            if any(matches(topic_filter, place[0]) for topic_filter in stream.topics):
                places.setdefault(column, place)
    if len(stream.topics) == 1 and not places:
        return {column: _place(first, column, device) for column in columns}
    return places
