"""From a snapshot to the page, in as much detail as fits its size limit."""

import gzip
import json
from base64 import b64encode
from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from agent import __version__
from agent.events import Json
from agent.models.wording import number
from agent.replay.files import write_all
from agent.report import glossary
from agent.report.axes import Calendar
from agent.report.rows import Reader, recent_rows
from agent.report.views import Detail, Report
from agent.text import counted, epoch_s, printable, time_zone

MAX_BYTES = 2_900_000
FULL_DETAIL = Detail(signals=400, bins=36_000, window_bins=400, rules=64, descriptive=200, alarms=200, close_ups=100)
MANY_SIGNALS = 100
MAX_STREAM_LINES = 2000
MAX_TEXT_CHARS = 2000


def write_page(path: Path, snapshot: Json) -> None:
    write_all({Path(path): [render_page(snapshot)]})


def render_page(snapshot: Json, read: Reader | None = None) -> str:
    """The snapshot may also have "title", "notes", "timezone", "timed", and "end_s" for when the history ends.

    Beside its rules, each stream may have "alarms", "alarm_count", "explain" and "warmed_up_s". Its rows are those
    under "recent", or else they come from `read`, and "span" has their first and last time.
    """
    template = _environment().get_template("page.html")
    zone = time_zone(snapshot.get("timezone", "UTC"))
    report = Report(snapshot, Calendar(zone if snapshot.get("timed", True) else None))
    title = snapshot.get("title") or snapshot.get("id") or ", ".join(stream.title for stream in report.streams[:3])
    detail = FULL_DETAIL
    if sum(len(stream.units) for stream in report.streams) > MANY_SIGNALS:
        detail = detail._replace(rules=detail.rules // 4, descriptive=detail.descriptive // 4)
    while True:
        report.draw(detail, read or partial(recent_rows, snapshot["streams"]))
        page = template.render(
            title=title,
            notes=snapshot.get("notes", ()),
            report=report,
            listed=report.streams[:MAX_STREAM_LINES],
            data=_packed(report.as_json()),
        )
        size = len(page.encode())
        if size <= MAX_BYTES or not report.drawn:
            return page
        for _ in range((size // MAX_BYTES).bit_length()):
            detail = detail.halved()


def _packed(data: Json) -> str:
    """A third of the size, and no character of a sensor's text is left that could end the element around it."""
    return b64encode(
        gzip.compress(json.dumps(data, separators=(",", ":"), allow_nan=False).encode(), 6, mtime=0)
    ).decode()


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("agent.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"version": __version__, "glossary": glossary}
    environment.filters |= {"number": _number, "percent": _percent, "text": _text, "count": counted, "epoch_s": epoch_s}
    environment.filters["rule_text"] = lambda rule: rule if isinstance(rule, str) else rule["text"]
    return environment


def _text(value: object) -> str:
    text = printable(str(value))
    return text if len(text) <= MAX_TEXT_CHARS else f"{text[:MAX_TEXT_CHARS]}…"


def _number(value: float | None) -> str:
    return "" if value is None else number(value)


def _percent(share: float) -> str:
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 0.9995 else f"{share:.0%}"
