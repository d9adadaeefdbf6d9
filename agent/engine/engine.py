"""The engine: it takes each event in turn, and decides what is judged, reviewed and published when."""

from collections.abc import Callable, Iterable, Sequence
from heapq import merge
from math import inf
from zlib import crc32
from zoneinfo import ZoneInfo

from agent import __version__
from agent.alarms import AGENT, Board
from agent.align.signal import Signal
from agent.config import Config, LinkName
from agent.engine import explain, timed_alarms, views
from agent.engine.announcer import Announcer
from agent.engine.deadlines import Deadlines
from agent.engine.intake import LOOK_S, Intake
from agent.engine.integrations.homeassistant import BIRTH_TOPIC
from agent.engine.outage import report as report_silence
from agent.engine.outlet import Outlet, encode
from agent.engine.population import Population
from agent.engine.recovery import Recovery
from agent.engine.requests import Desk
from agent.engine.routing import Router, filters
from agent.engine.stalls import Stalls
from agent.engine.stream import RECENT_ROWS, Judged, Stream
from agent.engine.summaries import Summary
from agent.events import Json, Message, Now, Output, Publication, Readings
from agent.sections import seal, unseal
from agent.text import iso
from agent.topics import Filters

ENGINE_PIECE = "_engine"


class Engine:
    """`copies(name)` gives the pieces of a stream that the driver has kept from `Output.discarded`, newest first."""

    def __init__(
        self,
        config: Config,
        now: Now,
        on_rows: Callable[[Judged], None] | None = None,
        copies: Callable[[str], Iterable[Json]] = lambda _: (),
    ) -> None:
        self.config, self.on_rows, self.copies = config, on_rows, copies
        self.started = self.now = now
        self.outlet = Outlet(config)
        self.router = Router(config)
        self.population = Population(config, self.router, self.outlet.tally, self._forget)
        self.streams = self.population.streams
        self.deadlines, self.stalls = Deadlines(), Stalls()
        self.intake = Intake(config, self.population, self.outlet, self.deadlines)
        self.connected, self._lost_s = True, now.mono
        self.announcer = Announcer(config, self.outlet, self.streams, self.status)
        self.board = Board(config.agent_id, ZoneInfo(config.timezone), config.limits.alarm_history, self._alarm_changed)
        self.recovery = Recovery(self.board)
        self.desk = Desk(self)

    # Events

    def subscriptions(self, link: LinkName) -> Filters:
        wanted = [f"{self.outlet.prefix}/request/+"]
        if self.config.homeassistant and link == self.config.discovery_on:
            wanted.append(BIRTH_TOPIC)
        sensors = self.router.subscriptions() if link == "broker" else Filters([], [])
        return Filters(wanted + sensors.required, sensors.optional)

    def receive(self, messages: Sequence[Message], link: LinkName = "broker") -> None:
        deadlines, take = self.deadlines, self.intake.message
        counted = 0
        for message in messages:
            topic, at = message.topic, message.at
            if at.mono >= deadlines.next_s:
                self._check_for_stall(at)
            self.now = at
            if topic.startswith("rulewatch/") or topic == BIRTH_TOPIC:
                self._administer(message, link)
            elif link == "broker":
                counted += 1
                take(message)
            if at.mono >= deadlines.next_s:
                self._meet_deadlines(at)
        self.outlet.tally["messages"] += counted
        self.announcer.note_activity(messages[0].at.mono if messages else inf)

    def feed(self, rows: Iterable[tuple[str, Readings, Now]]) -> None:
        """Take readings that need no decoding, such as a table's. `on_rows` hears even of a row with none."""
        self.announcer.note_activity(self.now.mono)
        for topic, readings, at in rows:
            if at.mono >= self.deadlines.next_s:
                self._check_for_stall(at)
            self.now = at
            self.outlet.tally["messages"] += 1
            for stream in self.intake.readings(topic, readings, at, False, None):
                if self.on_rows and not stream.settings.period:
                    self._judge()
                    self.on_rows(stream.blank(at.wall))
            if at.mono >= self.deadlines.next_s:
                self._meet_deadlines(at)

    def tick(self, now: Now) -> None:
        self._check_for_stall(now)
        self._meet_deadlines(now)

    def next_tick_s(self, now: Now) -> float:
        """How long the driver may wait before it ticks and drains, if nothing comes."""
        return max(0.0, min(self.deadlines.next_s, self.announcer.due_s(self.board)) - now.mono)

    def finish(self, now: Now) -> None:
        """The input has ended: close the open periods, and bring the summaries up to date."""
        for name, stream in self.streams.items():
            stream.aligner.finish(now)
            self.intake.touched[name] = stream
        self.now, self.announcer.routine_due_s = now, -inf
        self._conclude()

    def connection(self, link: LinkName, up: bool, now: Now) -> None:
        self.now = now
        self.announcer.note_activity(now.mono)
        if link == "broker":
            if self.connected:
                self._lost_s = now.mono
            self.connected = up
            self._subtract_downtime(self._lost_s, now, missed=True)
            self._lost_s = now.mono
        if up:
            self._judge()
            self.recovery.remove_orphans(self.streams, now)
            self.announcer.again(link, self.board, now)

    def trouble(self, kind: str, text: str | None, now: Now) -> None:
        """Raise an alarm about the agent itself, or with None clear it."""
        self.now = now
        if text is None:
            self.board.clear(AGENT, kind, "recovered", now.wall)
        else:
            self.board.report_trouble(kind, text, now.wall)

    def count(self, name: str, n: int = 1) -> None:
        self.outlet.tally[name] += n
        self.announcer.note_activity(self.now.mono)

    def drain(self) -> Output:
        """Rows wait until now to be judged, so a driver that drains less often gives the models larger arrays."""
        self._conclude()
        return self.outlet.drain()

    def offline(self) -> Publication:
        return self.outlet.retained("status", {"state": "offline", "id": self.config.agent_id})

    # Steps

    def _administer(self, message: Message, link: LinkName) -> None:
        """No agent's own topics are ever learned from."""
        folder, _, verb = message.topic.rpartition("/")
        if folder == f"{self.outlet.prefix}/request":
            self.now = message.at
            self._judge()
            self.desk.answer(verb, message, link)
        elif message.topic == BIRTH_TOPIC and message.payload == b"online" and self.config.homeassistant:
            self.announcer.introduce_again()

    def _check_for_stall(self, now: Now) -> None:
        if self.connected and self.stalls.is_stall(now.mono - self.now.mono, now.mono - self.deadlines.next_s):
            self._subtract_downtime(self.now.mono, now, missed=False)

    def _subtract_downtime(self, lost_s: float, now: Now, missed: bool) -> None:
        for stream in self.streams.values():
            stream.subtract_downtime(lost_s, now, missed)
            self.intake.touched[stream.name] = stream
            self.deadlines.no_later(stream.name, now.mono)

    def review_soon(self, stream: Stream) -> None:
        self.deadlines.no_later(stream.name, self.now.mono)

    def _meet_deadlines(self, now: Now) -> None:
        """A message that comes with a deadline is taken first, so that it counts as heard."""
        self.now = now
        changed: dict[str, list[Signal]] = {}
        reviewed: list[Stream] = []
        outage = self.board.faulty(AGENT, "outage")
        for name in self.deadlines.take(now.mono):
            if name == AGENT:
                self.deadlines.no_later(AGENT, self.board.expire_shelves(now))
            elif self.connected and (stream := self.streams.get(name)):  # on reconnecting, all are due again
                if (expires_s := self.population.expires_s(stream)) <= now.mono:
                    self.population.expire(stream)
                    continue
                self.intake.touched[name], missing = stream, len(stream.silent.missing)
                lapsed, due_s = stream.advance(now)
                self.deadlines.no_later(name, min(due_s, expires_s))
                returned = len(stream.silent.missing) < missing or (not missing and self.board.faulty(name, "silent"))
                stirs = outage and name in outage["signals"] and stream.heard_s > now.mono - 2 * LOOK_S
                if lapsed or returned or stirs:
                    changed[name] = lapsed
                if stream.limit.thresholds or stream.silent.missing or lapsed:
                    reviewed.append(stream)
        if changed:
            self._judge()
            for name in report_silence(self.streams, changed, self.board, now):
                self.deadlines.no_later(name, now.mono)
        for stream in reviewed:
            self.deadlines.no_later(stream.name, timed_alarms.review(stream, self.board, now, self._judge))

    def _judge(self) -> None:
        touched = self.intake.touched
        if any(stream.aligner.has_rows for stream in touched.values()):
            self.announcer.note_activity(self.now.mono)
        changes = [found for stream in touched.values() if (found := stream.judge(self.on_rows))]
        # By time across streams, so that the order of alarms does not depend on how messages were batched.
        for time, name, change in merge(*changes, key=lambda found: found[:2]):
            if change.finding and change.reason == "ongoing":
                self.board.follow(name, change.kind, change.finding, time)
            elif change.finding:
                self.board.report(name, change.kind, change.finding, time)
            else:
                self.board.clear(name, change.kind, change.reason, time)
        self.recovery.reconcile(touched, self.now.wall)
        touched.clear()

    def _conclude(self) -> None:
        self._judge()
        self.announcer.review_flood(self.board, self.now)
        if self.now.mono >= self.announcer.routine_due_s:
            self.announcer.routine(self.board, self.now)

    def _alarm_changed(self, record: Json, public: bool, wall_s: float) -> None:
        stream = self.streams.get(record["stream"])
        # The flood limit goes by when the deciding row arrived, which in a replay may be months before it is judged.
        ago_s = 0.0 if stream is None or stream.settings.device_time else max(0.0, self.now.wall - wall_s)
        self.announcer.alarm(record, public, self.now.mono - ago_s)
        self.announcer.note_activity(self.now.mono)
        if stream and record["kind"] == "silent":
            stream.silent_suspect = record["signal"] if record["state"] == "raised" else ""
        if public and stream:
            self.announcer.values(stream, self.board)
        elif public and record["kind"] == "outage":
            for each in self.streams.values():
                self.announcer.values(each, self.board)

    def _forget(self, stream: Stream) -> None:
        self.intake.touched.pop(stream.name, None)
        self.board.remove(stream.name, self.now.wall)
        self.announcer.withdraw(stream.name)

    # Views

    def status(self, now: Now) -> Json:
        streams = {name: views.status_entry(s, self.board, self.connected) for name, s in self.streams.items()}
        for name, block in self.router.blocks.items():
            if block.fleet and not self.population.devices[name]:
                streams[name] = views.empty_fleet_entry(filters(block))
        return {
            "state": "online",
            "id": self.config.agent_id,
            "version": __version__,
            "time": iso(now.wall),
            "uptime_s": round(now.mono - self.started.mono),
            "counters": dict(self.outlet.tally),
            "alarms": len(self.board.raised()),
            "streams": streams,
        }

    def describe(self, stream: Stream, recent: bool = False) -> Json:
        summary = self.announcer.summaries.get(stream.name)
        entry = views.snapshot_entry(stream, summary.payload if summary else None)
        if recent:
            entry["recent"] = stream.recent.describe(stream.columns, RECENT_ROWS)
            entry["explain"] = explain.signals(stream, self.now)
            entry["alarms"] = [record for record in self.board.history if record["stream"] == stream.name]
        return entry

    def snapshot(self, recent: bool = False) -> Json:
        self._judge()
        return {"streams": {name: self.describe(stream, recent) for name, stream in self.streams.items()}}

    def history(self) -> list[Json]:
        return list(self.board.history)

    # State

    def piece_names(self) -> list[str]:
        return [ENGINE_PIECE, *self.streams]

    def revision(self, name: str) -> int:
        if name == ENGINE_PIECE:
            return self.announcer.revision + crc32(encode(self.intake.decoder.state()))
        return self.streams[name].revision

    def piece(self, name: str, now: Now) -> Json:
        self._judge()
        if name == ENGINE_PIECE:
            retained = {stream: dict(topics) for stream, topics in self.announcer.retained.items()}
            return seal({"engine": {"decoder": self.intake.decoder.state(), "retained": retained}})
        summary = self.announcer.summaries.get(name)
        return seal(self.streams[name].states(now) | {"summary": summary and summary.payload})

    def restore(self, name: str, piece: Json, now: Now) -> bool:
        """False if the config has no place for the piece. Raises ValueError, changing nothing, if it is invalid."""
        try:
            states = unseal(piece)
            if name == ENGINE_PIECE:
                own = states["engine"]
                self.intake.decoder.restore(own["decoder"])
                self.announcer.retained = {stream: dict(topics) for stream, topics in own["retained"].items()}
                return True
            if (stream := self.population.new_stream(name)) is None:
                return False
            summary, whole = Summary(states.get("summary")), stream.restore(states, now)
        except (KeyError, TypeError, IndexError, AttributeError) as error:
            raise ValueError(f"the stored state of {name} is invalid: {error!r}") from error
        self.population.add(stream)
        self.announcer.summaries[name] = summary
        self.deadlines.no_later(name, now.mono)
        if not whole:
            self.outlet.output.discarded.append((name, piece))
        return True

    def restore_alarms(self, latest: list[Json], history: list[Json], now: Now) -> None:
        self.board.restore(latest, history, now)
        self.recovery.begin(self.population, now)
        for name in AGENT, *self.streams:
            self.deadlines.no_later(name, now.mono)

    def alarm_records(self) -> tuple[list[Json], list[Json]]:
        return list(self.board.latest.values()), self.history()
