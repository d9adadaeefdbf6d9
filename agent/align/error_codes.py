"""Numbers that sensors and gateways send in place of a reading."""

# DS18B20 libraries give −127 °C for no probe. The others are loggers' conventions, and the ends of registers.
SURE_CODES = frozenset(
    {-127.0, -196.6, -273.15, -999.0, -999.9, -9999.0, -99999.0, 9999.0, 99999.0}
    | {round(end / scale, digits) for end in (-32768, 32767, 65535) for scale in (1, 10, 100) for digits in (1, 2)}
    | {-(2.0**31), 2.0**31 - 1, 2.0**32 - 1}
)
# Ordinary values of many signals, too. A DS18B20 reads 85 °C (185 °F) until its first conversion.
DOUBTFUL_CODES = frozenset({85.0, 185.0, -99.0, -200.0, 255.0, 999.0, 999.9, 1023.0, 4095.0})


def is_error_code(raw: float, low: float, high: float) -> bool:
    """Whether `raw` is a known code that lies far from the signal's readings so far, which span `low` to `high`."""
    if low > high:
        return raw in SURE_CODES
    if raw in SURE_CODES:
        return max(raw - high, low - raw) > 0.1 * abs(raw)
    # Equipment at rest reads zero or a constant, and may then start at any value.
    at_rest = low in (0, high)
    return raw in DOUBTFUL_CODES and not at_rest and max(raw - high, low - raw) > max(high - low, 0.25 * abs(raw))
