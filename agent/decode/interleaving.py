"""Finds keys that no name reveals, as in `{"pump": "P1", "flow": 3}`: their values take turns, and readings jump too.

Any field could be one, which is costly to test. So a topic is checked only now and then, for a few messages in a row.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter, ne
from statistics import median
from typing import Any
from zlib import crc32

from agent.decode.fields import is_bookkeeping, is_identity, leaf_name
from agent.decode.keys import DESCRIPTION, Role, is_unnamed, role
from agent.decode.results import Sample, forget_oldest
from agent.events import Readings

STATE = re.compile(
    r"on|off|true|false|yes|no|open(ed)?|closed?|shut|run(ning)?|idle|start(ed)?|stop(ped)?|standby|(in)?active|auto"
    r"|manual|(heat|cool)(ing)?|(dis)?charg(e|ing)|(un)?load(ed)?|(un)?locked|high|low|up|down|ok|normal|fault|error",
    re.IGNORECASE,
)
JUMP_RATIO = 4  # a step between senders is at least this many times a sender's own usual step
STEADY_STEP = 0.05  # of a reading's size; it stands in for the step of one that has not moved
ROUNDS = 3  # that senders must have made
TESTED_AFTER = 6, 12, 24, 48, 96, 192, 384  # messages of one check
# The fewest and the most messages for a proof. An integer is usually a reading, so it needs more and is given up
# sooner.
TEXT_MESSAGES, NUMBER_MESSAGES = (12, 384), (24, 48)
# The least share of messages in which a key changes. Plain words need more than codes such as P1, as they may be
# states.
CODE_CHANGES, WORD_CHANGES = 0.25, 0.6
PAUSE_S = 600  # between two checks of a topic, plus up to as much again to spread them out
MAX_KEPT_READINGS = 20_000
MAX_CHECKS = 1024  # at once
MAX_TOPICS = 4096
_DIGIT = re.compile(r"\d")


class Interleaving:
    def __init__(self) -> None:
        self.next_check_s: dict[str, float] = {}  # by topic
        self._kept: dict[tuple[str, ...], list[Readings]] = {}  # by topic and known sender, the last heard last
        self._room = MAX_KEPT_READINGS

    def is_due(self, topic: str, mono_s: float) -> bool:
        return mono_s >= self.next_check_s.get(topic, mono_s)

    def keys(self, sample: Sample, fields: Iterable[str], mono_s: float) -> list[str]:
        """Those of the fields that this sample proves to be keys, the likeliest first."""
        address = sample.topic, *(sample.sender.ids if sample.sender else ())
        kept = self._kept[address] = self._kept.pop(address, [])
        self.next_check_s[sample.topic] = mono_s
        forget_oldest(self.next_check_s, MAX_TOPICS)
        kept.append(sample.readings)
        self._room -= len(sample.readings)
        keys: list[str] = []
        if len(kept) in TESTED_AFTER:
            verdicts = {field: _is_key(field, kept) for field in fields}
            keys = sorted(filter(verdicts.get, verdicts), key=lambda key: type(sample.readings[key]) is not str)
            if keys or None not in verdicts.values():
                self._end(address, mono_s)
        while self._room < 0 or len(self._kept) > MAX_CHECKS:
            self._end(next(iter(self._kept)), mono_s)
        return keys

    def _end(self, address: tuple[str, ...], mono_s: float) -> None:
        self._room += sum(map(len, self._kept.pop(address)))
        if (topic := address[0]) in self.next_check_s:
            self.next_check_s[topic] = mono_s + PAUSE_S * (1 + crc32(topic.encode()) / 2**32)


@lru_cache(maxsize=2048)
def may_be_key(field: str) -> bool:
    """Whether the name allows it to be a key. Names with a known role get the easier test in `senders`."""
    if role(field) not in (None, Role.KIND) or is_unnamed(field):
        return False
    is_thing = is_identity(field) or leaf_name(field) == "unit"  # a machine, too, may be called so
    return is_thing or not (is_bookkeeping(field) or DESCRIPTION.fullmatch(leaf_name(field)))


def steps(readings: Sequence[tuple[Any, float]]) -> tuple[float, float]:
    """The median step between successive readings of different names, and that within one name. 0 if there is none."""
    between = [abs(a - b) for (one, a), (two, b) in pairwise(readings) if one != two]
    by_name = sorted(readings, key=itemgetter(0))
    within = [abs(a - b) for (one, a), (two, b) in pairwise(by_name) if one == two and a != b]
    return median(between or [0]), median(within or [0])


def take_turns(names: Sequence[Any]) -> bool:
    """Whether the values come as those of a key would. Whole numbers must keep one order."""
    distinct, changes = set(names), sum(map(ne, names, names[1:])) / max(len(names) - 1, 1)
    if all(type(name) is str for name in distinct):
        least = CODE_CHANGES if all(map(_DIGIT.search, distinct)) else WORD_CHANGES
        return changes >= least and not any(map(STATE.fullmatch, distinct))
    are_whole = all(type(name) is float and name.is_integer() for name in distinct)
    is_switch = len(distinct - {0}) == 1
    return are_whole and not is_switch and changes == 1 and len(set(pairwise(names))) <= len(distinct)


def _is_key(field: str, kept: Sequence[Readings]) -> bool | None:
    """None if it is too early to say."""
    names = [readings.get(field) for readings in kept]
    if not take_turns(names):
        return False
    is_text = type(names[0]) is str
    fewest, most = TEXT_MESSAGES if is_text else NUMBER_MESSAGES
    if len(kept) < max(ROUNDS * len(set(names)), fewest):
        return None if len(kept) < most else False
    for other in kept[-1].keys() - {field}:
        pairs = [(name, x) for name, each in zip(names, kept, strict=True) if type(x := each.get(other)) is float]
        if len(pairs) == len(kept) and not is_bookkeeping(other):
            between, within = steps(pairs)
            # A reading that is constant under each number may just restate it, as a current does a power.
            if between > JUMP_RATIO * (within or is_text * STEADY_STEP * max(abs(x) for _, x in pairs)) > 0:
                return True
    return False
