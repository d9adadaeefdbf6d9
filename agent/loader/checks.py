"""What the types cannot say: whether well-formed settings make sense, alone and together."""

import math
import zoneinfo
from collections.abc import Iterator

from agent.config import AlarmIf, Broker, Config, Fgri, Signal, Stream, Tls, Tsk
from agent.loader.mistakes import Key, did_you_mean, suggest
from agent.text import time_zone
from agent.topics import level

Mistakes = Iterator[tuple[Key, str]]
MAX_NAME = 64
MAX_LIMITS = 16  # of one signal
MAX_TOPIC_BYTES = 65_535  # MQTT's own limit


def mistakes_in(config: Config) -> Mistakes:
    if fix := name_mistake(config.id):
        yield ("id",), fix
    yield from broker_mistakes(config.broker, ("broker",))
    if config.upstream:
        yield from broker_mistakes(config.upstream, ("upstream",))
    else:
        for key, link in ("commands_on", config.commands_on), ("discovery_on", config.discovery_on):
            if link == "upstream":
                yield (key,), "there is no `upstream` section; add one, or remove this line"
    if fix := _zone_mistake(config.timezone):
        yield ("timezone",), fix
    if config.shard and config.shard.index > config.shard.of:
        yield ("shard", "index"), f"is above `of`, the number of shards; use 1 to {config.shard.of}, or raise `of`"
    if config.limits.payload_bytes >= config.limits.packet_bytes:
        yield ("limits", "packet_bytes"), f"must be above payload_bytes ({config.limits.payload_bytes}); raise it"
    if not config.streams:
        yield ("streams",), "is empty; add a stream, such as `pump: {topics: [plant/pump]}`"
    for name, stream in config.streams.items():
        if fix := name_mistake(name):
            yield ("streams", name), fix
        yield from _stream_mistakes(stream, ("streams", name))


def name_mistake(name: str) -> str | None:
    """Ids and streams become a topic level and a file name. `_agent` and `fleet:device` are the agent's own."""
    if not 0 < len(name) <= MAX_NAME:
        return f"a name needs 1 to {MAX_NAME} characters"
    if level(name) != name or not name.isprintable() or ":" in name:
        return "a name is one topic level, without / + # % : or control characters; use - or _ between words"
    if name[0] in "_. " or name[-1] == " ":
        return "a name cannot start with _ or a dot, nor start or end with a space; remove it"
    return None


def broker_mistakes(broker: Broker, key: Key) -> Mistakes:
    # The error does not quote the host, as a URL may hold a password.
    if not broker.host or any(char in broker.host for char in "/@[ ") or broker.host.count(":") == 1:
        yield (*key, "host"), "takes only a name or an address; the port, the username and TLS are set separately"
    if broker.password_file is not None and broker.username is None:
        yield (*key, "password_file"), "a password needs a `username`; add one"
    if broker.websocket_path is not None and not broker.websocket_path.startswith("/"):
        yield (*key, "websocket_path"), "must start with a slash, such as /mqtt"
    if isinstance(broker.tls, Tls) and broker.tls.key_file and not broker.tls.cert_file:
        yield (*key, "tls", "key_file"), "a key needs its certificate; add `cert_file`"


