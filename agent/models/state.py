"""Saving an object to plain msgpack-able data, and restoring it into a freshly built one."""

from typing import Any, ClassVar

import numpy as np

State = dict[str, Any]


class Stateful:
    """Subclasses list in `saved` the attributes that hold what they have learned: arrays, plain data or Statefuls."""

    saved: ClassVar[tuple[str, ...]] = ()

    def state(self) -> State:
        return {name: _plain(getattr(self, name)) for name in self.saved}

    def restore(self, state: State) -> None:
        """Raises KeyError or ValueError if the state does not fit this object's arrays."""
        for name in self.saved:
            current, stored = getattr(self, name), state[name]
            if isinstance(current, Stateful):
                current.restore(stored)
            elif isinstance(current, np.ndarray):
                if (stored["dtype"], tuple(stored["shape"])) != (current.dtype.str, current.shape):
                    raise ValueError(f"{type(self).__name__}.{name} was saved with another shape or type")
                current[...] = np.frombuffer(stored["data"], current.dtype).reshape(current.shape)
            else:
                setattr(self, name, stored)


def _plain(value: Any) -> Any:
    if isinstance(value, Stateful):
        return value.state()
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.str, "shape": list(value.shape), "data": value.tobytes()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
