"""`silent`: a signal has stopped arriving, has gone offline, or sends little or nothing that is usable.

Its evidence is that no row comes, so unlike the other monitors it is driven by deadlines.
"""

from math import inf

from agent.align.cadence import FEWEST_GAPS, OFFLINE
from agent.align.drops import Drops
from agent.align.signal import NO_VALUE, Signal
from agent.detect import tuning
from agent.detect.absences import Absences
from agent.detect.verdicts import Check, Finding
from agent.events import Now
from agent.text import duration, exact_duration, listing


class Silent:
    def __init__(self, timezone: str) -> None:
        self.timezone, self.is_clock_doubted = timezone, False
        self.missing: dict[str, int] = {}  # the silent signals, each with the number of its last report
        self.forgiven_s = -inf  # waits count from here at the earliest
        self.listening_s = inf  # since when a signal that has never been heard is waited for

    def mark(self, signals: list[Signal]) -> None:
        self.missing |= {signal.name: signal.cadence.reports for signal in signals}

    def resume(self, signals: list[Signal], named: list[str] | None) -> None:
        """After a restart: those that a raised alarm has `named`, or with None those that an outage would."""
        missed = (s for s in signals if s.is_expected and (allowed_s(s) < inf if named is None else s.name in named))
        self.mark([s for s in missed if s.cadence.reports or s.cadence.cause or s.max_silence_s < inf])

    def forgive(self, now: Now) -> None:
        self.missing, self.forgiven_s = {}, now.mono

    def retire(self, signals: list[Signal], now: Now) -> list[Signal]:
        """Stops expecting those that are missing, and returns them."""
        retired = [signal for signal in signals if self.missing.pop(signal.name, None) is not None]
        for signal in retired:
            signal.retire()
            self.listening_s = now.mono
        return retired

    def review(self, signals: list[Signal], now: Now) -> tuple[list[Signal], float]:
        """Forgets those that have returned. Gives the signals that have just run out of time, and the next deadline."""
        self.listening_s = min(self.listening_s, now.mono)
        if self.missing:
            self.missing = {s.name: self.missing[s.name] for s in signals if self._is_still_missing(s)}
        awaited = [signal for signal in signals if signal.is_expected and signal.name not in self.missing]
        due = [(now.mono if _mostly_dropped(s) else self._due_s(s, signals, now), s) for s in awaited]
        if (next_s := min((due_s for due_s, _ in due), default=inf)) > now.mono:
            return [], next_s
        lapsed = [s for due_s, s in due if min(due_s, self._due_s(s, signals, now, tuning.TOGETHER)) <= now.mono]
        return lapsed, min((due_s for due_s, signal in due if signal not in lapsed), default=inf)

    def _is_still_missing(self, signal: Signal) -> bool:
        reports = self.missing.get(signal.name)
        return reports is not None and (reports == signal.cadence.reports or _worst(signal).lasted_s >= 0)

    def overdue(self, signals: list[Signal], now: Now) -> list[Signal]:
        """Those that have missed a report, though perhaps not yet enough of them for an alarm."""
        share = tuning.MISSED_REPORT
        return [
            signal
            for signal in signals
            if signal.is_expected
            and not _is_heard_but_dropped(signal, now)
            and (signal.name in self.missing or self._due_s(signal, signals, now, share) <= now.mono)
        ]

    def subtract_downtime(self, lost_s: float, now_s: float) -> None:
        self.listening_s += max(now_s - max(lost_s, self.listening_s), 0)

    def _due_s(self, signal: Signal, signals: list[Signal], now: Now, share: float = 1.0) -> float:
        """No habit excuses a signal from its `max_silence`. One that the config names need not ever have come."""
        if signal.max_silence_s == inf:
            return self._learned_due_s(signal, signals, now, share)
        since_s = (
            signal.cadence.counted_from_s if signal.cadence.reports or signal.tags is not None else self.listening_s
        )
        latest_s = max(since_s, self.forgiven_s) + share * signal.max_silence_s if since_s > -inf else inf
        return min(latest_s, self._learned_due_s(signal, signals, now, share) if signal.watched else inf)

    def _learned_due_s(self, signal: Signal, signals: list[Signal], now: Now, share: float) -> float:
        cadence, wait_s = signal.cadence, allowed_s(signal)
        since_s = max(cadence.counted_from_s, self.forgiven_s) if cadence.reports else inf
        if is_offline(signal):
            since_s = max(cadence.ended_s, self.forgiven_s) if cadence.reports else inf
        elif cadence.cause not in ("", OFFLINE) and (cadence.reports or cadence.cause != NO_VALUE):
            since_s, wait_s = cadence.ended_s, _burst_s(wait_s)
        due_s = since_s + share * wait_s
        if due_s > now.mono or not cadence.reports:
            return due_s
        absences = Absences(cadence, now, self.timezone)
        # A device that keeps hours may be away at any time that the clock cannot vouch for.
        excused_s = tuning.REBOOT_S if self.is_clock_doubted and absences.keeps_hours else absences.excused_s()
        # On its first day, a device that came to rest and then fell silent may be off for the night.
        if not cadence.cause and absences.age_s > tuning.SETTLED_S and any(map(_is_at_rest, signals)):
            excused_s = max(excused_s, tuning.DAY_S + tuning.CLOCK_SLACK_S - absences.age_s)
        return max(due_s, since_s + absences.tolerated_s(), now.mono + excused_s)

    def finding(self, signals: list[Signal], now: Now) -> Finding:
        missing = [signal for signal in signals if signal.name in self.missing]
        if all(_is_heard_but_dropped(signal, now) for signal in missing):
            return _dropped_finding(missing, now)
        first = min((signal for signal in missing if not _is_heard_but_dropped(signal, now)), key=_went_s)
        cadence, names = first.cadence, [signal.name for signal in missing]
        went_s = _went_s(first) if _went_s(first) > -inf else self.listening_s
        quiet_s, usual_s = now.mono - went_s, cadence.mean_gap_s
        who = f"any of its {len(names)} signals" if 1 < len(names) == len(signals) else listing(names)
        text = f"no usable reading from {who} for {duration(quiet_s)}"
        if cadence.cause == OFFLINE:
            text = f"the device has been reported offline for {duration(quiet_s)}, with no reading from {who}"
        elif cadence.cause:
            text += f": {'it' if len(names) == 1 else first.name} sends {cadence.cause}"
        elif why := first.unread.why or first.drops.why:
            text += f": {why}" if len(names) == 1 else f": for {first.name}, {why}"
        rule, one = "", "it" if len(names) == 1 else first.name
        if cadence.hold_s() < inf:
            rule = f"{first.name} reports {_pace(first)}"
            text += "" if cadence.cause else f"; {one} usually reports {_pace(first)}"
        elif quiet_s >= first.max_silence_s:
            most = exact_duration(first.max_silence_s)
            rule, text = f"{first.name} is silent for {most} at most", f"{text}; your limit is {most}"
        since, quiet_s = now.wall - quiet_s, round(quiet_s, 1)
        return Finding(first.name, names, quiet_s, round(usual_s, 3), rule, text, "major", since, present=quiet_s)

    def check(self, signal: Signal, signals: list[Signal], now: Now) -> Check:
        cadence, wait_s = signal.cadence, allowed_s(signal)
        if wait_s == inf:
            why = f"it has shown {FEWEST_GAPS} gaps between reports, or its device is reported offline"
            if cadence.gaps >= FEWEST_GAPS or cadence.by_exception:
                why = "its device is reported offline, as it seems to report only changes"
            return Check("silent", False, None, f"Does not alarm until {why}.")
        quiet_s = now.mono - (cadence.counted_from_s if cadence.reports else self.listening_s)
        text = f"Alarms after {duration(wait_s)} without a reading"
        if cadence.absences and wait_s < signal.max_silence_s:
            text += ", unless it is away by habit"
        left_s = 0.0 if signal.name in self.missing else max(self._due_s(signal, signals, now) - now.mono, 0)
        if quiet_s > wait_s and left_s:
            return Check("silent", True, None, f"{text}, as it is now.")
        return Check("silent", True, min(max(quiet_s, 0) / wait_s, 1), f"{text}.")


