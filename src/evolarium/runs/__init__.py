"""A run: its config, the loop that evolves it, its folder and its scores."""
