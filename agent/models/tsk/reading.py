"""Rules as a person reads them, in the sensors' own units."""

from typing import Any, NamedTuple

import numpy as np

from agent.models.columns import Column, Floats, Ints
from agent.models.tsk.arrays import TINY, Reals
from agent.models.tsk.premises import FALSE, Inference, Premises
from agent.models.tsk.rulebase import RuleBase
from agent.models.tsk.window import Window
from agent.models.wording import COSINE, HOUR, SINE, digits_for, hours, number, signed, state, time_of_day

Json = dict[str, Any]
Term = tuple[Column, float, float]  # an input, its slope and its value
LABELS = ("very low", "low", "medium", "high", "very high")
MOST_TERMS = 5  # in a text
ROWS = 1024


class _End(NamedTuple):
    """One transition of a fuzzy set."""

    middle: float
    width: float
    label: str

    @property
    def text(self) -> str:
        return signed(number(self.middle, digits_for(self.middle, self.width / 10)))


def describe(rules: RuleBase, window: Window, t: int, which: Ints, columns: list[Column], target: Column) -> list[Json]:
    """The rules `which` of target t. The numbers are exact; the text rounds them, and keeps few terms."""
    own = rules.take(np.array([t]))
    step = 1 + window.learned // ROWS
    x, trust = window.inputs(slice(0, window.learned, step)), window.trust[t, : window.learned : step]
    y, seen = window.targets(slice(window.learned))[t], own.evaluate(Inference(own.premises), x, True)
    described = []
    for rule in which:
        literals = _literals(own.premises, rule, columns, x)
        then, terms, level, resolution = _consequent(own, rule, seen.terms[0], seen.firing[0, rule] * trust, columns)
        body, error = _premise_text(literals, columns, x), float(np.sqrt(own.mse[0, rule]))
        text = f"{target.name} ≈ {_value(terms, level, resolution, error, target, y)}"
        described.append(
            {
                "text": f"IF {body} THEN {text}" if body else text,
                "if": literals,
                "then": then,
                "share": float(own.share[0, rule]),
                "error": error,
            }
        )
    return described


