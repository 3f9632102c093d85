"""The process that imports a matrix's `preload` modules once, and forks for each start of pytest.

This package runs in cells' environments: it works on Python 3.6, and imports only the standard
library. `execute.warm` is the other end, and docs/warm-starts.md states the rules.
"""
