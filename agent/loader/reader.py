"""YAML nodes to settings. The types in `agent.config` say how each piece of text is to be read."""

import re
from collections.abc import Collection
from typing import Any

import yaml
from msgspec import inspect as types

from agent.config import Config
from agent.loader.mistakes import MAX_SHOWN, Key, Mistake, did_you_mean, suggest
from agent.text import parse_duration

MAX_STEPS = 1_000_000  # aliases can make a small file stand for a huge one
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NULLS = ("null", "Null", "NULL", "~")
NUMBER = r"[-+]?((\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?|\.inf)"
SECRET_KEYS = ("password", "passwd", "pass", "secret", "token")
EXAMPLES = {
    "id": "id: pi1",
    "streams": "streams: {pump: {topics: [plant/pump]}}",
    "topic": "topic: plant/pump",
    "urls_file": "urls_file: notify-urls",
}

Entries = dict[str, tuple[yaml.Node, yaml.Node]]  # the node of each key and of its value


class Reader:
    """Reads on past a mistake, so that one run lists them all."""

    def __init__(self) -> None:
        self.mistakes: list[Mistake] = []
        self._lines: dict[Key, int] = {}
        self._steps = 0

    def config(self, root: yaml.Node) -> Config | None:
        """None if there are mistakes."""
        config: Config = self._read(root, types.type_info(Config), (), root)
        return None if self.mistakes else config

    def line_of(self, key: Key) -> int:
        """Where `key` stands, or else the nearest section around it."""
        while key not in self._lines:
            key = key[:-1]
        return self._lines[key]

    def _read(self, node: yaml.Node, kind: types.Type, key: Key, place: yaml.Node) -> Any:
        self._lines[key] = place.start_mark.line + 1
        self._spend(1, key)
        if len(self.mistakes) > MAX_SHOWN:
            return None
        try:
            return self._value(node, kind, key)
        except ValueError as error:
            return self._note(place, key, str(error))

    def _value(self, node: yaml.Node, kind: types.Type, key: Key) -> Any:
        if not node.tag.startswith("tag:yaml.org"):
            raise ValueError("tags such as !secret and !include are not supported; quote a value that starts with !")
        bare = node.value if isinstance(node, yaml.ScalarNode) and not node.style else None
        if bare == "":
            raise ValueError('has no value; give one or remove the line (a bare # starts a comment, so write "#")')
        if isinstance(kind, types.UnionType):
            if bare in NULLS and kind.includes_none:
                return None
            options = [option for option in kind.types if not isinstance(option, types.NoneType)]
            wants_keys = isinstance(node, yaml.MappingNode)
            kind = next((one for one in options if isinstance(one, types.StructType) == wants_keys), options[0])
        match kind:
            case types.StructType():
                return self._section(node, kind, key)
            case types.DictType():
                entries = self._entries(node, key).items()
                return {name: self._read(value, kind.value_type, (*key, name), at) for name, (at, value) in entries}
            case types.VarTupleType() | types.TupleType():
                return self._list(node, kind, key)
        if not isinstance(node, yaml.ScalarNode):
            raise ValueError("takes a single value; put it in quotes if it holds brackets, braces or a colon")
        if bare in NULLS:
            raise ValueError("cannot be null; give a value or remove the line")
        return _scalar(node.value, kind)

    def _section(self, node: yaml.Node, kind: types.StructType, key: Key) -> Any:
        fields = {field.encode_name: field for field in kind.fields}
        values = {}
        entries = self._entries(node, key)
        for name, (at, value) in entries.items():
            if name in fields:
                values[name] = self._read(value, fields[name].type, (*key, name), at)
                continue
            # What follows a colon is a value that lacks its space. It may be a secret, so the error leaves it out.
            word = name.partition(":")[0]
            if word.lower() in SECRET_KEYS:
                self._note(at, (*key, word), "a password goes in a file of its own; name that in `password_file`")
                return None  # with a comma in it, the rest of the password would be reported as an unknown key
            self._note(at, (*key, word), "needs a space after the colon" if ":" in name else _unknown(word, fields))
        unknown = [name.partition(":")[0] for name in entries if name not in fields]
        for name, field in fields.items():
            if field.required and name not in values and not (unknown and did_you_mean(name, unknown)):
                self.mistakes.append(
                    Mistake(self._lines[key], (*key, name), f"is missing; add, say, `{EXAMPLES[name]}`")
                )
        return None if self.mistakes else kind.cls(**{fields[name].name: value for name, value in values.items()})

    def _list(self, node: yaml.Node, kind: types.VarTupleType | types.TupleType, key: Key) -> tuple[Any, ...]:
        if isinstance(kind, types.TupleType):
            if not isinstance(node, yaml.SequenceNode) or len(node.value) != len(kind.item_types):
                raise ValueError("takes the lowest and the highest value, such as [-20, 120]")
            kinds = kind.item_types
        elif isinstance(node, yaml.SequenceNode):
            kinds = (kind.item_type,) * len(node.value)
        elif isinstance(kind.item_type, types.StructType):
            raise ValueError("takes a list; put each entry in braces, and all in brackets: [{above: -12, for: 20m}]")
        else:
            raise ValueError(f"takes a list; write [{node.value[:60] if isinstance(node.value, str) else 'a, b'}]")
        return tuple(self._read(item, kinds[i], (*key, i), item) for i, item in enumerate(node.value))

    def _entries(self, node: yaml.Node, key: Key, depth: int = 0) -> Entries:
        if not isinstance(node, yaml.MappingNode):
            raise ValueError("expected `key: value` pairs here, with a space after each colon and no leading dash")
        if depth > 20:
            raise ValueError("`<<` merges a section into itself")
        self._spend(len(node.value), key)
        own: Entries = {}
        for at, value in node.value:
            if not isinstance(at, yaml.ScalarNode):
                self._note(at, key, "a key must be plain text; put it in quotes")
            elif at.value in own:
                first = own[at.value][0].start_mark.line + 1
                self._note(at, (*key, at.value), f"is already set on line {first}; remove or rename one of the two")
            else:
                own[at.value] = at, value
        if "<<" in own and not getattr(own["<<"][0], "style", None):  # in quotes it is a name
            _, merged = own.pop("<<")
            for source in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
                own = self._entries(source, key, depth + 1) | own
        return own

    def _spend(self, steps: int, key: Key) -> None:
        self._steps += steps + 1
        if self._steps > MAX_STEPS:
            raise Mistake(self.line_of(key), key, "the aliases expand too far; use `fleet` for many like devices")

    def _note(self, place: yaml.Node, key: Key, fix: str) -> None:
        self.mistakes.append(Mistake(place.start_mark.line + 1, key, fix))


