"""What a broker can do. In MQTT 5 it says so on accepting a connection (section 3.2.2.3); in 3.1.1 it is found out."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

MAX_PACKET_BYTES = 2**28 - 1
HEADER_BYTES = 10  # the most that a PUBLISH has beside its topic and payload, or a SUBSCRIBE beside its filters
FILTER_HEADER_BYTES = 3
MAX_FILTERS_PER_PACKET = 8  # AWS IoT takes no more, and MQTT has no way to announce that
WINDOW = 20


class Capabilities(NamedTuple):
    qos: int = 1
    retain: bool = True
    wildcards: bool = True
    packet_bytes: int = MAX_PACKET_BYTES
    window: int = WINDOW  # publications that may await their acknowledgement

    def narrowed(self, announced: object) -> "Capabilities":
        """`announced` has the properties of a CONNACK. One that is absent sets no limit."""
        return Capabilities(
            min(self.qos, getattr(announced, "MaximumQoS", 1)),
            self.retain and bool(getattr(announced, "RetainAvailable", 1)),
            bool(getattr(announced, "WildcardSubscriptionAvailable", 1)),
            getattr(announced, "MaximumPacketSize", MAX_PACKET_BYTES),
            min(WINDOW, getattr(announced, "ReceiveMaximum", WINDOW)),
        )

    def first_packet(self, filters: Iterable[str]) -> list[str]:
        """As many of the first filters as one SUBSCRIBE or UNSUBSCRIBE may hold, and at least one."""
        packet = list(islice(filters, MAX_FILTERS_PER_PACKET))
        while len(packet) > 1 and subscribe_bytes(packet) > self.packet_bytes:
            packet.pop()
        return packet

    def __str__(self) -> str:
        """Its limits, each after a comma."""
        limits = {
            "QoS 0 only": not self.qos,
            "no retained messages": not self.retain,
            "no wildcards": not self.wildcards,
            f"packets of up to {self.packet_bytes} bytes": self.packet_bytes < MAX_PACKET_BYTES,
        }
        return "".join(f", {text}" for text, applies in limits.items() if applies)


def publish_bytes(topic: str, payload: bytes) -> int:
    return HEADER_BYTES + len(topic.encode()) + len(payload)


def subscribe_bytes(filters: Iterable[str]) -> int:
    return HEADER_BYTES + sum(FILTER_HEADER_BYTES + len(each.encode()) for each in filters)
