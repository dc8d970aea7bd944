"""A run's settings: where they come from, and how they are checked."""
