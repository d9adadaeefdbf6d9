"""`rulewatch replay`: run history through the engine, and show what it would have done."""

import argparse
import dataclasses
import gc
from collections.abc import Iterable
from datetime import tzinfo
from math import inf
from pathlib import Path

import msgspec
from msgspec.structs import replace

from agent import store
from agent.cli.options import count
from agent.cli.progress import progress
from agent.cli.replay_result import notes_on, show_overview, show_result
from agent.cli.table_options import add_table_options, refuse_table_options, table_options
from agent.cli.terminal import say
from agent.config import Config, Stream
from agent.decode.values import DecimalMark
from agent.engine.outgoing import encode
from agent.errors import UsageError
from agent.events import AGENT, Json
from agent.loader import load
from agent.replay import wiring
from agent.replay.between import OnReading
from agent.replay.capture import read_capture
from agent.replay.driver import Listener, OnRecords, Replay
from agent.replay.files import check_outputs, write_all
from agent.replay.overview import Overview
from agent.replay.sources import CaptureSource, Source, TableSource, is_capture
from agent.replay.table import open_table
from agent.replay.table.signals import names_in_option
from agent.replay.table.zones import zone_given
from agent.replay.writers import RecordWriter, RowWriter
from agent.report.spool import Spool
from agent.store.folder import claim
from agent.text import fits_any

# Saved state remembers how often each sensor reports. If that is unknown, a slow guess raises no false `silent`.
UNKNOWN_SPACING_S = 3600

UNTIMED_WARMUP = 600  # rows, for a table in which no time passes that could arm a check

