"""Real parts for the tests: generated wheels, a loopback index and projects on disk."""
