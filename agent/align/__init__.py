"""Readings to rows: which signals a stream has, what their values mean, and when a row is complete."""

from agent.align.aligner import Aligner, Rows
from agent.align.roster import Source

__all__ = ["Aligner", "Rows", "Source"]
