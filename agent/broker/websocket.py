"""WebSocket frames (RFC 6455, section 5), over a socket on which paho has made the opening handshake.

paho's own framing leaves a pong unmasked, which obliges the server to hang up, and may write it into the middle of
another frame. It also holds a whole frame in memory, however large.
"""

import os
from contextlib import suppress

from agent.broker.wire import Malformed, Socket

CONTINUATION, BINARY, CLOSE, PING, PONG = 0x0, 0x2, 0x8, 0x9, 0xA
FINAL_BIT, MASK_BIT, OPCODE_BITS = 0x80, 0x80, 0x0F
LONGEST_SHORT_LENGTH = 125  # and the most that a control frame may carry
LENGTH_BYTES = {126: 2, 127: 8}  # of the longer length that follows each of these
ORDINARY_CLOSE_CODES = (0, 1000, 1001)  # none given, a normal closure, and going away


class Closed(ConnectionError):
    """The server closed the WebSocket, and gave an error as the reason."""


class WebSocket:
    def __init__(self, socket: Socket) -> None:
        self._socket = socket
        self._partial = b""  # the start of a header or of a control frame
        self._data_left = 0  # what is still to come of a data frame
        self._close_payload: bytes | None = None  # the payload of the server's close frame
        self._unsent = bytearray()
        self._framed = 0  # how many of the caller's bytes are in `_unsent`
        self._reply = b""  # only the latest control frame needs an answer

    def recv(self, size: int, /) -> bytes:
        while self._close_payload is None:
            if not (received := self._socket.recv(size)):
                return b""
            data = self._unframe(self._partial + received)
            with suppress(OSError):  # the next call tries again, or finds the connection closed
                self._flush()
            if data:
                return data
        if (code := int.from_bytes(self._close_payload[:2])) in ORDINARY_CLOSE_CODES:
            return b""
        raise Closed(f"WebSocket code {code} {self._close_payload[2:].decode(errors='replace')}".strip())

    def send(self, data: bytes, /) -> int:
        """Bytes count as sent once their whole frame has gone. Until then the caller must offer them again."""
        if not self._framed:
            self._unsent += _frame(BINARY, data)
            self._framed = len(data)
        self._flush()
        sent, self._framed = self._framed, 0
        return sent

    def _flush(self) -> None:
        while self._unsent or self._reply:
            if not self._unsent:
                self._unsent, self._reply = bytearray(self._reply), b""
            del self._unsent[: self._socket.send(bytes(self._unsent))]

    def _unframe(self, received: bytes) -> bytes:
        """The data in `received`. MQTT packets need not line up with frames, so a part of a frame will do."""
        data, start = [], 0
        while start < len(received) and self._close_payload is None:
            if self._data_left:
                data.append(received[start : start + self._data_left])
                start += len(data[-1])
                self._data_left -= len(data[-1])
            elif end := self._begin_frame(received, start):
                start = end
            else:
                break
        self._partial = received[start:]
        return b"".join(data)

    def _begin_frame(self, received: bytes, start: int) -> int | None:
        """Take a data frame's header or a whole control frame, and return its end. None if more must come first."""
        if start + 2 > len(received):
            return None
        opcode, length = received[start] & OPCODE_BITS, received[start + 1]
        if length & MASK_BIT:  # only a client may mask
            raise Malformed
        body = start + 2 + LENGTH_BYTES.get(length, 0)
        if opcode in (BINARY, CONTINUATION):
            if body > len(received):
                return None
            self._data_left = int.from_bytes(received[start + 2 : body]) if length in LENGTH_BYTES else length
            return body
        if opcode not in (CLOSE, PING, PONG) or length > LONGEST_SHORT_LENGTH:
            raise Malformed
        if body + length > len(received):
            return None
        payload = received[body : body + length]
        if opcode == PING:
            self._reply = _frame(PONG, payload)
        elif opcode == CLOSE:
            self._reply, self._close_payload = _frame(CLOSE, payload[:2]), payload
        return body + length

    def close(self) -> None:
        self._socket.close()

    def fileno(self) -> int:
        return self._socket.fileno()

    def setblocking(self, flag: bool, /) -> None:
        self._socket.setblocking(flag)


def _frame(opcode: int, payload: bytes) -> bytes:
    size, mask = len(payload), os.urandom(4)
    if size <= LONGEST_SHORT_LENGTH:
        length = bytes([MASK_BIT | size])
    else:
        marker, width = next(item for item in LENGTH_BYTES.items() if size < 256 ** item[1])
        length = bytes([MASK_BIT | marker]) + size.to_bytes(width)
    masked = int.from_bytes(payload) ^ int.from_bytes((mask * (size // 4 + 1))[:size])
    return bytes([FINAL_BIT | opcode]) + length + mask + masked.to_bytes(size)