def premise(rules: RuleBase, window: Window, t: int, rule: int, columns: list[Column]) -> str:
    own, x = rules.premises.take(np.array([t])), window.inputs(slice(0, window.learned, 1 + window.learned // ROWS))
    return _premise_text(_literals(own, rule, columns, x), columns, x)


def formula(terms: list[Term], result: float, resolution: float) -> str:
    """The constant makes the rounded sum come to `result`."""
    parts = []
    for column, slope, value in terms:
        value = min(value, 1) if column.categorical else value
        shown = number(slope, max(2, digits_for(slope, resolution / (abs(value) + TINY)) - 1))
        result -= float(shown) * value
        parts.append(f"{shown}·{_term(column)}")
    if not parts or abs(result) > resolution / 10:
        parts.append(number(result, digits_for(result, resolution)))
    rest = [f"− {part[1:]}" if part.startswith("-") else f"+ {part}" for part in parts[1:]]
    return " ".join([signed(parts[0]), *rest])


def _value(terms: list[Term], level: float, resolution: float, error: float, target: Column, values: Floats) -> str:
    """The clock's sine and cosine are told together, as the wave that they make."""
    wave = [term for term in terms if term[0] is SINE or term[0] is COSINE]
    others = [term for term in terms if term[0] is not SINE and term[0] is not COSINE]
    if not wave:
        return formula(terms, level, resolution) if terms else _constant(level, error, target, values)
    swing = sum(slope * (1j if column is SINE else 1) for column, slope, _ in wave)
    rest = formula(others, level - sum(slope * value for _, slope, value in wave), resolution)
    peak = time_of_day(round(np.angle(swing) * 24 / np.pi) % 48 / 2)
    return f"{rest} + a daily swing of ±{number(abs(swing), 2)} that peaks at {peak}"


def _constant(level: float, error: float, target: Column, values: Floats) -> str:
    """With its spread, and to the same decimal place. Blended with others, it may lie beyond what was ever read."""
    if (values == values).any():
        level = float(np.clip(level, np.nanmin(values), np.nanmax(values)))
    if not 1e-6 * abs(level) < error < np.inf:
        return f"{signed(number(level, 6))} ± 0 {target.unit}".rstrip()
    level = round(level, 1 - int(np.floor(np.log10(error))))
    return f"{signed(number(level, 9))} ± {number(error, 2)} {target.unit}".rstrip()


def _literals(premises: Premises, rule: int, columns: list[Column], x: Floats) -> list[Json]:
    return [_literal(premises, code, columns, x) for code in premises.literals[0, rule] if code > FALSE]


def _literal(premises: Premises, code: int, columns: list[Column], x: Floats) -> Json:
    fuzzy_set, negated = divmod(int(code), 2)
    index = premises.column[0, fuzzy_set]
    column = columns[index]
    (rise, fall), (up, down) = premises.middles[0, fuzzy_set].tolist(), premises.widths[0, fuzzy_set].tolist()
    if column.labels is not None:
        return {"signal": column.name, "equals": _label(column, round(rise + 0.5)), "negated": bool(negated)}
    corners = [rise - up / 2, rise + up / 2, fall - down / 2, fall + down / 2]
    if negated and fall == np.inf:  # "not high" reads better as "low", and is the same set
        corners, rise, fall, negated = [-np.inf, -np.inf, *corners[:2]], -np.inf, rise, False
    values = x[index][~np.isnan(x[index])]
    below, above = (float(np.count_nonzero(values < edge) / max(len(values), 1)) for edge in (rise, fall))
    if fall == np.inf:
        label = "very high" if below > 0.85 else "high" if below > 0.3 else "not low"
    elif rise == -np.inf:
        label = "very low" if above < 0.15 else "low" if above < 0.7 else "not high"
    else:
        label = LABELS[min(int((below + above) / 2 * len(LABELS)), len(LABELS) - 1)]
    return {
        "signal": column.name,
        "label": label,
        "negated": bool(negated),
        "set": [corner if np.isfinite(corner) else None for corner in corners],
        "unit": column.unit,
    }


def _label(column: Column, index: int) -> str | bool:
    labels = column.labels or []
    return labels[index] if index < len(labels) else f"#{index}"


def _word(label: str | bool) -> str:
    return label if isinstance(label, str) else ("off", "on")[label]


def _premise_text(literals: list[Json], columns: list[Column], x: Floats) -> str:
    """One phrase a literal, except that a signal's positive literals are told together."""
    places = {column.name: place for place, column in enumerate(columns)}
    groups: dict[object, list[Json]] = {}
    for place, literal in enumerate(literals):
        groups.setdefault(place if literal["negated"] else literal["signal"], []).append(literal)
    phrases = []
    for group in groups.values():
        first, place = group[0], places[group[0]["signal"]]
        if "equals" not in first:
            phrases.append(_range_phrase(group, columns[place], x[place][x[place] == x[place]]))
        elif not (first["negated"] and first["signal"] in groups):  # "mode is eco" makes "mode is not boost" needless
            phrases.append(_state_phrase(first, columns[place]))
    return " AND ".join(filter(None, phrases))


def _state_phrase(literal: Json, column: Column) -> str:
    label, negated, labels = literal["equals"], literal["negated"], column.labels or []
    if isinstance(label, bool):  # what is not off is on
        return state(column, label != negated, _word(label != negated))
    if negated and len(labels) == 2 and label in labels:
        return f"{column.name} is {_word(labels[1 - labels.index(label)])}"
    return f"{column.name} is {'not ' * negated}{label}"


def _range_phrase(group: list[Json], column: Column, values: Floats) -> str:
    """The numbers are where membership passes 1/2. One beyond the `values` is left out, which may leave nothing."""
    first, unit = group[0], f" {column.unit}".rstrip()
    subject = f"{column.name} is not" if first["negated"] else f"{column.name} is"
    sets = [(literal["set"], literal["label"]) for literal in group]
    low = max((_End((a + b) / 2, b - a, label) for (a, b, _, _), label in sets if a is not None), default=None)
    high = min((_End((c + d) / 2, d - c, label) for (_, _, c, d), label in sets if c is not None), default=None)
    if len(values):
        least, most = (0, 24) if column is HOUR else (values.min(), values.max())
        # Such a set is a slope, on which the rule counts for most at that end of the range.
        if (low and low.middle >= most) or (high and high.middle <= least):
            extreme = "highest" if low and low.middle >= most else "lowest"
            return "" if first["negated"] else f"{column.name} is at its {extreme}"
        low, high = low if low and low.middle > least else None, high if high and high.middle < most else None
        if (low is None) != (high is None) and ((values == least) | (values == most)).all():
            return f"{subject} {signed(number(most if low else least, 7))}{unit}"
    if not (end := low or high):
        return ""
    if column is HOUR and not (low and high and high.middle <= low.middle):
        text = hours(*(each and round(4 * each.middle) / 4 for each in (low, high)))
        return text.replace(" is ", " is not ") if first["negated"] else text
    if low is None or high is None:
        bound = f"{'above' if end is low else 'below'} {end.text}{unit}"
        is_telling = end.label.endswith("high" if end is low else "low") and not end.label.startswith("not")
        return f"{subject} {end.label} ({bound})" if is_telling else f"{subject} {bound}"
    if high.middle - low.middle < min(low.width, high.width) / 4:  # the sets overlap in their slopes alone
        return f"{subject} about {low._replace(middle=(low.middle + high.middle) / 2).text}{unit}"
    if len(group) > 1:
        return f"{subject} between {low.text} and {high.text}{unit}"
    return f"{subject} {first['label']} ({low.text} to {high.text}{unit})"


def _consequent(
    rules: RuleBase, rule: int, z: Floats, cover: Floats, columns: list[Column]
) -> tuple[Json, list[Term], float, float]:
    """Its exact numbers, and the terms, level and resolution of its text."""
    then = rules.consequents
    weights = then.weights[0, rule] * then.unit[0, 0]
    slopes, centre = weights * then.gain[0, :, 0], then.centre[0, :, 0]
    used = [p for p in range(1, len(weights)) if slopes[p]]
    names = {p: _term(columns[then.inputs[0, p]]) for p in used}
    constant = then.level[0, 0] + weights[0]
    exact = {"intercept": float(constant - slopes @ centre), "coefficients": {names[p]: float(slopes[p]) for p in used}}

    cover = cover / (cover.sum() + TINY)
    mean = z @ cover
    covariance = ((z - mean[:, None]) * cover) @ (z - mean[:, None]).T
    error = float(np.sqrt(rules.mse[0, rule]))
    kept, short = _shorten(
        covariance, weights, used, MOST_TERMS, max(error, float(np.sqrt(rules.share[0] @ rules.mse[0] / 2)))
    )
    gain = then.gain[0, kept, 0]
    usual = centre[kept] + mean[kept] / gain
    intercept = constant + weights[1:] @ mean[1:]
    resolution = max(error / 2, 1e-3 * then.unit[0, 0])
    terms = list(zip([columns[then.inputs[0, p]] for p in kept], short * gain, usual, strict=True))
    return exact, terms, intercept, resolution


def _shorten(covariance: Floats, weights: Floats, terms: list[int], most: int, error: float) -> tuple[list[int], Reals]:
    """The few terms, and their weights, that say nearly the same as all of them over the rule's own rows."""
    left = covariance.copy()
    negligible = max(0.15 * error**2, 1e-4 * weights @ covariance @ weights)
    kept: list[int] = []
    while terms and len(kept) < most:
        gains = (left @ weights)[terms] ** 2 / (left.diagonal()[terms] + 1e-6)
        if gains.max() <= negligible:
            break
        kept.append(best := terms[int(gains.argmax())])
        left -= np.outer(left[best], left[best]) / left[best, best]
    return kept, np.linalg.solve(covariance[np.ix_(kept, kept)], (covariance @ weights)[kept])


def _term(column: Column) -> str:
    """A categorical input counts 1 unless it has its first label."""
    if column.labels is None:
        return column.name
    if len(column.labels) == 2:
        return f"[{state(column, column.labels[1], _word(column.labels[1]))}]"
    return f"[{column.name} is not {_word(_label(column, 0))}]"
