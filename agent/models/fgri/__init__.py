"""Descriptive rules from a stream. docs/fgri.md explains the method."""

from agent.models.fgri.model import FGRI
from agent.models.fgri.reliable import Reliable
from agent.models.fgri.settings import PRESETS, Settings

__all__ = ["FGRI", "PRESETS", "Reliable", "Settings"]
