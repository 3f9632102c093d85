"""Tests the projects that depend on the user's, with its last release and with its working tree.

A dependent is fetched in the user's own process, which has the logins. All that runs its code,
from reading its tox file to its tests, happens in a worker process that has none.
"""
