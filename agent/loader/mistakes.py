"""A mistake in a config, and how it is told."""

from collections.abc import Iterable
from pathlib import Path

from agent.text import printable

Key = tuple[str | int, ...]  # the way down to a value: names in mappings, positions in lists
MAX_SHOWN = 20


class Mistake(Exception):
    def __init__(self, line: int, key: Key, fix: str) -> None:
        super().__init__(fix)
        self.line, self.key, self.fix = line, key, fix


def describe(path: Path, mistakes: list[Mistake]) -> str:
    """One line a mistake, in the `file:line:` form that editors can jump to."""
    lines = []
    for mistake in sorted(mistakes[:MAX_SHOWN], key=lambda mistake: mistake.line):
        key = ".".join(name[:60] for name in mistake.key if isinstance(name, str))
        lines.append(printable(f"{path}:{mistake.line}: {key + ': ' if key else ''}{mistake.fix}"))
    if len(mistakes) == 1:
        return lines[0]
    count = len(mistakes) if len(mistakes) <= MAX_SHOWN else f"more than {MAX_SHOWN}"
    return "\n".join([f"the config has {count} mistakes", *lines])


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches  # a valid config never needs it

    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), spellings, n=1, cutoff=0.7)
    return f"did you mean `{spellings[close[0]]}`?" if close else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The nearest of `choices`, or else a list of them."""
    choices = list(choices)
    more = ", ..." if len(choices) > MAX_SHOWN else ""
    return did_you_mean(word, choices) or f"choose from {', '.join(choices[:MAX_SHOWN])}{more}"
