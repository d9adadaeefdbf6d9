"""The engine's second driver: recorded history in, the daemon's verdicts out."""
