"""Calls a fitness function, here or in workers, and keeps every call that finishes."""
