"""Ways to run a design cycle by cycle."""