def _zone_mistake(name: str) -> str | None:
    try:
        time_zone(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        zones = sorted(zoneinfo.available_timezones())
        if not zones:
            return "this machine knows no time zones; install the tzdata package"
        by_city = [zone for zone in zones if zone.lower().endswith(f"/{name.lower()}")]
        near = f"did you mean `{by_city[0]}`?" if by_city else did_you_mean(name[:60], zones)
        return f"`{name[:60]}` is not a time zone; {near or 'use a name such as Europe/Berlin'}"
    return None


def _stream_mistakes(stream: Stream, key: Key) -> Mistakes:
    if not stream.topics and not stream.signals:
        yield key, "has nothing to watch; add `topics` or `signals`"
    if stream.ignore and not stream.topics:
        yield (*key, "ignore"), "applies only to the fields found under `topics`; remove it"
    if len(stream.signals) > stream.max_signals:
        yield (*key, "signals"), f"has more signals than max_signals ({stream.max_signals}); raise it or split them"
    if stream.fleet and (stream.fleet.segment is None) == (not stream.fleet.fields):
        yield (*key, "fleet"), "needs exactly one of `segment` (a topic level) and `fields` (in the payload)"
    segment = stream.fleet.segment if stream.fleet else None
    for index, topic in enumerate(stream.topics):
        if fix := _filter_mistake(topic, segment):
            yield (*key, "topics", index), fix
    for name, signal in stream.signals.items():
        if not name or not name.isprintable():
            yield (*key, "signals", name), "a signal needs a name without control characters"
        if fix := _filter_mistake(signal.topic, segment):
            yield (*key, "signals", name, "topic"), fix
        yield from _signal_mistakes(signal, (*key, "signals", name))
    if stream.signals and not stream.topics:  # under `topics`, the names are known only once messages come
        for index, head in enumerate(stream.fgri.heads):
            if head not in stream.signals:
                yield (*key, "fgri", "heads", index), f"`{head[:60]}` is not a signal; {suggest(head, stream.signals)}"
    yield from _unused_parameters(stream.tsk, ("k", "alpha", "delta", "tau"), "paper-global", (*key, "tsk"))
    yield from _unused_parameters(stream.fgri, ("delta",), "paper", (*key, "fgri"))


def _unused_parameters(model: Tsk | Fgri, names: tuple[str, ...], preset: str, key: Key) -> Mistakes:
    """The default learners have no use for the papers' parameters, so an edit of one would silently do nothing."""
    for name in names:
        if model.preset == "default" and getattr(model, name) != getattr(type(model)(), name):
            yield (*key, name), f"has no effect under the default preset; add `preset: {preset}`, or remove this line"


def _signal_mistakes(signal: Signal, key: Key) -> Mistakes:
    if signal.valid and signal.valid[0] >= signal.valid[1]:
        low, high = signal.valid
        fix = f"write [{high:g}, {low:g}]" if high < low else "widen the range"
        yield (*key, "valid"), f"the first value must be below the second; {fix}"
    if signal.scale == 0 or not math.isfinite(signal.scale):
        yield (*key, "scale"), "must be a finite number other than 0"
    if signal.labels and signal.type == "numeric":
        yield (*key, "labels"), "names states, and this signal is numeric; remove one of the two"
    if signal.type == "categorical" or signal.labels:
        for name, given in ("valid", signal.valid), ("scale", signal.scale != 1), ("rate", signal.rate):
            if given:
                yield (*key, name), "applies only to numbers; remove it, or remove `type: categorical` and `labels`"
    if signal.role == "limits" and not (signal.alarm_if or signal.max_silence):
        yield (*key, "role"), "nothing would watch this signal; add `alarm_if` or `max_silence`, or remove the role"
    if len(signal.alarm_if) > MAX_LIMITS:
        yield (*key, "alarm_if"), f"a signal may have {MAX_LIMITS} limits at most"
    for index, limit in enumerate(signal.alarm_if):
        if mistake := _limit_mistake(limit, signal):
            yield (*key, "alarm_if", index), mistake


def _limit_mistake(limit: AlarmIf, signal: Signal) -> str | None:
    """Also refuses a limit that no reading can pass, since the user would rely on it."""
    if sum(each is not None for each in (limit.above, limit.below, limit.is_)) != 1:
        return "needs exactly one of `above`, `below` and `is`; for a range, write [{below: 2}, {above: 8}]"
    if limit.is_ is not None:
        from agent.decode.values import scalar  # the decoder loads numpy, which most commands have no use for

        if (wanted := scalar(limit.is_)) is None:
            return f"`{limit.is_[:60]}` is read as a missing value; `max_silence` raises an alarm for that"
        is_numeric = signal.type == "numeric" or signal.valid or signal.rate
        return (
            f"`{wanted}` is no number, and this signal is numeric" if is_numeric and isinstance(wanted, str) else None
        )
    bound, sign = (limit.below or 0.0, -1) if limit.above is None else (limit.above, 1)
    if signal.type == "categorical" or signal.labels:
        return "`above` and `below` apply only to numbers; use `is` for a state"
    ends = [sign * signal.scale * end for end in signal.valid] if signal.valid and not signal.rate else [math.inf]
    if not math.isfinite(bound) or sign * bound >= max(ends):
        return "no valid reading can pass this limit; move the limit, or widen `valid`"
    return None


def _filter_mistake(topic_filter: str, segment: int | None) -> str | None:
    levels = topic_filter.split("/")
    shown = f"`{topic_filter[:100]}`"
    if not 0 < len(topic_filter.encode()) <= MAX_TOPIC_BYTES:
        return f"a topic needs 1 to {MAX_TOPIC_BYTES} bytes"
    if any(level(char) != char for char in set(topic_filter) - set("/+#%")):
        return f"{shown} holds a character that MQTT forbids; remove it"
    if any(len(part) > 1 and ("+" in part or "#" in part) for part in levels):
        return f"in {shown}, + and # must each be a whole level, such as plant/+/temp or plant/#"
    if "#" in levels[:-1]:
        return f"in {shown}, # must come last; + stands for one level"
    if "*" in levels or "**" in levels:
        return f"in {shown}, * is no wildcard; MQTT has + for one level and # for all that follow"
    if levels[0] == "$share":
        return "a shared subscription would give this agent only some of a device's readings; use `shard` instead"
    if levels[0] == "rulewatch" and len(levels) > 1:
        return "topics under rulewatch/ are the agents' own and are never learned; name the sensors' topics"
    if segment and "#" not in levels[:segment] and levels[segment - 1 : segment] != ["+"]:
        wild = [number for number, part in enumerate(levels, 1) if part in ("+", "#")]
        fix = f"did you mean `segment: {wild[0]}`?" if wild else "put + where the device's name goes"
        return f"the fleet's segment is {segment}, but that level of {shown} is no wildcard (the first is 1); {fix}"
    return None
