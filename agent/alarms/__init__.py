"""Findings to alarm state: one record for each stream and kind, and what may happen to it."""

from agent.alarms.board import Board, Change, is_history
from agent.alarms.flood import FloodGate
from agent.alarms.record import raised_s, read_record
from agent.events import AGENT, AGENT_KINDS, KINDS

__all__ = ["AGENT", "AGENT_KINDS", "KINDS", "Board", "Change", "FloodGate", "is_history", "raised_s", "read_record"]
