"""Names the records of a list by their key field, because their position changes whenever one is missing.

`{"probes": [{"id": "28-AA", "temp": 9}]}` gives `probes.28-AA.temp`, and `[{"name": "flow", "value": 3}]` gives `flow`.
So does `[["flow", 3], ["level", 4]]`. Numbered keys, such as `sensor1` and `sensor2`, are a list too.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable
from itertools import count, takewhile
from typing import Any, NamedTuple

from agent.decode.fields import is_bookkeeping
from agent.decode.interleaving import STATE, may_be_key
from agent.decode.keys import QUALITY_FIELDS, Role, is_bad, is_id, is_unnamed, may_name_value, owner_and_quantity, role
from agent.decode.results import Sample, check_count, check_name, forget_oldest
from agent.decode.stamps import TIME_FIELDS, epoch
from agent.decode.values import MAX_TEXT_CHARS, scalar
from agent.events import Json

MAX_LISTS = 4096  # that are remembered to have had several records
MAX_KEYS = 4  # of one topic
MAX_CACHED_FIELDS = 10_000
# Not `switch:0`, whose number is its id, nor `pump101`, which is a name.
_NUMBERED = re.compile(r"(|.*?[^\d:])\d{1,2}", re.DOTALL)
_PLACE = re.compile(r"0|[1-9]\d{0,3}")
_IN_SECOND_RECORD = re.compile(r"(|.*\.)1\.([^.]+)", re.DOTALL)
_SERIAL = re.compile(r"id\d+|\d+|[\da-f-]{32,36}", re.I)  # what a message's own id looks like
_TIMES = (*TIME_FIELDS, "t")


class RecordName(NamedTuple):
    name: str
    keys: Collection[str] = ()  # the fields that its name is made of
    occurrence: int = 0  # how many earlier records have the same name


class Placement(NamedTuple):
    """Where the parts of one sample stand in a document. A place is a path by keys and indexes."""

    places: dict[str, str]  # by name
    times: list[str]
    qualities: list[tuple[str, str]]  # a value's name, and the place of its quality
    others: dict[str, str]  # the fields that the config names in another way


class Lists:
    def __init__(self, known: list[str], keys: dict[str, list[str]]) -> None:
        self.keys = keys  # by topic, the keys that only their values revealed
        self._examined: dict[tuple[str, str], None] = {}  # lists, by topic and path
        self.known = dict.fromkeys(known)  # those that have had several records, by topic and path, the earliest first
        self._placements: dict[Hashable, list[Placement]] = {}  # a cache, by the shape of the message
        self._room = MAX_CACHED_FIELDS

    def find_keys(self, sample: Sample) -> None:
        """A list is examined once, when it first has several records. In many tries a state would pass for a key."""
        readings, lists = sample.readings, defaultdict(list)
        for field in readings:
            if "1." in field and (match := _IN_SECOND_RECORD.fullmatch(field)):
                lists[match[1]].append(match[2])
        for path, fields in lists.items():
            is_new = (sample.topic, path) not in self._examined
            self._examined[sample.topic, path] = None
            if not is_new or not _lack_key(fields):
                continue
            texts = [field for field in fields if type(readings[f"{path}1.{field}"]) is str]
            # Text beside a bare value is a key anyway, so there only the first field needs the test.
            for field in filter(may_be_key, [fields[0]] if any(map(is_unnamed, fields)) else [*texts, fields[0]]):
                places = takewhile(readings.__contains__, (f"{path}{index}.{field}" for index in count()))
                if _are_names([readings[place] for place in places], may_be_numbers=field == fields[0] != "0"):
                    self.keys[sample.topic] = [*dict.fromkeys([field, *self.keys.get(sample.topic, ())])][:MAX_KEYS]
                    self._placements = {}
                    break
        forget_oldest(self.keys, MAX_LISTS)
        forget_oldest(self._examined, MAX_LISTS)

    def rename(self, document: Any, sample: Sample, keys: Collection[str], configured: Collection[str]) -> list[Sample]:
        """Renames the readings of `sample` from places to record names. A name that recurs starts the next sample.

        A field in `configured` can be read under either name.
        """
        values, sent = sample.readings, sample.sent or {}
        parents = (key.rpartition(".")[0] for key in keys if "." in key)
        if not any(parent[-1:].isdigit() or f"{sample.topic} {parent}" in self.known for parent in parents):
            return [sample]
        shape = sample.topic, *values, *(sent.get(key, values[key]) for key in keys)
        found: list[Sample] = []
        placements = self._placements.get(shape) or self._place(document, sample, shape, configured)
        for places, times, qualities, others in placements:
            readings = {name: values[place] for name, place in places.items()}
            readings |= {name: None for name, place in qualities if is_bad(values[place])}
            stamp = max(filter(None, map(epoch, {values[place] for place in times})), default=None)
            texts = {name: sent[place] for name, place in (places | others).items() if place in sent} if sent else None
            envelope = {name: values[place] for name, place in others.items()}
            found.append(Sample(readings, sample.tags, stamp, sample.topic, texts, envelope=envelope, places=places))
        found[0].flaw = sample.flaw
        return found

    def _place(self, document: Any, sample: Sample, shape: Hashable, configured: Collection[str]) -> list[Placement]:
        lists, keys = len(self.known), self.keys.get(sample.topic, [])
        walk = _Walk(document, self.known, sample.topic, keys, names_any=False)
        placements = [walk.occurrences[occurrence] for occurrence in sorted(walk.occurrences)]
        # What stands outside the records, such as the sender, goes into every sample.
        check_count(len(placements) * len(walk.outside))
        for placement in placements:
            placement.places.update(walk.outside)
        named = _Walk(document, {}, sample.topic, keys, names_any=True).occurrences[0].places if configured else {}
        for field in configured:
            if field not in placements[0].places and (field in sample.readings or field in named):
                placements[0].others[field] = named.get(field, field)
        if self._room <= 0 or len(self.known) > lists:
            self._placements, self._room = {}, MAX_CACHED_FIELDS
        forget_oldest(self.known, MAX_LISTS)
        if not walk.has_duplicate_names:  # otherwise the placement depends on the records' times
            self._room -= len(sample.readings)
            self._placements[shape] = placements
        return placements


class _Walk:
    """One pass over a document. With `names_any`, even a lone record goes by its name."""

    def __init__(self, document: Any, known: dict[str, None], topic: str, keys: list[str], names_any: bool) -> None:
        self.known, self.topic, self.found_keys, self.names_any = known, topic, keys, names_any
        self.occurrences: dict[int, Placement] = defaultdict(lambda: Placement({}, [], [], {}))
        self.outside: dict[str, str] = {}
        self.has_duplicate_names = False
        self._visit(document, "", "", None)

    def _visit(self, node: Any, place: str, path: str, occurrence: int | None, keys: Collection[str] = ()) -> None:
        """`occurrence` is None outside all records, and `keys` are those of a node that is a record."""
        items = _items(node)
        records = self._records(items, path, is_list=type(node) is list)
        placement = self.occurrences[occurrence or 0]
        is_pair = type(node) is list and len(node) == 2
        values = [k for k, item in items.items() if keys and (is_unnamed(k) or is_pair) and not _is_branch(item)]
        values = [key for key in values if key not in keys]
        names = {key: path[:-1] if len(values) == 1 else path + key for key in values}
        for key, item in items.items():
            if record := records.get(key):
                inner = record.occurrence or occurrence or 0
                self._visit(item, f"{place}{key}.", f"{path}{record.name}.", inner, record.keys)
            elif _is_branch(item):
                self._visit(item, f"{place}{key}.", f"{path}{key}.", occurrence)
            elif key not in keys:
                if keys and key in _TIMES:
                    placement.times.append(place + key)
                if key in QUALITY_FIELDS:
                    placement.qualities.extend((name, place + key) for name in names.values())
                describes_value = values and (key in _TIMES or key in QUALITY_FIELDS or role(key))
                if not describes_value:
                    name = check_name(names.get(key, path + key))
                    (self.outside if occurrence is None else placement.places)[name] = place + key

    def _records(self, items: Json, path: str, is_list: bool) -> dict[str, RecordName]:
        """Those of the items that go by a name, under their keys."""
        lists: dict[str, dict[str, Json]] = defaultdict(dict)  # by the stem of their numbered keys
        for key, item in items.items():
            if is_list and _is_branch(item):
                lists[""][key] = _items(item)
            elif type(item) is not dict:
                continue
            elif f"{self.topic} {path}{key}" in self.known:  # Tasmota drops the number of the last probe that is left
                lists[key][key] = item
            elif numbered := _NUMBERED.fullmatch(key):
                lists[numbered[1].rstrip("-_ ")][key] = item
        records: dict[str, RecordName] = {}
        for stem, members in lists.items():
            named = {} if is_bookkeeping(f"{path}{stem}0.value") else self._named(members)
            address = f"{self.topic} {path}{stem or '0'}"
            # A lone record may be a fixed part of its message, or have an id that never recurs. It then keeps its place
            # until the list has had several records.
            is_sure = is_list and not any(_SERIAL.fullmatch(record.name) for record in named.values())
            if not is_sure and len({record.name for record in named.values()}) > 1:
                self.known[address] = None
            if is_sure or self.names_any or address in self.known:
                records |= {key: r._replace(name=f"{stem}.{r.name}") if stem else r for key, r in named.items()}
        return records

    def _named(self, members: dict[str, Json]) -> dict[str, RecordName]:
        """The records' names. Empty if neither keys nor times tell them apart, so that they keep their places."""
        for takes_all_keys in False, True:
            found = ((at, _record(item, self.found_keys, takes_all_keys)) for at, item in members.items())
            records = {at: record for at, record in found if record}
            if len({record.name for record in records.values()}) == len(records):
                return records
            self.has_duplicate_names = True
            times = {at: _time(members[at]) for at in records}
            if len({(record.name, times[at]) for at, record in records.items()}) == len(records):
                occurrences: Counter[str] = Counter()
                for at in sorted(times, key=times.__getitem__):
                    records[at] = records[at]._replace(occurrence=occurrences[records[at].name])
                    occurrences[records[at].name] += 1
                return records
        return {}


