"""Habits on the clock: a timetable, the hours in which nothing happens, and a level's daily round.

Each takes local dates (n,) and something (n, 96) for each of their quarter hours, which is NaN where it is not known.
"""

from typing import NamedTuple

import numpy as np

from agent.detect.activity import QUARTER_S
from agent.detect.arrays import TINY, average, median
from agent.detect.habits import words
from agent.detect.habits.past import FEWEST_DAYS, MONTH, WEEK, Past, daily_spells
from agent.detect.schedule import DAY
from agent.detect.tuning import HOUR_S, MINUTE_S
from agent.detect.wording import clock_time, series
from agent.events import Json
from agent.models.columns import Flags, Floats, Ints

MISFIT = 0.35  # quarter hours that a timetable has wrong, for each one with running or with rest, whichever is rarer
SIMPLER = 0.03  # of misfit, which a timetable may have beyond the best if it has fewer parts or more days
ALIKE = 0.12  # of misfit between two days of the week that share a line
MOST_LINES, MOST_SPELLS = 3, 4
GROUPINGS: list[list[tuple[int, ...]]] = [[words.WORKDAYS + words.WEEKEND], [words.WORKDAYS, words.WEEKEND]]
SOLID, BROKEN = 0.85, "on and off "  # of its hours; what runs for less of them goes on and off
FIRM = 0.15  # of misfit; beyond it, a timetable only holds "usually"
MOVED = 2.0  # times the usual misfit, from which a timetable no longer holds
SHORTEST_QUIET = 3  # hours
SURPRISE = 8  # hours with running that would have fallen into the quiet ones by chance, so that none is no accident
SELDOM = 0.1  # of the mean rate
SPARSE_S = 2 * HOUR_S  # between rows; a daily reading leaves gaps that are no absence
DAILY = 0.4  # of a level's variance within days, which its daily round must explain
CREST = 0.15  # of the daily swing: so near to the top or the bottom, it is at its highest or lowest


class Verb(NamedTuple):
    """What a signal does when it is active."""

    does: str  # "runs", or "is open"

    def adverb(self, word: str) -> str:
        return f"is {word} {self.does[3:]}" if self.does.startswith("is ") else f"{word} {self.does}"


class Line(NamedTuple):
    """Of a timetable."""

    weekdays: tuple[int, ...]
    shares: Floats  # (96,) the median


class Fit(NamedTuple):
    lines: list[Line]
    days: int
    misfit: float


def timetable(past: Past, verb: Verb, dates: Ints, shares: Floats, **fields: object) -> Json | None:
    if not (fit := _fit(dates, shares)):
        return None
    text, hours = _in_words(fit.lines)
    does = verb.adverb("usually") if fit.misfit > FIRM else verb.does
    return past.habit("timetable", f"{does} {text}", days=fit.days, hours=hours, **fields)


def former_timetable(dates: Ints, shares: Floats) -> tuple[str, list[Json]] | None:
    """That of the days before the last week, if it has given way to another."""
    is_new = dates > dates.max() - WEEK
    if not (new := _fit(dates, shares)) or not (old := _fit(dates[~is_new], shares[~is_new])):
        return None
    is_new &= _among(_weekday(dates), sum((line.weekdays for line in old.lines), ()))
    was, now = (_misfit(fit.lines, _weekday(dates), shares, is_new) for fit in (old, new))
    return _in_words(old.lines) if was > MOVED * max(now, old.misfit) + SIMPLER else None


