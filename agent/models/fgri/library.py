"""The rule set: a table of limited size that mined rules enter and obsolete ones leave."""

from collections.abc import Callable

import numpy as np

from agent.models.columns import Flags, Ints
from agent.models.fgri import measures, records
from agent.models.fgri.records import DORMANT, FEATURED, FREE, HIDDEN, LIVE, TRIAL
from agent.models.fgri.selection import BETTER, Overlap, best_first, distinct
from agent.models.fgri.settings import Settings
from agent.models.fgri.terms import HEAD, UNUSED, Array, Rows, blank
from agent.models.fgri.window import RECENT_ROWS, Window, memory_of
from agent.models.state import State, Stateful, fill, plain, schema

TRIAL_ROOM = 32


class Library(Stateful):
    saved = schema("made", "revision")

    def __init__(self, width: int, room: int, settings: Settings) -> None:
        self.width, self.settings = width, settings
        self.capacity, self.rules = room + TRIAL_ROOM, np.zeros(0, records.record_type(settings.slots))
        self.made = self.revision = 0

    @property
    def size(self) -> int:
        return len(self.rules)

    def state(self) -> State:
        """With the free places, so that its arrays have one shape."""
        free = np.zeros(self.capacity - self.size, self.rules.dtype)
        return super().state() | {"records": plain(np.concatenate([self.rules, free])), "size": self.size}

    def restore(self, state: State) -> None:
        super().restore(state)
        stored = np.zeros(self.capacity, self.rules.dtype)
        fill(stored, state["records"], "Library.records")
        self.rules = stored[: state["size"]].copy()

    def shown(self) -> Array:
        """The records of the rules to show, best first."""
        rules = self.rules[self.rules["place"] != HIDDEN]
        score = measures.report(rules["table"].T)[self.settings.rank]
        ordered: Array = rules[np.lexsort((rules["id"], -score, rules["place"] != FEATURED))]
        return ordered

    def judge(
        self,
        block: Rows,
        window: Window,
        verdicts: Callable[[Array], tuple[Flags, Flags]],
        remembered: Callable[[Array], Flags] | None = None,
    ) -> tuple[int, bool]:
        """Score the rules on new rows. Returns how many came to life, and whether one on show was refuted.

        `verdicts` says which records have proved themselves and which have failed. Of the live ones that fail, the
        `remembered` go dormant.
        """
        if not self.size:
            return 0, False
        rules, now = self.rules, window.now
        refuted = records.score(rules, block, now, window.span)
        proven, failed = verdicts(rules)
        failed |= refuted | records.is_overdue(rules, now, window.span)
        changed = bool(rules["place"][refuted].any())
        born = (proven & ~failed).nonzero()[0]
        if len(born):
            rules["table"][born] += rules["past"][born]
            rules["phase"][born], rules["since"][born] = LIVE, now
        if failed.any():
            self._fail(failed, remembered(rules) if remembered else np.zeros_like(failed), now)
        return len(born), changed

    def _fail(self, failed: Flags, remembered: Flags, now: int) -> None:
        """A dormant rule that fails again only starts its count afresh, so it is quick to see its pattern return."""
        rules = self.rules
        self.revision += bool(rules["place"][failed].any())
        faded = failed & remembered & (rules["phase"] == LIVE)
        rules["past"][faded] = rules["table"][faded] / 4
        rules["phase"][faded] = DORMANT
        rules["phase"][failed & (rules["phase"] != DORMANT)] = FREE
        for field in "table", "cusum", "place", "tested", "missed":
            rules[field][failed] = 0
        rules["since"][failed] = now
        self.rules = rules[rules["phase"] != FREE]

    def admit(
        self, mined: Array, rows: Rows, window: Window, merit: Callable[[Array], Array], hide_repeats: bool
    ) -> None:
        """Put the mined rules that are new on trial, in the order of their tables' `merit` on the rows.

        A rule with other bounds is never new. With `hide_repeats`, nor is one that says the same in other terms.
        """
        old = self.size
        self.rules["memory"] = memory_of(self.rules["terms"]["signal"], window.memory)
        if not len(mined):
            return
        terms = np.concatenate([self.rules["terms"], mined])
        overlap = Overlap(terms, rows)
        score, variants = merit(overlap.table), overlap.variants()
        repeats = overlap.repeats(overlap.table) if hide_repeats else variants

        fresh = []
        for rule in distinct(repeats, old + best_first(score[old:])).tolist():
            same = variants[rule, :old].nonzero()[0]
            if len(same):
                if score[rule] > BETTER * score[same].max():  # better bounds for a rule that keeps its id
                    self.rules["terms"][same[score[same].argmax()]] = terms[rule]
            elif not (repeats[rule, :old] & (BETTER * score[:old] >= score[rule])).any():
                fresh.append(rule)
        if fresh:
            self._add(terms[fresh], window)

    def _add(self, terms: Array, window: Window) -> None:
        rules, capacity, now = self.rules, self.capacity, window.now
        if (short := self.size + len(terms) - capacity) > 0:
            # Rules on show and young trials stay. Of the others, the weakest go.
            young = (rules["phase"] == TRIAL) & (now - rules["since"] < max(RECENT_ROWS, window.span // 8))
            spare = ((rules["place"] == HIDDEN) & ~young).nonzero()[0]
            dormant = rules["phase"][spare, None] == DORMANT
            worth = measures.f1(np.where(dormant, rules["past"][spare], rules["table"][spare]).T)
            self.rules = np.delete(rules, spare[best_first(-worth)[:short]])
        terms = terms[: capacity - self.size]
        new = np.zeros(len(terms), rules.dtype)
        new["terms"], new["id"] = terms, self.made + 1 + np.arange(len(terms))
        new["phase"], new["since"], new["applied_at"] = TRIAL, now, now
        new["memory"] = memory_of(terms["signal"], window.memory)
        self.rules = np.concatenate([self.rules, new])
        self.made += len(terms)

    def choose(self, places: Callable[[Array, Rows], Ints], rows: Rows) -> None:
        """Decide which live rules to show, and which of them come first."""
        live = self.rules["phase"] == LIVE
        if live.any():
            chosen = places(self.rules[live], rows)
            self.revision += bool((chosen != self.rules["place"][live]).any())
            self.rules["place"][live] = chosen

    def copy_from(self, source: "Library", sources: Ints, may_head: Flags) -> None:
        """Fills a blank library with the rules whose signals remain and that the settings still allow."""
        settings, old = self.settings, source.rules
        gone = UNUSED - 1
        targets = np.full(source.width + 1, gone)
        targets[sources], targets[UNUSED] = np.arange(len(sources)), UNUSED
        signals = targets[old["terms"]["signal"]]
        fits = (
            (signals != gone).all(axis=(1, 2))
            & ((signals != UNUSED).sum(axis=2) <= (settings.max_body_terms, settings.max_head_terms)).all(axis=1)
            & np.append(may_head, [True, True])[signals[:, HEAD]].all(axis=1)
            & (settings.preset == source.settings.preset)
        ).nonzero()[0]
        fits = np.sort(fits[best_first(old["place"][fits])[: self.capacity]])
        self.rules, self.made = np.zeros(len(fits), self.rules.dtype), source.made
        self.revision = source.revision + bool(np.delete(old["place"], fits).any())
        for field in set(old.dtype.names or ()) - {"terms"}:
            self.rules[field] = old[field][fits]
        terms, slots = blank(len(fits), settings.slots), min(settings.slots, source.settings.slots)
        terms[..., :slots] = old["terms"][fits, :, :slots]
        terms["signal"][..., :slots] = signals[fits, :, :slots]
        self.rules["terms"] = terms