def _lack_key(fields: list[str]) -> bool:
    roles = (None,) if any(map(is_unnamed, fields)) else (None, Role.KIND)  # a kind names only a bare value
    return len(fields) > 1 and all(role(field) in roles for field in fields)


def _are_names(values: list[Any], may_be_numbers: bool) -> bool:
    """Whether the values are distinct words, or count the records. Other distinct integers may be readings."""
    distinct = set(values)
    if not 1 < len(distinct) == len(values):
        return False
    if all(_is_word(value) and not STATE.fullmatch(value) for value in values):
        return True
    counts = set(range(len(values))), set(range(1, len(values) + 1))
    return may_be_numbers and distinct in counts and distinct != {0, 1}


def _items(node: Any) -> Json:
    return node if type(node) is dict else {str(index): item for index, item in enumerate(node)}


def _is_branch(item: object) -> bool:
    return type(item) in (dict, list) and bool(item)


def _time(item: Json) -> float:
    return next(filter(None, (epoch(item.get(key), zoneless=True) for key in _TIMES)), 0.0)


def _record(item: Json, found_keys: list[str], takes_all_keys: bool) -> RecordName | None:
    keys = sorted(
        (each, key)
        for key, value in item.items()
        if (each := Role.SOURCE if key in found_keys else role(key))
        and is_id(value, each)
        and len(str(value)) <= MAX_TEXT_CHARS
    )
    if not any(map(is_unnamed, item)):
        keys = [pair for pair in keys if pair[0] is not Role.KIND]
    elif not keys:
        keys = [(Role.OTHER, key) for key, text in item.items() if may_name_value(key) and _is_word(text)]
    if not takes_all_keys and any(each is Role.NAME for each, _ in keys):
        # Beside a name, a numeric id only counts the rows.
        keys = [(each, key) for each, key in keys if each is not Role.ID or type(item[key]) is str]
    chosen = [key for _, key in keys] if takes_all_keys else owner_and_quantity(keys)
    if not chosen or len(chosen) == len(item):
        return None
    return RecordName(".".join(_label(key, item[key]) for key in chosen), chosen)


def _is_word(item: object) -> bool:
    return type(item) is str and type(scalar(item)) is str and not epoch(item, zoneless=True)


def _label(key: str, value: str | float) -> str:
    """A number gets its key before it, as in `channel3`, so that it is never taken for a place."""
    text = value.strip() if isinstance(value, str) else str(int(value))
    return key + text if _PLACE.fullmatch(text) else text
