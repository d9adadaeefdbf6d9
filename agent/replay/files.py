"""Opening history files, with plain words for what goes wrong."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from agent.errors import UsageError

MAX_LINE_CHARS = 16 * 1024 * 1024  # the largest packet, with every byte escaped, still fits
LATEST_S = 1e10  # the year 2286: a larger stamp is not in seconds


def open_text(path: Path, encoding: str = "utf-8-sig", errors: str = "strict") -> TextIO:
    try:
        return Path(path).open(encoding=encoding, errors=errors)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except LookupError:
        raise UsageError(f"{encoding!r} is not an encoding; try utf-8, cp1252 or utf-16") from None


def bounded_lines(file: TextIO) -> Iterator[str]:
    try:
        while line := file.readline(MAX_LINE_CHARS):
            if len(line) == MAX_LINE_CHARS:
                raise UsageError(f"{file.name} has a line of over {MAX_LINE_CHARS:,} characters")
            yield line
    except UnicodeError:
        raise UsageError(
            f"{file.name} is not {file.encoding.removesuffix('-sig')} text. Save it as CSV in UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
        ) from None
