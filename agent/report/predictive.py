"""A signal's TSK rules as the page shows them: its fuzzy sets, and what it depends on."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from agent.events import Json
from agent.report.axes import Scale, Tick, value_ticks

COLOURS = 6


class FuzzySet(NamedTuple):
    label: str
    points: str  # of a trapezoid in a box of 100 by 10
    corners: str
    colour: int


class Partition(NamedTuple):
    signal: str
    sets: list[FuzzySet]
    ticks: list[Tick]


class Dependency(NamedTuple):
    signal: str
    share: float  # of the terms' summed effect on the prediction
    selects: bool  # it decides which rule applies


def partitions(rules: Sequence[Json], ranges: Mapping[str, Scale]) -> list[Partition]:
    """The fuzzy sets in the rules' conditions, for each input that has any."""
    labels: dict[str, dict[tuple[float | None, ...], str]] = defaultdict(dict)
    for term in (term for rule in rules for term in rule["if"] if any(c is not None for c in term.get("set", ()))):
        labels[term["signal"]].setdefault(tuple(term["set"]), term["label"])
    return [_partition(signal, sets, ranges.get(source(signal, ranges))) for signal, sets in labels.items()]


def _partition(signal: str, labels: Mapping[tuple[float | None, ...], str], seen: Scale | None) -> Partition:
    ends = [corner for corners in labels for corner in corners if corner is not None]
    scale = Scale.around(min(ends), max(ends), margin=0.25)
    if seen and seen.high - seen.low < 20 * (scale.high - scale.low):
        scale = Scale(min(scale.low, seen.low), max(scale.high, seen.high))
    sets = []
    for corners, label in labels.items():
        x = [100.0 * (index > 1) if corner is None else scale.percent(corner) for index, corner in enumerate(corners)]
        text = ", ".join("open" if corner is None else scale.text(corner) for corner in corners)
        sets.append((x[1] + x[2], label, f"{x[0]:g},10 {x[1]:g},1 {x[2]:g},1 {x[3]:g},10", text))
    drawn = [FuzzySet(label, points, text, i % COLOURS) for i, (_, label, points, text) in enumerate(sorted(sets))]
    return Partition(signal, drawn, value_ticks(scale))


def dependencies(rules: Sequence[Json], ranges: Mapping[str, Scale]) -> list[Dependency]:
    """An input's effect is its coefficient times its usual range, over the rules by their shares."""
    effects: dict[str, float] = defaultdict(float)
    for rule in rules:
        # Summed with their signs first: a signal's present and previous value often nearly cancel.
        weights: Counter[str] = Counter()
        for name, weight in rule["then"]["coefficients"].items():
            signal = source(name, ranges)
            weights[signal] += weight if signal in ranges else abs(weight)
        for name, weight in weights.items():
            reach = ranges[name].high - ranges[name].low if name in ranges else 1.0
            effects[name] += abs(weight) * reach * rule["share"]
    selecting = dict.fromkeys(source(term["signal"], ranges) for rule in rules for term in rule["if"])
    total = sum(effects.values()) or 1.0
    found = [Dependency(name, effects[name] / total, name in selecting) for name in dict(effects) | selecting]
    return sorted((each for each in found if each.selects or each.share >= 0.01), key=lambda each: -each.share)


def source(name: str, signals: Container[str]) -> str:
    """The signal behind an input such as `previous flow` or `[valve is open]`."""
    if name in signals:
        return name
    category = re.fullmatch(r"\[(.+?) is .*\]", name, re.DOTALL)
    plain = (category[1] if category else name).removeprefix("previous ")
    return "time of day" if plain == "hour" or plain.endswith("(time of day)") else plain
