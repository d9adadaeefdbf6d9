"""Other systems' conventions. Each module turns the engine's output into further publications."""

from agent.config import Config
from agent.engine.integrations.base import Integration
from agent.engine.integrations.dashboards import Dashboards
from agent.engine.integrations.homeassistant import HomeAssistant
from agent.engine.integrations.thin_edge import ThinEdge
from agent.engine.outlet import Outlet

__all__ = ["Integration", "enabled"]


def enabled(agent: Config, outlet: Outlet) -> list[Integration]:
    switches = {HomeAssistant: agent.homeassistant, ThinEdge: agent.thin_edge, Dashboards: agent.publish_values}
    return [integration(agent, outlet) for integration, on in switches.items() if on]
