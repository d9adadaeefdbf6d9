"""Everything that the agent publishes unasked, and how often: alarms, summaries, status, and their integrations."""

from collections.abc import Callable
from math import inf

from agent.alarms import AGENT, Board, Change, FloodGate
from agent.config import Config, LinkName
from agent.engine.outgoing import Outgoing
from agent.engine.publish.integrations import Integration, enabled
from agent.engine.publish.retained import Retained
from agent.engine.publish.summaries import Summary
from agent.engine.stream import Stream
from agent.events import Json, Level, Now, Publication

ROUTINE_S = 2.0  # changes are gathered for this long
STATUS_INTERVAL_S = 10.0
STATUS_BYTES_A_SECOND = 200  # a large fleet's status goes out less often
VALUES_INTERVAL_S = 10.0


class Publisher:
    """It only reads the streams and the board."""

    def __init__(self, agent: Config, outgoing: Outgoing, streams: dict[str, Stream], board: Board) -> None:
        self.outgoing, self.streams, self.board = outgoing, streams, board
        self.integrations: list[Integration] = enabled(agent, outgoing)
        self.flood, self.retained = FloodGate(), Retained(outgoing)
        self.summaries: dict[str, Summary] = {}
        self.routine_due_s = -inf
        self._introduced: set[str] = set()
        self._values_revision: dict[str, int] = {}
        self._values_due_s = self._status_sent_s = -inf
        self._status_interval_s = 0.0
        self._status_marks: tuple[object, object] = (None, None)

    def alarm(self, change: Change, now: Now) -> None:
        record, stream = change.record, self.streams.get(change.record["stream"])
        self.outgoing.output.alarms.append(record)
        self.note_activity(now.mono)
        if not change.is_public:
            return
        if record["event"] == "removed":
            self.outgoing.retain(_subtopic(record), None, durable=True)
            return
        if record["event"] != "ongoing":
            level = Level.WARNING if record["stage"] == "raised" else Level.INFO
            self.outgoing.log(level, f"{record['kind']} {record['event']}: {record['text']}")
        # The flood limit goes by when the deciding row arrived, which in a replay may be months before it is judged.
        ago_s = 0.0 if stream is None or stream.settings.device_time else max(0.0, now.wall - change.wall_s)
        if passed := self.flood.passes(record, now.mono - ago_s):
            self._publish_alarm(passed, self.outgoing.links, durable=True)
        for each in self.streams.values() if record["kind"] == "outage" else [stream] if stream else ():
            self._publish(each.name, self._values(each))

    def release_held(self, now: Now) -> None:
        for record in self.flood.release(now.mono):
            self._publish_alarm(record, self.outgoing.links, durable=True)

    def _publish_alarm(self, record: Json, links: tuple[LinkName, ...], durable: bool) -> list[Publication]:
        """Returns what the integrations made of it."""
        self.outgoing.retain(_subtopic(record), record, links, durable)
        further = [each._replace(durable=durable) for one in self.integrations for each in one.alarm(record)]
        self._publish(
            f"{record['stream']}/{record['kind']}", [each for each in further if set(each.links) & set(links)]
        )
        return further

    def note_activity(self, now_s: float) -> None:
        if self.routine_due_s > now_s + ROUTINE_S:
            self.routine_due_s = (now_s // ROUTINE_S + 1) * ROUTINE_S

    def due_s(self, now_s: float) -> float:
        return min(self.routine_due_s, self.flood.due_s(now_s))

    def routine(self, status: Callable[[Now], Json], now: Now) -> None:
        """Publish what has changed and is due, and note when the rest will be."""
        waiting = [inf]
        if values_due := now.mono >= self._values_due_s:
            self._values_due_s = now.mono + VALUES_INTERVAL_S
        for name, stream in self.streams.items():
            if name not in self._introduced:
                self._publish(name, self._introduction(stream))
            summary = self.summaries[name]
            if summary.renew(stream, now):
                self._publish(name, self._summary(name))
            waiting.append(summary.due_s(stream))
            if self.integrations and self._values_revision.get(name) != stream.revision:
                if values_due:
                    self._publish(name, self._values(stream))
                else:
                    waiting.append(self._values_due_s)
        self.routine_due_s = max(min(self._status(status, now), *waiting), (now.mono // ROUTINE_S + 1) * ROUTINE_S)

    def _status(self, status: Callable[[Now], Json], now: Now) -> float:
        """Status goes out soon when a phase or an alarm changes, and at leisure when only its numbers do.

        Returns when it is due, if that is later.
        """
        news = self.board.seq, [(name, stream.phase) for name, stream in self.streams.items()]
        numbers = self.outgoing.tally.total(), sum(stream.revision for stream in self.streams.values())
        if (news, numbers) == self._status_marks:
            return inf
        due_s = self._status_sent_s + self._status_interval_s / (10 if news != self._status_marks[0] else 1)
        if due_s > now.mono:
            return due_s
        size = self.outgoing.retain("status", status(now))
        self._status_marks, self._status_sent_s = (news, numbers), now.mono
        self._status_interval_s = max(STATUS_INTERVAL_S, size / STATUS_BYTES_A_SECOND)
        return inf

    def _introduction(self, stream: Stream) -> list[Publication]:
        self._introduced.add(stream.name)
        self.summaries.setdefault(stream.name, Summary())
        return [each for integration in self.integrations for each in integration.introduce(stream)]

    def _values(self, stream: Stream) -> list[Publication]:
        self._values_revision[stream.name] = stream.revision
        raised = [r for r in self.board.raised(stream.name) if (stream.name, r["kind"]) not in self.flood.held]
        raised += [r for r in self.board.raised(AGENT, ("outage",)) if stream.name in r["signals"]]
        summary = self.summaries.setdefault(stream.name, Summary()).payload
        return [each for integration in self.integrations for each in integration.values(stream, raised, summary)]

    def _summary(self, name: str) -> list[Publication]:
        payload = self.summaries[name].payload
        return [self.outgoing.retained(f"summaries/{name}", payload)] if payload else []

    def _publish(self, owner: str, publications: list[Publication]) -> None:
        """An owner is a stream, or one of its alarms."""
        for publication in publications:
            self.retained.publish(owner, publication)

    def again(self, link: LinkName, status: Json) -> None:
        """Publish all retained state, for a broker that may have lost it, and remove what no longer applies."""
        self.outgoing.retain("status", status, (link,))
        wanted = {
            "/".join(key): self._publish_alarm(record, (link,), durable=False)
            for key, record in self.board.latest.items()
            if record["id"] and key not in self.flood.held
        }
        for owner in self.retained.owners():
            if owner not in self.streams:
                self.retained.keep_only(owner, wanted.get(owner, []))
        for stream in self.streams.values():
            self.reintroduce(stream)

    def reintroduce(self, stream: Stream) -> None:
        wanted = self._introduction(stream) + self._values(stream) + self._summary(stream.name)
        self.retained.keep_only(stream.name, wanted)
        self._publish(stream.name, wanted)

    def introduce_again(self) -> None:
        """At the next routine, so that a burst of birth messages costs one announcement."""
        self._introduced.clear()
        self._values_revision.clear()

    def restart_summary(self, stream: Stream) -> None:
        self.summaries[stream.name] = Summary()
        self.reintroduce(stream)

    def withdraw(self, name: str) -> None:
        self.retained.keep_only(name, [])
        if name not in self.streams:
            self.summaries.pop(name, None)
        self._introduced.discard(name)
        self._values_revision.pop(name, None)


def _subtopic(record: Json) -> str:
    return f"alarms/{record['stream']}/{record['kind']}"
