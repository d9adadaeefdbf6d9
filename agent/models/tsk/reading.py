"""Rules as a person reads them, in the sensors' own units."""

from typing import Any, NamedTuple

import numpy as np

from agent.models.columns import Column, Floats, Ints
from agent.models.tsk.arrays import TINY, Reals
from agent.models.tsk.premises import FALSE, Inference, Premises
from agent.models.tsk.rulebase import RuleBase
from agent.models.tsk.window import Window
from agent.models.wording import digits_for, number, state

Json = dict[str, Any]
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
        return _signed(number(self.middle, digits_for(self.middle, self.width / 10)))


def describe(rules: RuleBase, window: Window, t: int, which: Ints, columns: list[Column], target: Column) -> list[Json]:
    """The rules `which` of target t. The numbers are exact; the text rounds them, and keeps few terms."""
    own = rules.take(np.array([t]))
    step = 1 + window.learned // ROWS
    x, trust = window.x[:, : window.learned : step], window.trust[t, : window.learned : step]
    seen = own.evaluate(Inference(own.premises), x, True)
    described = []
    for rule in which:
        literals = _literals(own.premises, rule, columns, x)
        then, sum_text = _consequent(own, rule, seen.terms[0], seen.firing[0, rule] * trust, columns, MOST_TERMS)
        body = " AND ".join(_phrases(literals))
        text = f"{target.name} ≈ {sum_text}"
        described.append(
            {
                "text": f"IF {body} THEN {text}" if body else text,
                "if": literals,
                "then": then,
                "share": float(own.share[0, rule]),
                "error": float(np.sqrt(own.mse[0, rule])),
            }
        )
    return described


def premise(rules: RuleBase, window: Window, t: int, rule: int, columns: list[Column]) -> str:
    own, x = rules.premises.take(np.array([t])), window.x[:, : window.learned : 1 + window.learned // ROWS]
    return " AND ".join(_phrases(_literals(own, rule, columns, x)))


def formula(terms: list[tuple[Column, float, float]], result: float, resolution: float) -> str:
    """Each term is an input, its slope and its value. The constant makes the rounded sum come to `result`."""
    parts = []
    for column, slope, value in terms:
        value = min(value, 1) if column.categorical else value
        shown = number(slope, max(2, digits_for(slope, resolution / (abs(value) + TINY)) - 1))
        result -= float(shown) * value
        parts.append(f"{shown}·{_term(column)}")
    if not parts or abs(result) > resolution / 10:
        parts.append(number(result, digits_for(result, resolution)))
    signed = [f"− {part[1:]}" if part.startswith("-") else f"+ {part}" for part in parts[1:]]
    return " ".join([_signed(parts[0]), *signed])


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


def _signed(text: str) -> str:
    return f"−{text[1:]}" if text.startswith("-") else text


def _word(label: str | bool) -> str:
    return label if isinstance(label, str) else ("off", "on")[label]


def _phrases(literals: list[Json]) -> list[str]:
    """One phrase a literal, except that a signal's positive literals are told together."""
    groups: dict[object, list[Json]] = {}
    for place, literal in enumerate(literals):
        groups.setdefault(place if literal["negated"] else literal["signal"], []).append(literal)
    # "mode is eco" makes "mode is not boost" needless.
    return [
        _phrase(group)
        for group in groups.values()
        if not ("equals" in group[0] and group[0]["negated"] and group[0]["signal"] in groups)
    ]


def _phrase(group: list[Json]) -> str:
    """The numbers are where membership passes 1/2."""
    first = group[0]
    subject = f"{first['signal']} is not" if first["negated"] else f"{first['signal']} is"
    if isinstance(label := first.get("equals"), bool):  # what is not off is on
        return state(first["signal"], label != first["negated"], _word(label != first["negated"]))
    if label is not None:
        return f"{subject} {label}"
    sets = [(literal["set"], literal["label"]) for literal in group]
    low = max((_End((a + b) / 2, b - a, label) for (a, b, _, _), label in sets if a is not None), default=None)
    high = min((_End((c + d) / 2, d - c, label) for (_, _, c, d), label in sets if c is not None), default=None)
    unit = f" {first['unit']}".rstrip()
    if low is None or high is None:
        end = next(end for end in (low, high) if end is not None)
        return f"{subject} {end.label} ({'above' if end is low else 'below'} {end.text}{unit})"
    if high.middle - low.middle < min(low.width, high.width) / 4:  # the sets overlap in their slopes alone
        return f"{subject} about {low._replace(middle=(low.middle + high.middle) / 2).text}{unit}"
    return f"{subject} {first['label'] if len(group) == 1 else 'in between'} ({low.text} to {high.text}{unit})"


def _consequent(
    rules: RuleBase, rule: int, z: Floats, cover: Floats, columns: list[Column], most: int
) -> tuple[Json, str]:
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
        covariance, weights, used, most, max(error, float(np.sqrt(rules.share[0] @ rules.mse[0] / 2)))
    )
    gain = then.gain[0, kept, 0]
    usual = centre[kept] + mean[kept] / gain
    intercept = constant + weights[1:] @ mean[1:]
    resolution = max(error / 2, 1e-3 * then.unit[0, 0])
    terms = list(zip([columns[then.inputs[0, p]] for p in kept], short * gain, usual, strict=True))
    return exact, formula(terms, intercept, resolution)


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
        return f"[{column.name} is {_word(column.labels[1])}]"
    return f"[{column.name} is not {_word(_label(column, 0))}]"
