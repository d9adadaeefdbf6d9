"""The one machine that turns evidence into episodes: hysteresis, off-delay, severity, adoption and habits.

    normal ── score > 1 ──────────────────────▶ open
    open ──── size < CALM for the off-delay ──▶ normal, as "recovered"
    open ──── mild, and steady for long ──────▶ normal, as "adopted"
    open ──── gross, and accepted ────────────▶ open but muted, until it grows "worse", recovers, or is adopted

A monitor says for each step how far each signal is towards its limit (`score`). Its statistics span time, which is
the on-delay. While an episode is open it also says how large the fault is now (`size`). NaN is no evidence either way.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from math import inf
from typing import Literal, NamedTuple, Self

import numpy as np

from agent.config import SEVERITIES, Severity
from agent.detect import tuning
from agent.detect.arrays import Columnar, Sources, first
from agent.models.columns import Floats
from agent.models.state import State, schema

IDLE = -1.0  # as a size: the equipment rests, so a lasting fault cannot show, nor can its repair
Move = Literal["raised", "worse", "ongoing", "recovered", "adopted"]
# What an episode teaches when it ends:
Lesson = Literal[
    "nothing",  # it was gross and lasting: a fault
    "one era",  # it was brief or mild: it counts as one era of the history
    "habit",  # it keeps coming back and ending by itself: as much again raises nothing
    "normal",  # it was adopted, or mild and accepted: it may go on
]


def follow_s(lasted_s: float) -> float:
    """How long the record of an alarm of this age stands before it is brought up to date."""
    shortest_s, longest_s = tuning.FOLLOW_S
    return min(max(tuning.FOLLOW_SHARE * lasted_s, shortest_s), longest_s)


class Policy(NamedTuple):
    """The off-delay is a share of the episode's own steps, within bounds."""

    shortest: int
    longest: int
    share: float
    worst: Severity
    swings: bool = False  # a fault that comes back the other way may be the same one


@dataclass
class Episode:
    since: float  # the onset
    raised_s: float
    learned_s: float  # how much of the signal's life had been learned by then
    way: int  # in which way the signal is off, such as too high; only like episodes make a habit
    check: dict[str, float]  # what the monitor needs to follow the check that fired, and to word it
    size: float = 1.0  # the mean, over the steps that were not calm
    others: list[str] = field(default_factory=list)  # signals that may as well be at fault
    steadiness: float = 1.0  # less for a signal whose levels have never lasted
    delay: float = 1.0  # multiplies the wait for adoption
    is_repeat: bool = False  # the signal has had an earlier one, which its history may leave out
    steps: int = 0
    calm: int = 0  # steps of late
    lull: int = 0  # the longest calm that did not last
    seen_s: float = 0.0  # when it was last not calm
    severity: Severity = "warning"
    told_s: float = 0.0  # when it was last put into words
    accepted_s: float = inf
    accepted_size: float = 0.0

    @property
    def is_muted(self) -> bool:
        return self.accepted_s < inf

    @property
    def is_gross(self) -> bool:
        return self.size >= tuning.GROSS

    @property
    def is_brief(self) -> bool:
        """Like a kettle or a defrost, it took little time, and a small part of the signal's life."""
        return self.seen_s - self.since <= min(tuning.BRIEF_S, tuning.BRIEF_SHARE * self.learned_s)

    def follow(self, time: float, size: float, policy: Policy, delay: float) -> Move | None:
        if size == IDLE and self.is_gross and not self.is_brief and time - self.seen_s < tuning.IDLE_S:
            return None
        self.steps += 1
        if size < tuning.CALM:
            self.calm += 1
            off_delay = min(max(policy.share * self.steps, policy.shortest), policy.longest)
            longest_lull = max(2 * policy.longest, tuning.LULL_S * self.steps / max(time - self.raised_s, 1e-9))
            return (
                "recovered" if self.calm >= max(off_delay, min(tuning.LULL_MARGIN * self.lull, longest_lull)) else None
            )
        self.lull, self.calm, self.seen_s = max(self.lull, self.calm), 0, time
        self.size += (min(size, tuning.LARGEST_SIZE) - self.size) / min(self.steps, tuning.SIZE_STEPS)
        if self.is_muted and size > tuning.WORSE * self.accepted_size:
            self.accepted_s = inf
            self.escalate(time, policy.worst)
            return "worse"
        if self.is_muted:
            return "adopted" if time - self.accepted_s >= tuning.ACCEPTED_S and delay < inf else None
        size = max(self.size, 1)
        wait_s = tuning.DAY_S * size
        if self.learned_s < tuning.MATURE_S - tuning.DAY_S:
            wait_s = min(wait_s, tuning.ADOPTION_LIVES * self.learned_s * self.steadiness * size**tuning.ADOPTION_POWER)
        if not self.is_gross and time - self.raised_s >= wait_s * delay * self.delay:
            return "adopted"
        if self.escalate(time, policy.worst):
            return "worse"
        return "ongoing" if abs(time - self.told_s) >= follow_s(time - self.since) else None

    def escalate(self, time: float, worst: Severity) -> bool:
        """Severity follows how far and how long, and never falls."""
        if self.is_gross:
            level = 2 if time - self.raised_s >= tuning.CRITICAL_S else int(time - self.since >= tuning.MAJOR_S)
        else:
            level = int(time - self.raised_s >= tuning.MILD_MAJOR_S)
        level = min(level, SEVERITIES.index(worst))
        if rises := level > SEVERITIES.index(self.severity):
            self.severity = SEVERITIES[level]
        return rises


