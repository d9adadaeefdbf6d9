"""After a restart the alarm journal is newer than the models, and is trusted until they have caught up."""

from math import inf

from agent.alarms import AGENT, KINDS, Board
from agent.detect.monitors.silent import allowed_s
from agent.detect.tuning import DAY_S
from agent.engine.population import Population
from agent.engine.stream import Stream
from agent.events import Now
from agent.text import epoch_s

GRACE_ROWS, GRACE_S, GRACE_TIMES = 100, 3600.0, 1.5
TIMED_KINDS = "duration", "cycle"  # which need no rows


class Recovery:
    def __init__(self, board: Board) -> None:
        self.board = board
        self._due: dict[str, dict[str, tuple[int, float]]] = {}  # by stream and kind: the row and the age to wait for

    def begin(self, population: Population, now: Now) -> None:
        for name in dict.fromkeys(name for name, _ in self.board.latest):
            if stream := population.place_for(name, now.mono):
                self._expect(stream)
                if self._was_accepted(stream):
                    stream.accept()
        for stream in population.streams.values():
            if stream.findings:  # which the journal may never have heard of, as after a warm start
                self._expect(stream)
            self._mark_silent(stream)
            self._clear_unwatched(stream, now)

    def _expect(self, stream: Stream) -> None:
        """An alarm that took hours to raise may take as long, and more, to be found again."""
        due = self._due[stream.name] = {}
        for kind in KINDS:
            record = None if kind in stream.findings else self.board.faulty(stream.name, kind)
            took_s = min(epoch_s(record["time"]) - epoch_s(record["since"]), DAY_S) if record else 0
            rows, least_s = (0, GRACE_S) if kind in TIMED_KINDS else (GRACE_ROWS, 0)
            due[kind] = stream.rows + rows, stream.age_s + max(GRACE_TIMES * took_s, least_s)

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
        for name in [name for name in streams if name in self._due]:
            stream, due = streams[name], self._due[name]
            for kind in [kind for kind, (row, age_s) in due.items() if stream.rows >= row and stream.age_s >= age_s]:
                del due[kind]
                if finding := stream.findings.get(kind):
                    self.board.report(name, kind, finding, wall_s)
                elif kind != "silent":
                    self.board.clear(name, kind, "reset" if stream.phase == "warmup" else "recovered", wall_s)
            if not due:
                del self._due[name]
