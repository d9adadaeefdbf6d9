"""Saving an object to plain msgpack-able data, and restoring it into a freshly built one."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

State = dict[str, Any]


def schema(*fields: str, **held_in: str) -> dict[str, str]:
    """The stored fields, each with the attribute that holds it. A field's name is fixed once it has been released.

    So when `size` is renamed to `count`, `schema("size")` becomes `schema(size="count")` and no file changes.
    """
    return {field: field for field in fields} | held_in


class Stateful:
    """`saved` is the `schema` of what a subclass has learned: arrays, plain data or other Statefuls."""

    saved: ClassVar[dict[str, str]] = {}

    def state(self) -> State:
        return {field: plain(getattr(self, name)) for field, name in self.saved.items()}

    def restore(self, state: State) -> None:
        """Raises KeyError or ValueError if the state does not fit this object's arrays."""
        for field, name in self.saved.items():
            current, stored = getattr(self, name), state[field]
            if isinstance(current, Stateful):
                current.restore(stored)
            elif isinstance(current, np.ndarray):
                fill(current, stored, f"{type(self).__name__}.{name}")
            else:
                setattr(self, name, stored)


def fill(array: NDArray[Any], stored: State, name: str) -> None:
    if (stored["dtype"], tuple(stored["shape"])) != (array.dtype.str, array.shape):
        raise ValueError(f"{name} was saved with another shape or type")
    array[...] = np.frombuffer(stored["data"], array.dtype).reshape(array.shape)


def plain(value: Any) -> Any:
    if isinstance(value, Stateful):
        return value.state()
    if isinstance(value, np.ndarray):
        return {"dtype": value.dtype.str, "shape": list(value.shape), "data": value.tobytes()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value
