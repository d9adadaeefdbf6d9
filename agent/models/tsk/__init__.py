"""TSK-Streams (Shaker, Heldt and Hüllermeier 2017): fuzzy regression rules learned from a stream. See docs/tsk.md."""

from agent.models.tsk.bank import Bank, Forecast
from agent.models.tsk.model import TSK
from agent.models.tsk.settings import PRESETS, Settings

__all__ = ["PRESETS", "TSK", "Bank", "Forecast", "Settings"]
