"""Rules, alarms and status as people read them. Text from sensors is shown as text, never as markup or escapes."""

import io
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from agent.events import Json
from agent.habit import parted
from agent.text import counted, duration, printable

PIPE_WIDTH = 1000  # a pipe gets each record on one line, for grep
COLOURS = {"warning": "yellow", "major": "red", "critical": "bold red"}
WATCH = {
    "well": ("well watched.", "green"),
    "weakly": ("only weakly watched.", "yellow"),
    "not yet": ("not watched yet.", "yellow"),
    "context": ("only context.", "dim"),
}

if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(errors="backslashreplace")  # rules hold signs such as ≈, which not every locale has
stdout = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else PIPE_WIDTH)
stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)


def plain(value: object, style: str = "") -> Text:
    return Text(printable(str(value)), style)


def say(text: str, style: str = "") -> None:
    """One line on stderr, beside the results."""
    stderr.print(plain(text, style), soft_wrap=True)


def phase_of(stream: Json) -> str:
    """Of a stream's entry in the status."""
    return f"warmup {stream['progress']:.0%}" if stream["phase"] == "warmup" else str(stream["phase"])


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], numbers: Sequence[str] = ()) -> Table:
    """Cells wrap and are never cut off. The columns named in `numbers` are set to the right."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, header_style="dim")
    for header in headers:
        grid.add_column(header, justify="right" if header in numbers else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else plain("" if cell is None else cell) for cell in row))
    return grid


def show_rules(snapshot: Json, limit: int | None = None) -> None:
    """At most `limit` lines in each table; all of them for None or 0."""
    if not snapshot["streams"]:
        stdout.print("No stream has had a message yet, so there are no rules.")
    for name, stream in snapshot["streams"].items():
        stdout.print(plain(name, "bold"), f"({stream['rows']:,} rows)")
        _show_habits(stream.get("habits", []), limit or None)
        if stream["descriptive"] or not stream.get("habits"):
            _show_descriptive(stream["descriptive"], limit or None)
        for signal, rules in stream["predictive"].items():
            _show_predictive(signal, rules, limit or None)
        stdout.print()


def _show_habits(habits: list[Json], limit: int | None) -> None:
    for title, group in zip(("what it usually does", "what has changed"), parted(habits), strict=True):
        if group:
            _show_indented(table([f"{title}{_part(group, limit)}"], [[habit["text"]] for habit in group[:limit]]))


def _show_descriptive(rules: list[Json], limit: int | None) -> None:
    if not rules:
        stdout.print("\n  No descriptive rules so far.")
        return
    rows = [(f"{rule['precision']:.0%}", f"{rule['recall']:.0%}", rule["text"]) for rule in rules[:limit]]
    headers = "precision", "recall", f"what goes together{_part(rules, limit)}"
    _show_indented(table(headers, rows, headers[:2]))


def _show_predictive(signal: str, rules: list[Json], limit: int | None) -> None:
    most_used = sorted(rules, key=lambda rule: -rule["share"])[:limit]
    rows = [(f"{rule['share']:.0%}", _number(rule["error"]), rule["text"]) for rule in most_used]
    if rows:
        headers = "share", "error", f"what {printable(signal)} should be{_part(rules, limit)}"
        _show_indented(table(headers, rows, headers[:2]))


def _show_indented(block: Table | Text) -> None:
    """Without the spaces that rich pads each line with, which would fill a pipe and spoil a resized window."""
    segments = [Segment.line()] if isinstance(block, Table) else []
    for line in stdout.render_lines(block, stdout.options.update_width(stdout.width - 2), pad=False):
        while line and not line[-1].text.strip():
            line.pop()
        segments += [Segment("  "), *line[:-1], *(end._replace(text=end.text.rstrip()) for end in line[-1:])]
        segments.append(Segment.line())
    stdout.print(Segments(segments))


def _part(rules: list[Json], limit: int | None) -> str:
    return f" (top {limit} of {len(rules)})" if limit and len(rules) > limit else ""


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}"


def show_changes(comparison: Json, limit: int | None = None) -> None:
    """At most `limit` rules of each sort of change."""
    for name, stream in comparison["streams"].items():
        before, now = stream["earlier_rows"], stream["rows"]
        rows = "new" if before is None else "gone" if now is None else f"{before:,} rows then, {now:,} now"
        stdout.print(plain(name, "bold"), f"({rows})")
        groups = {"what it usually does": stream["habits"]} if any(stream["habits"].values()) else {}
        groups["what goes together"] = stream["descriptive"]
        groups |= {f"what {signal} should be": changes for signal, changes in stream["predictive"].items()}
        for title, changes in groups.items():
            counts = [f"{len(changes[sort])} {sort}" for sort in ("appeared", "faded", "changed") if changes[sort]]
            lines = [(plain("appeared", "green"), text) for text in changes["appeared"][: limit or None]]
            lines += [(plain("faded", "red"), text) for text in changes["faded"][: limit or None]]
            for pair in changes["changed"][: limit or None]:
                lines += [(plain("was", "dim"), pair["was"]), (plain("now", "yellow"), pair["now"])]
            summary = ", ".join([*counts, f"{changes['unchanged']} unchanged"])
            _show_indented(table(("", f"{printable(title)}: {summary}"), lines))
        stdout.print()


def show_alarms(records: Iterable[Json]) -> None:
    """Each record as a heading with its explanation below, which stays readable on a narrow terminal."""
    told = set()
    for record in records:
        raised, event = record["state"] == "raised", record["event"]
        notes = [
            raised and record["severity"],
            event == "cleared" and record["reason"],
            raised and record["acknowledged"] and event != "acknowledged" and "acknowledged",
            record["shelved_until"] and f"shelved until {_moment(record['shelved_until'])}",
        ]
        colour = COLOURS.get(record["severity"], "") if raised else "green" if event == "cleared" else ""
        heading = [
            plain(_moment(record["time"]), "dim"),
            plain(event, colour),
            plain(f"{record['stream']}/{record['kind']}", "bold"),
            plain(", ".join(filter(None, notes))),
        ]
        stdout.print(Text("  ").join(heading))
        story = record["stream"], record.get("id"), record["text"]
        if (raised or event in ("cleared", "suppressed")) and story not in told:
            told.add(story)
            _show_indented(plain(record["text"]))


def _moment(iso_time: str) -> str:
    return f"{iso_time[:19].replace('T', ' ')}Z"


def show_explanation(streams: Json) -> None:
    if not streams:
        stdout.print("No stream has had a message yet.")
    for name, stream in streams.items():
        stdout.print(plain(name, "bold"), f"({stream['phase']})")
        for line in [plain(text, "red") for text in stream["alarms"]] + list(map(plain, stream["notes"])):
            _show_indented(line)
        for signal in stream["signals"]:
            _show_signal(signal)
        stdout.print()


def _show_signal(signal: Json) -> None:
    value, (watch, colour) = signal["value"], WATCH[signal["watch"]]
    shown = f"{value:.7g} {signal['unit']}".rstrip() if isinstance(value, float) else value
    reads = "has no value" if value is None else f"is {str(shown).lower() if isinstance(value, bool) else shown}"
    stdout.print()
    _show_indented(Text(" ").join([plain(signal["signal"], "bold"), plain(f"{reads}, and is"), plain(watch, colour)]))
    if signal["advice"]:
        _show_indented(plain(signal["advice"]))
    rows = [
        (
            plain(check["kind"], "" if check["armed"] else "dim"),
            "off" if not check["armed"] else None if check["score"] is None else f"{check['score']:.0%}",
            check["peak"] and f"{check['peak']['score']:.0%} at {_moment(check['peak']['time'])[5:16]}Z",
            plain(check["text"], "" if check["armed"] else "dim"),
        )
        for check in signal["checks"]
    ]
    if rows:
        _show_indented(table(("check", "now", "lately", "what it would take"), rows, ("now",)))


def show_status(status: Json) -> None:
    alarms = status["alarms"]
    stdout.print(
        plain(status["id"], "bold"),
        plain(f"is {status['state']}: version {status['version']}, up {duration(status['uptime_s'])},"),
        plain(f"{counted(alarms, 'alarm') if alarms else 'no alarms'} raised", "red" if alarms else "green"),
    )
    streams = status["streams"]
    rows = [
        (
            name,
            phase_of(stream),
            f"{stream['rows']:,}",
            len(stream["signals"]),
            ", ".join(stream.get("armed", ())),
            None if stream["score"] is None else f"{stream['score']:.2f}",
            plain(", ".join(stream["alarms"]), "red"),
            stream["waiting_for"],
        )
        for name, stream in streams.items()
    ]
    headers = "stream", "phase", "rows", "signals", "armed", "score", "alarms", "waiting for"
    _show_indented(table(headers, rows, numbers=("rows", "signals", "score")))
    counters = ", ".join(f"{name} {count:,}" for name, count in status["counters"].items() if count)
    stdout.print()
    stdout.print(plain(f"Counted: {counters or 'nothing yet'}"))
