"""Recorded runs: storing, finding, comparing, merging and pruning them."""
