"""Payloads to readings.

`decoder` picks the format: JSON (`documents`), `senml`, Kepware (`records`), `sparkplug`, text `lines`, or a bare value
(`values`, `units`). `families` knows the makers' topics. `keys` finds the fields that name a sender or a record, for
`senders`, `interleaving` and `lists`. `results` has what a message decodes to.
"""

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
