"""Senders that share a topic, and the keys that tell them apart.

Some keys are trusted at once: `device_id`, or `tag` beside a bare `value`. Others, such as `id` or `room`, may be a
message's number or a state. They are on trial until their values have been seen to take turns, and are then proven. A
field of any other name has to pass the stricter test in `interleaving`.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from agent.decode.fields import is_bookkeeping, leaf_name, snake_case
from agent.decode.interleaving import Interleaving, may_be_key
from agent.decode.keys import QUALITY_FIELDS, Role, is_bad, is_id, is_unnamed, may_name_value, owner_and_quantity, role
from agent.decode.labels import identity
from agent.decode.results import Sample, Sender, forget_oldest
from agent.decode.values import DecimalMark, scalar

MAX_TOPICS = 4096  # whose proven keys are remembered
MAX_PROVEN = 4  # keys of one topic
MAX_REMEMBERED = 20_000  # trials and their ids
MAX_SENDERS = 250  # fewer than an 8-bit counter has values, so that one is never seen to return
LARGEST_SENSOR = 99  # a larger `sensor` is a reading

_WRAPPER = re.compile(r"0|data|payload|msg|message|body|d|tags|meta|metadata|header|device_info|end_device_ids")
_SENDER_WHEN_TEXT = re.compile(r"device|sensor|node|machine")
_SENSORS = "sensor", "probe", "meter"
_MAY_BE_READINGS = (*_SENSORS, "room", "zone")
_CONDITION = re.compile(r"ok|good|ready|online|offline|(?:dis)?connected|error|fault|fail(?:ed|ure)?", re.I)


class Proof(NamedTuple):
    """The evidence that proves a key."""

    returns: int  # how often it must return to a value that it has had before
    changes: float  # the share of its messages in which it differs from the one before


NO_MESSAGE_ID = Proof(2, 0.0)
NO_STATE = Proof(2, 0.25)  # a state lasts, whereas senders interleave
NO_READING = Proof(8, 0.9)  # a reading such as `room: 21` flickers, but does not change nearly every time


@dataclass(slots=True)
class Trial:
    """The values that one key has had."""

    seen: set[str] = field(default_factory=set)
    last: str = ""
    messages: int = 0
    changes: int = 0

    def proves(self, sender: str, proof: Proof) -> bool:
        self.messages += 1
        self.changes += sender != self.last
        self.last = sender
        self.seen.add(sender)
        # Of random message ids a few come again by chance, but not half.
        returns = self.changes - len(self.seen)
        return returns >= max(proof.returns, len(self.seen) / 2) and self.changes >= proof.changes * self.messages


class Senders:
    def __init__(self, proven: dict[str, list[str]], decimal_mark: DecimalMark) -> None:
        self.proven = proven  # keys by topic, the earliest topic first
        self._decimal_mark = decimal_mark
        self.topics_on_trial: set[str] = set()
        self._trials: dict[tuple[str, ...], Trial] = {}
        self._room = MAX_REMEMBERED
        self.interleaving = Interleaving()

    def identify(self, sample: Sample, fields: Collection[str], configured: Collection[str]) -> None:
        """Gives the sample its `sender`. Any keys that it has are among `fields`."""
        readings = sample.readings
        roles = ((each, key) for key in fields if (each := key_role(key)) and is_id(readings.get(key), each))
        keys = sorted((each, key) for each, key in roles if not _is_reading(key, readings[key]))
        if not keys:
            return
        if values := list(filter(is_value, readings)):
            self._read_values(sample, values, configured)
            sure = owner_and_quantity(pair for pair in keys if pair[0] not in (Role.ID, Role.OTHER))
        else:
            keys = [(each, key) for each, key in keys if each < Role.KIND]
            sure = [key for each, key in keys if each is Role.DEVICE or _names_device(key, readings[key])][:1]
            if not any(map(_may_be_reading, readings)):
                return
        sender = self.sender(sample, sure)
        for each, key in keys:
            if key not in sender.keys and self._proves(sample, sender, key, each):
                sender = self.sender(sample, sure)
                break
        sample.sender = sender if sender.keys else None

    def check_interleaving(self, sample: Sample, configured: Collection[str], mono_s: float, one_sender: bool) -> None:
        """Call it after `identify`. It applies and looks for the keys that only their values reveal."""
        if sample.topic in self.proven and not sample.sender:
            self._add_proven(sample)
        if self.interleaving.is_due(sample.topic, mono_s):
            candidates = () if one_sender else filter(_may_be_unlisted_key, sample.readings)
            keys = self.interleaving.keys(sample, candidates, mono_s)
            # If the config names such a field, the user has separated the senders already, or wants it as a reading.
            if keys and not any(key in configured for key in keys) and self._note_proven(sample.topic, keys[0]):
                self._add_proven(sample)

    def _add_proven(self, sample: Sample) -> None:
        sender = self.sender(sample, sample.sender.keys[: sample.sender.sure] if sample.sender else ())
        sample.sender = sender if sender.keys and any(map(_may_be_reading, sample.readings)) else None

    def doubts(self) -> dict[str, str]:
        """By topic, a key that has had several values, but has not been proven."""
        trials = ((topic, key) for (topic, key, *_), trial in self._trials.items() if len(trial.seen) > 1)
        return {topic: key for topic, key in trials if key not in self.proven.get(topic, ())}

    def sender(self, sample: Sample, sure: Collection[str]) -> Sender:
        ids = {key: its_id for key in (*sure, *self.proven.get(sample.topic, ())) if (its_id := _id(sample, key))}
        return Sender(tuple(ids), tuple(ids.values()), len(sure))

    def _proves(self, sample: Sample, sender: Sender, key: str, its_role: Role) -> bool:
        """Whether the key has now been seen to tell apart what the sender's other keys do not."""
        if self._room <= 0:
            self._trials, self.topics_on_trial, self._room = {}, set(), MAX_REMEMBERED
        address = sample.topic, key, *sender.ids
        trial = self._trials.get(address)
        if trial is None or len(trial.seen) >= MAX_SENDERS:
            self._room += len(trial.seen) if trial else -1
            trial = self._trials[address] = Trial()
            self.topics_on_trial.add(sample.topic)
        its_id = _id(sample, key)
        self._room -= its_id not in trial.seen
        proof = _proof(key.lower(), its_role, its_id)
        return trial.proves(its_id, proof) and self._note_proven(sample.topic, key)

    def _note_proven(self, topic: str, key: str) -> bool:
        if len(self.proven.get(topic, ())) >= MAX_PROVEN:
            return False
        self.proven.setdefault(topic, []).append(key)
        forget_oldest(self.proven, MAX_TOPICS)
        return True

    def _read_values(self, sample: Sample, values: list[str], configured: Collection[str]) -> None:
        """Drops values of bad quality, and splits those that Domoticz packs into one, as in `21.5;60;1`."""
        readings = sample.readings
        for name in values:
            value = readings[name]
            if any(is_bad(readings.get(name[: name.rfind(".") + 1] + key)) for key in QUALITY_FIELDS):
                readings[name] = None
            elif type(value) is str and ";" in value:
                parts = [scalar(part, self._decimal_mark) for part in value.split(";")]
                if type(parts[0]) is float:
                    readings |= {f"{name}.{index}": part for index, part in enumerate(parts)}
                    del readings[name]
                    if name in configured:
                        sample.envelope = {**(sample.envelope or {}), name: value}


