"""Text to YAML nodes. Every scalar stays text, so YAML never guesses that `on` is true or that `010` is 8."""

import re

import yaml

from agent.loader.mistakes import Mistake

QUOTE = "put a value in quotes if it starts with one of # % * & @ ` ! or holds a colon and a space"
ADVICE = {
    "'\\t'": "indent with spaces, not tabs",
    "alias": 'a value that starts with * needs quotes, such as "*_raw"',
    "flow sequence": f"close the list with ], and {QUOTE}",
    "flow mapping": f"close the braces, put commas between the keys, and {QUOTE}",
    "flow node": f"close the brackets, and {QUOTE}",
    "quoted scalar": "close the quotes; a backslash needs single quotes",
    "single document": "remove the `---`",
    "simple key": "write `key: value`, with a space after the colon",
    "block": "line up the keys of one section at the same indent",
}


def parse(text: str) -> yaml.Node:
    try:
        parser = yaml.BaseLoader(text)
    except yaml.reader.ReaderError as error:
        raise Mistake(text.count("\n", 0, error.position) + 1, (), "remove the control character here") from None
    try:
        root = parser.get_single_node()
    except yaml.MarkedYAMLError as error:
        raise _explained(error) from None
    except RecursionError:
        raise Mistake(parser.line + 1, (), "this is nested too deeply to be a config") from None
    except (ValueError, OverflowError):
        raise Mistake(parser.line + 1, (), "not valid YAML; this escape names no character, so remove it") from None
    if root is None:
        raise Mistake(1, (), "the file is empty; it needs `id` and `streams`, and `rulewatch scan` drafts both")
    return root


def _explained(error: yaml.MarkedYAMLError) -> Mistake:
    cause = f"{error.context or ''} {error.problem}"
    advice = next((advice for sign, advice in ADVICE.items() if sign in cause), f"check the indent, and {QUOTE}")
    # What was left open is noticed only lines later, so the place to look is where it began.
    left_open = any(sign in cause for sign in ("flow", "quoted scalar", "simple key"))
    mark = error.context_mark if left_open else error.problem_mark
    # PyYAML quotes the text that it stumbled on, which may be a password.
    problem = re.sub(r"(alias|anchor|handle) ['\"].*", r"\1", error.problem or "")
    return Mistake(mark.line + 1 if mark else 1, (), f"not valid YAML ({problem}); {advice}")
