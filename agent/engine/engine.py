"""The engine: it takes each event in turn, and decides what is judged, reviewed and published when."""

from collections.abc import Callable, Iterable, Sequence
from heapq import merge
from zlib import crc32
from zoneinfo import ZoneInfo

from agent import __version__
from agent.alarms import AGENT, Board
from agent.config import Config, LinkName
from agent.engine import silence, views
from agent.engine.announcer import Announcer
from agent.engine.attention import Attention
from agent.engine.intake import Intake
from agent.engine.integrations.homeassistant import BIRTH_TOPIC
from agent.engine.outlet import Outlet, encode
from agent.engine.population import Population
from agent.engine.recovery import Recovery
from agent.engine.requests import Desk
from agent.engine.routing import Router, filters
from agent.engine.stream import RECENT_ROWS, Judged, Stream
from agent.engine.summaries import Summary
from agent.events import Json, Message, Now, Output, Publication, Readings
from agent.text import iso
from agent.topics import disjoint

ENGINE_PIECE = "_engine"


class Engine:
    def __init__(self, config: Config, now: Now, on_rows: Callable[[Judged], None] | None = None) -> None:
        self.config, self.on_rows = config, on_rows
        self.started = self.now = now
        self.outlet = Outlet(config)
        self.router = Router(config)
        self.population = Population(config, self.router, self.outlet.tally, self._forget)
        self.streams = self.population.streams
        self.intake = Intake(config, self.population, self.outlet)
        self.attention = Attention(now.mono)
        self.announcer = Announcer(config, self.outlet, self.streams, self.status)
        self.board = Board(config.agent_id, ZoneInfo(config.timezone), config.limits.alarm_history, self._alarm_changed)
        self.recovery = Recovery(self.board)
        self.desk = Desk(self)
        self._swept = False

    # Events

    def subscriptions(self, link: LinkName) -> list[str]:
        wanted = [f"{self.outlet.prefix}/request/+"]
        if self.config.homeassistant and link == self.config.discovery_on:
            wanted.append(BIRTH_TOPIC)
        return disjoint(wanted + (self.router.subscriptions() if link == "broker" else []))

    def receive(self, messages: Sequence[Message], link: LinkName = "broker") -> None:
        attention, take = self.attention, self.intake.message
        counted = 0
        for message in messages:
            topic, at = message.topic, message.at
            listened_s = self._start_sweep(at) if at.mono >= attention.sweep_due_s else None
            if topic.startswith("rulewatch/") or topic == BIRTH_TOPIC:
                self._administer(message, link)
            elif link == "broker":
                counted += 1
                take(message)
            if listened_s is not None:
                self._end_sweep(at, listened_s)
        self.outlet.tally["messages"] += counted
        if messages:
            self.now = messages[-1].at

    def feed(self, rows: Iterable[tuple[str, Readings, Now]]) -> None:
        """Take readings that need no decoding, such as a table's. `on_rows` hears even of a row with none."""
        at = self.now
        for topic, readings, at in rows:
            listened_s = self._start_sweep(at) if at.mono >= self.attention.sweep_due_s else None
            self.outlet.tally["messages"] += 1
            for stream in self.intake.readings(topic, readings, at, False, None):
                if self.on_rows and not stream.settings.period:
                    self._judge()
                    self.on_rows(stream.blank(at.wall))
            if listened_s is not None:
                self._end_sweep(at, listened_s)
        self.now = at

    def tick(self, now: Now) -> None:
        if now.mono >= self.attention.sweep_due_s:
            self._end_sweep(now, self._start_sweep(now))
        else:
            self._close_periods(now)
        self.now = now

    def next_tick_s(self, now: Now) -> float:
        closing = (s.aligner.closes_s for s in self.population.periodic.values() if self.attention.connected)
        return max(0.0, min([self.attention.sweep_due_s, *closing]) - now.mono)

    def finish(self, now: Now) -> None:
        """The input has ended: close the open periods, and bring the summaries up to date."""
        for name, stream in self.streams.items():
            stream.aligner.finish(now)
            self.intake.touched[name] = stream
        self.now, self._swept = now, True
        self._conclude()

    def connection(self, link: LinkName, up: bool, now: Now) -> None:
        self.now = now
        if link == "broker":
            self.attention.connected = up
            self._excuse(now)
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

    def _start_sweep(self, now: Now) -> float:
        """A sweep starts before its message is taken and ends after it, so that the message counts as heard."""
        self.now = now
        listened_s = self.attention.sweep(now.mono)
        if listened_s is None:
            self._excuse(now)
        return listened_s or 0.0

    def _end_sweep(self, now: Now, listened_s: float) -> None:
        self._swept = True
        self.board.expire_shelves(now)
        if self.attention.connected:
            self._close_periods(now)
            silence.review(self.streams, self.board, now, self._judge)
            self.population.age(listened_s)

    def _close_periods(self, now: Now) -> None:
        if self.attention.connected:
            for name, stream in self.population.periodic.items():
                if stream.aligner.closes_s <= now.mono:
                    stream.aligner.advance(now)
                    self.intake.touched[name] = stream

    def _excuse(self, now: Now) -> None:
        for name, stream in self.streams.items():
            stream.aligner.excuse(now)
            self.intake.touched[name] = stream

    def _judge(self) -> None:
        touched = self.intake.touched
        changes = [found for stream in touched.values() if (found := stream.judge(self.on_rows))]
        # By time across streams, so that the order of alarms does not depend on how messages were batched.
        for time, name, change in merge(*changes, key=lambda found: found[:2]):
            if change.finding:
                self.board.report(name, change.kind, change.finding, time)
            else:
                self.board.clear(name, change.kind, change.reason, time)
        self.recovery.reconcile(touched, self.now.wall)
        touched.clear()

    def _conclude(self) -> None:
        self._judge()
        self.announcer.review_flood(self.board, self.now)
        if self._swept:
            self._swept = False
            self.announcer.routine(self.board, self.now)

    def _alarm_changed(self, record: Json, public: bool, wall_s: float) -> None:
        stream = self.streams.get(record["stream"])
        # The flood limit goes by when the deciding row arrived, which in a replay may be months before it is judged.
        ago_s = 0.0 if stream is None or stream.settings.device_time else max(0.0, self.now.wall - wall_s)
        self.announcer.alarm(record, public, self.now.mono - ago_s)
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
        streams = {
            name: views.status_entry(s, self.board, self.attention.connected) for name, s in self.streams.items()
        }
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
            return {"decoder": self.intake.decoder.state(), "retained": retained}
        summary = self.announcer.summaries.get(name)
        return self.streams[name].piece(now) | {"summary": summary and summary.payload}

    def restore(self, name: str, piece: Json, now: Now) -> bool:
        """False if the config has no place for the piece. Raises ValueError, changing nothing, if it is invalid."""
        try:
            if name == ENGINE_PIECE:
                self.intake.decoder.restore(piece["decoder"])
                self.announcer.retained = {stream: dict(topics) for stream, topics in piece["retained"].items()}
                return True
            if (stream := self.population.new_stream(name)) is None:
                return False
            summary, whole = Summary(piece["summary"]), stream.restore(piece, now)
        except (KeyError, TypeError, IndexError, AttributeError) as error:
            raise ValueError(f"the stored state of {name} is invalid: {error!r}") from error
        self.population.add(stream)
        self.announcer.summaries[name] = summary
        if not whole:
            self.outlet.output.discarded.append((name, piece))
        return True

    def restore_alarms(self, latest: list[Json], history: list[Json], now: Now) -> None:
        self.board.restore(latest, history, now)
        self.recovery.begin(self.population, now)

    def alarm_records(self) -> tuple[list[Json], list[Json]]:
        return list(self.board.latest.values()), self.history()
