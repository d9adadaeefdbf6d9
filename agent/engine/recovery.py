"""After a restart the alarm journal is newer than the models, and is trusted until they have caught up."""

from datetime import datetime

from agent.alarms import AGENT, KINDS, Board
from agent.engine.population import Population
from agent.engine.stream import Stream
from agent.events import Now

GRACE_ROWS = 100


class Recovery:
    def __init__(self, board: Board) -> None:
        self.board = board
        self._due_at_row: dict[str, int] = {}

    def begin(self, population: Population) -> None:
        outage = self.board.faulty(AGENT, "outage")
        for name in dict.fromkeys(name for name, _ in self.board.latest):
            if stream := population.place_for(name):
                self._due_at_row[name] = stream.rows + GRACE_ROWS
                if self._was_accepted(stream):
                    stream.accept()
        for name, stream in population.streams.items():
            silent = self.board.faulty(name, "silent")
            for signal in stream.aligner.roster.signals:
                if silent:
                    signal.rhythm.silent = signal.name in silent["signals"]
                else:
                    signal.rhythm.silent = bool(outage and name in outage["signals"])

    def _was_accepted(self, stream: Stream) -> bool:
        """An operator accepted a fault that the stored models still see."""
        records = (
            (self.board.latest.get((stream.name, kind), {}), finding) for kind, finding in stream.findings.items()
        )
        return any(
            record.get("reason") == "accepted" and datetime.fromisoformat(record["time"]).timestamp() >= finding.since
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
