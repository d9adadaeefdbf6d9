"""thin-edge.io's alarms: retained JSON while raised, and an empty retained message to clear."""

from agent.engine.integrations.base import Integration
from agent.engine.outlet import encode
from agent.events import Json, Publication


class ThinEdge(Integration):
    def alarm(self, record: Json) -> list[Publication]:
        topic = f"te/device/main///a/rulewatch_{self.agent.agent_id}_{record['stream']}_{record['kind']}"
        alarm = {"text": record["text"], "severity": record["severity"], "time": record["since"]}
        return [Publication(topic, encode(alarm) if record["state"] == "raised" else b"", True, ("broker",))]
