"""paho's client on top of a `Wire`. Only this file uses paho's private names, for which its version is capped."""

import socket
from typing import Any

import paho.mqtt.client as mqtt

from agent.broker.websocket import WebSocket
from agent.broker.wire import Wire


class Paho(mqtt.Client):
    wire: Wire
    packet_bytes: int

    def _create_socket_connection(self) -> socket.socket:
        tcp = super()._create_socket_connection()
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # the wire gathers small writes itself
        return tcp

    def _create_socket(self) -> Wire:  # type: ignore[override]
        opened: Any = super()._create_socket()
        if self.transport == "websockets":
            opened = WebSocket(opened._socket)  # paho reads its handshake a byte at a time, so it holds no frame
        self.wire = Wire(opened, self.protocol == mqtt.MQTTv5, self.packet_bytes)
        return self.wire
