"""Small sites whose stored state every later release must open. `format-<n>/<site>.tar.xz` holds each one's folder.

To store them for a release, run `python -m tests.store.sites tests/store/format-<n>` on that release's code.
"""

import json
import math
import random
import sys
import tarfile
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from agent import store
from agent.store.journal import Entries, Journal
from tests.engine.rig import Rig

FACTS = "facts.json"


def wide(rng, row):
    load = 1 + 0.3 * math.sin(row / 7) + 0.2 * math.sin(row / 3.1)
    return {f"s{j}": round((j + 5) * load ** (1 + j % 3 / 2) + rng.gauss(0, 0.1), 1) for j in range(24)}


def narrow(rng, row):
    return {name: value for name, value in wide(rng, row).items() if name in ("s0", "s1", "s2")}


def states(rng, row):
    is_open = random.Random(row // 6).random() < 0.5
    return {"door": "open" if is_open else "shut", "lamp": is_open, "mode": rng.choice(["eco", "day", "night"])}


@dataclass
class Site:
    settings: dict
    readings: Callable
    rows: int
    fault: dict  # readings that it must notice
    kind: str = "deviation"
    topics: tuple = ("plant/a",)
    history: list = field(default_factory=list)  # (first row, last row, readings in place of the true ones)

    @property
    def streams(self):
        return {"plant": {"topics": ["plant/+"]} | self.settings}

    def play(self, rig, rows, instead=None):
        for row in rows:
            rig.elapsed_s += 1
            changed = {k: v for first, last, odd in self.history if first <= row < last for k, v in odd.items()}
            for topic in self.topics:
                readings = self.readings(random.Random(f"{topic} {row}"), row)
                payload = {
                    k: v(readings) if callable(v) else v for k, v in (readings | changed | (instead or {})).items()
                }
                rig.engine.receive([rig.message(topic, payload)])
        rig.drain()


def high(name):
    return {name: lambda readings: round(readings["s0"] * 2 + 20, 1)}


ONE = {"topics": ["plant/a"]}
SITES = {
    "wide": Site(ONE, wide, 900, high("s1")),
    "categorical": Site(ONE | {"warmup": 300}, states, 3000, {"lamp": False}, "pattern"),
    "fleet": Site({"fleet": {"segment": 2}}, narrow, 800, high("s1"), topics=("plant/a", "plant/b", "plant/c")),
    "paper-global": Site(
        ONE | {"tsk": {"preset": "paper-global"}, "fgri": {"preset": "paper"}}, narrow, 1500, high("s1")
    ),
    "paper-local": Site(
        ONE | {"tsk": {"preset": "paper-local"}, "fgri": {"preset": "paper"}}, narrow, 1500, high("s1")
    ),
    "warm-up": Site(ONE | {"warmup": 500}, narrow, 200, high("s1")),
    "deviation": Site(ONE, narrow, 1200, high("s2"), history=[(700, 760, high("s2")), (1150, 1300, high("s1"))]),
    "stuck": Site(ONE, narrow, 1200, high("s1"), history=[(1100, 1300, {"s2": 7.1})]),
    "pattern": Site(
        ONE | {"warmup": 300},
        states,
        3200,
        {"lamp": False},
        "pattern",
        history=[(3150, 3300, {"lamp": lambda readings: readings["door"] == "shut"})],
    ),
    "silent": Site(ONE, narrow, 1200, high("s1"), history=[(1000, 1300, {"s2": None})]),
}


def facts(rig):
    """What an upgrade must keep."""
    streams = rig.status()["streams"]
    return {
        "status": {
            name: {key: s[key] for key in ("rows", "phase", "signals", "alarms")} for name, s in streams.items()
        },
        "predictive": {name: stream["predictive"] for name, stream in rig.engine.snapshot()["streams"].items()},
        "descriptive": {name: stream["descriptive"] for name, stream in rig.engine.snapshot()["streams"].items()},
        "history": rig.engine.history(),
    }


def write(site, folder):
    rig = Rig(site.streams)
    site.play(rig, range(site.rows))
    store.save(folder, rig.engine, rig.now)
    with closing(Journal(folder)) as journal:
        journal.write(Entries(*rig.engine.alarm_records(), [], {}), {}, 1000)
    (folder / FACTS).write_text(json.dumps(facts(rig)))


if __name__ == "__main__":
    for name, site in SITES.items():
        with tempfile.TemporaryDirectory() as scratch, tarfile.open(Path(sys.argv[1], f"{name}.tar.xz"), "w:xz") as tar:
            write(site, Path(scratch))
            for path in sorted(Path(scratch).iterdir()):
                tar.add(path, path.name)
