"""The one queue in which everything waits, so that nothing polls."""

from heapq import heapify, heappop, heappush
from math import inf


class Deadlines:
    """A name has one deadline at most. It may come early, as its owner looks again and sets the next."""

    def __init__(self) -> None:
        self.next_s = inf
        self._due_s: dict[str, float] = {}
        self._heap: list[tuple[float, str]] = []

    def no_later(self, name: str, due_s: float) -> None:
        if due_s < self._due_s.get(name, inf):
            self._due_s[name] = due_s
            if due_s < self.next_s:
                self.next_s = due_s
            heappush(self._heap, (due_s, name))
            if len(self._heap) > 2 * len(self._due_s) + 16:  # superseded entries
                self._heap = [(due_s, name) for name, due_s in self._due_s.items()]
                heapify(self._heap)

    def take(self, now_s: float) -> list[str]:
        """The names that are due, earliest first."""
        heap, names = self._heap, []
        while heap and (heap[0][0] <= now_s or self._due_s.get(heap[0][1]) != heap[0][0]):
            due_s, name = heappop(heap)
            if self._due_s.get(name) == due_s:
                del self._due_s[name]
                names.append(name)
        self.next_s = heap[0][0] if heap else inf
        return names
