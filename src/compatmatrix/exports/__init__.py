"""Locked cells in the terms of tox, pip and Docker."""
