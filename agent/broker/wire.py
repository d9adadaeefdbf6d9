"""The socket as paho sees it, with incoming PUBLISH packets taken out before paho can read them.

paho spends four system calls and several objects on each message, and holds a whole packet however large it is. Here
one read and one write serve hundreds of messages, and an oversize packet is thrown away as it arrives. Everything
else in MQTT is still paho's. The packet layouts are in MQTT 5.0, sections 2.1, 3.3 and 3.4.
"""

import math
import ssl
from contextlib import suppress
from typing import Protocol

from agent.events import Message, Now

READ_BYTES = 64 * 1024
PUBLISH, RETAIN_BIT, QOS_BITS = 0x30, 0x01, 0x06
PUBACK, PINGREQ, PINGRESP = b"\x40\x02", b"\xc0\x00", b"\xd0\x00"
PUBACKS_WITH_REASON = b"\x40\x03", b"\x40\x04"  # without and with a length of properties
PACKET_TOO_LARGE = 0x95  # a reason code
WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Malformed(ConnectionError):
    """What came is not MQTT."""


class Socket(Protocol):
    def recv(self, size: int, /) -> bytes: ...
    def send(self, data: bytes, /) -> int: ...
    def close(self) -> None: ...
    def fileno(self) -> int: ...
    def setblocking(self, flag: bool, /) -> None: ...


class Wire:
    def __init__(self, socket: Socket, mqtt5: bool, packet_bytes: int) -> None:
        self.messages: list[Message] = []
        self.oversize: list[str] = []  # the topics of the packets that were thrown away
        self.too_large: set[int] = set()  # the packet ids of publications that the broker refused for their size
        self.control = bytearray()  # packets that wait for paho
        self.unsent = bytearray()
        self.received_bytes = 0
        self.drained_s = -math.inf  # when there was last nothing more to read
        self.acknowledged = 0  # how many messages have come at QoS 1
        self.may_be_held_up = False  # the last read reached `_window`, so the broker may be awaiting acknowledgements
        self._window = 1  # the most QoS 1 messages that one read has brought
        self.pings = self.pongs = 0  # how many were sent, and how many answered
        self.accepting = True  # when not, messages get no acknowledgement, so the broker keeps them
        self._socket, self._mqtt5, self._packet_bytes = socket, mqtt5, packet_bytes
        self._partial = bytearray()  # the start of a packet
        self._needed = 0  # how long `_partial` must be before it is worth another look
        self._skip = 0  # what is still to come of an oversize packet

    def pull(self, now: Now, max_bytes: int) -> None:
        """Read what has come, stopping once past `max_bytes`. Raises OSError when the connection is over."""
        limit, before = self.received_bytes + max_bytes, self.acknowledged
        try:
            while self.received_bytes < limit:
                if not (data := self._socket.recv(READ_BYTES)):
                    raise ConnectionResetError
                self.received_bytes += len(data)
                self._take(data, now)
        except WOULD_BLOCK:
            self.drained_s = now.mono
        self.may_be_held_up = self.acknowledged - before >= self._window
        self._window = max(self._window, self.acknowledged - before)

    def flush(self) -> None:
        with suppress(*WOULD_BLOCK):
            while self.unsent and (sent := self._socket.send(bytes(self.unsent[:READ_BYTES]))):
                del self.unsent[:sent]

    def _take(self, data: bytes, now: Now) -> None:
        if self._skip:
            data, self._skip = data[self._skip :], max(0, self._skip - len(data))
        if self._partial:
            self._partial += data
            if len(self._partial) < self._needed:
                return
            data = bytes(self._partial)
            self._partial.clear()
        try:
            used = self._split(data, now)
        except IndexError:
            raise Malformed from None
        self._partial += data[used:]
        self._skip += max(0, used - len(data))

    def _split(self, data: bytes, now: Now) -> int:
        """Deal with the whole packets in `data`, and return where the next one starts."""
        start, size = 0, len(data)
        self._needed = 0
        while start < size:
            try:
                length, body = _variable_integer(data, start + 1)
            except IndexError:
                break
            kind, end = data[start], body + length
            oversize = end - start > self._packet_bytes
            if kind & 0xF0 != PUBLISH:
                if oversize:
                    raise Malformed
                if end > size:
                    break
                self._pass_on(data[start:end])
                start = end
                continue
            if body + 2 > size:
                break
            topic_end = body + 2 + (data[body] << 8 | data[body + 1])
            payload = topic_end + 2 if kind & QOS_BITS else topic_end
            if (needed := payload if oversize else end) > size:
                self._needed = needed - start
                break
            start = end
            if not self.accepting:
                continue
            if kind & QOS_BITS:
                self.unsent += PUBACK + data[topic_end:payload]
                self.acknowledged += 1
            topic = data[body + 2 : topic_end].decode(errors="replace")
            if oversize:
                self.oversize.append(topic)
                continue
            if self._mqtt5:
                properties, payload = _variable_integer(data, payload)
                payload += properties
            if payload > end:
                raise Malformed
            self.messages.append(Message(topic, data[payload:end], kind & RETAIN_BIT == 1, now))
        return start

    def _pass_on(self, packet: bytes) -> None:
        if packet[:2] in PUBACKS_WITH_REASON and packet[4] == PACKET_TOO_LARGE:
            # mosquitto answers so past its message_size_limit. The standard has no such PUBACK, and paho hangs up.
            self.too_large.add(int.from_bytes(packet[2:4]))
            packet = PUBACK + packet[2:4]
        self.pongs += packet == PINGRESP
        self.control += packet

    # paho calls the rest.

    def recv(self, size: int) -> bytes:
        if not self.control:
            raise BlockingIOError
        data = bytes(self.control[:size])
        del self.control[:size]
        return data

    def send(self, data: bytes) -> int:
        self.pings += data == PINGREQ
        self.unsent += data
        return len(data)

    def close(self) -> None:
        with suppress(OSError):
            self.flush()
        self._socket.close()

    def fileno(self) -> int:
        return self._socket.fileno()

    def setblocking(self, flag: bool) -> None:
        self._socket.setblocking(flag)


def _variable_integer(data: bytes, at: int) -> tuple[int, int]:
    """A number in groups of 7 bits, and where it ends. Raises IndexError if `data` ends first."""
    value = 0
    for shift in 0, 7, 14, 21:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
    raise Malformed
