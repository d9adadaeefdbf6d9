"""Payloads to readings."""

from agent.decode.decoder import Decoder
from agent.decode.families import companions
from agent.decode.fields import is_bookkeeping
from agent.decode.results import Availability, BirthAwaited, Oversize, Rebirth, Sample, Unreadable
from agent.decode.values import scalar

__all__ = [
    "Availability",
    "BirthAwaited",
    "Decoder",
    "Oversize",
    "Rebirth",
    "Sample",
    "Unreadable",
    "companions",
    "is_bookkeeping",
    "scalar",
]