def _burst_s(wait_s: float) -> float:
    """How long bad readings may go on, for a signal that may be quiet for `wait_s`."""
    return max(min(tuning.BAD_READINGS * wait_s, tuning.BAD_READING_S), wait_s if wait_s < inf else 0)


def _worst(signal: Signal) -> Drops:
    return signal.drops if signal.drops.lasted_s >= signal.unread.lasted_s else signal.unread


def _mostly_dropped(signal: Signal) -> bool:
    drops = _worst(signal)
    if drops.lasted_s < 0:
        return False
    wait_s = max(min(_burst_s(allowed_s(signal)), tuning.BAD_READING_S), drops.tolerated_s)
    return drops.lasted_s >= min(wait_s, signal.max_silence_s)


def _is_heard_but_dropped(signal: Signal, now: Now) -> bool:
    drops = _worst(signal)
    quiet_s = now.mono - max(drops.last_s, signal.cadence.counted_from_s)
    return drops.lasted_s >= 0 and not is_offline(signal) and quiet_s <= allowed_s(signal)


def _dropped_finding(missing: list[Signal], now: Now) -> Finding:
    first = min(missing, key=lambda signal: _worst(signal).since_s)
    drops, names = _worst(first), [signal.name for signal in missing]
    lasted_s, usual_s = now.mono - drops.since_s, round(first.cadence.mean_gap_s, 3)
    why = drops.why if len(names) == 1 else f"for {first.name}, {drops.why}"
    text = f"most readings of {listing(names)} have been dropped for {duration(lasted_s)}: {why}"
    rule, since, lasted_s = f"most readings of {first.name} are usable", now.wall - lasted_s, round(lasted_s, 1)
    return Finding(first.name, names, lasted_s, usual_s, rule, text, "major", since, present=lasted_s)


def _pace(signal: Signal) -> str:
    usual_s = signal.cadence.mean_gap_s
    return f"about every {duration(usual_s)}" if usual_s > 0.4 else "several times a second"


def allowed_s(signal: Signal) -> float:
    """How long the signal may be quiet."""
    cadence, hold_s = signal.cadence, signal.settings.hold or 0.0
    if is_offline(signal):
        usual_s = cadence.mean_gap_s if cadence.hold_s() < inf else 0.0
        wait_s = max(tuning.REBOOT_S, hold_s, min(usual_s, tuning.LONGEST_GRACE_S))
    else:
        wait_s = max(cadence.hold_s(), hold_s, min(tuning.HICCUP_SHARE * cadence.span_s, tuning.HICCUP_S))
    return min(wait_s if signal.watched else inf, signal.max_silence_s)


def is_offline(signal: Signal) -> bool:
    return signal.cadence.cause == OFFLINE and not signal.cadence.is_sleeper


def _went_s(signal: Signal) -> float:
    cadence = signal.cadence
    # One that reports only changes was well until it said otherwise.
    return cadence.ended_s if cadence.cause and (is_offline(signal) or cadence.hold_s() == inf) else cadence.heard_s


def _is_at_rest(signal: Signal) -> bool:
    near = tuning.AT_REST * signal.highest
    return signal.watched and signal.lowest > -near and abs(signal.cadence.last) < near * abs(signal.scale)
