"""The names of files in a config's text. They are changed in place, so the user's comments and layout stay."""

import re
from typing import NamedTuple

import yaml

from agent.loader import URLS_CREDENTIAL
from agent.loader.reader import NULLS
from agent.loader.syntax import parse

URLS = "notify.urls_file"
LOGIN = {"password_file": "password", "tls.ca_file": "ca.pem", "tls.cert_file": "cert.pem", "tls.key_file": "key.pem"}
# Each key that names a file, and what a copy of that file is called.
COPIES = {f"{link}.{key}": f"{link}-{copy}" for link in ("broker", "upstream") for key, copy in LOGIN.items()}
COPIES[URLS] = URLS_CREDENTIAL


class Name(NamedTuple):
    key: str
    value: str
    start: int
    end: int


def names_in(text: str) -> list[Name]:
    """The names in a valid config. One that YAML aliases give to several keys comes once, under the first."""
    found: dict[int, Name] = {}
    for key in COPIES:
        if name := name_of(text, key):
            found.setdefault(name.start, name)
    return list(found.values())


def name_of(text: str, key: str) -> Name | None:
    node: yaml.Node | None = parse(text)
    for part in key.split("."):
        node = _child(node, part)
    if not isinstance(node, yaml.ScalarNode) or not node.value or (not node.style and node.value in NULLS):
        return None
    return Name(key, node.value, node.start_mark.index, node.end_mark.index)


def renamed(text: str, new: dict[Name, str]) -> str:
    for name in sorted(new, key=lambda name: -name.start):
        # A node's text includes its anchor, and the line end of a block scalar.
        value = re.sub(r"(?s)\A(&\S+\s+)?.*?(\s*)\Z", rf"\g<1>{new[name]}\2", text[name.start : name.end])
        text = text[: name.start] + value + text[name.end :]
    return text


def _child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    if isinstance(node, yaml.SequenceNode):  # sections to merge, of which the first wins
        return next(filter(None, (_child(section, key) for section in node.value)), None)
    if not isinstance(node, yaml.MappingNode):
        return None
    entries: dict[str, yaml.Node] = {at.value: value for at, value in node.value}
    return entries.get(key) or _child(entries.get("<<"), key)
