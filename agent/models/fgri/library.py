"""The rules and their records (section 4.3). A rule is judged only on rows that came after it was made.

mined -> TRIAL -> LIVE <-> DORMANT        a failed trial is dropped; the dormant give way when room is short
"""

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.fgri import measures
from agent.models.fgri.selection import Overlap, distinct, varied
from agent.models.fgri.settings import Settings
from agent.models.fgri.terms import BODY, HEAD, TERM, UNUSED, Array, Rows, cover, is_equality, occasions, tally, uses
from agent.models.fgri.window import Window, memory_of
from agent.models.state import Stateful

FREE, TRIAL, LIVE, DORMANT = range(4)
HIDDEN, LISTED, FEATURED = range(3)
TRIAL_ROOM = 32
MIN_OCCASIONS = 3
MIN_HITS = 4
PAPER_TRIES = 10
FALSE_DISCOVERY = 0.003
REFUTED_NATS = 12
BETTER = 1.1  # what a rule must be, against another, to take its place


def record_type(slots: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("id", "<i8"),
            ("since", "<i8"),  # the row at which its present phase began
            ("applied_at", "<i8"),  # the row at which its body last held
            ("table", "<f8", 4),  # see `measures`; old rows fade
            ("past", "<f4", 4),  # a dormant rule's table from when it held
            ("tested", "<f8"),  # rows on which its body held, for life
            ("missed", "<f8"),
            ("doubt", "<f4", 2),  # see `_doubt`
            ("occasions", "<f4"),
            ("memory", "<f4"),
            ("terms", TERM, (2, slots)),
            ("phase", "u1"),
            ("place", "u1"),
            ("holding", "?"),  # on the latest row
        ],
        align=False,
    )


