from agent.config import Config
from agent.engine.outgoing import Outgoing
from agent.engine.stream import Stream
from agent.events import Json, Publication


class Integration:
    """What `introduce` and `values` publish is retained, and is removed again when the stream goes."""

    def __init__(self, agent: Config, outgoing: Outgoing) -> None:
        self.agent, self.outgoing = agent, outgoing

    def introduce(self, stream: Stream) -> list[Publication]:
        return []

    def values(self, stream: Stream, raised: list[Json], summary: Json | None) -> list[Publication]:
        """Asked for at a limited rate, and at once when one of the stream's alarms changes."""
        return []

    def alarm(self, record: Json) -> list[Publication]:
        return []