class Episodes(Columnar):
    """One monitor's episodes, at most one for each signal, and what is remembered of each signal's last ones."""

    saved = schema("calm", "lasted_s", "seen_s", "way", "was_brief", "days", "rounds", "period_s")

    def __init__(self, width: int, policy: Policy) -> None:
        self.policy = policy
        self.open: dict[int, Episode] = {}
        self.flags = np.zeros(width, bool)  # which signals are in `open`
        self.calm = np.full(width, inf)  # steps since the last episode went calm
        self.lasted_s, self.seen_s, self.way = np.zeros((3, width))
        self.was_brief = np.zeros(width, bool)
        self.days = np.full((tuning.HABIT_DAYS_OF[0], width), -inf)  # on which the latest like ones began
        self.rounds, self.period_s = np.zeros(width, np.intp), np.zeros(width)  # like ones in a row, and how far apart

    def follow(
        self, times: Floats, score: Floats, size: Callable[[int], Floats], may_adopt: bool
    ) -> tuple[int, dict[int, Move]]:
        """Goes through the steps up to the first that moves an episode. Returns their number, and those moves."""
        over = score > 1
        if not self.open and not over.any():
            self.calm += len(times)
            return len(times), {}
        over &= ~self.flags
        last = min(first(np.logical_or.reduce(over, axis=1)), len(times) - 1)
        moves: dict[int, Move] = {}
        sizes = {signal: size(signal).tolist() for signal in self.open}
        delay = len(self.open) if may_adopt else inf  # a change in several signals is less surely mild
        for step, time in enumerate(times[: last + 1].tolist() if self.open else ()):
            for signal, episode in self.open.items():
                value = sizes[signal][step]
                if value == value and (move := episode.follow(time, value, self.policy, delay)):
                    moves[signal] = move
            if moves:
                last = step
                break
        # The mild episodes that a gross one brought with it end with it. If they go on, they must be raised anew.
        for ended in [self.open[signal] for signal, move in moves.items() if move == "recovered"]:
            for signal, episode in self.open.items():
                if ended.is_gross and not episode.is_gross and episode.raised_s >= ended.raised_s:
                    moves[signal] = "recovered"
        self.calm += last + 1
        for signal in np.flatnonzero(over[last]).tolist():
            moves[signal] = "raised"
        return last + 1, moves

    def begin(self, signal: int, episode: Episode) -> None:
        # A fault that is back so soon comes and goes, so this time the calm must last longer.
        away_s = episode.since - self.seen_s[signal]
        is_like = self.calm[signal] < inf and (self.policy.swings or episode.way == self.way[signal])
        if is_like and away_s < min(tuning.RELAPSE_TIMES * self.lasted_s[signal], tuning.RELAPSE_S):
            episode.lull = int(self.calm[signal] * tuning.LULL_S / max(away_s, tuning.LULL_S))
        episode.seen_s, episode.is_repeat = episode.raised_s, bool(away_s < episode.learned_s)
        episode.escalate(episode.raised_s, self.policy.worst)
        self.open[signal], self.flags[signal] = episode, True

    def close(self, signal: int) -> Episode:
        self.flags[signal], self.calm[signal] = False, inf
        return self.open.pop(signal)

    def recover(self, signal: int) -> tuple[Episode, Lesson]:
        episode, days = self.close(signal), self.days[:, signal]
        if episode.way != self.way[signal]:
            days[:], self.way[signal], self.was_brief[signal], self.rounds[signal] = -inf, episode.way, False, 0
        if (day := episode.raised_s // tuning.DAY_S) != days[0]:
            days[:] = day, *days[:-1]
        is_habit = (episode.is_brief and self.was_brief[signal]) or day - days[-1] < tuning.HABIT_DAYS_OF[1]
        self._count_rounds(signal, episode)
        is_habit |= self.rounds[signal] >= tuning.HABIT_ROUNDS
        self.calm[signal], self.was_brief[signal] = episode.calm, episode.is_brief
        self.seen_s[signal], self.lasted_s[signal] = episode.seen_s, episode.seen_s - episode.since
        return episode, "habit" if is_habit else "nothing" if episode.is_gross and not episode.is_brief else "one era"

    def _count_rounds(self, signal: int, episode: Episode) -> None:
        """A routine, such as a weekly purge or a fortnight's brew, keeps its length and comes at even intervals."""
        lasted_s, seen_s = float(self.lasted_s[signal]), float(self.seen_s[signal])
        period_s, slack_s = episode.since - (seen_s - lasted_s), tuning.CLOCK_SLACK_S + tuning.ROUND_SLACK * lasted_s
        is_like = (
            self.rounds[signal] > 0 and period_s > tuning.DAY_S and abs(episode.seen_s - seen_s - period_s) <= slack_s
        )
        is_even = abs(period_s - self.period_s[signal]) <= slack_s
        self.rounds[signal] = (self.rounds[signal] + 1 if is_even else 2) if is_like else 1
        self.period_s[signal] = period_s

    def state(self) -> State:
        return super().state() | {"open": [[signal, asdict(episode)] for signal, episode in self.open.items()]}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._reopen({signal: Episode(**episode) for signal, episode in state["open"]})

    def inherit(self, old: Self, sources: Sources) -> None:
        super().inherit(old, sources)
        self._reopen({sources.index(was): episode for was, episode in old.open.items() if was in sources})

    def _reopen(self, episodes: dict[int, Episode]) -> None:
        self.open = episodes
        self.flags[:] = [signal in episodes for signal in range(len(self.flags))]