class Library(Stateful):
    saved = ("records", "size", "made", "revision")

    def __init__(self, width: int, settings: Settings) -> None:
        self.width, self.settings = width, settings
        room = settings.max_rules if settings.paper else min(settings.max_rules, 12 * width)
        self.records = np.zeros(room + TRIAL_ROOM, record_type(settings.slots))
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
        holds, known = cover(rules["terms"], block)
        new = tally(holds, known)
        refuted = self._doubt(new, span)
        rules["table"] = rules["table"] * (1 - block.shape[1] / (2 * span)) + new.T
        rules["tested"] += new[1]
        rules["missed"] += new[1] - new[0]
        rules["applied_at"][new[1] > 0] = now
        hits = holds[:, BODY] & holds[:, HEAD]
        rules["occasions"] += occasions(hits) - (hits[:, 0] & rules["holding"])
        rules["holding"] = hits[:, -1]

        live = rules["phase"] == LIVE
        proven, failed = self._verdicts(live, now, span)
        failed |= refuted
        changed = bool((refuted & (rules["place"] != HIDDEN)).any())
        born = (proven & ~failed & ~live).nonzero()[0]
        if len(born):
            rules["table"][born] += rules["past"][born]
            rules["phase"][born], rules["since"][born] = LIVE, now
        if failed.any():
            self._retire(failed, now)
        return len(born), changed

    def _doubt(self, new: Floats, span: int) -> Flags:
        """Two running likelihood ratios (CUSUM): that the head has deserted the body, or now holds without it."""
        rules = self.rules
        table = rules["table"].T
        inside, outside = (table[0] + 1) / (table[1] + 2), (table[2] - table[0] + 1) / (table[3] - table[1] + 2)
        usual = np.array([inside, outside]).clip(0.01, 0.99)
        feared = np.array([np.minimum((inside + measures.prior(table)) / 2, 0.9 * inside), 0.9 * inside]).clip(0.005)
        feared[1] = np.maximum(feared[1], usual[1])
        heads, rows = np.array([new[0], new[2] - new[0]]), np.array([new[1], new[3] - new[1]])
        nats = heads * np.log(feared / usual) + (rows - heads) * np.log((1 - feared) / (1 - usual))
        doubt = np.maximum(rules["doubt"].T + nats / np.minimum(rules["memory"], max(200, span // 64)), 0)
        doubt *= rules["phase"] == LIVE
        rules["doubt"] = doubt.T
        refuted: Flags = (doubt[0] > REFUTED_NATS) | (doubt[1] > 2 * REFUTED_NATS)
        return refuted

    def _verdicts(self, live: Flags, now: int, span: int) -> tuple[Flags, Flags]:
        """Which rules have proved themselves, and which have failed. Staying is easier than getting in."""
        rules, floor = self.rules, self.settings.min_precision
        table, memory = rules["table"].T, rules["memory"]
        precision, prior = measures.precision(table), measures.prior(table)
        overdue = now - np.where(live, rules["applied_at"], rules["since"]) > 2 * span
        if self.settings.paper:
            tried = table[1] >= PAPER_TRIES
            return tried & (precision >= floor), overdue | (tried & (precision < floor))
        wanted, error = np.maximum(floor, measures.MIN_LIFT * prior), measures.precision_error(table, memory)
        failed = overdue | np.where(live, precision < 0.93 * wanted, precision + 2 * error < wanted)
        proven = ~live & (precision >= wanted) & (table[0] >= MIN_HITS)
        if proven.any():
            # The more rules are on trial, the more each must show. One that has held before needs only half.
            known = rules["phase"] == DORMANT
            bar = np.log(np.count_nonzero(~live) / FALSE_DISCOVERY) / (1 + known)
            proven &= (measures.evidence(table, memory) >= bar) & (precision - error >= 1.1 * prior)
            proven &= known | (rules["occasions"] >= MIN_OCCASIONS)
        return proven, failed

    def _retire(self, failed: Flags, now: int) -> None:
        rules = self.rules
        self.revision += bool(rules["place"][failed].any())
        faded = failed & (rules["phase"] == LIVE)
        rules["past"][faded] = rules["table"][faded] / 4
        rules["phase"][faded] = FREE if self.settings.paper else DORMANT
        rules["phase"][failed & (rules["phase"] == TRIAL)] = FREE
        for field in "table", "doubt", "place", "tested", "missed":
            rules[field][failed] = 0
        rules["since"][failed] = now
        self.keep(rules[rules["phase"] != FREE])

    def keep(self, rules: Array) -> None:
        self.size = len(rules)
        self.records[: self.size] = rules

    def admit(self, mined: Array, rows: Rows, window: Window, now: int) -> int:
        """Put the mined rules that say something new on trial, and return their number."""
        old = self.size
        self.rules["memory"] = memory_of(self.rules["terms"]["signal"], window.memory)
        if not len(mined):
            return 0
        terms = np.concatenate([self.rules["terms"], mined])
        holds, known = cover(terms, rows)
        table, overlap = tally(holds, known), Overlap(terms, holds, self.width)
        score = measures.f1(table) if self.settings.paper else measures.j_measure(table)
        twins = np.minimum(overlap.within, overlap.within.T) >= (0.95 if self.settings.paper else 0.6)
        repeats = twins if self.settings.paper else overlap.repeats(table)
        form = np.sort(2 * terms["signal"] + is_equality(terms), axis=2)

        fresh = []
        for rule in distinct(repeats, old + np.argsort(-score[old:], kind="stable")).tolist():
            same = (twins[rule, :old] & (form[:old] == form[rule]).all(axis=(1, 2))).nonzero()[0]
            if len(same):
                if score[rule] > score[same].max() * BETTER:  # better bounds for a rule that keeps its id
                    self.rules["terms"][same[score[same].argmax()]] = terms[rule]
            elif not (repeats[rule, :old] & (score[:old] * BETTER >= score[rule])).any():
                fresh.append(rule)
        return self._add(terms[fresh], window, now)

    def _add(self, terms: Array, window: Window, now: int) -> int:
        rules, capacity = self.rules, len(self.records)
        if (short := self.size + len(terms) - capacity) > 0:
            # Rules on show and young trials stay. Of the others, the weakest go.
            young = (rules["phase"] == TRIAL) & (now - rules["since"] < window.span // 2)
            spare = ((rules["place"] == HIDDEN) & ~young).nonzero()[0]
            dormant = rules["phase"][spare, None] == DORMANT
            worth = measures.f1(np.where(dormant, rules["past"][spare], rules["table"][spare]).T)
            self.keep(np.delete(rules, spare[np.argsort(worth, kind="stable")[:short]]))
        terms = terms[: capacity - self.size]
        new = np.zeros(len(terms), self.records.dtype)
        new["terms"], new["id"] = terms, self.made + 1 + np.arange(len(terms))
        new["phase"], new["since"], new["applied_at"] = TRIAL, now, now
        new["memory"] = memory_of(terms["signal"], window.memory)
        self.keep(np.concatenate([self.rules, new]))
        self.made += len(terms)
        return len(terms)

    def choose(self, rows: Rows) -> None:
        """Decide which live rules to show, and which of them come first."""
        live = (self.rules["phase"] == LIVE).nonzero()[0]
        rules = self.rules[live]
        table = rules["table"].T
        merit = measures.report(table)[self.settings.rank]
        places = np.full(len(rules), HIDDEN, np.uint8)
        if self.settings.paper:
            places[np.argsort(-merit, kind="stable")[: self.settings.max_rules]] = LISTED
        elif len(rules):
            assured = 1 - measures.precision_error(table, rules["memory"])
            merit = assured * (measures.kappa(table) if self.settings.rank == "f1" else merit)
            overlap = Overlap(rules["terms"], cover(rules["terms"], rows)[0], self.width)
            order = np.argsort(
                -assured * measures.j_measure(table) * np.where(rules["place"] != HIDDEN, BETTER, 1), kind="stable"
            )
            listed = distinct(overlap.repeats(table), order)
            merit *= BETTER ** rules["place"]
            listed = listed[np.argsort(-merit[listed], kind="stable")[: self.settings.max_rules]]
            places[listed] = LISTED
            places[listed[varied(merit[listed], uses(rules["terms"][listed], self.width))]] = FEATURED
        self.revision += bool((places != rules["place"]).any())
        self.rules["place"][live] = places

    def reshaped(self, sources: Ints, may_head: Flags, settings: Settings) -> "Library":
        """Keeps the rules whose signals remain and that the settings still allow."""
        library = Library(len(sources), settings)
        gone = -2
        targets = np.full(self.width + 1, gone)
        targets[sources], targets[UNUSED] = np.arange(len(sources)), UNUSED
        signals = targets[self.rules["terms"]["signal"]]
        fits = (
            (signals != gone).all(axis=(1, 2))
            & ((signals >= 0).sum(axis=2) <= (settings.max_body_terms, settings.max_head_terms)).all(axis=1)
            & np.append(may_head, [True, True])[signals[:, HEAD]].all(axis=1)
            & (settings.preset == self.settings.preset)
        ).nonzero()[0]
        fits = np.sort(fits[np.argsort(-self.rules["place"][fits].astype(int), kind="stable")[: len(library.records)]])
        library.size, library.made = len(fits), self.made
        for field in set(self.records.dtype.names or ()) - {"terms"}:
            library.rules[field] = self.rules[field][fits]
        slots, terms = min(settings.slots, self.settings.slots), library.rules["terms"]
        terms[...] = (UNUSED, -np.inf, np.inf)
        terms[..., :slots] = self.rules["terms"][fits, :, :slots]
        terms["signal"][..., :slots] = signals[fits, :, :slots]
        library.revision = self.revision + int(
            np.count_nonzero(self.rules["place"]) != np.count_nonzero(library.rules["place"])
        )
        return library
