"""The alarms about the agent itself that the engine raises; a driver raises those about the disk and the load."""

from agent.alarms import AGENT, Board, FloodGate
from agent.alarms.flood import FLOOD_ALARMS, FLOOD_WINDOW_S
from agent.events import Now
from agent.text import duration, listing

BROKER_GRACE_S = 30.0  # a broker's restart takes less


def review_flood(flood: FloodGate, board: Board, now: Now) -> None:
    is_raised = board.faulty(AGENT, "flood")
    if flood.held and not is_raised:
        held = [f"{stream} {kind}" for stream, kind in flood.held]
        text = (
            f"more than {FLOOD_ALARMS} alarms in {duration(FLOOD_WINDOW_S)}, so further ones are published late"
            f" ({listing(held)}); `rulewatch alarms` lists them all"
        )
        board.report_trouble("flood", text, now.wall)
    elif is_raised and not flood.held and not flood.is_full(now.mono):
        board.clear(AGENT, "flood", "recovered", now.wall)


def report_lost_broker(board: Board, lost_s: float, now: Now) -> None:
    text = "the sensors' broker cannot be reached, so nothing is being watched"
    board.report_trouble("broker", text, now.wall, for_s=now.mono - lost_s)
