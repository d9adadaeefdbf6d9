"""How many rows to learn before watching."""

FEWEST_ROWS = 336  # two weeks of hourly readings
ROWS_AT_A_SECOND = 600
WEEK_S = 7 * 86400


def default_rows(period_s: float) -> int:
    """Ten minutes at a reading a second. Slower sensors tend to follow the day, so they get up to a week."""
    period_s = max(period_s, 1)
    return round(max(FEWEST_ROWS, min(ROWS_AT_A_SECOND * period_s**0.4, WEEK_S / period_s)))
