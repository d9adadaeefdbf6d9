"""The state folder in `format-1/`, which every later version must still read.

`python -m tests.store.format_1` writes it. Do that only until format 1 is released: after that, a change that stops
the folder from loading needs a new format number and a way to read the old one.
"""

import shutil
from contextlib import closing
from pathlib import Path

from agent import store
from agent.store.journal import Entries, Journal
from tests.engine.rig import Rig

FOLDER = Path(__file__).with_name("format-1")
STREAMS = {"pump": {"topics": ["plant/pump"], "warmup": 300, "tsk": {"max_rules": 4}, "fgri": {"max_rules": 20}}}
ROWS = 660


def write(folder):
    """A pump that has learned, and whose flow alarm is raised and waits for the upstream broker."""
    rig = Rig(STREAMS)
    rig.pump(ROWS - 60)
    rig.pump(60, flow=30)
    store.save(folder, rig.engine, rig.now)
    alarms = [publication for publication in rig.publications if publication.durable]
    outbox = [("upstream", number, publication) for number, publication in enumerate(alarms, 1)]
    with closing(Journal(folder)) as journal:
        journal.write(
            Entries(*rig.engine.alarm_records(), outbox, {"rulewatch-pi1@broker:1883": ["plant/pump"]}), {}, 9
        )


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    write(FOLDER)
