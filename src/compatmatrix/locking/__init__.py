"""Resolving what a cell asks for, and the lock files that keep the answer."""
