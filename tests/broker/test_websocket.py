import random

import pytest
from websockets.frames import Frame, Opcode
from websockets.protocol import Protocol, Side

from agent.broker.websocket import Closed, WebSocket
from agent.broker.wire import Malformed


class Trickle:
    """A socket that moves a few bytes at a time, and often none."""

    def __init__(self, incoming, most, seed=0):
        self.incoming, self.sent, self._most, self._rng = bytearray(incoming), b"", most, random.Random(seed)

    def _size(self):
        if self._rng.random() < 0.3:
            raise BlockingIOError
        return self._rng.randint(1, self._most)

    def recv(self, size):
        data = bytes(self.incoming[: min(size, self._size())])
        del self.incoming[: len(data)]
        return data

    def send(self, data):
        self.sent += (taken := data[: self._size()])
        return len(taken)


def retried(call, *args):
    while True:
        try:
            return call(*args)
        except BlockingIOError:
            continue


def stream(*frames):
    return b"".join(frame.serialize(mask=False) for frame in frames)


@pytest.mark.parametrize("most", [3, 200, 100_000])
def test_data_and_pongs_stay_whole_however_the_socket_cuts_them(most):
    rng = random.Random(most)
    payloads = [rng.randbytes(size) for size in (1, 125, 126, 65535, 65536)]
    frames = [Frame(Opcode.BINARY, b"")]
    for payload in payloads:
        frames += Frame(Opcode.BINARY, payload, fin=False), Frame(Opcode.PING, payload[:125]), Frame(Opcode.CONT, b"!")
    socket = Trickle(stream(*frames), most)
    ours, received, unsent = WebSocket(socket), b"", payloads[:]
    while unsent or socket.incoming:
        try:
            received += ours.recv(65536)
            if unsent:
                assert ours.send(unsent[0]) == len(unsent.pop(0))
        except BlockingIOError:
            continue
    retried(ours.send, b"end")
    assert received == b"".join(payload + b"!" for payload in payloads)
    server = Protocol(Side.SERVER)
    server.receive_data(socket.sent)
    heard = server.events_received()
    assert server.parser_exc is None
    assert [frame.data for frame in heard if frame.opcode is Opcode.BINARY] == [*payloads, b"end"]
    assert [frame.data for frame in heard if frame.opcode is Opcode.PONG][-1] == payloads[-1][:125]


def test_what_comes_before_a_close_is_delivered_and_only_an_error_is_raised():
    def closing(payload):
        ours = WebSocket(Trickle(stream(Frame(Opcode.BINARY, b"a"), Frame(Opcode.CLOSE, payload)), 1000))
        assert retried(ours.recv, 1000) == b"a"
        return retried(ours.recv, 1000)

    assert closing(b"") == closing((1000).to_bytes(2)) == b""
    with pytest.raises(Closed, match="1002 bad frame"):
        closing((1002).to_bytes(2) + b"bad frame")


@pytest.mark.parametrize("frame", [b"\x81\x01a", b"\x82\x81maska", b"\x89\x7e\x01\x00"])
def test_text_a_masked_frame_or_a_long_ping_is_refused(frame):
    with pytest.raises(Malformed):
        retried(WebSocket(Trickle(frame, 1000)).recv, 1000)
