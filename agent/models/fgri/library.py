"""The rule set: a table of fixed capacity that mined rules enter and obsolete ones leave."""

import numpy as np

from agent.models.columns import Flags, Ints
from agent.models.fgri import measures, records
from agent.models.fgri.records import DORMANT, FEATURED, FREE, HIDDEN, LIVE, TRIAL
from agent.models.fgri.selection import BETTER, Overlap, best_first, distinct, places
from agent.models.fgri.settings import Settings
from agent.models.fgri.terms import HEAD, UNUSED, Array, Rows, blank, is_equality
from agent.models.fgri.window import RECENT_ROWS, Window, memory_of
from agent.models.state import Stateful, schema

TRIAL_ROOM = 32
RULES_A_SIGNAL = 16  # more than a narrow stream ever has to say, and it keeps a fleet's tables small


class Library(Stateful):
    saved = schema("records", "size", "made", "revision")

    def __init__(self, width: int, settings: Settings) -> None:
        self.width, self.settings = width, settings
        room = settings.max_rules if settings.paper else min(settings.max_rules, RULES_A_SIGNAL * width)
        self.records = np.zeros(room + TRIAL_ROOM, records.record_type(settings.slots))
        self.size = self.made = self.revision = 0

    @property
    def rules(self) -> Array:
        return self.records[: self.size]

    def shown(self) -> Array:
        """The records of the rules to show, best first."""
        rules = self.rules[self.rules["place"] != HIDDEN]
        score = measures.report(rules["table"].T)[self.settings.rank]
        ordered: Array = rules[np.lexsort((rules["id"], -score, rules["place"] != FEATURED))]
        return ordered

    def judge(self, block: Rows, now: int, span: int) -> tuple[int, bool]:
        """Score the rules on new rows. Returns how many came to life, and whether one on show was refuted."""
        if not self.size:
            return 0, False
        rules = self.rules
        refuted = records.score(rules, block, now, span)
        proven, failed = records.verdicts(rules, self.settings, now, span)
        failed |= refuted
        changed = bool(rules["place"][refuted].any())
        born = (proven & ~failed).nonzero()[0]
        if len(born):
            rules["table"][born] += rules["past"][born]
            rules["phase"][born], rules["since"][born] = LIVE, now
        if failed.any():
            self._retire(failed, now)
        return len(born), changed

    def _retire(self, failed: Flags, now: int) -> None:
        """A dormant rule that fails again only starts its count afresh, so it is quick to see its pattern return."""
        rules = self.rules
        self.revision += bool(rules["place"][failed].any())
        # One that got in on a lucky streak is not worth remembering.
        held = (rules["missed"] < (1 - self.settings.min_precision) * rules["tested"]) & (not self.settings.paper)
        faded = failed & held & (rules["phase"] == LIVE)
        rules["past"][faded] = rules["table"][faded] / 4
        rules["phase"][faded] = DORMANT
        rules["phase"][failed & (rules["phase"] != DORMANT)] = FREE
        for field in "table", "doubt", "place", "tested", "missed":
            rules[field][failed] = 0
        rules["since"][failed] = now
        self._keep(rules[rules["phase"] != FREE])

    def _keep(self, rules: Array) -> None:
        self.size = len(rules)
        self.records[: self.size] = rules

    def admit(self, mined: Array, rows: Rows, window: Window, now: int) -> int:
        """Put the mined rules that say something new on trial, and return their number."""
        old, paper = self.size, self.settings.paper
        self.rules["memory"] = memory_of(self.rules["terms"]["signal"], window.memory)
        if not len(mined):
            return 0
        terms = np.concatenate([self.rules["terms"], mined])
        overlap = Overlap(terms, rows)
        score = (measures.f1 if paper else measures.j_measure)(overlap.table)
        twins = overlap.twins(0.95 if paper else 0.6)
        repeats = twins if paper else overlap.repeats(overlap.table)
        form = np.sort(2 * terms["signal"] + is_equality(terms), axis=2)

        fresh = []
        for rule in distinct(repeats, old + best_first(score[old:])).tolist():
            same = (twins[rule, :old] & (form[:old] == form[rule]).all(axis=(1, 2))).nonzero()[0]
            if len(same):
                if score[rule] > BETTER * score[same].max():  # better bounds for a rule that keeps its id
                    self.rules["terms"][same[score[same].argmax()]] = terms[rule]
            elif not (repeats[rule, :old] & (BETTER * score[:old] >= score[rule])).any():
                fresh.append(rule)
        return self._add(terms[fresh], window, now) if fresh else 0

    def _add(self, terms: Array, window: Window, now: int) -> int:
        rules, capacity = self.rules, len(self.records)
        if (short := self.size + len(terms) - capacity) > 0:
            # Rules on show and young trials stay. Of the others, the weakest go.
            young = (rules["phase"] == TRIAL) & (now - rules["since"] < max(RECENT_ROWS, window.span // 8))
            spare = ((rules["place"] == HIDDEN) & ~young).nonzero()[0]
            dormant = rules["phase"][spare, None] == DORMANT
            worth = measures.f1(np.where(dormant, rules["past"][spare], rules["table"][spare]).T)
            self._keep(np.delete(rules, spare[best_first(-worth)[:short]]))
        terms = terms[: capacity - self.size]
        new = np.zeros(len(terms), self.records.dtype)
        new["terms"], new["id"] = terms, self.made + 1 + np.arange(len(terms))
        new["phase"], new["since"], new["applied_at"] = TRIAL, now, now
        new["memory"] = memory_of(terms["signal"], window.memory)
        self._keep(np.concatenate([self.rules, new]))
        self.made += len(terms)
        return len(terms)

    def choose(self, rows: Rows) -> None:
        """Decide which live rules to show, and which of them come first."""
        live = self.rules["phase"] == LIVE
        if live.any():
            chosen = places(self.rules[live], rows, self.settings)
            self.revision += bool((chosen != self.rules["place"][live]).any())
            self.rules["place"][live] = chosen

    def reshaped(self, sources: Ints, may_head: Flags, settings: Settings) -> "Library":
        """Keeps the rules whose signals remain and that the settings still allow."""
        library, old = Library(len(sources), settings), self.rules
        gone = UNUSED - 1
        targets = np.full(self.width + 1, gone)
        targets[sources], targets[UNUSED] = np.arange(len(sources)), UNUSED
        signals = targets[old["terms"]["signal"]]
        fits = (
            (signals != gone).all(axis=(1, 2))
            & ((signals != UNUSED).sum(axis=2) <= (settings.max_body_terms, settings.max_head_terms)).all(axis=1)
            & np.append(may_head, [True, True])[signals[:, HEAD]].all(axis=1)
            & (settings.preset == self.settings.preset)
        ).nonzero()[0]
        fits = np.sort(fits[best_first(old["place"][fits])[: len(library.records)]])
        library.size, library.made = len(fits), self.made
        library.revision = self.revision + bool(np.delete(old["place"], fits).any())
        for field in set(old.dtype.names or ()) - {"terms"}:
            library.rules[field] = old[field][fits]
        terms, slots = blank(len(fits), settings.slots), min(settings.slots, self.settings.slots)
        terms[..., :slots] = old["terms"][fits, :, :slots]
        terms["signal"][..., :slots] = signals[fits, :, :slots]
        library.rules["terms"] = terms
        return library
