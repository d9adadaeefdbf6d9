"""Questions and commands on `request/<verb>`."""
