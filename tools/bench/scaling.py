"""CPU time and peak memory of each job at a usual size and at ten times that."""

import argparse
import tarfile
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import msgpack
import numpy as np
import yaml

from agent.config import Config, Fleet, Stream
from agent.events import Json, Now
from agent.replay.driver import Replay
from agent.store.checkpoints import Checkpoints
from tools.bench import notify
from tools.bench.forms import CAPTURES, FORMS, TOPIC
from tools.bench.meter import Cost, command_cost, cost_so_far, cpu_s
from tools.bench.speed.rig import new_rig, plant
from tools.harness.processes import Agent

Costs = dict[str, Cost]  # by the process or the step that bears each
Job = Callable[[Path, int], Costs]  # given an empty folder and a size

DEVICES, ALARMS, ROWS, SIGNALS, REPORT_ROWS = 20, 100, 2000, 8, 10_000  # the usual sizes
WARMUP = 500  # rows; by default no monitor would arm in so short a file
FORMAT_1_FLEET = Path(__file__).parents[2] / "tests/store/format-1/fleet.tar.xz"


@contextmanager
def _fleet_agent(folder: Path, devices: int) -> Iterator[tuple[Agent, Cost]]:
    """An agent that has taken up the devices in `folder`/state, and what its start has cost."""
    with new_rig(1, None) as rig, rig.agent(fleet=True, state_dir=str(folder / "state")) as agent:
        cost = cost_so_far(agent.process.pid)
        if len(rig.watcher.ask("pi1", "status")["data"]["streams"]) != devices:
            raise SystemExit(f"the agent lacks some of its {devices} devices:\n{agent.log.read_text()}")
        yield agent, cost


@cache
def _seasoned_device() -> Json:
    """The checkpoint of a device after two weeks, which is time for habits. Learning 200 would take minutes."""
    times = time.time() + np.arange(-14 * 86400, 0, 300)
    values = plant(len(times), 4)
    values[:, 0] = 110 * (times % 3600 < 1200)
    rows = [
        ("plant/0", dict(zip("abcd", row, strict=True)), Now(at, at))
        for at, row in zip(times.tolist(), values.tolist(), strict=True)
    ]
    fleet = Stream(topics=("plant/+",), fleet=Fleet(segment=2))
    replay = Replay(Config(id="pi1", streams={"plant": fleet}), rows[0][2])
    replay.feed(rows)
    replay.finish()
    if not replay.engine.snapshot()["streams"]["plant:0"]["habits"]:
        raise SystemExit("the device has no habits")
    return replay.engine.piece("plant:0", replay.now)


def questions(folder: Path, devices: int) -> Costs:
    (folder / "state").mkdir()
    for device in range(devices):
        Checkpoints(folder / "state").write(f"plant:{device}", _seasoned_device())
    costs = {}
    with _fleet_agent(folder, devices) as (agent, _):
        for name, command in {
            "`explain`": ["explain"],
            "`rules`": ["rules"],
            "`rules --html`": ["rules", "--html", folder / "page.html"],
        }.items():
            before_s = cpu_s(agent.process.pid)
            costs[f"{name}, the command"] = command_cost(*command, "-c", agent.config, "--timeout", 60)
            costs[f"{name}, the agent"] = cost_so_far(agent.process.pid, before_s)
    return costs


def upgrade(folder: Path, devices: int) -> Costs:
    """Each device has a copy of one that the release stored. The time includes the daemon's start-up."""
    with tarfile.open(FORMAT_1_FLEET) as tar:
        stored = msgpack.unpackb(tar.extractfile("plant:a.msgpack").read(), strict_map_key=False)
    (folder / "state").mkdir()
    for name in (f"plant:{device}" for device in range(devices)):
        content = msgpack.packb(stored | {"name": name})[:-4]  # the last four bytes are the checksum
        (folder / f"state/{name}.msgpack").write_bytes(content + zlib.crc32(content).to_bytes(4))
    with _fleet_agent(folder, devices) as (_, cost):
        return {"`run`, until it has opened format-1 state": cost}


def notices(_: Path, alarms: int) -> Costs:
    return {"`notify`": notify.measure(alarms)[1]}


def report(folder: Path, rows: int) -> Costs:
    """A fault comes every 1,000 rows, so the alarms grow with the file."""
    values = plant(rows, SIGNALS)
    for fault, start in enumerate(range(2 * WARMUP, rows, 1000)):
        values[start : start + 30, fault % SIGNALS] += 60
    FORMS["wide CSV"](folder / "history", values)
    cost = command_cost("replay", folder / "history", "--warmup", WARMUP, "--report", folder / "page.html")
    return {"`replay --report`": cost}


@cache
def _replay_cost(form: str, rows: int, signals: int, period: str | None = "1s") -> Cost:
    """A capture's signals are one stream, with that `period`."""
    with tempfile.TemporaryDirectory() as folder:
        history, config = Path(folder, "history"), Path(folder, "config.yaml")
        FORMS[form](history, plant(rows, signals))
        stream = {"topics": [TOPIC], "max_signals": 256} | ({"period": period} if period else {})
        config.write_text(yaml.safe_dump({"id": "pi1", "streams": {"plant": stream}}))
        return command_cost("replay", history, "--warmup", WARMUP, *(("-c", config) if form in CAPTURES else ()))


def longer(form: str, _: Path, rows: int) -> Costs:
    return {f"`replay`, {form}": _replay_cost(form, rows, SIGNALS)}


def wider(form: str, _: Path, signals: int) -> Costs:
    return {f"`replay`, {form}": _replay_cost(form, ROWS, signals)}


def without_period(_: Path, senders: int) -> Costs:
    """If each message were a row of all the senders' values, the cells would grow with the square of their number."""
    form = "capture of keyed senders"
    return {f"`replay`, {form}, no `period`": _replay_cost(form, ROWS, senders, None)}


JOBS: dict[str, list[tuple[Job, int, str]]] = {
    "questions": [(questions, DEVICES, "devices")],
    "upgrade": [(upgrade, DEVICES, "devices")],
    "notify": [(notices, ALARMS, "alarms")],
    "report": [(report, REPORT_ROWS, "rows")],
    "rows": [(partial(longer, form), ROWS, "rows") for form in FORMS],
    "signals": [(partial(wider, form), SIGNALS, "signals") for form in FORMS] + [(without_period, SIGNALS, "signals")],
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS), help="default: all")


def run(args: argparse.Namespace) -> None:
    print("| Job | Usual size | CPU s | At ten times | Ratio | MB | At ten times | Ratio |")
    print("|---" * 8 + "|")
    for job, size, unit in (each for name in args.only for each in JOBS[name]):
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            usual, tenfold = job(Path(first), size), job(Path(second), 10 * size)
        for name, small in usual.items():
            large = tenfold[name]
            cpu = f"{small.cpu_s:.2f} | {large.cpu_s:.2f} | {large.cpu_s / small.cpu_s:.1f}"
            memory = f"{small.peak_mb:.0f} | {large.peak_mb:.0f} | {large.peak_mb / small.peak_mb:.1f}"
            print(f"| {name} | {size:,} {unit} | {cpu} | {memory} |", flush=True)
