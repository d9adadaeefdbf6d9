"""The two failures that a user is told about in plain words, without a traceback."""


class UsageError(Exception):
    """Bad usage, config or input: trying again will not help. Exit code 2."""


class RunError(Exception):
    """Something outside the program failed, such as a broker or a disk. Exit code 1."""
