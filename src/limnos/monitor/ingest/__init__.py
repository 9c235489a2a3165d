"""Getting readings in."""
