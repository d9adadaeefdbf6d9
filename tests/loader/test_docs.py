"""The config reference and every YAML example stay true."""

import re
from pathlib import Path

import pytest
import yaml
from msgspec import inspect as types

from agent import config
from agent.errors import UsageError
from agent.loader import load
from agent.text import parse_duration

PROJECT = Path(__file__).parents[2]
REFERENCE = (PROJECT / "docs/configuration.md").read_text()
PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(example, id=f"{page.name}-{number}")
    for page in PAGES
    for number, example in enumerate(re.findall(r"^```ya?ml\n(.*?)^```", page.read_text(), re.M | re.S), 1)
]


def documented(section):
    """The table under a section's heading, as {key: (default, meaning)}."""
    heading = "Top level" if section is config.Config else section.__name__
    text = re.search(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", REFERENCE, re.M | re.S | re.I)[1]
    rows = re.findall(r"^\| `(\w+)` \|(.*?)\|(.*)\|$", text, re.M)
    return {key: (default.strip(" `"), meaning) for key, default, meaning in rows}


@pytest.mark.parametrize("section", config.Section.__subclasses__(), ids=lambda section: section.__name__)
def test_the_reference_has_each_key_with_its_default_choices_and_range(section):
    table = documented(section)
    fields = types.type_info(section).fields
    assert table.keys() == {field.encode_name for field in fields}
    for field in fields:
        default, meaning = table[field.encode_name]
        if field.required:
            assert default == "required"
        elif isinstance(field.default, config.Seconds):
            assert parse_duration(default) == field.default
        elif isinstance(field.default, str | int | float):
            assert yaml.safe_load(default or "''") == field.default, field.name
        else:
            assert default == "", field.name
        for kind in getattr(field.type, "types", [field.type]):
            for choice in getattr(kind, "values", ()):
                assert f"`{choice}`" in meaning.replace('"', ""), field.name
            if getattr(kind, "le", None):
                assert f"{kind.ge} to {kind.le}" in meaning, field.name


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_yaml_example_is_a_valid_config_or_a_top_level_part_of_one(tmp_path, example):
    given = yaml.safe_load(example)
    rest = {"id": "id: pi1\n", "streams": "streams: {pump: {topics: [plant/pump]}}\n"}
    (tmp_path / "config.yaml").write_text(example + "".join(line for key, line in rest.items() if key not in given))
    assert load(tmp_path / "config.yaml").streams.keys() == given.get("streams", {"pump": None}).keys()


def test_the_error_shown_is_the_one_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text(re.search(r"```yaml\n(.*?)```", REFERENCE, re.S)[1].replace("period:", "peroid:"))
    with pytest.raises(UsageError) as caught:
        load(Path("config.yaml"))
    assert f"rulewatch: {caught.value}\n" in REFERENCE
