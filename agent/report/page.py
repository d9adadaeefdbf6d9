"""From a snapshot to the page, in as much detail as fits its size limit."""

from collections.abc import Sequence
from datetime import UTC
from zoneinfo import ZoneInfo

from jinja2 import Environment, PackageLoader, StrictUndefined

from agent import __version__
from agent.events import Json
from agent.models.wording import number
from agent.report.charts import HEIGHT, WIDTH
from agent.report.views import Detail, StreamView
from agent.text import printable

MAX_BYTES = 2_900_000
MAX_SIGNALS = 400  # with a chart and rules, over all streams
MAX_STREAM_LINES = 2000
MAX_TEXT_CHARS = 2000


def render_page(snapshot: Json) -> str:
    """The snapshot may also have "title", "timezone" and "notes".

    Each stream may have "recent", "alarms", "close_ups", "alarm_count" and "timed" beside its rules.
    """
    template = _environment().get_template("page.html")
    zone = UTC if snapshot.get("timezone", "UTC") == "UTC" else ZoneInfo(snapshot["timezone"])
    streams = [StreamView(name, stream, zone) for name, stream in snapshot["streams"].items()]
    streams.sort(key=lambda stream: (-stream.raised, not stream.episodes))
    detail = Detail(signals=MAX_SIGNALS, groups=500, rules=64, descriptive=200, alarms=200, close_ups=40)
    if sum(len(stream.about) for stream in streams) > 100:
        detail = detail.halved().halved()
    while True:
        drawn = _draw(streams, detail)
        page = template.render(
            title=snapshot.get("title") or snapshot.get("id") or ", ".join(stream.name for stream in streams[:3]),
            notes=snapshot.get("notes", ()),
            zone=zone,
            streams=streams,
            listed=streams[:MAX_STREAM_LINES],
            drawn=drawn,
            detail=detail,
        )
        size = len(page.encode())
        if size <= MAX_BYTES or not drawn:
            return page
        for _ in range((size // MAX_BYTES).bit_length()):
            detail = detail.halved()


def _draw(streams: Sequence[StreamView], detail: Detail) -> list[StreamView]:
    drawn, room = [], detail.signals
    for stream in streams:
        if room <= 0:
            break
        stream.draw(detail, room)
        drawn.append(stream)
        room -= max(len(stream.about), 1)
    return drawn


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("agent.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"version": __version__, "width": WIDTH, "height": HEIGHT}
    environment.filters |= {"number": _number, "percent": _percent, "text": _text, "count": _count}
    environment.filters["rule_text"] = lambda rule: rule if isinstance(rule, str) else rule["text"]
    return environment


def _text(value: object) -> str:
    text = printable(str(value))
    return text if len(text) <= MAX_TEXT_CHARS else f"{text[:MAX_TEXT_CHARS]}…"


def _number(value: float | None) -> str:
    return "" if value is None else number(value)


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def _count(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
