"""What each number should read, how far it is off, and which sensor is to blame."""