def _scalar(text: str, kind: types.Type) -> Any:
    shown = f"`{text[:60]}`"
    match kind:
        case types.StrType():
            if "\0" in text or re.search("[\ud800-\udfff]", text):
                raise ValueError("holds a NUL or half a character; remove the escape")
            return text
        case types.BoolType():
            if text.lower() not in BOOLEANS:
                raise ValueError(f"{shown} is neither true nor false")
            return BOOLEANS[text.lower()]
        case types.LiteralType():
            choices = {str(choice): choice for choice in kind.values}
            if text not in choices:
                raise ValueError(f"{shown} is not an option; {suggest(text, choices)}")
            return choices[text]
        case types.IntType() | types.FloatType():
            if len(text) > 40 or not re.fullmatch(NUMBER, text):
                raise ValueError(f"{shown} is not a number; write digits with a decimal point if any, and no unit")
            return _in_range(float(text.replace("_", "").replace(".inf", "inf")), kind)
        case types.CustomType():
            seconds = parse_duration(text[:60])
            if seconds <= 0:
                raise ValueError("must be longer than zero, such as 30s")
            return kind.cls(seconds)
    raise TypeError(f"the loader cannot read a setting of type {kind}")


def _in_range(number: float, kind: types.IntType | types.FloatType) -> float:
    if kind.ge is not None and number < kind.ge:
        raise ValueError(f"must be at least {kind.ge}, not {number:g}")
    if kind.le is not None and number > kind.le:
        raise ValueError(f"must be at most {kind.le}, not {number:g}")
    if isinstance(kind, types.FloatType):
        return number
    if not number.is_integer() or number >= 2**31:
        raise ValueError(f"must be a whole number below 2^31, not {number:g}")
    return int(number)


def _unknown(name: str, known: Collection[str]) -> str:
    advice = []
    if sections := _sections_with(name, types.type_info(Config), ()):
        advice.append(f"it belongs {' or '.join(sections)}, so check the indent")
    if near := did_you_mean(name, known):
        advice.append(near)
    return f"unknown key; {'; or '.join(advice) or suggest(name, known)}"


def _sections_with(name: str, kind: types.Type, section: tuple[str, ...]) -> list[str]:
    """The sections that do have a key called `name`."""
    match kind:
        case types.UnionType():
            return [found for option in kind.types for found in _sections_with(name, option, section)]
        case types.DictType():
            return _sections_with(name, kind.value_type, (*section, "<name>"))
        case types.VarTupleType():
            return _sections_with(name, kind.item_type, section)
        case types.StructType():
            here = f"under {'.'.join(section)}" if section else "at the top level"
            below = [s for field in kind.fields for s in _sections_with(name, field.type, (*section, field.name))]
            return [here, *below] if any(field.encode_name == name for field in kind.fields) else below
    return []
