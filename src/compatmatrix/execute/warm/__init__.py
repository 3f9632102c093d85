"""Warm starts: forking pytest from a process that has imported the `preload` modules."""
