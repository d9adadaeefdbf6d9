"""When to mine: ever more rarely while it finds nothing, and at once after a change."""

from agent.models.state import Stateful

FIRST_ROWS = 128
LONGEST_PAUSE = 8192
AFTER_CHANGE = (256, 384, 512, 768)  # rows after a change at which the rows since are mined
ROWS_A_ROUND = 2048  # the long-run limit on rounds after changes, however restless the stream


class Schedule(Stateful):
    saved = ("due", "pause", "changed_at", "refuted_at", "credit", "rounds")

    def __init__(self) -> None:
        self.due = self.pause = FIRST_ROWS
        self.changed_at = self.refuted_at = -LONGEST_PAUSE
        self.credit = len(AFTER_CHANGE) * ROWS_A_ROUND
        self.rounds = 0

    def probe_due(self, now: int) -> bool:
        return now % AFTER_CHANGE[0] == 0 and now - self.changed_at > AFTER_CHANGE[-1] and self.credit >= ROWS_A_ROUND

    def notice_shift(self, now: int) -> None:
        """It shows in the rows, so it began a while ago."""
        self.changed_at = now - AFTER_CHANGE[0]

    def notice_refutation(self, now: int) -> bool:
        """Whether this is a new change, rather than one more rule falling to the last."""
        if now - self.refuted_at <= AFTER_CHANGE[-1]:
            return False
        self.changed_at = self.refuted_at = now
        self.pause = min(self.pause, 1024)
        self.due = min(self.due, now + 2048)
        return True

    def rows_since_change(self, now: int, block: int) -> int:
        """How many of the latest rows to mine now, because of a change; mostly 0."""
        self.credit = min(self.credit + block, (len(AFTER_CHANGE) + 2) * ROWS_A_ROUND)
        since = now - self.changed_at
        # When credit is short it is saved for the round that has rows enough to find most.
        needed = ROWS_A_ROUND * (1 if since == 512 else 2)
        if since not in AFTER_CHANGE or self.credit < needed:
            return 0
        self.credit -= ROWS_A_ROUND
        return since

    def plan(self, now: int, paid: bool) -> None:
        """After a regular round. Even while rounds pay, the pause grows with what has been seen already."""
        self.pause = min(self.pause if paid else 2 * self.pause, LONGEST_PAUSE)
        self.pause = max(self.pause, min(now // 2, 2048))
        self.due = now + self.pause
