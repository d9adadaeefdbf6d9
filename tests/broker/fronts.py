"""Servers that stand in front of a real mosquitto, to give it the habits of other brokers."""

import select
import socket
import socketserver
import threading
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

CONNECT, SUBSCRIBE, UNSUBSCRIBE, SUBACK = 0x10, 0x82, 0xA2, 0x90
NOT_AUTHORIZED = 0x87


class Strict:
    """Hangs up on a packet with over eight filters, as AWS IoT does, and on a filter that `allows` turns down.

    The latter is RabbitMQ's way. In MQTT 5 it first refuses that filter and all that follow it in the packet.
    """

    def __init__(self, broker, allows=lambda _: True):
        self.allows, self.hang_ups, self.granted, self.dropped = allows, 0, set(), set()
        front = self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                with suppress(OSError, EOFError), socket.create_connection(("127.0.0.1", broker.port)) as behind:
                    front.relay(self.request, behind)

        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def relay(self, client, behind):
        mqtt5 = False
        while True:
            source = select.select([client, behind], [], [])[0][0]
            header, body = read_packet(source)
            if source is client and header[0] == CONNECT:
                mqtt5 = body[6] == 5
            elif source is client and header[0] in (SUBSCRIBE, UNSUBSCRIBE):
                filters = list(filters_in(body[2 + mqtt5 :], options=header[0] == SUBSCRIBE))
                allowed = next((n for n, each in enumerate(filters) if not self.allows(each)), len(filters))
                if allowed < len(filters) and mqtt5 and header[0] == SUBSCRIBE:
                    answer = body[:2] + b"\0" + bytes([1] * allowed + [NOT_AUTHORIZED] * (len(filters) - allowed))
                    client.sendall(bytes([SUBACK, len(answer)]) + answer)
                if allowed < len(filters) or len(filters) > 8:
                    self.hang_ups += 1
                    return
                (self.granted if header[0] == SUBSCRIBE else self.dropped).update(filters)
            (behind if source is client else client).sendall(header + body)

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


def read_packet(source):
    def exactly(size):
        if len(data := source.recv(size, socket.MSG_WAITALL) if size else b"") < size:
            raise EOFError
        return data

    header = exactly(2)
    while header[-1] & 0x80:
        header += exactly(1)
    return header, exactly(sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1:])))


def filters_in(data, options):
    while data:
        end = 2 + int.from_bytes(data[:2])
        yield data[2:end].decode()
        data = data[end + options :]


class Pinging:
    """A WebSocket server that pings before each frame that it sends. Its library closes on an unmasked answer."""

    def __init__(self, broker):
        self._broker, self.pongs, self.clients = broker, [], []
        self._server = serve(self._relay, "127.0.0.1", 0, subprotocols=["mqtt"], compression=None)
        self.port = self._server.socket.getsockname()[1]
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _relay(self, client):
        self.clients.append(client)
        with suppress(OSError, ConnectionClosed), socket.create_connection(("127.0.0.1", self._broker.port)) as behind:
            threading.Thread(target=self._to_client, args=(behind, client), daemon=True).start()
            try:
                for data in client:
                    behind.sendall(data)
            finally:
                behind.shutdown(socket.SHUT_RDWR)

    def _to_client(self, behind, client):
        with suppress(OSError, ConnectionClosed):
            while data := behind.recv(100_000):
                self.pongs.append(client.ping())
                client.send(data)

    def stop(self):
        self._server.shutdown()
