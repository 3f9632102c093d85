"""Verdicts and run records."""
