"""The top of the page: how much of the time was watched, how much in alarm, and the commonest cause."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from agent.models.columns import Flags, Floats
from agent.report.axes import Scale
from agent.report.close_ups import AlarmView
from agent.report.series import TIME, VALUE

STATES = ("unwatched", "warmup", "watched", "alarm")
UNWATCHED, WARMUP, WATCHED, ALARM = range(len(STATES))
STRIP_CELLS = 200


class Coverage(NamedTuple):
    shares: dict[str, float]  # of the time, by state
    strip: list[tuple[str, int]]  # the states in their order, each with its length in cells

    @property
    def watched(self) -> float:
        return self.shares["watched"] + self.shares["alarm"]


class Cause(NamedTuple):
    alarm: AlarmView  # its latest
    alarms: int


def coverage(span: Scale, scores: Floats, warmed_up_s: float, alarms: Sequence[AlarmView]) -> Coverage:
    """A stream is watched once its warm-up is over, while it has a score or an alarm."""
    scored_s = scores[~np.isnan(scores[:, VALUE]), TIME]
    warmed_up_s = max(warmed_up_s, scored_s[0]) if len(scored_s) and warmed_up_s > span.low else warmed_up_s
    cells = np.linspace(span.low, span.high, STRIP_CELLS + 1)
    ends = [time_s for alarm in alarms for time_s in (alarm.raised_s, alarm.cleared_s)]
    edges = np.unique(np.clip([*cells, *scores[:, TIME], warmed_up_s, *ends], span.low, span.high))
    times = edges[:-1]
    has_score = np.append(False, ~np.isnan(scores[:, VALUE]))[scores[:, TIME].searchsorted(times, "right")]
    states = np.select([_is_raised(times, alarms), times < warmed_up_s, has_score], [ALARM, WARMUP, WATCHED], UNWATCHED)
    shares = np.bincount(states, np.diff(edges), len(STATES)) / (span.high - span.low)
    # The highest state in a cell shows, so that the briefest alarm does.
    strip = np.maximum.reduceat(states, times.searchsorted(cells[:-1])).tolist()
    runs = [(STATES[state], len(list(run))) for state, run in groupby(strip)]
    return Coverage(dict(zip(STATES, shares.tolist(), strict=True)), runs)


def mean_shares(streams: Sequence[Coverage | None]) -> dict[str, float]:
    """A stream that has no readings, and so no coverage, was not watched at all."""
    shares = [each.shares if each else {"unwatched": 1.0} for each in streams or [None]]
    return {state: fmean(each.get(state, 0.0) for each in shares) for state in STATES}


def share_in_alarm(span: Scale, alarms: Sequence[AlarmView]) -> float:
    """With at least one raised."""
    ends = [time_s for alarm in alarms for time_s in (alarm.raised_s, alarm.cleared_s)]
    edges = np.unique(np.clip([span.low, *ends], span.low, span.high))
    return float(np.diff(edges) @ _is_raised(edges[:-1], alarms)) / (span.high - span.low)


def commonest_cause(alarms: Sequence[AlarmView]) -> Cause | None:
    """The signal and kind with the most alarms. Of equals, the first in `alarms`."""

    def cause(alarm: AlarmView) -> tuple[str, str | None, str]:
        return alarm.stream.name, alarm.episode.first.get("signal"), alarm.kind

    for commonest, count in Counter(map(cause, alarms)).most_common(1):
        return Cause(next(alarm for alarm in alarms if cause(alarm) == commonest), count)
    return None


def _is_raised(times: Floats, alarms: Sequence[AlarmView]) -> Flags:
    begun = np.sort([alarm.raised_s for alarm in alarms]).searchsorted(times, "right")
    ended = np.sort([max(alarm.cleared_s, alarm.raised_s) for alarm in alarms]).searchsorted(times, "right")
    return np.asarray(begun > ended)
