"""The file of URLs. They are secrets, so no message quotes any part of the file."""

import stat
from importlib.util import find_spec
from pathlib import Path

from agent.errors import UsageError

MAX_URLS = 32  # each has a thread and a queue
MAX_BYTES = 64 * 1024


def obstacle(path: Path) -> str | None:
    """Why this user cannot send to the URLs from this installation, whatever the file holds."""
    if find_spec("apprise") is None:
        return "sending needs Apprise, which is an extra; in the checkout, run: pip install '.[notify]'"
    try:
        path.open("rb").close()
    except OSError as error:
        return f"cannot read the urls_file {path}: {error.strerror}"
    return None


def exposure(path: Path) -> str | None:
    if path.stat().st_mode & stat.S_IROTH:
        return f"every user of this machine can read the URLs, which are secrets; run: chmod 600 {path}"
    return None


def read(path: Path) -> dict[str, int]:
    """Each URL, once, with the number of its line. Call `obstacle` first."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise UsageError(f"the urls_file {path} has over {MAX_BYTES // 1024} KB, so it is hardly a list of URLs")
    try:
        lines = content.decode("utf-8-sig").split("\n")
    except UnicodeError:
        raise UsageError(f"the urls_file {path} is not UTF-8 text") from None
    urls: dict[str, int] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            urls.setdefault(line, number)
    if not 1 <= len(urls) <= MAX_URLS:
        raise UsageError(f"the urls_file {path} has {len(urls)} URLs; it needs 1 to {MAX_URLS}, one a line")
    return urls
