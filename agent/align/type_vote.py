"""Whether a signal is numeric or categorical, where the config does not say.

At first the majority decides. Later a change of type costs what has been learned, and so needs proof as well: a fan
that is set to `auto`, 1 or 2 stays categorical, and a thermometer that says `error` for a week stays numeric.
"""

from agent.models.state import Stateful, schema

FIRST_VALUES = 12  # among these, a majority of words is enough
YOUNG_VALUES = 100  # and among these, one of numbers, since a sensor may be slow to start
CLEAR_LEAD = 12
MANY_NUMBERS = 8  # different ones; more than a switch has positions


class TypeVote(Stateful):
    saved = schema("count", "lead", "numbers", "word", "is_measurement", "has_states")

    def __init__(self, count: int = 0) -> None:
        self.count = count  # of values, up to YOUNG_VALUES
        self.lead = 0  # of numbers over words; a long wait for the first number counts for CLEAR_LEAD at most
        self.numbers: list[float] = []  # different ones, until they show a measurement
        self.word: str | bool | None = None  # the latest
        self.is_measurement = False  # its numbers are many, or move by fractions
        self.has_states = False  # it has sent several words, or words have led; one alone may mean "no reading"

    def overturns(self, raw: float | str | bool, is_numeric: bool) -> bool:
        """Count a value. True if the signal should now have the other type."""
        self.count += self.count < YOUNG_VALUES
        if isinstance(raw, float):
            self.lead += 1
            if not self.is_measurement and raw not in self.numbers:
                self.numbers.append(raw)
                has_fractions = len(self.numbers) > 1 and any(number % 1 for number in self.numbers)
                self.is_measurement = has_fractions or len(self.numbers) >= MANY_NUMBERS
            if is_numeric:
                return False
            return self.lead > 0 if self.count < YOUNG_VALUES else self.lead >= CLEAR_LEAD and self.is_measurement
        if self.lead > -CLEAR_LEAD:
            self.lead -= 1
        self.has_states |= self.word not in (None, raw) or (not is_numeric and self.count > 1)
        self.word = raw
        if not is_numeric:
            return False
        if self.count <= FIRST_VALUES:
            return self.lead < 0
        return self.lead <= -CLEAR_LEAD and self.has_states and not self.is_measurement

    @property
    def is_final(self) -> bool:
        """Whether no further value could make a numeric signal categorical, so that none need be counted."""
        return self.is_measurement and self.count >= FIRST_VALUES
