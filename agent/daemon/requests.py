"""Requests wait here and are answered one a turn, so that a flood of them cannot crowd out the sensors."""

from collections import deque

from agent.events import Message

MOST_REQUESTS = 256
MOST_BYTES = 512 * 1024


class Requests:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.dropped = 0  # for the owner to count and reset
        self._waiting: deque[Message] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._waiting)

    def sift(self, messages: list[Message]) -> list[Message]:
        """Keep the requests, and return the rest. In a flood the oldest go: their callers have waited longest."""
        prefix = self.prefix
        others = [message for message in messages if not message.topic.startswith(prefix)]
        if len(others) < len(messages):
            for message in messages:
                if message.topic.startswith(prefix):
                    self._add(message)
        return others

    def pop(self) -> Message:
        message = self._waiting.popleft()
        self._bytes -= _size(message)
        return message

    def _add(self, message: Message) -> None:
        self._waiting.append(message)
        self._bytes += _size(message)
        while len(self._waiting) > MOST_REQUESTS or (self._bytes > MOST_BYTES and len(self._waiting) > 1):
            self.pop()
            self.dropped += 1


def _size(message: Message) -> int:
    return len(message.topic) + len(message.payload)
