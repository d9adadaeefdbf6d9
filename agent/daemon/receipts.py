"""The answer to a command waits until its effect is on disk."""

from collections import deque
from math import inf

import msgspec

from agent.events import Publication

LONGEST_WAIT_S = 8.0  # the commands give up after 10


class Receipts:
    def __init__(self) -> None:
        self._waiting: deque[tuple[float, Publication]] = deque()

    @property
    def due_s(self) -> float:
        return self._waiting[0][0] if self._waiting else inf

    def hold(self, response: Publication, now_s: float) -> None:
        self._waiting.append((now_s + LONGEST_WAIT_S, response))

    def release(self, is_saved: bool, problem: str | None, now_s: float) -> list[Publication]:
        """A command that cannot be saved has still taken effect, so its answer says both."""
        released = []
        while self._waiting and (is_saved or problem or now_s >= self.due_s):
            response = self._waiting.popleft()[1]
            released.append(response if is_saved else _unsaved(response, problem or "the disk is slow"))
        return released


def _unsaved(response: Publication, problem: str) -> Publication:
    reply = msgspec.json.decode(response.payload)
    reply["data"]["text"] += f" (This is not saved yet, so a power cut would undo it: {problem}.)"
    reply["data"]["saved"] = False
    return response._replace(payload=msgspec.json.encode(reply))
