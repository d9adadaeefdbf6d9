"""What a replay found, for the terminal."""

from datetime import datetime, tzinfo
from itertools import islice

from rich.padding import Padding

from agent.alarms.wording import subject_of
from agent.cli.terminal import COLOURS, phase_of, plain, show_rules, stdout, table
from agent.decode.labels import identity
from agent.events import Json
from agent.replay.driver import Replay
from agent.replay.episodes import Episode
from agent.replay.overview import Overview, Seen
from agent.text import counted, duration, iso, listing

MAX_ALARMS = 10
MAX_SIGNALS_READ = 40
MAX_STREAMS_WITH_RULES = 3
MAX_SIGNALS_WITH_RULES = 8
LOSSES = {
    "unreadable": "messages could not be read",
    "oversize": "messages were over a size limit",
    "stray_text": "values of numeric signals were text, and counted as missing",
    "error_codes": "values were a sensor's error code, such as -127, and counted as missing",
    "out_of_range": "values were outside their valid range, and counted as missing",
    "categories_over_limit": "values were beyond a signal's limit of categories, and counted as missing",
    "signals_over_limit": "values belonged to fields beyond a stream's max_signals",
}


def notes_on(replay: Replay) -> list[str]:
    """What the engine could not use, and which streams got nothing."""
    status = replay.engine.status(replay.now)
    notes = [f"{lost:,} {what}" for name, what in LOSSES.items() if (lost := status["counters"].get(name))]
    idle = [f"{name} is waiting for {s['waiting_for']}" for name, s in status["streams"].items() if not s["rows"]]
    return [*notes, *replay.complaints, *idle[:MAX_ALARMS]]


def show_overview(overview: Overview, zone: tzinfo | None) -> None:
    """`zone` is None for rows that have no times."""
    if not overview.signals:
        return
    span = ""
    if zone:
        first, last = (datetime.fromtimestamp(time_s, zone) for time_s in (overview.first_s, overview.last_s))
        span = f" from {first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S}, {zone}"
    stdout.print(plain(f"Read {overview.rows.total():,} rows{span}.", "bold"))
    rows = [
        (
            name if len(overview.rows) == 1 else f"{stream}: {name}",
            "categorical" if seen.column.categorical else "numeric",
            seen.column.unit,
            _range(seen),
            f"{1 - seen.present / overview.rows[stream]:.1%}",
        )
        for (stream, name), seen in islice(overview.signals.items(), MAX_SIGNALS_READ)
    ]
    stdout.print(table(("signal", "type", "unit", "range", "missing"), rows, numbers=["missing"]))
    if more := len(overview.signals) - len(rows):
        stdout.print(f"--rows has the readings of {more:,} more signals too.")
    stdout.print()


def _range(seen: Seen) -> str:
    if seen.column.labels is not None:
        return listing([identity(label) for label in seen.column.labels], 4)
    return f"{seen.lowest:.7g} to {seen.highest:.7g}" if seen.present else ""


def show_result(replay: Replay, snapshot: Json, timed: bool) -> None:
    """The rules come first, so that the alarms and the totals are what stays on the screen."""
    busy = {name: stream for name, stream in snapshot["streams"].items() if stream["rows"]}
    shown = {
        name: stream | {"predictive": dict(list(stream["predictive"].items())[:MAX_SIGNALS_WITH_RULES])}
        for name, stream in list(busy.items())[:MAX_STREAMS_WITH_RULES]
    }
    show_rules({"streams": shown}, 3)
    if shown != busy:
        stdout.print("--report and --snapshot have the rules of the other signals and streams too.\n")
    episodes, total = list(replay.episodes)[-MAX_ALARMS:], replay.episodes.counts.total()
    if total > len(episodes):
        stdout.print(f"The last {len(episodes)} of {total:,} alarms; --alarms has them all.\n")
    for episode in episodes:
        _show_episode(episode, timed)
    status = replay.engine.status(replay.now)["streams"]
    rows = [
        (
            name,
            f"{stream['rows']:,}",
            len(stream["signals"]),
            f"{replay.episodes.counts[name]:,}",
            f"{replay.rows_in_alarm[name] / stream['rows']:.1%}",
            phase_of(status[name]),
        )
        for name, stream in busy.items()
    ]
    headers = "stream", "rows", "signals", "alarms", "rows in alarm", "at the end"
    stdout.print(table(headers, rows, numbers=headers[1:5]))
    span = f" from {iso(replay.start.wall)} to {iso(replay.now.wall)}" if timed else ""
    stdout.print()
    stdout.print(plain(f"{counted(total, 'alarm') if total else 'No alarms'}{span}.", "bold"))
    if any(status[name]["phase"] == "warmup" for name in busy):
        stdout.print("Few checks are armed during the warm-up. Give more rows, or set its length with --warmup.")


def _show_episode(episode: Episode, timed: bool) -> None:
    first, ending = episode.first, "still raised"
    if episode.cleared_s is not None:
        lasted = max(episode.cleared_s - episode.raised_s, 0)
        ending = f"{episode.last['reason']} after {duration(lasted) if timed else f'{lasted:,.0f} rows'}"
    stdout.print(
        plain(first["time"] if timed else f"row {episode.raised_s:,.0f}", "dim"),
        plain(f"{subject_of(first['stream'])}/{first['kind']}", "bold"),
        plain(episode.severity, COLOURS.get(episode.severity, "")),
        plain(ending),
        sep="  ",
    )
    stdout.print(Padding(plain(first["text"]), (0, 0, 0, 2), expand=False))
    if first["rule"]:
        stdout.print(Padding(plain(f"Rule: {first['rule']}", "dim"), (0, 0, 0, 2), expand=False))
    stdout.print()
