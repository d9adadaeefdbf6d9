"""The alarms that no row drives, but a deadline: `limit`, and the upkeep of its record and of `silent`'s."""

from collections.abc import Callable
from math import inf

from agent.alarms import Board
from agent.engine.stream import Stream
from agent.events import Now

EARLY_S = 0.01  # a record's time is rounded, so a deadline that is counted from it may come this much early


def review(stream: Stream, board: Board, now: Now, judge: Callable[[], None]) -> float:
    """Returns when it is next due. `judge` is called before a record is made, so that earlier rows speak first."""
    changes, due_s = stream.review_limits(now)
    for finding in changes:
        judge()
        # Each signal's breach is an episode of its own, so that a flat battery cannot hide a warm freezer.
        known = board.faulty(stream.name, "limit")
        if known and (finding is None or finding.signal != known["signal"]):
            reason = "superseded" if finding and known["signal"] in finding.signals else "recovered"
            board.clear(stream.name, "limit", reason, now.wall)
        if finding:
            board.report(stream.name, "limit", finding, now.wall)
    for kind in "limit", "silent":
        if board.follow_in_s(stream.name, kind, now.wall) < EARLY_S and (finding := stream.finding(kind, now)):
            judge()
            board.follow(stream.name, kind, finding, now.wall)
        in_s = board.follow_in_s(stream.name, kind, now.wall)
        due_s = min(due_s, now.mono + in_s if in_s >= EARLY_S else inf)
    return due_s