@lru_cache(maxsize=2048)
def key_role(name: str) -> Role | None:
    """The role of a key that applies to its whole message: at the top level, in a wrapper, or like `device.id`."""
    *parents, key = name.split(".")
    if not parents or _WRAPPER.fullmatch(snake_case(parents[-1])):
        is_near_top = len(parents) <= 2 and not is_bookkeeping(".".join([*parents, "value"]))
        return (Role.OTHER if may_name_value(key) else role(key)) if is_near_top else None
    return Role.DEVICE if len(parents) == 1 and role(f"{parents[0]}_{key}") is Role.DEVICE else None


@lru_cache(maxsize=2048)
def is_value(name: str) -> bool:
    """Whether it is a bare `value` of the whole message, or a part of one."""
    parent, _, key = re.sub(r"\.\d+$", "", name).rpartition(".")
    return is_unnamed(key) and (not parent or bool(_WRAPPER.fullmatch(leaf_name(parent))))


@lru_cache(maxsize=2048)
def _may_be_reading(name: str) -> bool:
    return key_role(name) in (None, Role.OTHER) and not is_bookkeeping(name)


@lru_cache(maxsize=2048)
def _may_be_unlisted_key(name: str) -> bool:
    parent = name.rpartition(".")[0]
    return may_be_key(name) and (not parent or bool(_WRAPPER.fullmatch(snake_case(parent))))


def _id(sample: Sample, key: str) -> str:
    value = sample.readings.get(key)
    return "" if value is None else identity(value, sample.sent.get(key, "") if sample.sent else "")


def _proof(key: str, its_role: Role, its_id: str) -> Proof:
    if its_role in (Role.DEVICE, Role.ID) or key in ("idx", "node"):
        return NO_MESSAGE_ID
    is_number = its_id.lstrip("-").isdigit() and not its_id.startswith("00")
    return NO_READING if its_role is Role.OTHER or (is_number and key in _MAY_BE_READINGS) else NO_STATE


def _is_reading(key: str, value: object) -> bool:
    return type(value) is float and value > LARGEST_SENSOR and key.lower() in _SENSORS


def _names_device(key: str, value: object) -> bool:
    return type(value) is str and bool(_SENDER_WHEN_TEXT.fullmatch(key.lower())) and not _CONDITION.fullmatch(value)
