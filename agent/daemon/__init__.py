"""The live driver of the engine: `process` waits and gathers, and `service` takes each turn."""
