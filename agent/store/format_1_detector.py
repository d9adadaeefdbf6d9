"""A detector of format 1, as the first version of its sections. Like `format_1.py`, this never changes.

The models are taken as they are. `deviation`, `stuck` and `pattern` keep their records and their open episodes.
Format 1 counted nothing in time, so the sections of those monitors are absent, and they warm up alone.
"""

from math import inf, nan
from typing import Any

import numpy as np

from agent.events import Json
from agent.models.state import plain

ERAS = 32
WEEK_S = 7 * 86400.0  # for so long a watched signal stays so on the old terms, while the new monitors warm up
VIEWS = [0, 1, 3, 2]  # level, change and jitter are as they were; the fourth view is new
LEAST_OF_THREE = 0.75  # the old sums were of the least of three windows, which is about this share of their mean
FINDING = "signal", "signals", "observed", "expected", "rule", "text", "severity", "since"
Array = np.typing.NDArray[Any]


def sections(stored: Json, names: list[str]) -> Json:
    old = _arrays({key: stored[key] for key in ("trail", "normal", "deviation", "stuck", "pattern", "born")})
    trail = old["trail"]
    rows, times = trail["rows"], trail["times"][max(trail["end"] - trail["rows"], 0) : trail["end"]]
    age_s = max(stored["expectation"]["span_s"], rows * float(np.median(np.diff(times))) if len(times) > 1 else 0.0)
    watched = old["born"] + stored["default_warmup"] <= rows  # a set `warmup` goes by the config, before and after
    now = {"raised_s": float(times[-1]), "seen_s": float(times[-1]), "learned_s": age_s} if rows else {}
    shared = {
        "rows": rows,
        "age_s": age_s,
        "born_row": old["born"].astype(float),
        "born_s": old["born"] * age_s / max(rows, 1),
        "vouched_until_s": np.where(watched, age_s + WEEK_S, -inf),
        "score": nan,
        "peaks": {"latest": np.full(len(names), nan)} | dict.fromkeys(("scores", "times"), np.zeros((2, len(names)))),
    }
    findings = {kind: dict(zip(FINDING, fields, strict=True)) for kind, fields in stored["findings"].items()}
    states, incidents = {"tsk": _tsk(stored["expectation"]), "fgri": stored["descriptive"]}, {}
    for kind, convert in ("deviation", _deviation), ("stuck", _stuck), ("pattern", _pattern):
        state, episodes = convert(old | {"watched": watched, "age_s": age_s}, names)
        finding = findings.get(kind)
        if finding and episodes:
            keys = [[kind, names[signal]] for signal in episodes]
            incidents[kind] = {"finding": finding, "raised_s": now["raised_s"], "prime": keys[0], "episodes": keys}
            incidents[kind]["members"] = list(keys)
            now |= {"since": finding["since"], "severity": finding["severity"]}
        still_open = [[signal, now | episode] for signal, episode in episodes.items() if finding]
        states[kind] = plain(shared | state | {"episodes": _episodes(len(names), still_open)})
    states["detector"] = {
        "rows": rows,
        "age_s": age_s,
        "last_s": now.get("seen_s", nan),
        "has_warmed_up": rows >= stored["default_warmup"],
        "incidents": {"open": incidents, "waiting": [], "settling": [-inf, -inf, []], "adopted": {}, "past": {}},
    }
    return states


def _tsk(old: Json) -> Json:
    """The paper's learner had room for four literals a premise, and now for one fewer than it may have rules."""
    if "candidates" in old["bank"]["learner"]:
        premises = old["bank"]["rulebase"]["premises"]
        literals = _arrays(premises["literals"])
        room = max(literals.shape[1] - 1, 1)
        premises["literals"] = plain(np.pad(literals, ((0, 0), (0, 0), (0, room)))[:, :, :room])
    return old | {"shift_s": 0.0}


