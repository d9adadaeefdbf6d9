"""Payloads to readings."""

from agent.decode.decoder import Decoder
from agent.decode.families import companions, why_skipped
from agent.decode.fields import is_bookkeeping
from agent.decode.results import Availability, Oversize, Rebirth, Sample, Unreadable
from agent.decode.values import scalar

__all__ = [
    "Availability",
    "Decoder",
    "Oversize",
    "Rebirth",
    "Sample",
    "Unreadable",
    "companions",
    "is_bookkeeping",
    "scalar",
    "why_skipped",
]
