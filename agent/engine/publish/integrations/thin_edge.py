"""thin-edge.io's alarms: retained JSON while raised, and an empty retained message to clear."""

from agent.config import Config
from agent.engine.outgoing import Outgoing, encode
from agent.engine.publish.integrations.base import Integration
from agent.events import Json, Publication


class ThinEdge(Integration):
    def __init__(self, agent: Config, outgoing: Outgoing) -> None:
        super().__init__(agent, outgoing)
        self._latest_seq: dict[str, int] = {}  # of each alarm that thin-edge.io has as raised

    def alarm(self, record: Json) -> list[Publication]:
        topic = f"te/device/main///a/rulewatch_{self.agent.agent_id}_{record['stream']}_{record['kind']}"
        latest_seq = self._latest_seq.pop(topic, None)
        if record["state"] != "raised":
            return [Publication(topic, b"", True, ("broker",))]
        self._latest_seq[topic] = record["seq"]
        # Cumulocity counts each message as one more occurrence, so a refresh stays here. It does go out as the first
        # news of an alarm that the flood limit held, and when it comes a second time, which is after a reconnect.
        if record["event"] == "ongoing" and latest_seq not in (None, record["seq"]):
            return []
        alarm = {"text": record["text"], "severity": record["severity"], "time": record["since"]}
        return [Publication(topic, encode(alarm), True, ("broker",))]