def _deviation(old: Json, names: list[str]) -> tuple[Json, dict[int, Json]]:
    trail, normal, episode = old["trail"], old["normal"], old["deviation"]["episode"]
    profile, precedent, watched, width = normal["profile"], normal["precedent"], old["watched"], len(names)
    mean, variance, local_variance, step = profile["moments"]
    error = precedent["errors"].sum(axis=0) / np.maximum(precedent["counts"].sum(axis=0), 1) / LEAST_OF_THREE
    swing, sway = 0.8 * np.sqrt((variance, np.maximum(variance - local_variance, 0)))  # as for a normal distribution
    bias, noise = precedent["lasting"] * error, precedent["noise"] / LEAST_OF_THREE
    moments = np.array((mean, variance, swing, sway, step, error, bias, noise, (error / 0.8) ** 2))
    records, largest = precedent["records"][:, :, VIEWS], normal["largest"][:, :, VIEWS]
    records[:, :, 3] = largest[:, :, 3] = np.fmax(np.fmax(profile["high"] - mean, mean - profile["low"]), 0)
    # The upgrade tightens no limit at once: the old ones, less the allowance that is added again, stand for a while.
    allowed = np.where(watched & (normal["base_limits"] < inf), normal["base_limits"] / 1.3, nan)[:, VIEWS]
    history = _history(np.where(precedent["counts"][:, None, None] > 0, records, nan), precedent["rows"])
    model = {key: normal[key] for key in ("spreads", "sound", "seen", "astray")} | {
        "buffer": {key: value for key, value in trail.items() if key != "outage_s"},
        "profile": profile | {"moments": moments},
        "is_news": np.zeros(2, bool),
        "levels": np.array([old["deviation"]["adoption"][key] for key in ("lowest", "highest")]),
        "gap_s": trail["outage_s"],
    }
    state = {
        "model": model,
        "history": history | {"allowed": allowed, "allowed_eras": np.full(width, ERAS // 4, np.intp)},
        "largest": np.ascontiguousarray(largest),
        "limits": np.full((3, 4, width), inf),  # they are set from the history as soon as a signal is vouched for
        "has_been_armed": False,
        "within_s": np.zeros(width),
    } | dict.fromkeys(("is_armed", "is_proven", "mature", "is_vouched"), np.zeros(width, bool))
    episodes = {}
    for signal in _ranked(episode["rank"]):
        offset = float(np.nan_to_num(trail["residuals"][trail["end"] - 3 : trail["end"], signal]).mean())
        limit = float(normal["base_limits"][1, 0, signal] * episode["tightness"][signal])
        check = {"window": 1, "view": 0, "limit": limit, "baseline": 0, "total": abs(offset), "rows": 1, "breach": 1}
        check["rest"] = 0
        size, steps = min(max(abs(offset) / limit, 1), 8), episode["age"]
        episodes[signal] = {"way": int(np.sign(offset)), "check": check, "size": size, "steps": steps}
    return state, episodes


def _stuck(old: Json, names: list[str]) -> tuple[Json, dict[int, Json]]:
    stuck, width = old["stuck"], len(names)
    (working, resting), (low, high) = stuck["longest"], stuck["range"]
    # Repeats at zero no longer count, and those at another end of the range count a quarter.
    longest = np.where(np.abs(low) <= 0.05 * high, working, np.maximum(working, resting / 4))
    counts = np.array((stuck["readings"], stuck["moves"], np.zeros(width), stuck["readings"] * (low < -0.05 * high)))
    state = {key: stuck[key] for key in ("last", "since", "run")} | {
        "history": _history(np.tile(longest, (ERAS // 2, 1)), stuck["readings"]),
        "counts": counts,
        "settled": counts,
        "range": np.array((stuck["range"], stuck["ends"])),
        "resolution": np.tile(np.fmin(old["normal"]["profile"]["resolution"], inf), (2, 1)),
        "prior": np.zeros(width),
        "learned_s": old["age_s"],
    }
    checks = {j: {"value": float(stuck["last"][j]), "longest": float(working[j])} for j in _ranked(stuck["rank"])}
    episodes = {signal: {"way": 0, "check": check, "size": 2.0} for signal, check in checks.items()}
    return state | dict.fromkeys(("mode", "rest", "accepted"), np.full(width, nan)), episodes


def _pattern(old: Json, names: list[str]) -> tuple[Json, dict[int, Json]]:
    pattern, trail, doubt = old["pattern"], old["trail"], old["pattern"]["doubt"]
    state = {key: doubt[key] for key in ("level", "misses", "tries", "since")} | {
        "rules": pattern["rules"],
        "limits": pattern["limits"],
        "tainted_until": 0,
        "history": _history(np.tile(pattern["record"], (ERAS // 2, 1)), np.full(len(names), trail["rows"])),
        "unsettled": [sorted((names[j], names[k])) for j, k in np.argwhere(np.triu(pattern["unsettled"])).tolist()],
    }
    if (rule := pattern["raised"]) < 0:
        return state, {}
    head = int(pattern["heads"][rule])
    check = {"rule": rule, "value": float(np.nan_to_num(trail["values"][trail["end"] - 1, head]))}
    check |= {key: float(doubt[key][rule]) for key in ("misses", "tries")}
    return state, {head: {"way": 0, "check": check, "size": 2.0}}


def _history(eras: Array, rows: Array) -> Json:
    """From each era's largest statistics, the latest first."""
    maxima = np.full((ERAS, *eras.shape[1:]), nan, np.float32)
    maxima[: len(eras)] = np.where(rows > 0, eras, nan)
    count = (maxima == maxima).reshape(ERAS, -1, len(rows))[:, 0].sum(axis=0, dtype=np.intp)
    return dict.fromkeys(("present", "allowed"), np.full(eras.shape[1:], nan)) | {
        "maxima": maxima,
        "last": np.full(eras.shape[1:], nan, np.float32),
        "filled": np.zeros(len(rows)),
        "length": np.maximum(rows / len(eras), 16.0),
        "count": count,
        "allowed_eras": np.zeros(len(rows), np.intp),
    }


def _episodes(width: int, still_open: list[list[Any]]) -> Json:
    return dict.fromkeys(("lasted_s", "seen_s", "way"), np.zeros(width)) | {
        "calm": np.full(width, inf),
        "was_brief": np.zeros(width, bool),
        "rounds": np.zeros(width, np.intp),
        "period_s": np.zeros(width),
        "days": np.full((3, width), -inf),
        "open": still_open,
    }


def _ranked(rank: Array) -> list[int]:
    return sorted(np.flatnonzero(rank).tolist(), key=rank.__getitem__)


def _arrays(state: Any) -> Any:
    """With its arrays of numbers unpacked. Those of records stay as they are."""
    if not isinstance(state, dict):
        return state
    if state.keys() != {"dtype", "shape", "data"}:
        return {key: _arrays(value) for key, value in state.items()}
    return state if "V" in state["dtype"] else np.frombuffer(state["data"], state["dtype"]).reshape(state["shape"])
