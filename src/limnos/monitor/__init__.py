"""The running service: readings in, a state for each pond, and alerts out."""