def _fit(dates: Ints, shares: Floats) -> Fit | None:
    """The simplest timetable, from the most days, that describes the last week about as well as any."""
    is_seen = (shares == shares).any(axis=1)
    dates, shares = dates[is_seen], shares[is_seen]
    if len(dates) < FEWEST_DAYS:
        return None
    weekdays, ago = _weekday(dates), dates.max() - dates
    if not _keeps_hours(shares[ago < WEEK]):
        return None
    options = []
    for days in sorted({min(each, ago.max() + 1) for each in (MONTH, MONTH // 2, WEEK)}, reverse=True):
        used = ago < days
        for groups in GROUPINGS + ([_like_days(weekdays[used], shares[used])] if days >= 2 * WEEK else []):
            lines = _lines(groups, weekdays[used], shares[used], 2)
            fit = Fit(lines, int(used.sum()), _misfit(lines, weekdays, shares, used))
            # With groups of its own choosing, a timetable could be made to fit any few weeks roughly.
            is_short = sum(bool(line.shares.any()) for line in lines) <= MOST_LINES
            if groups in GROUPINGS or (is_short and fit.misfit <= FIRM * (days / MONTH) ** 2):
                options.append((_misfit(lines, weekdays, shares, ago < WEEK), fit))
    best = min(lately for lately, _ in options)
    fit = next(fit for lately, fit in options if lately <= best + SIMPLER)
    is_told = max(best, fit.misfit) <= MISFIT and all(len(_spells(line.shares)) <= MOST_SPELLS for line in fit.lines)
    return fit if is_told else None


def _keeps_hours(shares: Floats) -> bool:
    """A quick test, which spares the search for what cycles all day."""
    return bool(np.median((np.diff((shares > 0) * 1) > 0).sum(axis=1)) <= 4 * MOST_SPELLS)


def _weekday(dates: Ints) -> Ints:
    return (dates + 3) % WEEK  # 1970 began on a Thursday


def _among(weekdays: Ints, group: tuple[int, ...]) -> Flags:
    return np.asarray((weekdays[:, None] == group).any(axis=1))


def _lines(groups: list[tuple[int, ...]], weekdays: Ints, shares: Floats, fewest: int) -> list[Line]:
    """Of the groups that have the `fewest` days. Nothing is said of a weekend before one has been seen."""
    seen = words.WORKDAYS * bool((weekdays < 5).any()) + words.WEEKEND * bool((weekdays >= 5).any())
    return [
        Line(tuple(day for day in group if day in seen), -median(-shares[own]))  # of two, the lower
        for group in groups
        if (own := _among(weekdays, group)).sum() >= fewest
    ]


def _misfit(lines: list[Line], weekdays: Ints, shares: Floats, days: Flags) -> float:
    due = np.zeros((WEEK, DAY), bool)
    for line in lines:
        due[list(line.weekdays)] = line.shares > 0
    ran, rested, due = shares[days] > 0, shares[days] == 0, due[weekdays[days]]
    rarer = min(ran.sum(), rested.sum())
    return float(((ran & ~due) | (rested & due)).sum() / rarer) if rarer else np.inf


def _like_days(weekdays: Ints, shares: Floats) -> list[tuple[int, ...]]:
    groups: list[tuple[Flags, list[int]]] = []
    for (day,), usual in _lines([(day,) for day in range(WEEK)], weekdays, shares, 1):
        runs = usual > 0
        if alike := [days for first, days in groups if (first ^ runs).sum() <= ALIKE * (first | runs).sum()]:
            alike[0].append(day)
        else:
            groups.append((runs, [day]))
    return [tuple(days) for _, days in groups]


def _spells(shares: Floats) -> list[tuple[int, Floats]]:
    """Each one's first quarter and its shares. One idle quarter does not end what goes on and off anyway."""
    runs = shares > 0
    if runs.any() and shares[runs].mean() < SOLID:
        runs |= np.roll(runs, 1) & np.roll(runs, -1)
    found = daily_spells(runs).tolist()
    return [(start, np.nan_to_num(shares[np.arange(start, stop) % DAY])) for start, stop in found]


def _in_words(lines: list[Line]) -> tuple[str, list[Json]]:
    told, hours = [], []
    for weekdays, shares in lines:
        parts: list[str] = []
        for part, begin_s, end_s in (_spell(*each) for each in _spells(shares)):
            parts.append(part.removeprefix(BROKEN) if parts and parts[0].startswith(BROKEN) else part)
            hours.append(_hours(begin_s, end_s) | {"weekdays": [day + 1 for day in weekdays]})
        told.append(f"{words.on_days(weekdays)} {series(parts, 'and')}" if parts else "")
    return ", and ".join(filter(None, told)), hours


def _spell(start: int, shares: Floats) -> tuple[str, float, float]:
    """The shares of its first and last quarter tell to the minute when an unbroken run begins and ends."""
    begin_s, end_s = start * QUARTER_S, (start + len(shares)) * QUARTER_S
    how = "" if len(shares) <= 2 or shares[1:-1].mean() >= SOLID else BROKEN
    if len(shares) == DAY:
        return f"{how}all day", begin_s, end_s
    if len(shares) == 1 and shares[0] < 1:
        return f"for {words.length(shares[0] * QUARTER_S)} {_between(begin_s, end_s)}", begin_s, end_s
    if not how:
        begin_s += MINUTE_S * round((1 - shares[0]) * QUARTER_S / MINUTE_S)
        end_s -= MINUTE_S * round((1 - shares[-1]) * QUARTER_S / MINUTE_S)
    return f"{how}from {clock_time(begin_s)} to {clock_time(end_s)}", begin_s, end_s


def _between(begin_s: float, end_s: float) -> str:
    return f"between {clock_time(begin_s)} and {clock_time(end_s)}"


def _hours(begin_s: float, end_s: float) -> Json:
    return {"from": clock_time(begin_s), "to": clock_time(end_s)}


def quiet(past: Past, verb: Verb, dates: Ints, shares: Floats, is_exact: bool, **fields: object) -> Json | None:
    """The longest stretch of the day without running, and the weekend if it has none. Samples are not `is_exact`."""
    by_hour = np.fmax.reduce(shares.reshape(len(dates), 24, DAY // 24), axis=2)
    ran, seen = (by_hour > 0), by_hour == by_hour
    if seen.any(axis=1).sum() < FEWEST_DAYS:
        return None
    # A long run is one event, however many hours it fills.
    chance = (ran & ~np.roll(ran, 1, axis=1)).sum() / seen.sum()
    rate, usual = ran.sum(axis=0) / np.maximum(seen.sum(axis=0), 1), ran.sum() / seen.sum()
    never, seldom = (_longest((rate <= most) & seen.any(axis=0)) for most in (0, SELDOM * usual))
    hours = seldom if len(seldom) > 1.5 * len(never) else never
    is_sure, weekend = is_exact and hours is never, _among(_weekday(dates), words.WEEKEND)
    when, spans = [], []
    if len(hours) >= SHORTEST_QUIET and max(chance, usual / 2) * seen[:, hours % 24].sum() >= SURPRISE:
        begin_s, end_s = hours[0] * HOUR_S, (hours[-1] + 1) * HOUR_S
        when.append(_between(begin_s, end_s))
        spans.append(_hours(begin_s, end_s) | {"weekdays": [1, 2, 3, 4, 5, 6, 7]})
    if not ran[weekend].any() and chance * seen[weekend].sum() >= SURPRISE:
        when.append("at weekends")
        spans.append(_hours(0, 0) | {"weekdays": [6, 7]})
    if not when:
        return None
    text = f"{verb.adverb('never' if is_sure else 'hardly ever')} {', or '.join(when)}"
    return past.habit("quiet", text, days=int(seen.any(axis=1).sum()), hours=spans, **fields)


def _longest(flags: Flags) -> Ints:
    """The hours of the longest spell. They go on beyond 23."""
    return max((np.arange(*spell) for spell in daily_spells(flags)), key=len, default=np.zeros(0, np.intp))


def presence(past: Past) -> Json | None:
    """Of a device that is away by the clock, as a solar inverter is at night."""
    if not past.has_samples or past.is_all_day or past.row_s > SPARSE_S:
        return None
    since_first = np.logical_or.accumulate(past.known)
    habit = timetable(past, Verb("reports only"), *past.by_quarter(np.where(since_first, past.known, np.nan)))
    return habit and habit | {"kind": "presence"}


def daily_round(past: Past) -> Json | None:
    if past.span_days < FEWEST_DAYS:
        return None
    _, values = past.by_quarter(past.samples)
    # Against the mean of the day around each sample, so that the weather's slow swings hide nothing.
    filled, known, day = np.nan_to_num(values).ravel(), (values == values).ravel(), np.ones(DAY)
    around = np.convolve(filled, day, "same") / np.maximum(np.convolve(known, day, "same"), 1)
    offsets = values - around.reshape(values.shape)
    swing = average(offsets.reshape(-1, 24, DAY // 24).swapaxes(1, 2).reshape(-1, 24))
    unexplained = np.nanmean((offsets - swing.repeat(DAY // 24)) ** 2) / (np.nanvar(offsets) + TINY)
    if unexplained > 1 - DAILY or not np.ptp(swing):
        return None
    told, hours, levels = [], [], []
    is_seen = (values == values).reshape(-1, 24, DAY // 24).any(axis=(0, 2))
    for word, sign in ("highest", 1), ("lowest", -1):
        height = np.where(is_seen, sign * swing, -np.inf)
        spell = _longest(height >= height.max() - CREST * np.ptp(swing))
        mean = np.nanmean(values.reshape(-1, 24, DAY // 24)[:, spell % 24])
        levels.append(words.rounded(float(mean), words.step_for(2 * float(np.ptp(swing)))))
        hours.append(_hours(spell[0] * HOUR_S, (spell[-1] + 1) * HOUR_S))
        told.append(
            f"{word} from {hours[-1]['from']} to {hours[-1]['to']}, at about {words.level(levels[-1], past.column)}"
        )
    return past.habit("daily", f"is {', and '.join(told)}", high=levels[0], low=levels[1], hours=hours)
