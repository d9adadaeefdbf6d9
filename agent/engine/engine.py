"""The engine: it takes each event in turn, and decides what is judged, reviewed and published when."""

from collections.abc import Callable, Iterable, Sequence
from heapq import merge
from math import inf

from agent.alarms import AGENT
from agent.align.signal import Signal
from agent.config import Config, LinkName
from agent.engine import pieces
from agent.engine.alarming import outage, timed, troubles
from agent.engine.clock_doubt import STEP_S, ClockDoubt
from agent.engine.ingest.intake import LOOK_S
from agent.engine.publish.integrations.homeassistant import BIRTH_TOPIC
from agent.engine.requests import questions
from agent.engine.requests.dispatch import Dispatcher
from agent.engine.site import Copies, NoCopies, Site
from agent.engine.stalls import Stalls
from agent.engine.stream import Judged, Stream
from agent.events import Json, Level, Message, Now, Output, Publication, Readings
from agent.topics import Filters

LONGEST_WAIT_S = 60.0  # of a row that can move no alarm; status and summaries lag by so much


class Engine:
    """Its driver hands in each event with the time, and then drains what is to be published.

    >>> from agent import config
    >>> door = config.Signal(topic="shed/door", max_silence=600)
    >>> start = Now(0, 1.8e9)
    >>> engine = Engine(Config(id="pi1", streams={"shed": config.Stream(signals={"door": door})}), start)
    >>> engine.connection("broker", True, start)
    >>> engine.receive([Message("shed/door", b"closed", False, start)])
    >>> for second in range(0, 601, 10):
    ...     engine.tick(Now(second, 1.8e9 + second))
    >>> engine.drain().alarms[0]["text"]
    'shed: no usable reading from door for 10 min; your limit is 10 min. Since 08:00:00 UTC.'
    """

    def __init__(
        self, config: Config, now: Now, on_rows: Callable[[Judged], None] | None = None, copies: Copies | None = None
    ) -> None:
        self.config, self.on_rows, self.now = config, on_rows, now
        self.site = site = Site(config, now, NoCopies() if copies is None else copies)
        self.streams, self.board, self.deadlines = site.streams, site.board, site.deadlines
        self.clock, self._stalls, self._requests = ClockDoubt(now), Stalls(), Dispatcher(site)
        self._waiting_due_s = inf  # when the rows that are waiting must be judged
        self._lost_s = now.mono  # since when the broker has been away
        self._counted_s = now.mono  # up to when that absence has been subtracted

    # Events

    def subscriptions(self, link: LinkName) -> Filters:
        prefix = self.site.outgoing.prefix
        wanted = [f"{prefix}/request/+"]
        if self.config.homeassistant and link == self.config.discovery_on:
            wanted.append(BIRTH_TOPIC)
        sensors = self.site.router.subscriptions() if link == "broker" else Filters([], [])
        return Filters(wanted + sensors.required, [f"{prefix}/alarms/+/+", *sensors.optional])

    def receive(self, messages: Sequence[Message], link: LinkName = "broker") -> None:
        if not messages:
            return
        deadlines, take, counted = self.deadlines, self.site.intake.message, 0
        self._follow_clock(messages[0].at)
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
        self.site.outgoing.tally["messages"] += counted
        self.site.publisher.note_activity(messages[0].at.mono)

    def feed(self, rows: Iterable[tuple[str, Readings, Now]]) -> None:
        """Take readings that need no decoding, such as a table's. `on_rows` hears even of a row with none."""
        site = self.site
        site.publisher.note_activity(self.now.mono)
        for topic, readings, at in rows:
            if at.mono >= self.deadlines.next_s:
                self._check_for_stall(at)
            self.now = at
            site.outgoing.tally["messages"] += 1
            for stream in site.intake.readings(topic, readings, at, False, None):
                if self.on_rows and not stream.settings.period:
                    self._judge()
                    self.on_rows(stream.blank(at.wall, self._silent_suspect(stream)))
            if at.mono >= self.deadlines.next_s:
                self._meet_deadlines(at)

    def tick(self, now: Now) -> None:
        self._follow_clock(now)
        self._check_for_stall(now)
        self._meet_deadlines(now)

    def next_tick_s(self, now: Now) -> float:
        """How long the driver may wait before it ticks and drains, if nothing comes."""
        due_s = min(self.deadlines.next_s, self.site.publisher.due_s(self.now.mono), self._waiting_due_s)
        return 0.0 if self.clock.has_stepped(now) else max(0.0, due_s - now.mono)

    def finish(self, now: Now) -> None:
        """The input has ended: close the open periods, and bring the summaries up to date."""
        for name, stream in self.streams.items():
            stream.aligner.finish(now)
            self.site.intake.touched[name] = stream
        self.now, self.site.publisher.routine_due_s = now, -inf
        self._conclude()

    def connection(self, link: LinkName, up: bool, now: Now) -> None:
        site, self.now = self.site, now
        site.publisher.note_activity(now.mono)
        if link == "broker":
            if not (up and site.connected):  # a reload says "up" again, and has missed nothing
                site.intake.interrupt()
            if site.connected:
                self._lost_s = self._counted_s = now.mono
            self._subtract_downtime(self._counted_s, now, missed=True)
            site.connected, self._counted_s = up, now.mono
            self.deadlines.no_later(AGENT, now.mono)
        if up:
            self._judge()
            site.recovery.remove_orphans(now)
            if site.connected:
                self.board.clear(AGENT, "broker", "recovered", now.wall)
            site.pass_on(now)
            site.publisher.again(link, site.status(now))

    def clock_is_set(self, is_set: bool, now: Now) -> None:
        """The operating system's word on it."""
        self._follow_clock(now)
        if is_set:
            self.clock.end(now)
        else:
            self.clock.begin()

    def trouble(self, kind: str, text: str | None, now: Now) -> None:
        """Raise an alarm about the agent itself, or with None clear it."""
        self.now = now
        if text is None:
            self.board.clear(AGENT, kind, "recovered", now.wall)
        else:
            self.board.report_trouble(kind, text, now.wall)
        self.site.pass_on(now)

    def count(self, name: str, n: int = 1) -> None:
        self.site.outgoing.tally[name] += n
        self.site.publisher.note_activity(self.now.mono)

    def drain(self, is_patient: bool = False) -> Output:
        """Rows wait until now to be judged, so a driver that drains less often gives the models larger arrays.

        If it `is_patient`, those that can move no alarm go on waiting, for a minute at most.
        """
        self._conclude(is_patient and self.now.mono < self._waiting_due_s)
        return self.site.outgoing.drain()

    def retire(self, now: Now) -> list[Publication]:
        """What clears every alarm of this agent, and removes all its retained topics."""
        site = self.site
        for name in dict.fromkeys(name for name, _ in self.board.latest):
            self.board.remove(name, now.wall)
        site.pass_on(now)
        for owner in site.publisher.retained.owners():
            site.publisher.withdraw(owner)
        site.outgoing.retain("status", None, durable=True)
        return site.outgoing.drain().publications

    # Steps

    def _administer(self, message: Message, link: LinkName) -> None:
        """No agent's own topics are ever learned from."""
        site, now = self.site, message.at
        folder, _, verb = message.topic.rpartition("/")
        if folder == f"{site.outgoing.prefix}/request":
            self._judge()
            self._requests.answer(verb, message, link)
        elif message.retain and message.topic.startswith(f"{site.outgoing.prefix}/alarms/"):
            self._judge()
            if name := site.recovery.catch_up(message, now):
                self.deadlines.no_later(name, now.mono)
                self.deadlines.no_later(AGENT, now.mono)
            site.pass_on(now)
        elif message.topic == BIRTH_TOPIC and message.payload == b"online" and self.config.homeassistant:
            site.publisher.introduce_again()

    def _follow_clock(self, now: Now) -> None:
        was_doubted = self.clock.is_present
        if step_s := self.clock.follow(now):
            self.deadlines.no_later(AGENT, now.mono)  # a shelf may have ended
            for stream in self.streams.values() if was_doubted else ():
                stream.correct_past(self.site.started.mono, step_s)

    def _check_for_stall(self, now: Now) -> None:
        if self.site.connected and self._stalls.is_stall(now.mono - self.now.mono, now.mono - self.deadlines.next_s):
            self._subtract_downtime(self.now.mono, now, missed=False)

    def _subtract_downtime(self, lost_s: float, now: Now, missed: bool) -> None:
        for stream in self.streams.values():
            stream.subtract_downtime(lost_s, now, missed)
            self.site.intake.touched[stream.name] = stream
            self.site.review_soon(stream, now)

    def _meet_deadlines(self, now: Now) -> None:
        """A message that comes with a deadline is taken first, so that it counts as heard."""
        site, self.now = self.site, now
        due: list[Stream] = []
        for deadline in self.deadlines.take(now.mono):
            name = deadline.partition("/")[0]
            if name == AGENT:
                self.deadlines.no_later(AGENT, min(self.board.expire_shelves(now), self._review_broker(now)))
                site.pass_on(now)
            elif site.connected and (stream := self.streams.get(name)):  # on reconnecting, all are due again
                site.intake.touched[name] = stream
                self.deadlines.no_later(stream.rows_deadline, stream.aligner.advance(now))
                if deadline == name:
                    due.append(stream)
        if due:
            self._review(due, now)

    def _review(self, streams: list[Stream], now: Now) -> None:
        """Whether they have expired, fallen silent or returned, or have been past a limit for long enough."""
        site, board = self.site, self.board
        changed: dict[str, list[Signal]] = {}
        reviewed: list[Stream] = []
        in_outage = board.faulty(AGENT, "outage")
        for stream in streams:
            if (expires_s := site.registry.expires_s(stream)) <= now.mono:
                site.registry.expire(stream)
                continue
            name, missing = stream.name, len(stream.silent.missing)
            lapsed, due_s = stream.review_silence(now, self.clock.is_present)
            self.deadlines.no_later(name, min(due_s, expires_s))
            returned = len(stream.silent.missing) < missing or (not missing and board.faulty(name, "silent"))
            stirs = in_outage and name in in_outage["signals"] and stream.heard_s > now.mono - 2 * LOOK_S
            if lapsed or returned or stirs:
                changed[name] = lapsed
            if stream.limit.thresholds or stream.silent.missing or lapsed:
                reviewed.append(stream)
        if changed:
            self._judge()
            for name in outage.report(self.streams, changed, board, now):
                self.deadlines.no_later(name, now.mono)
        for stream in reviewed:
            self.deadlines.no_later(stream.name, timed.review(stream, board, now, self._judge))
        site.pass_on(now)

    def _review_broker(self, now: Now) -> float:
        """Only `upstream` could hear of it in time. Returns when that is due."""
        if self.site.connected or not self.config.upstream:
            return inf
        if now.mono < (due_s := self._lost_s + troubles.BROKER_GRACE_S):
            return due_s
        troubles.report_lost_broker(self.board, self._lost_s, now)
        return inf

    def _silent_suspect(self, stream: Stream) -> str:
        record = self.board.latest.get((stream.name, "silent"))
        return str(record["signal"]) if record and record["state"] == "raised" else ""

    def _judge(self, is_patient: bool = False) -> None:
        site = self.site
        site.pass_on(self.now)
        touched, changes = self._take_touched(is_patient), []
        for stream in touched.values():
            if stream.aligner.has_rows:
                site.publisher.note_activity(self.now.mono)
            if found := stream.judge(self.clock.until_s, self.on_rows, self._silent_suspect(stream)):
                changes.append(found)
        # By time across streams, so that the order of alarms does not depend on how messages were batched.
        for time, name, change in merge(*changes, key=lambda found: found[:2]):
            if change.finding and change.reason == "ongoing":
                self.board.follow(name, change.kind, change.finding, time)
            elif change.finding:
                self.board.report(name, change.kind, change.finding, time)
            else:
                self.board.clear(name, change.kind, change.reason, time)
        site.recovery.reconcile(touched, self.now.wall)
        site.pass_on(self.now)

    def _take_touched(self, is_patient: bool) -> dict[str, Stream]:
        touched = self.site.intake.touched
        taken = {name: stream for name, stream in touched.items() if not (is_patient and stream.can_wait)}
        for name in taken:
            del touched[name]
        self._waiting_due_s = min(self._waiting_due_s, self.now.mono + LONGEST_WAIT_S) if touched else inf
        return taken

    def _conclude(self, is_patient: bool = False) -> None:
        site, now = self.site, self.now
        self._judge(is_patient)
        site.publisher.release_held(now)
        troubles.review_flood(site.publisher.flood, self.board, now)
        site.pass_on(now)
        if now.mono >= site.publisher.routine_due_s:
            site.publisher.routine(site.status, now)

    # Views. They change nothing, and so show the rows up to the last `drain`.

    def status(self, now: Now) -> Json:
        return self.site.status(now)

    def offline(self) -> Publication:
        return self.site.outgoing.retained("status", {"state": "offline", "id": self.config.agent_id})

    def describe(self, stream: Stream, recent: bool = False) -> Json:
        return questions.describe(self.site, stream, recent, self.now)

    def snapshot(self, recent: bool = False) -> Json:
        return {"streams": {name: self.describe(stream, recent) for name, stream in self.streams.items()}}

    def history(self) -> list[Json]:
        return list(self.board.history)

    def alarm_records(self) -> tuple[list[Json], list[Json]]:
        return list(self.board.latest.values()), self.history()

    def piece_names(self) -> list[str]:
        return [pieces.ENGINE_PIECE, *self.streams]

    def revision(self, name: str) -> int:
        return pieces.revision(self.site, name, self.now)

    def piece(self, name: str, now: Now) -> Json:
        return pieces.piece(self.site, name, now)

    # Starting from stored state

    def restore(self, name: str, piece: Json, now: Now) -> bool:
        """False if the config has no place for the piece. Raises ValueError, changing nothing, if it is invalid."""
        return pieces.restore(self.site, name, piece, now)

    def restore_alarms(self, latest: list[Json], history: list[Json], now: Now, least_seq: int = 0) -> None:
        """After the pieces. No later record gets `least_seq` or a lower one."""
        self.board.restore(latest, history, now, least_seq)
        self.site.registry.resume(now.mono)
        self.site.recovery.begin(now)
        self.site.pass_on(now)
        if any(stream.saved_s > now.wall + STEP_S for stream in self.streams.values()):
            self.site.outgoing.log(
                Level.WARNING, "the clock is behind the last checkpoint; it is not used until it is set"
            )
            self.clock.begin()
        for name in AGENT, *self.streams:
            self.deadlines.no_later(name, now.mono)

    def take_over(self, old: "Engine", now: Now) -> None:
        """After a reload and its pieces: the alarms, and what no checkpoint holds."""
        self.site.outgoing.tally.update(old.site.outgoing.tally)
        self.site.intake.take_over(old.site.intake)
        self.restore_alarms(*old.alarm_records(), now, old.board.seq)
        self.clock = old.clock