EXAMPLES = """examples:
  rulewatch replay history.csv --report report.html
  rulewatch replay pump.csv --warmup 400 --ignore anomaly --rows verdicts.csv
  rulewatch replay plant.jsonl -c config.yaml
  rulewatch replay history.csv -c config.yaml --save-state"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument(
        "file", type=Path, help="a CSV file, a workbook, or a capture from `mosquitto_sub -F %%j` or `scan`"
    )
    parser.add_argument("-c", "--config", type=Path, metavar="FILE", help="use this config's streams and settings")
    parser.add_argument("--stream", metavar="NAME", help="only this one of the config's streams")
    parser.add_argument("--device", metavar="NAME", help="what a wildcard in the config's topics is, for a CSV file")
    parser.add_argument("--warmup", type=count, metavar="ROWS", help="so many rows show every mode of the plant")
    parser.add_argument("--sensitivity", type=sensitivity, metavar="X", help="0.1 to 10; higher alarms sooner")
    add_table_options(parser)
    results = parser.add_argument_group("results")
    results.add_argument("--rows", type=Path, metavar="OUT.csv", help="the verdict on every row")
    results.add_argument("--alarms", type=Path, metavar="OUT.jsonl", help="every alarm record, one a line")
    results.add_argument("--snapshot", type=Path, metavar="OUT.json", help="the rules at the end")
    results.add_argument("--report", type=Path, metavar="OUT.html", help="a page with charts, alarms and rules")
    results.add_argument("--save-state", action="store_true", help="let the config's daemon start from these models")
    results.add_argument("--force", action="store_true", help="let --save-state replace existing state")


def run(args: argparse.Namespace) -> None:
    config = _config(args)
    outputs = {f"--{name}": path for name in ("rows", "alarms", "snapshot", "report") if (path := getattr(args, name))}
    check_outputs(outputs, {"the input": args.file} | ({"the config": args.config} if config else {}))
    state_folder = _free_state_folder(config, args.force) if args.save_state else None
    rows, spool = RowWriter(args.rows) if args.rows else None, Spool(args.report) if args.report else None
    records = RecordWriter(args.alarms) if args.alarms else None
    overview = Overview()
    listeners: list[Listener] = [kept.add for kept in (overview, rows, spool) if kept]
    source, replay = _play(
        args, config, listeners, records.add if records else None, spool.add_reading if spool else None
    )

    snapshot, notes = replay.engine.snapshot(), source.notes() + notes_on(replay)
    show_overview(overview, source.zone if source.timed else None)
    for note in notes:
        say(f"note: {note}", "yellow")
    if not replay.episodes.counts and not any(stream["rows"] for stream in snapshot["streams"].values()):
        raise UsageError(f"nothing in {args.file} made a row for any stream")
    contents: dict[Path, Iterable[str]] = {}
    if rows:
        contents[args.rows] = rows.lines()
    if records:
        contents[args.alarms] = records.lines()
    if args.snapshot:
        contents[args.snapshot] = msgspec.json.format(encode(snapshot)).decode(), "\n"
    if spool:
        contents[args.report] = [_page(snapshot | {"title": args.file.name, "notes": notes}, replay, spool, source)]
    write_all(contents)
    if state_folder:
        if isinstance(source, TableSource):
            source.hand_over(replay)
        store.save(state_folder, replay.engine, replay.now)

    show_result(replay, snapshot, source.timed)
    for path in contents:
        say(f"Wrote {path}")
    if state_folder:
        say(f"Saved the models in {state_folder}")


def _play(
    args: argparse.Namespace,
    config: Config | None,
    listeners: list[Listener],
    on_records: OnRecords | None,
    on_reading: OnReading | None,
) -> tuple[Source, Replay]:
    with progress("Reading", "Replaying") as show:
        source = _capture(args, config) if is_capture(args.file) else _table(args, config)
        streams = {name: _tuned(stream, args, source.timed) for name, stream in source.config.streams.items()}
        replay = Replay(replace(source.config, streams=streams), source.start, listeners, on_records, on_reading)
        gc.set_threshold(50_000)  # a batch is many small objects that live briefly, and form no cycles
        for done in source.play(replay):
            show(done)
        replay.finish()
    return source, replay


def _config(args: argparse.Namespace) -> Config | None:
    if args.config is None:
        if args.stream or args.device:
            raise UsageError("--stream and --device refer to a config; name it with -c")
        return None
    config = load(args.config)
    chosen = names_in_option([args.stream], config.streams, "--stream", "stream") if args.stream else config.streams
    return replace(config, streams={name: config.streams[name] for name in chosen})


def _free_state_folder(config: Config | None, force: bool) -> Path:
    if config is None:
        raise UsageError("--save-state needs the daemon's config; name it with -c")
    folder = store.state_folder(config)
    if store.holds_state(folder) and not force:
        raise UsageError(f"{folder} already holds state. Add --force to replace the models of the replayed streams")
    with claim(folder):  # fails now, and not after the replay, if the daemon is running or the folder is read-only
        return folder


def _table(args: argparse.Namespace, config: Config | None) -> TableSource:
    options = table_options(args, config.timezone, config.decimal_mark) if config else table_options(args)
    if config:
        options = dataclasses.replace(options, wanted=wiring.named_columns(config))
    table = open_table(args.file, options)
    if config is None:
        return TableSource(table, wiring.without_config(args.file.stem, table.fields, options.timezone))
    # Saved models are of use only under the device's true name.
    device = args.device or (None if args.save_state else wiring.ANY_DEVICE)
    spacing_s = UNKNOWN_SPACING_S if args.save_state else None
    return TableSource(table, wiring.with_config(config, table.fields, device), spacing_s)


def _capture(args: argparse.Namespace, config: Config | None) -> CaptureSource:
    refuse_table_options(args)
    if args.timezone and config and args.save_state and args.timezone != config.timezone:
        raise UsageError(f"the daemon's models go by the config's timezone, {config.timezone}; leave out --timezone")
    timezone = args.timezone or (config.timezone if config else "UTC")
    zone = zone_given(timezone)
    decimal_mark = args.decimal_mark or (config.decimal_mark if config else None)
    config = config or _drafted(args.file, zone, decimal_mark)
    streams = {name: _without(stream, args.ignore) for name, stream in config.streams.items()}
    return CaptureSource(args.file, replace(config, streams=streams, timezone=timezone, decimal_mark=decimal_mark))


def _drafted(capture: Path, zone: tzinfo, decimal_mark: DecimalMark) -> Config:
    """The streams that `scan` would draft."""
    from agent.scan.plan import plan
    from agent.scan.survey import Survey

    survey = Survey(decimal_mark)
    for message in read_capture(capture, zone):
        survey.add(message)
    return Config(id="replay", streams={name: planned.stream for name, planned in plan(survey).streams.items()})


def _without(stream: Stream, patterns: list[str]) -> Stream:
    signals = {name: signal for name, signal in stream.signals.items() if not fits_any(name, patterns)}
    return replace(stream, signals=signals, ignore=(*stream.ignore, *patterns))


def _tuned(stream: Stream, args: argparse.Namespace, timed: bool) -> Stream:
    warmup = stream.warmup if args.warmup is None else max(args.warmup, 1)
    warmup = warmup or (None if timed else UNTIMED_WARMUP)
    return replace(stream, warmup=warmup, sensitivity=args.sensitivity or stream.sensitivity)


def _page(snapshot: Json, replay: Replay, spool: Spool, source: Source) -> str:
    from agent.report.page import render_page  # Jinja2 is slow to import

    engine, alarms = replay.engine, replay.episodes
    streams = {
        name: engine.describe(engine.streams[name], recent=True) | {"recent": None, "span": spool.spans.get(name)}
        for name in snapshot["streams"]
    }
    if alarms.counts[AGENT]:  # such as a gateway outage
        streams[AGENT] = {"rows": 0, "descriptive": [], "predictive": {}}
    for name, stream in streams.items():
        stream.update(alarms=alarms.records(name), alarm_count=alarms.counts[name])
        stream.update(warmed_up_s=replay.warmed_up_s.get(name, inf))
    clock = {"timezone": source.config.timezone, "timed": source.timed, "end_s": replay.now.wall}
    return render_page(snapshot | clock | {"streams": streams}, spool.read)


def sensitivity(text: str) -> float:
    """An argparse type, whose name is shown for text that is no number."""
    if not 0.1 <= float(text) <= 10:
        raise argparse.ArgumentTypeError("must be from 0.1 to 10")
    return float(text)
