"""Telling a counter from a gauge."""

from agent.scan import vocabulary
from agent.scan.survey import FieldStats

RISES_OF_A_COUNTER = 30  # for one whose name does not say so
RISES_OF_A_LIKELY_COUNTER = 3  # for one whose name suggests it
RISES_PER_GLITCH = 20  # a counter may fall or restart once for so many rises


def is_counter(name: str, stats: FieldStats) -> bool:
    quantity = vocabulary.quantity_in(name)
    is_gauge = vocabulary.GAUGE.search(quantity) and not vocabulary.ENERGY.search(quantity)
    if stats.low < 0 or is_gauge or not never_falls(stats):
        return False
    if vocabulary.ENERGY.search(quantity) or vocabulary.COUNTER.search(quantity):
        return True
    is_amount, is_daily = vocabulary.MAYBE_COUNTER.search(name), vocabulary.DAILY.search(name)
    if is_amount and is_daily:
        return True
    if is_amount or is_daily:
        return stats.rises >= RISES_OF_A_LIKELY_COUNTER
    return not vocabulary.GAUGE.search(name) and stats.rises >= RISES_OF_A_COUNTER


def never_falls(stats: FieldStats) -> bool:
    """Whether it only rises, apart from rare glitches and restarts."""
    glitches = stats.rises // RISES_PER_GLITCH
    return stats.falls <= glitches and stats.resets <= 1 + glitches
