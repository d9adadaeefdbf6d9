"""Findings, in words that stand alone on a phone."""

import numpy as np

from agent.detect.verdicts import Finding, Severity
from agent.models.columns import Column, Floats
from agent.models.wording import digits_for, number


def deviation(column: Column, values: Floats, expected: Floats, limit: float, rule: str, since: float) -> Finding:
    """Describes a signal from its latest values."""
    known = np.isfinite(values - expected)
    values, expected = (rows[known] if known.any() else np.zeros(1) for rows in (values, expected))
    offsets = values - expected
    value, wanted, size = float(values[-1]), float(expected[-1]), float(np.abs(offsets).mean())
    one_sided, verb = abs(offsets.mean()) > 0.7 * size, "reads"
    if one_sided and offsets[-1] / offsets.mean() < 0.5:  # the latest reading alone would not show what is wrong
        value, wanted, verb = float(values.mean()), float(expected.mean()), "has lately averaged"
    reads, should = (_amount(x, column, abs(value - wanted) / 10) for x in (value, wanted))
    off = abs(value - wanted)
    if one_sided:
        normally = f" (up to {_amount(limit, column)} is normal)" if off > limit else ""
        how = f"{_amount(off, column)} too {'high' if value > wanted else 'low'}{normally}"
        text = f"{column.name} {verb} {reads} where {should} is expected: {how}."
    else:
        text = f"{column.name} is erratic: it swings by about {_amount(size, column)} around the expected {should}."
    severity: Severity = "critical" if size > 10 * limit else "major" if size > 3 * limit else "warning"
    return Finding(column.name, [column.name], value, wanted, rule, text, severity, since)


def joined(earlier: Finding, later: Finding) -> Finding:
    """The first finding stays in front, and names the signals that followed."""
    signals = [*earlier.signals, *(name for name in later.signals if name not in earlier.signals)]
    text = f"{earlier.text.partition(_ALSO)[0]}{_ALSO}{', '.join(signals[1:])}."
    severity = max(earlier.severity, later.severity, key=("warning", "major", "critical").index)
    return earlier._replace(signals=signals, text=text, severity=severity)


def stuck(columns: list[Column], value: float, readings: int, longest: int, since: float) -> Finding:
    column, names = columns[0], [column.name for column in columns]
    text = (
        f"{column.name} has read exactly {_amount(value, column, abs(value) / 1e5)} for {readings} readings in a row."
    )
    if len(names) > 1:
        text += f"{_ALSO}{', '.join(names[1:])}."
    rule = f"{column.name} normally changes within {longest + 1} readings" if longest else f"{column.name} always moves"
    return Finding(column.name, names, value, None, rule, text, "warning", since)


def pattern(
    columns: list[Column], value: float, rule: str, misses: int, tries: int, miss_rate: float, since: float
) -> Finding:
    """The first column is the one that the rule speaks about."""
    column = columns[0]
    observed = value if column.labels is None else column.labels[int(value)]
    shown = _amount(value, column) if column.labels is None else str(observed)
    wanted = rule.rpartition(" THEN ")[2]
    text = (
        f"{column.name} is {shown}, but the rule says {wanted}. It has failed {misses} of the last {tries} times; "
        f"normally it fails about once in {number(1 / miss_rate, 2)}."
    )
    return Finding(column.name, [column.name for column in columns], observed, wanted, rule, text, "warning", since)


_ALSO = " Also affected: "


def _amount(value: float, column: Column, resolution: float = 0) -> str:
    return f"{number(value, digits_for(value, resolution))} {column.unit}".rstrip()
