"""MQTT topic names and filters."""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple
from urllib.parse import quote

_RESERVED = re.compile(r"[/+#%\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef]")


def level(text: str) -> str:
    """`text` as one topic level. Brokers drop a client that sends control characters or noncharacters."""
    return "".join(
        quote(char, safe="", errors="surrogatepass") if _RESERVED.match(char) or ord(char) & 0xFFFE == 0xFFFE else char
        for char in text
    )


def has_wildcard(topic_filter: str) -> bool:
    return "+" in topic_filter or "#" in topic_filter


def matches(topic_filter: str, topic: str) -> bool:
    if topic.startswith("$") and topic_filter[:1] in ("+", "#"):
        return False
    levels = topic.split("/")
    wanted = topic_filter.split("/")
    if wanted[-1] == "#":
        wanted.pop()
        del levels[len(wanted) :]
    return len(wanted) == len(levels) and all(want in ("+", have) for want, have in zip(wanted, levels, strict=True))


def disjoint(filters: Iterable[str]) -> list[str]:
    """Filters that cover the given ones and share no topic, because a broker may deliver once for each that matches."""
    filters = list(dict.fromkeys(filters))
    wide: list[str] = []
    for topic_filter in filter(has_wildcard, filters):
        while twin := next((other for other in wide if overlap(other, topic_filter)), None):
            wide.remove(twin)
            topic_filter = _cover(twin, topic_filter)
        wide.append(topic_filter)
    exact = [topic for topic in filters if not has_wildcard(topic) and not any(matches(f, topic) for f in wide)]
    return sorted(wide + exact)


class Filters(NamedTuple):
    """What a client wants to subscribe to.

    >>> Filters(["plant/+/flow", "plant/pump/+"], ["plant/pump/status", "plant/status"]).merged()
    Filters(required=['plant/+/+'], optional=['plant/status'])
    """

    required: list[str]
    optional: list[str]  # such as availability topics, which nobody asked for by name

    def merged(self, denied: Container[str] = ()) -> "Filters":
        """What to subscribe to, avoiding the `denied` filters. A filter that covers a required one is required.

        Merging can make a wider filter than any that was given. If that one is denied, its parts are used instead,
        except the optional ones that would deliver a required topic twice.
        """
        required, optional = ([each for each in filters if each not in denied] for filters in self)
        merged = Filters([], [])
        exact = set(required)
        for cover in disjoint(required + optional):
            if not has_wildcard(cover):
                (merged.required if cover in exact else merged.optional).append(cover)
                continue
            parts = [each for each in required if overlap(each, cover)]
            if cover not in denied:
                (merged.required if parts else merged.optional).append(cover)
                continue
            for narrower in disjoint(parts):
                merged.required.extend([p for p in parts if overlap(p, narrower)] if narrower in denied else [narrower])
            spare = [each for each in optional if overlap(each, cover)]
            merged.optional.extend(e for e in spare if not any(overlap(e, other) for other in merged.required))
        return merged


def overlap(first: str, second: str) -> bool:
    """Whether some topic matches both."""
    if first.startswith("$") != second.startswith("$"):
        return False
    # The end marker lets `a/#` meet `a`, and keeps `a/+` from doing so.
    for one, other in zip([*first.split("/"), None], [*second.split("/"), None], strict=False):
        if "#" in (one, other):
            return True
        if one != other and (one is None or other is None or "+" not in (one, other)):
            return False
    return True


def _cover(first: str, second: str) -> str:
    """The narrowest filter that takes in two overlapping ones."""
    levels: list[str] = []
    for one, other in zip(first.split("/"), second.split("/"), strict=False):
        if "#" in (one, other):
            return "/".join([*levels, "#"])
        levels.append(one if one == other else "+")
    return "/".join(levels if first.count("/") == second.count("/") else [*levels, "#"])
