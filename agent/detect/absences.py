"""When a device is away by habit: by the clock, as at night, or irregularly but often."""

from agent.align.cadence import Cadence
from agent.detect import tuning
from agent.detect.clock import is_weekend, local_s
from agent.detect.tuning import CLOCK_SLACK_S, DAY_S, NIGHT_S
from agent.events import Now


class Absences:
    """A signal's past absences, in seconds of local time."""

    def __init__(self, cadence: Cadence, now: Now, timezone: str) -> None:
        def local(mono_s: float) -> float:
            return local_s(now.wall + mono_s - now.mono, timezone)

        self.now_s, self.age_s = local(now.mono), now.mono - cadence.first_s
        self.spans = [(local(start_s), local(end_s)) for start_s, end_s in cadence.absences]
        middles = [(start + end) / 2 for start, end in self.spans if end - start >= NIGHT_S]
        apart = ((later - earlier) % DAY_S for i, earlier in enumerate(middles) for later in middles[i + 1 :])
        self.keeps_hours = any(min(gap_s, DAY_S - gap_s) < 2 * CLOCK_SLACK_S for gap_s in apart)

    def tolerated_s(self) -> float:
        """How long a device may be away that comes and goes at no set time."""
        recent = (
            end - start
            for start, end in self.spans
            if self.now_s - end < (tuning.DROPOUTS_S if end - start <= tuning.DROPOUT_S else tuning.WEEK_S)
        )
        lengths = sorted(length for length in recent if length < NIGHT_S or not self.keeps_hours)
        return 2 * lengths[-tuning.RECURRING_ABSENCES] if len(lengths) >= tuning.RECURRING_ABSENCES else 0.0

    def excused_s(self) -> float:
        """For how much longer, at least, the clock explains an absence."""
        days = range(1, min(tuning.HABIT_DAYS, int((self.age_s + CLOCK_SLACK_S) // DAY_S)) + 1)
        away = {day: span for day in days if (span := self._at(self.now_s - day * DAY_S))}
        weekend = is_weekend(self.now_s)
        alike = [day for day in days if is_weekend(self.now_s - day * DAY_S) == weekend] or list(days)
        weekly = [day for day in days if day % 7 == 0]
        for group in alike, weekly:
            seen = {day: away[day] for day in group if day in away}
            first_night = len(days) == 1 and any(end - start >= NIGHT_S for start, end in seen.values())
            if (len(set(seen.values())) > 1 or first_night) and len(seen) >= tuning.HABIT_SHARE * len(group):
                return min(end + day * DAY_S for day, (_, end) in seen.items()) + CLOCK_SLACK_S - self.now_s
        # On some days people go home early.
        early_s = tuning.EARLY_LEAVE_S
        nights = [(start, end) for start, end in self.spans if end - start >= NIGHT_S]
        soon = [day for day in alike if any(start - early_s < self.now_s - day * DAY_S < end for start, end in nights)]
        if (self.keeps_hours or len(days) == 1) and 2 * len(soon) > len(alike):
            return early_s - CLOCK_SLACK_S
        # What is off at night is taken to be off at weekends too, until two have shown otherwise.
        if weekend and self.keeps_hours and sum(day not in away for day in weekly) < 2:
            return CLOCK_SLACK_S
        return 0.0

    def _at(self, time_s: float) -> tuple[float, float] | None:
        near = [span for span in self.spans if span[0] - CLOCK_SLACK_S <= time_s < span[1] + CLOCK_SLACK_S - 1]
        return max(near, key=lambda span: span[1], default=None)
