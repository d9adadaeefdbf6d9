"""Events in, publications out. The engine owns all state, and touches no socket, file or clock."""

from agent.engine.engine import Engine
from agent.engine.stream import Judged

__all__ = ["Engine", "Judged"]
