"""Evidence to alarm state: one record for each stream and kind, and what may happen to it."""

from agent.alarms.board import AGENT, AGENT_KINDS, KINDS, Board
from agent.alarms.flood import FloodGate

__all__ = ["AGENT", "AGENT_KINDS", "KINDS", "Board", "FloodGate"]
