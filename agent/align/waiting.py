"""A bounded waiting room for newcomers, be they fields or devices: only one that keeps recurring gets in."""

from agent.models.state import Stateful, schema

SIGHTINGS = 3
SEATS = 512


class WaitingRoom(Stateful):
    saved = schema("sightings")

    def __init__(self) -> None:
        self.sightings: dict[str, int] = {}

    def recurs(self, name: str) -> bool:
        """Count a sighting. When the room is full, whoever was seen longest ago leaves."""
        count = self.sightings.pop(name, 0) + 1
        if count >= SIGHTINGS:
            return True
        self.sightings[name] = count
        if len(self.sightings) > SEATS:
            del self.sightings[next(iter(self.sightings))]
        return False
