"""Fuses a world with its brains into one kernel, and plays it on all cores."""
