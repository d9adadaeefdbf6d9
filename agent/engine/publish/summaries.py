"""A stream's summary: its top descriptive rules in plain words, and how they differ from the last summary's."""

from math import inf

from agent.engine.outgoing import encode
from agent.engine.stream import Stream
from agent.events import Json, Now
from agent.text import iso

TOP_RULES = 10
SHORTEST_INTERVAL_S = 60.0
LARGEST_BYTES = 16_000


class Summary:
    def __init__(self, payload: Json | None = None) -> None:
        self.payload = payload
        self._revision = -1
        self._due_s = float("-inf")

    def due_s(self, stream: Stream) -> float:
        return self._due_s if stream.detector and stream.detector.descriptive.revision != self._revision else inf

    def renew(self, stream: Stream, now: Now) -> bool:
        """True if there is a new summary to publish."""
        if not stream.detector or now.mono < self.due_s(stream):
            return False
        self._revision = stream.detector.descriptive.revision
        rules = stream.detector.descriptive.rules()
        top, before = rules[:TOP_RULES], self.payload["rules"] if self.payload else []
        if _ids(top) == (self.payload["top"] if self.payload else []):
            return False
        appeared = [_brief(rule) for rule in top if rule["id"] not in _ids(before)]
        faded = [_brief(rule) for rule in before if rule["id"] not in _ids(rules)]
        self.payload = _fitted(
            {"stream": stream.name, "time": iso(now.wall), "rows": stream.rows}, top, appeared, faded
        )
        self._due_s = now.mono + SHORTEST_INTERVAL_S
        return True


def _ids(rules: list[Json]) -> list[int]:
    return sorted(rule["id"] for rule in rules)


def _brief(rule: Json) -> Json:
    return {"id": rule["id"], "text": rule["text"]}


def _fitted(head: Json, top: list[Json], appeared: list[Json], faded: list[Json]) -> Json:
    """Long signal names can make even ten rules too large, and then the lists are cut short."""
    for most in range(TOP_RULES, -1, -1):
        lists = {"rules": top[:most], "appeared": appeared[:most], "faded": faded[:most]}
        payload = head | {"text": _text(head["stream"], *lists.values()), "top": _ids(top)} | lists
        if len(encode(payload)) <= LARGEST_BYTES:
            break
    return payload


def _text(stream: str, top: list[Json], appeared: list[Json], faded: list[Json]) -> str:
    parts = [f"{stream}: the strongest rule now is {top[0]['text']}" if top else f"{stream}: no rule holds now"]
    for verb, rules in ("appeared", appeared), ("faded", faded):
        if rules:
            count = "One rule has" if len(rules) == 1 else f"{len(rules)} rules have"
            parts.append(f"{count} {verb}{': ' if len(rules) == 1 else ', such as '}{rules[0]['text']}")
    return ". ".join(parts) + "."
