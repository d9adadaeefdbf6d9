"""What the config names is always read, even if it looks like a command, a log or bookkeeping."""

from collections.abc import Iterable
from typing import NamedTuple

from agent import config
from agent.decode.families import is_skipped, route
from agent.topics import matches


class Named(NamedTuple):
    """What some streams ask of one topic."""

    topic: bool  # a filter spells out the levels that mark it as a command, a log or a notice
    fields: frozenset[str]


def named(streams: Iterable[config.Stream], topic: str) -> Named:
    filters: set[str] = set()
    fields: set[str] = set()
    for stream in streams:
        signals = [signal for signal in stream.signals.values() if matches(signal.topic, topic)]
        own = {signal.topic for signal in signals} | {each for each in stream.topics if matches(each, topic)}
        if own:
            filters |= own
            fields.update(stream.where, stream.fleet.fields if stream.fleet else (), (s.field for s in signals))
            fields.update(*(signal.where for signal in signals))
    return Named(any(marks.skipped or marks.speaks_for for marks in map(route, filters)), frozenset(fields))


def covers(topic_filter: str, topic: str) -> bool:
    """Whether the filter gets the topic's readings: `oven/+/set` gets those of `oven/1/set`, and `oven/#` does not."""
    return matches(topic_filter, topic) and (not is_skipped(topic) or is_skipped(topic_filter))
