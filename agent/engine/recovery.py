"""After a restart the alarm journal is newer than the models, and is trusted until they have caught up."""

from math import inf

from agent.alarms import AGENT, KINDS, Board
from agent.detect.monitors.silent import allowed_s
from agent.engine.population import Population
from agent.engine.stream import Stream
from agent.events import Now
from agent.text import epoch_s

GRACE_ROWS = 100


class Recovery:
    def __init__(self, board: Board) -> None:
        self.board = board
        self._due_at_row: dict[str, int] = {}

    def begin(self, population: Population, now: Now) -> None:
        for name in dict.fromkeys(name for name, _ in self.board.latest):
            if stream := population.place_for(name, now.mono):
                self._due_at_row[name] = stream.rows + GRACE_ROWS
                if self._was_accepted(stream):
                    stream.accept()
        for stream in population.streams.values():
            if stream.findings:  # which the journal may never have heard of, as after a warm start
                self._due_at_row[stream.name] = stream.rows + GRACE_ROWS
            self._mark_silent(stream)
            self._clear_unwatched(stream, now)

    def _mark_silent(self, stream: Stream) -> None:
        silent, outage = self.board.faulty(stream.name, "silent"), self.board.faulty(AGENT, "outage")
        in_outage = outage is not None and stream.name in outage["signals"]
        for signal in stream.aligner.columns:
            missed = signal.name in silent["signals"] if silent else in_outage and allowed_s(signal) < inf
            if missed and signal.watched and (signal.cadence.reports or signal.cadence.cause):
                stream.silent.mark([signal])

    def _clear_unwatched(self, stream: Stream, now: Now) -> None:
        for kind in KINDS:
            record = self.board.faulty(stream.name, kind)
            if record and record["signal"] in stream.unwatched:
                self.board.clear(stream.name, kind, "removed", now.wall)

    def _was_accepted(self, stream: Stream) -> bool:
        """An operator accepted a fault that the stored models still see."""
        records = (
            (self.board.latest.get((stream.name, kind), {}), finding) for kind, finding in stream.findings.items()
        )
        return any(
            record.get("reason") == "accepted" and epoch_s(record["time"]) >= finding.since
            for record, finding in records
        )

    def remove_orphans(self, streams: dict[str, Stream], now: Now) -> None:
        for name in dict.fromkeys(name for name, _ in self.board.latest):
            if name != AGENT and name not in streams:
                self.board.remove(name, now.wall)

    def reconcile(self, streams: dict[str, Stream], wall_s: float) -> None:
        for name in [name for name, row in self._due_at_row.items() if name in streams and streams[name].rows >= row]:
            del self._due_at_row[name]
            stream = streams[name]
            for kind in KINDS:
                if finding := stream.findings.get(kind):
                    self.board.report(name, kind, finding, wall_s)
                elif kind != "silent":
                    self.board.clear(name, kind, "reset" if stream.phase == "warmup" else "recovered", wall_s)
