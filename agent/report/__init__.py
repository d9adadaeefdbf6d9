"""The report: one page that needs no network, made from a snapshot and a bounded history."""

from pathlib import Path

from agent.events import Json
from agent.replay.files import write_all


def write_page(path: Path, snapshot: Json) -> None:
    from agent.report.page import render_page  # Jinja2 is slow to import, and a replay's trace does not need it

    write_all({Path(path): [render_page(snapshot)]})
