"""Drives the engine from a file, on the file's own clock."""

from collections import Counter
from collections.abc import Callable, Sequence

from agent.config import Config
from agent.engine import Engine, Judged
from agent.events import Json, Message, Now, Readings
from agent.replay.between import BetweenRows, OnReading
from agent.replay.episodes import Episodes

Decoded = tuple[str, Readings, Now]
Listener = Callable[[Judged], None]
OnRecords = Callable[[Sequence[Json]], None]

BATCH_EVENTS, LARGEST_BATCH = 8192, 65536  # for each stream, and for all
# The end of a warm-up shows only between batches. So early ones are short: each is a small part of all before it.
FEWEST_BATCH_EVENTS, BATCH_GROWTH = 16, 1 / 16  # the fewest are for each stream
LONGEST_WAIT_S = 2 * 86400  # a capture's longer gaps are the recorder being off, or its clock being set
MAX_COMPLAINTS = 5


class Replay:
    def __init__(
        self,
        config: Config,
        start: Now,
        listeners: Sequence[Listener] = (),
        on_records: OnRecords | None = None,
        on_reading: OnReading | None = None,
    ) -> None:
        self.start = self.now = start
        self.engine = Engine(config, start, self._on_rows)
        self.episodes = Episodes()
        self.rows_in_alarm: Counter[str] = Counter()
        self.warmed_up_s: dict[str, float] = {}  # for each stream that has left its warm-up, about when
        self.complaints: dict[str, None] = {}  # the first few that the daemon would have logged
        self._listeners, self._on_records = listeners, on_records
        self._between_rows = BetweenRows.of(self.engine, on_reading)
        self._events, self._batch_end = 0, FEWEST_BATCH_EVENTS

    def feed(self, rows: Sequence[Decoded]) -> None:
        """Rows of a table. No tick comes between them, so a gap is the logger being off and not sensors dying."""
        while rows:
            room = self._batch_end - self._events
            batch, rows = rows[:room], rows[room:]
            self.engine.feed(self._between_rows.following(batch) if self._between_rows else batch)
            self.now = batch[-1][2]
            self._count_events(len(batch))
        self._drain()

    def receive(self, message: Message) -> None:
        """A message of a capture, after every tick that the daemon would have had before it."""
        deadlines, now, heard_s = self.engine.deadlines, self.now, message.at.mono
        until_s = now.mono + LONGEST_WAIT_S
        while (due_s := deadlines.next_s) < heard_s and due_s < until_s and now.mono < heard_s:
            if due_s > now.mono:
                self.now = now = Now(due_s, now.wall + (due_s - now.mono))
            self.engine.tick(now)
            self._count_events(1)
        self.engine.receive((message,))
        self.now = message.at
        if self._between_rows:
            self._between_rows.look(message.topic, message.at)
        self._count_events(1)

    def finish(self) -> None:
        self.engine.finish(self.now)
        self._drain()

    def _count_events(self, count: int) -> None:
        self._events += count
        if self._events >= self._batch_end:
            streams = max(len(self.engine.streams), 1)
            most = min(BATCH_EVENTS * streams, LARGEST_BATCH)
            self._batch_end += min(max(int(BATCH_GROWTH * self._events), FEWEST_BATCH_EVENTS * streams), most)
            self._drain()

    def _on_rows(self, judged: Judged) -> None:
        self.rows_in_alarm[judged.stream] += int(judged.alarm.sum())
        if judged.stream not in self.warmed_up_s and self.engine.streams[judged.stream].phase == "watching":
            self.warmed_up_s[judged.stream] = float(judged.times[0])
        for listener in self._listeners:
            listener(judged)

    def _drain(self) -> None:
        output = self.engine.drain()
        records = [record for record in output.alarms if record["event"] != "removed"]
        self.episodes.add(records)
        if records and self._on_records:
            self._on_records(records)
        for _, line in output.log:
            if line.startswith("unreadable") and len(self.complaints) < MAX_COMPLAINTS:
                self.complaints[line] = None
