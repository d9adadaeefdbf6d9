"""Two online learners in arrays of fixed capacity. They need numpy alone."""

from agent.models.fgri import FGRI
from agent.models.tsk import TSK

__all__ = ["FGRI", "TSK"]
