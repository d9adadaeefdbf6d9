"""The life of an alarm, as one table. A trigger that is not listed for a stage changes nothing."""

from typing import Literal

Stage = Literal[
    "normal",
    "raised",
    "acknowledged",  # raised, and an operator has seen it
    "returned",  # cleared, but nobody has acknowledged it
    "shelved",
    "suppressed",  # shelved, and it would be raised otherwise
]
Trigger = Literal["fault", "spread", "follow", "recover", "ack", "shelve", "unshelve"]

# (stage, trigger): (next stage, the event that is recorded)
TRANSITIONS: dict[tuple[Stage, Trigger], tuple[Stage, str]] = {
    ("normal", "fault"): ("raised", "raised"),
    ("normal", "shelve"): ("shelved", "shelved"),
    ("raised", "spread"): ("raised", "updated"),
    ("raised", "follow"): ("raised", "ongoing"),
    ("raised", "recover"): ("returned", "cleared"),
    ("raised", "ack"): ("acknowledged", "acknowledged"),
    ("raised", "shelve"): ("suppressed", "shelved"),
    ("acknowledged", "spread"): ("raised", "updated"),
    ("acknowledged", "follow"): ("acknowledged", "ongoing"),
    ("acknowledged", "recover"): ("normal", "cleared"),
    ("acknowledged", "shelve"): ("suppressed", "shelved"),
    ("returned", "fault"): ("raised", "raised"),
    ("returned", "ack"): ("normal", "acknowledged"),
    ("returned", "shelve"): ("shelved", "shelved"),
    ("shelved", "fault"): ("suppressed", "suppressed"),
    ("shelved", "shelve"): ("shelved", "shelved"),
    ("shelved", "unshelve"): ("normal", "unshelved"),
    ("suppressed", "spread"): ("suppressed", "suppressed"),
    ("suppressed", "follow"): ("suppressed", "ongoing"),
    ("suppressed", "recover"): ("shelved", "cleared"),
    ("suppressed", "shelve"): ("suppressed", "shelved"),
    ("suppressed", "unshelve"): ("raised", "raised"),
}

RAISED: frozenset[Stage] = frozenset({"raised", "acknowledged"})
FAULTY: frozenset[Stage] = RAISED | {"suppressed"}
