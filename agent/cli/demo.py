"""`rulewatch demo`: learns a simulated plant, injects a fault and repairs it."""

import argparse
import json
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from rich.progress import Progress

from agent.broker.client import Client
from agent.cli.remote import Remote
from agent.cli.terminal import plain, show_alarms, show_rules, stderr, stdout
from agent.demo.plant import UNITS, Plant
from agent.demo.rig import Daemon, embedded_broker, running_daemon
from agent.errors import RunError
from agent.events import Json

ID, STREAM, TOPIC = "demo", "pump", "plant/pump"
SIGNALS = {name: {"topic": TOPIC, "field": name, "unit": unit} for name, unit in UNITS.items()}
FAULTY, OFFSET = "pressure", -0.8
HEALTHY_ROWS = 1500
SETTINGS = {"signals": SIGNALS, "warmup": 600}  # in rows, as the demo sends 25 minutes' readings in seconds
MAX_WAIT_ROWS = 500  # for an alarm or its clear
LEARNING_RATE, WATCHING_RATE = 200, 20  # rows a second: quick through the learning, slow enough to follow the fault
STEP_S = 0.25
START_WAIT_S = 60

EXAMPLES = """examples:
  rulewatch demo

It needs no broker or sensor of yours, listens only on loopback, and leaves no files."""

NEXT_STEPS = """\
  {rulewatch} scan --host YOUR-BROKER --output my.yaml    # listen, and draft a config
  {rulewatch} check -c my.yaml
  {rulewatch} run -c my.yaml
  {rulewatch} rules -c my.yaml    # in another terminal; also status and alarms"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES


def run(_args: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the daemon is stopped as on Ctrl-C
    with ExitStack() as stack:
        broker = stack.enter_context(embedded_broker())
        daemon = stack.enter_context(running_daemon(broker, {"id": ID, "streams": {STREAM: SETTINGS}}))
        sensors, listener = stack.enter_context(Client(broker)), stack.enter_context(Client(broker))
        _heading(f"1. A simulated pump publishes to {TOPIC}, on a broker at {broker.host}:{broker.port}")
        stdout.print(plain(f"  {json.dumps(Plant().read())}"), soft_wrap=True)
        _await_online(daemon, listener)
        _tell(Demo(sensors, listener, Remote(sensors, ID, broker.host, START_WAIT_S)))
    _heading("To do the same on your own broker:")
    program = sys.argv[0] if Path(sys.argv[0]).name == "rulewatch" else "rulewatch"
    stdout.print(NEXT_STEPS.format(rulewatch=program), soft_wrap=True)


class Demo:
    """Feeds the plant's readings to the agent, and hears its alarms."""

    def __init__(self, sensors: Client, listener: Client, agent: Remote) -> None:
        self.plant, self.agent, self.rows = Plant(), agent, 0
        self._sensors, self._listener = sensors, listener
        listener.subscribe([f"rulewatch/{ID}/alarms/#"])

    def step(self, rows_a_second: int) -> list[Json]:
        """Run for a moment, showing and returning the alarms that come."""
        began = time.monotonic()
        for _ in range(round(rows_a_second * STEP_S)):
            self._sensors.publish(TOPIC, json.dumps(self.plant.read()).encode(), qos=0)
        # The answer comes after the rows before it, so a slow machine is never flooded.
        self.rows = self.agent.ask("status")["streams"][STREAM]["rows"]
        time.sleep(max(0.0, began + STEP_S - time.monotonic()))
        alarms = [json.loads(message.payload) for message in self._listener.receive(0) if "/alarms/" in message.topic]
        show_alarms(alarms)
        return alarms

    def until(self, state: str) -> None:
        """Run until a deviation alarm is in `state`."""
        first = self.rows
        while not any((alarm["kind"], alarm["state"]) == ("deviation", state) for alarm in self.step(WATCHING_RATE)):
            if self.rows - first > MAX_WAIT_ROWS:
                raise RunError(f"the demo's alarm was not {state} within {MAX_WAIT_ROWS} readings")
        stdout.print(f"  (within {self.rows - first} readings)", style="dim")


def _tell(demo: Demo) -> None:
    _heading("2. The agent learns what is normal. Nobody gave it a threshold or a model.")
    with Progress(console=stderr, transient=True, disable=not stderr.is_terminal, redirect_stdout=False) as progress:
        task = progress.add_task("learning", total=HEALTHY_ROWS)
        for milestone in HEALTHY_ROWS // 3, 2 * HEALTHY_ROWS // 3, HEALTHY_ROWS:
            while demo.rows < milestone:
                demo.step(LEARNING_RATE)
                progress.update(task, completed=demo.rows)
            learned = demo.agent.ask("rules")["streams"][STREAM]
            predictive = sum(map(len, learned["predictive"].values()))
            counts = f"{len(learned['descriptive'])} descriptive and {predictive} predictive rules"
            progress.stop()
            stdout.print(f"  {demo.rows:5,} readings: {counts}")
            progress.start()
    stdout.print()
    show_rules({"streams": {STREAM: learned | {"predictive": {FAULTY: learned["predictive"][FAULTY]}}}}, limit=3)

    _heading(f"3. The {FAULTY} sensor starts to read {-OFFSET} {UNITS[FAULTY]} too low, while the pump runs as before.")
    demo.plant.offsets[FAULTY] = OFFSET
    demo.until("raised")
    for _ in range(8):
        demo.step(WATCHING_RATE)

    _heading("4. The sensor is repaired.")
    demo.plant.offsets.clear()
    demo.until("cleared")


def _await_online(daemon: Daemon, listener: Client) -> None:
    listener.subscribe([f"rulewatch/{ID}/status"])
    deadline = time.monotonic() + START_WAIT_S
    while not listener.receive(0.2):
        daemon.raise_if_ended()
        if time.monotonic() > deadline:
            raise RunError(f"the demo's daemon did not come online in {START_WAIT_S} s")


def _heading(text: str) -> None:
    stdout.print(f"\n{text}", style="bold cyan")
