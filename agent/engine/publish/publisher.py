"""Everything that the agent publishes unasked, and how often: alarms, summaries, status, and their integrations."""

from collections.abc import Callable
from math import inf

from agent.alarms import AGENT, Board, FloodGate
from agent.alarms.flood import FLOOD_ALARMS, FLOOD_WINDOW_S
from agent.config import Config, LinkName
from agent.engine.publish.integrations import Integration, enabled
from agent.engine.publish.outgoing import Outgoing
from agent.engine.stream import Stream
from agent.engine.publish.summaries import Summary
from agent.events import Json, Level, Now, Publication
from agent.text import duration, listing

ROUTINE_S = 2.0  # changes are gathered for this long
STATUS_INTERVAL_S = 10.0
STATUS_BYTES_A_SECOND = 200  # a large fleet's status goes out less often
VALUES_INTERVAL_S = 10.0


class Announcer:
    def __init__(
        self, agent: Config, outgoing: Outgoing, streams: dict[str, Stream], status: Callable[[Now], Json]
    ) -> None:
        self.outgoing, self.streams, self.status = outgoing, streams, status
        self.integrations: list[Integration] = enabled(agent, outgoing)
        self.flood = FloodGate()
        self.summaries: dict[str, Summary] = {}
        # Retained topics that must be removed when their stream goes, with the link that each is on.
        self.retained: dict[str, dict[str, list[LinkName]]] = {}
        self.revision = 0
        self.routine_due_s = -inf
        self._introduced: set[str] = set()
        self._values_revision: dict[str, int] = {}
        self._values_due_s = self._status_sent_s = float("-inf")
        self._status_interval_s = 0.0
        self._status_marks: tuple[object, object] = (None, None)

    def alarm(self, record: Json, public: bool, now_s: float) -> None:
        self.outgoing.output.alarms.append(record)
        if record["event"] == "removed":
            if public:
                self.outgoing.retain(f"alarms/{record['stream']}/{record['kind']}", None, durable=True)
        elif public:
            level = Level.WARNING if record["stage"] == "raised" else Level.INFO
            if record["event"] != "ongoing":
                self.outgoing.log(level, f"{record['kind']} {record['event']}: {record['text']}")
            if self.flood.passes(record, now_s):
                self._publish_alarm(record, self.outgoing.links, durable=True)

    def _publish_alarm(self, record: Json, links: tuple[LinkName, ...], durable: bool) -> None:
        self.outgoing.retain(f"alarms/{record['stream']}/{record['kind']}", record, links, durable)
        for integration in self.integrations:
            for publication in integration.alarm(record):
                if set(publication.links) & set(links):
                    self.outgoing.send(publication._replace(durable=durable))

    def review_flood(self, board: Board, now: Now) -> None:
        for record in self.flood.release(now.mono):
            self._publish_alarm(record, self.outgoing.links, durable=True)
        if self.flood.held and not board.faulty(AGENT, "flood"):
            held = [f"{stream} {kind}" for stream, kind in self.flood.held]
            text = (
                f"more than {FLOOD_ALARMS} alarms in {duration(FLOOD_WINDOW_S)}, so further ones are published late"
                f" ({listing(held)}); `rulewatch alarms` lists them all"
            )
            board.report_trouble("flood", text, now.wall)
        elif not self.flood.held and not self.flood.busy(now.mono):
            board.clear(AGENT, "flood", "recovered", now.wall)

    def note_activity(self, now_s: float) -> None:
        if self.routine_due_s > now_s + ROUTINE_S:
            self.routine_due_s = (now_s // ROUTINE_S + 1) * ROUTINE_S

    def due_s(self, board: Board) -> float:
        return min(self.routine_due_s, self.flood.due_s if board.faulty(AGENT, "flood") else inf)

    def routine(self, board: Board, now: Now) -> None:
        """Publish what has changed and is due, and note when the rest will be."""
        waiting = [inf]
        values_due = now.mono >= self._values_due_s
        if values_due:
            self._values_due_s = now.mono + VALUES_INTERVAL_S
        for name, stream in self.streams.items():
            if name not in self._introduced:
                self._introduce(stream)
            summary = self.summaries[name]
            if summary.renew(stream, now):
                stream.revision += 1
                self._keep(name, [self._summary(name, summary)])
            waiting.append(summary.due_s(stream))
            if self.integrations and self._values_revision.get(name) != stream.revision:
                if values_due:
                    self.values(stream, board)
                else:
                    waiting.append(self._values_due_s)
        self.routine_due_s = max(min(self._status(board, now), *waiting), (now.mono // ROUTINE_S + 1) * ROUTINE_S)

    def values(self, stream: Stream, board: Board) -> None:
        self._values_revision[stream.name] = stream.revision
        raised = [r for r in board.raised(stream.name) if (stream.name, r["kind"]) not in self.flood.held]
        raised += [r for r in board.raised(AGENT, ("outage",)) if stream.name in r["signals"]]
        summary = self.summaries.setdefault(stream.name, Summary()).payload
        self._keep(stream.name, [p for each in self.integrations for p in each.values(stream, raised, summary)])

    def _status(self, board: Board, now: Now) -> float:
        """Status goes out soon when a phase or an alarm changes, and at leisure when only its numbers do.

        Returns when it is due, if that is later.
        """
        news = board.seq, [(name, stream.phase) for name, stream in self.streams.items()]
        numbers = self.outgoing.tally.total(), sum(stream.revision for stream in self.streams.values())
        if (news, numbers) == self._status_marks:
            return inf
        due_s = self._status_sent_s + self._status_interval_s / (10 if news != self._status_marks[0] else 1)
        if due_s > now.mono:
            return due_s
        size = self.outgoing.retain("status", self.status(now))
        self._status_marks, self._status_sent_s = (news, numbers), now.mono
        self._status_interval_s = max(STATUS_INTERVAL_S, size / STATUS_BYTES_A_SECOND)
        return inf

    def _summary(self, name: str, summary: Summary) -> Publication:
        return self.outgoing.retained(f"summaries/{name}", summary.payload)

    def _introduce(self, stream: Stream) -> None:
        self._introduced.add(stream.name)
        self.summaries.setdefault(stream.name, Summary())
        self._keep(stream.name, [p for integration in self.integrations for p in integration.introduce(stream)])

    def _keep(self, name: str, publications: list[Publication]) -> None:
        for publication in publications:
            topics = self.retained.setdefault(name, {})
            if topics.get(publication.topic) != list(publication.links):
                topics[publication.topic] = list(publication.links)
                self.revision += 1
            self.outgoing.send(publication)

    def again(self, link: LinkName, board: Board, now: Now) -> None:
        """Publish all retained state, for a broker that may have lost it, and remove what no longer applies."""
        self.outgoing.retain("status", self.status(now), (link,))
        for key, record in board.latest.items():
            if record["id"] and key not in self.flood.held:
                self._publish_alarm(record, (link,), durable=False)
        for name in list(self.retained):
            if name not in self.streams:
                self.withdraw(name)
        for stream in self.streams.values():
            self.reintroduce(stream, board)

    def reintroduce(self, stream: Stream, board: Board) -> None:
        before, revision = self.retained.pop(stream.name, {}), self.revision
        self._introduce(stream)
        self.values(stream, board)
        if (summary := self.summaries[stream.name]).payload:
            self._keep(stream.name, [self._summary(stream.name, summary)])
        now_kept = self.retained.get(stream.name, {})
        self._remove({topic: [k for k in links if k not in now_kept.get(topic, ())] for topic, links in before.items()})
        self.revision = revision + (now_kept != before)

    def introduce_again(self) -> None:
        """At the next routine, so that a burst of birth messages costs one announcement."""
        self._introduced.clear()
        self._values_revision.clear()

    def restart_summary(self, stream: Stream, board: Board) -> None:
        self.summaries[stream.name] = Summary()
        self.reintroduce(stream, board)

    def withdraw(self, name: str) -> None:
        self._remove(self.retained.pop(name, {}))
        self._introduced.discard(name)
        self.summaries.pop(name, None)
        self._values_revision.pop(name, None)
        self.revision += 1

    def _remove(self, topics: dict[str, list[LinkName]]) -> None:
        for topic, links in topics.items():
            if present := tuple(link for link in links if link in self.outgoing.links):
                self.outgoing.send(Publication(topic, b"", True, present, durable=True))
