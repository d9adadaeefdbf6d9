"""What outlives the process: models in `checkpoints`, and alarms in the `journal`, which is trusted over them."""

from pathlib import Path
from typing import TYPE_CHECKING

from agent.errors import RunError
from agent.events import Now
from agent.store.checkpoints import Checkpoints
from agent.store.folder import claim, state_folder
from agent.store.journal import Journal

if TYPE_CHECKING:
    from agent.engine import Engine

__all__ = ["holds_state", "load", "save", "state_folder"]


def holds_state(folder: Path) -> bool:
    return bool(Checkpoints(folder).stems())


def save(folder: Path, engine: "Engine", now: Now) -> None:
    """Write a checkpoint for a daemon to start from. The files that it replaces become the previous checkpoint."""
    with claim(folder):
        try:
            for name in engine.piece_names():
                Checkpoints(folder).write(name, engine.piece(name, now))
        except OSError as error:
            raise RunError(f"cannot save the state in {folder}: {error.strerror}") from None


def load(folder: Path, engine: "Engine", now: Now) -> None:
    """Restore `engine` without changing anything in the folder."""
    Checkpoints(folder).restore(lambda name, piece: engine.restore(name, piece, now), repair=False)
    saved = Journal(folder).peek()
    engine.restore_alarms(saved.latest, saved.history, now)
