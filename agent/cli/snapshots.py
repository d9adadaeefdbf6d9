"""Narrowing a rule snapshot, completing it for a page, and comparing two."""

from collections import defaultdict
from collections.abc import Hashable
from math import inf
from pathlib import Path
from typing import NamedTuple

import msgspec

from agent.errors import UsageError
from agent.events import AGENT, Json
from agent.habit import compared
from agent.loader.mistakes import suggest
from agent.text import printable

ENDS = "low", "high"
LAST_ROWS_ONLY = "The charts and the shares of time cover only the last rows, which are all that an agent keeps."


class Rule(msgspec.Struct):
    text: str
    body: list[Json] = msgspec.field(name="if")


class Descriptive(Rule):
    then: list[Json]


class Habit(msgspec.Struct):
    signal: str
    kind: str
    text: str


class Stream(msgspec.Struct):
    rows: int
    descriptive: list[Descriptive]
    predictive: dict[str, list[Rule]]
    habits: list[Json] = []  # an older agent has none

    def __post_init__(self) -> None:
        msgspec.convert(self.habits, list[Habit])  # their figures differ by kind, and are kept


class Snapshot(msgspec.Struct):
    streams: dict[str, Stream]


class Answers(NamedTuple):
    """The answers to the requests `status` and `alarms`."""

    status: Json
    alarms: Json


def read_snapshot(path: Path) -> Json:
    """Only what a comparison needs, checked against the types above."""
    try:
        snapshot: Json = msgspec.to_builtins(msgspec.json.decode(path.read_bytes(), type=Snapshot))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(printable(f"{path} is not a snapshot ({error}); save one with `rules --json`")) from None
    return snapshot


def narrowed(snapshot: Json, stream: str | None, signal: str | None) -> Json:
    """The part of a snapshot about one stream (or fleet) and one signal. It may be empty."""
    streams = {name: rules for name, rules in snapshot["streams"].items() if stream in (None, name, name.split(":")[0])}
    if signal is not None:
        streams = {name: _about(signal, rules) for name, rules in streams.items() if signal in _signals(rules)}
    return snapshot | {"streams": streams}


def refuse_unknown(snapshot: Json, stream: str | None, signal: str | None) -> None:
    streams = narrowed(snapshot, stream, None)["streams"]
    signals = {name for rules in streams.values() for name in _signals(rules)}
    for kind, name, known, found in (
        ("stream", stream, snapshot["streams"], bool(streams)),
        ("signal", signal, signals, signal in signals),
    ):
        if name is not None and not found:
            advice = suggest(name, sorted(known)) if known else "no message has come yet"
            raise UsageError(printable(f"there is no {kind} `{name}`; {advice}"))


def _signals(stream: Json) -> set[str]:
    listed = {signal["name"] for signal in stream.get("signals", ())}
    listed |= {habit["signal"] for habit in stream.get("habits", ())}
    return listed.union(stream["predictive"], *map(_mentions, stream["descriptive"]))


def _mentions(rule: Json) -> set[str]:
    return {str(term.get("signal")) for term in rule["if"] + rule["then"]}


def _about(signal: str, stream: Json) -> Json:
    def its_own(by_signal: Json) -> Json:
        return {signal: by_signal[signal]} if signal in by_signal else {}

    part: Json = {
        "descriptive": [rule for rule in stream["descriptive"] if signal in _mentions(rule)],
        "predictive": its_own(stream["predictive"]),
        "habits": [habit for habit in stream.get("habits", ()) if signal in (habit["signal"], habit.get("of"))],
    }
    for key in {"appeared", "faded"} & stream.keys():  # these have their text, but no terms
        part[key] = [rule for rule in stream[key] if f" {signal} is " in rule["text"]]
    if "recent" in stream:
        part["recent"] = stream["recent"] | {"signals": its_own(stream["recent"]["signals"])}
        part["signals"] = [each for each in stream["signals"] if each["name"] == signal]
        part["explain"] = [each for each in stream.get("explain", ()) if each["signal"] == signal]
        part["alarms"] = [alarm for alarm in stream["alarms"] if signal in alarm["signals"]]
    return stream | part


def for_page(snapshot: Json, answers: Answers, signal: str | None) -> Json:
    """Adds what a page needs beyond a snapshot: the warm-up, the agent's own alarms and the latest records."""
    streams = dict(snapshot["streams"])
    own = [record for record in answers.alarms["history"] + answers.alarms["raised"] if record["stream"] == AGENT]
    for name, stream in streams.items():
        raised = [r for r in answers.alarms["raised"] if r["stream"] == name and signal in (None, *r["signals"])]
        is_warm = answers.status["streams"].get(name, {}).get("progress") == 1
        streams[name] = stream | {"alarms": stream["alarms"] + raised, "warmed_up_s": 0 if is_warm else inf}
    if own:
        streams[AGENT] = {"rows": 0, "descriptive": [], "predictive": {}, "alarms": own}
    return {"id": answers.status["id"], "notes": [LAST_ROWS_ONLY], "streams": streams}


def compare(earlier: Json, later: Json) -> Json:
    """For each stream, the habits and rules that appeared, faded or changed their numbers."""
    streams = {}
    nothing: Json = {"rows": None, "descriptive": [], "predictive": {}}
    for name in later["streams"] | earlier["streams"]:
        old, new = earlier["streams"].get(name, nothing), later["streams"].get(name, nothing)
        streams[name] = {
            "earlier_rows": old["rows"],
            "rows": new["rows"],
            "habits": compared(old.get("habits", []), new.get("habits", [])),
            "descriptive": _changes(old["descriptive"], new["descriptive"]),
            "predictive": {
                signal: _changes(old["predictive"].get(signal, []), new["predictive"].get(signal, []))
                for signal in new["predictive"] | old["predictive"]
            },
        }
    return {"streams": streams}


def _changes(old: list[Json], new: list[Json]) -> Json:
    # Rules are paired by their shape, since ids mean nothing across a reset or between a replay and the daemon.
    same = {rule["text"] for rule in old} & {rule["text"] for rule in new}
    unpaired = defaultdict(list)
    for rule in old:
        if rule["text"] not in same:
            unpaired[_shape(rule)].append(rule["text"])
    appeared, changed = [], []
    for rule in new:
        if rule["text"] in same:
            continue
        if alike := unpaired[_shape(rule)]:
            changed.append({"was": alike.pop(0), "now": rule["text"]})
        else:
            appeared.append(rule["text"])
    faded = [text for texts in unpaired.values() for text in texts]
    return {"appeared": appeared, "faded": faded, "changed": changed, "unchanged": len(same)}


def _shape(rule: Json) -> Hashable:
    """A rule without its thresholds and coefficients."""

    def side(terms: list[Json]) -> Hashable:
        return frozenset(
            repr([*map(term.get, ("signal", "equals", "label", "negated")), *(term.get(end) is None for end in ENDS)])
            for term in terms
        )

    return side(rule["if"]), side(rule["then"]) if isinstance(rule.get("then"), list) else None
