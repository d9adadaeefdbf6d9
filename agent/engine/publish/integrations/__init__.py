"""Other systems' conventions. Each module turns the engine's output into further publications."""

from agent.config import Config
from agent.engine.outgoing import Outgoing
from agent.engine.publish.integrations.base import Integration
from agent.engine.publish.integrations.dashboards import Dashboards
from agent.engine.publish.integrations.homeassistant import HomeAssistant
from agent.engine.publish.integrations.thin_edge import ThinEdge

__all__ = ["Integration", "enabled"]


def enabled(agent: Config, outgoing: Outgoing) -> list[Integration]:
    switches = {HomeAssistant: agent.homeassistant, ThinEdge: agent.thin_edge, Dashboards: agent.publish_values}
    return [integration(agent, outgoing) for integration, on in switches.items() if on]
