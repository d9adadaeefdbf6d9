"""Radio sensors send each packet several times, in case one is lost. Only the first copy is a reading."""

from agent.decode.fields import is_bookkeeping
from agent.decode.results import Sample, forget_oldest

MAX_RADIOS = 512


class Retransmissions:
    def __init__(self) -> None:
        # By a hash of the sender: a hash of its last readings, their arrival, and the receiver's stamp on them.
        self._last: dict[int, tuple[int, float, float]] = {}

    def is_repeat(self, sample: Sample, received_s: float, mono_s: float, window_s: float) -> bool:
        """`received_s` is the receiver's stamp. It keeps equal readings that were sent far apart but came together."""
        sender = hash((sample.topic, *sample.tags.values()))
        # Hashed as text, because -1.0 and -2.0 have the same hash.
        content = hash(repr([item for item in sample.readings.items() if not is_bookkeeping(item[0])]))
        last = self._last.get(sender)
        if last and last[0] == content and abs(mono_s - last[1]) < window_s and abs(received_s - last[2]) < window_s:
            return True
        self._last.pop(sender, None)
        self._last[sender] = content, mono_s, received_s
        forget_oldest(self._last, MAX_RADIOS)
        return False
