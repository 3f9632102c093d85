"""Indexes, interpreters, locks and environments. The only place that knows uv."""
