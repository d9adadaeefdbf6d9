"""A simulated plant, and a throwaway broker and daemon to watch it."""
