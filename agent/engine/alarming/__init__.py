"""What the streams have found, reported to the board: in order of time, and true across restarts."""
