"""A checkpoint piece is a map of sections: one for each model, each monitor and each other part with state.

A section is `{"version", "state"}`, and every array in it carries its own type and shape. A part whose section is
absent starts afresh, alone. To change what a section holds, raise its version here and add its upgrade to
`store/upgrades.py`.
"""

from agent.events import Json

VERSIONS = {
    "engine": 1,
    "stream": 1,
    "signals": 1,
    "summary": 1,
    "recent": 1,
    "detector": 1,
    "time": 1,
    "tsk": 1,
    "fgri": 1,
    "diary": 1,
    "stuck": 1,
    "duration": 1,
    "cycle": 1,
    "load": 1,
    "timetable": 1,
    "deviation": 1,
    "pattern": 1,
    "limit": 1,
}


def seal(states: Json) -> Json:
    return {name: {"version": VERSIONS[name], "state": state} for name, state in states.items()}


def unseal(piece: Json) -> Json:
    return {name: section["state"] for name, section in piece.items()}
