"""Evidence to alarm state: one record for each stream and kind, and what may happen to it."""

from agent.alarms.board import AGENT, AGENT_KINDS, KINDS, Board, Change
from agent.alarms.flood import FloodGate
from agent.alarms.record import raised_s, read_record

__all__ = ["AGENT", "AGENT_KINDS", "KINDS", "Board", "Change", "FloodGate", "raised_s", "read_record"]
